"""The layers of the Convolutional Kernel Network, against the equations that define them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.optimize import rosen, rosen_der

from kvis.core.steps import at_once, finish
from kvis.models.ckn.forward import Network, as_filters
from kvis.models.ckn.layer import Layout, gaussian_bank, gradient_bank, nystrom_bank
from kvis.models.ckn.learning import Approximation, clustering, learning, minimising, sampling
from tests.models.pixels import digits

RANDOM = np.random.default_rng(0)
SIGMA = 0.6


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def maps(bank, images):
    return Network([bank]).maps(images.reshape(len(images), -1), 1).permute(0, 3, 1, 2).numpy()


def psi(bank, patches):
    """Of images that are one patch."""
    return maps(bank, patches)[:, :, bank.layout.padding, bank.layout.padding]


Z = unit(RANDOM.normal(size=(12, 18)) + 1).astype(np.float32)
PATCHES = RANDOM.normal(size=(200, 18)) + 1
ONE_PATCH = Layout("nystrom", (2, 3, 3), 3, 12, 1, on_pixels=False)
EXACT = nystrom_bank(ONE_PATCH, Z.reshape(12, 2, 3, 3), SIGMA, ridge=0)


def test_nystrom_is_exact_on_its_filters():
    lifted = psi(EXACT, Z)
    np.testing.assert_allclose(lifted @ lifted.T, np.exp((Z @ Z.T - 1) / SIGMA**2), atol=1e-5)


def test_nystrom_is_a_projection_and_so_lengthens_nothing():
    shares = np.linalg.norm(psi(EXACT, PATCHES), axis=1) / np.linalg.norm(PATCHES, axis=1)
    assert 0 < shares.min() < shares.max() <= 1


@pytest.mark.parametrize("factor", [0, 1e-3, 7])
def test_nystrom_is_homogeneous(factor):
    expected = factor * psi(EXACT, PATCHES)
    np.testing.assert_allclose(psi(EXACT, factor * PATCHES), expected, atol=1e-5 * factor)


@pytest.mark.parametrize(("size", "stride", "on_pixels"), [(3, 2, False), (2, 3, True)])
def test_the_2014_layer_equals_its_formula_position_by_position(size, stride, on_pixels):
    layout = Layout("gaussian", (2, 9, 8), size, 4, stride, on_pixels)
    W, eta = 0.2 * RANDOM.normal(size=(4, 2, size, size)), RANDOM.uniform(1, 2, 4)
    image, expected = RANDOM.uniform(size=(2, 9, 8)), np.zeros(layout.gives)
    blur = np.exp(-((np.arange(-stride, stride + 1) / stride) ** 2))
    blur = dict(zip(range(-stride, stride + 1), blur / blur.sum(), strict=True))
    for i, j in product(range(10 - size), range(9 - size)):
        x = image[:, i : i + size, j : j + size]
        x = x - x.mean() * on_pixels
        squares = np.square(x / np.linalg.norm(x) - W).sum(axis=(1, 2, 3))
        zeta = np.linalg.norm(x) * np.sqrt(eta) * np.exp(-squares / SIGMA**2)
        for (a, row), (b, column) in product(*(enumerate(layout.centres(n)) for n in (0, 1))):
            expected[:, a, b] += blur.get(i - row, 0) * blur.get(j - column, 0) * zeta
    bank = gaussian_bank(layout, W.astype(np.float32), np.log(eta), SIGMA)
    np.testing.assert_allclose(maps(bank, image[None])[0], expected, rtol=1e-4)


def test_the_gradient_map_equals_its_formula():
    image = RANDOM.uniform(size=(3, 7, 6))
    down, across = (each[1:-1, 1:-1] for each in np.gradient(image.mean(axis=0)))
    angles, rho = np.arange(12)[:, None, None] * np.pi / 6, np.hypot(across, down)
    squares = (across / rho - np.cos(angles)) ** 2 + (down / rho - np.sin(angles)) ** 2
    bank = gradient_bank(Layout("gradient", (3, 7, 6), 3, 12, 1, on_pixels=True))
    found = maps(bank, image[None])[0, :, 1:-1, 1:-1]
    np.testing.assert_allclose(found, rho * np.exp(-squares / (2 - 3**0.5)), atol=1e-6)
    assert np.abs(maps(bank, np.full((1, 3, 7, 6), 0.7))).max() < 1e-7


def test_k_means_ends_with_each_centre_the_mean_of_its_patches():
    patches = unit(np.repeat(np.eye(5), 40, axis=0) + RANDOM.normal(0, 0.02, (200, 5)))
    centres = finish(clustering(torch.tensor(patches), 3, RANDOM)).numpy()
    nearest = (patches @ centres.T).argmax(axis=1)
    means = unit(np.array([patches[nearest == k].sum(axis=0) for k in range(3)]))
    np.testing.assert_allclose(centres, means, atol=1e-9)


def test_k_means_takes_more_centres_than_patches():
    centres = finish(clustering(torch.eye(3), 7, RANDOM)).numpy()
    assert {*map(tuple, centres)} == {*map(tuple, np.eye(3))}


def test_the_2014_objective_and_its_gradient():
    x, y = (torch.tensor(unit(RANDOM.normal(size=(30, 4)))) for _ in range(2))
    unknowns = torch.tensor(0.4 * RANDOM.normal(size=(6, 5)), requires_grad=True)
    W, eta, distances = unknowns[:, :-1], unknowns[:, -1].exp(), (x - y).norm(dim=1)
    squares = torch.cdist(x, W) ** 2 + torch.cdist(y, W) ** 2
    errors = torch.exp(-(distances**2) / (2 * SIGMA**2)) - torch.exp(-squares / SIGMA**2) @ eta
    (expected := errors.square().mean()).backward()
    value, gradient = finish(Approximation(x + y, distances, SIGMA).measuring(unknowns.detach()))
    assert value == pytest.approx(expected.item())
    np.testing.assert_allclose(gradient, unknowns.grad, atol=1e-12)


def test_l_bfgs_finds_the_end_of_rosenbrocks_valley():
    def measuring(x):
        return at_once(lambda: (rosen(x.numpy()), torch.tensor(rosen_der(x.numpy()))))

    best = finish(minimising(measuring, torch.zeros(4, dtype=torch.float64), 100))
    np.testing.assert_allclose(best, 1, atol=1e-5)


def test_the_2014_layer_approximates_the_kernel_on_new_patches():
    layout, random = Layout("gaussian", (1, 8, 8), 3, 50, 1, True), np.random.default_rng(0)
    seen, new = (
        finish(sampling(part.X, [], layout, 3000, random, "cpu"))
        for part in (digits(), digits(500, 1000))
    )
    bank = finish(learning(layout, seen, None, random))
    sigma, squares = (2 / bank.slope) ** 0.5, torch.cdist(new[:500], new[-500:]).numpy() ** 2
    assert (squares < sigma**2).mean() == pytest.approx(0.1, abs=0.02)
    kernel = np.exp(-squares / (2 * sigma**2))

    def estimates(bank):
        alone = replace(bank, layout=replace(layout, takes=(1, 3, 3)))
        lifted = psi(alone, as_filters(new, layout))
        return (lifted[:500] @ lifted[-500:].T).ravel()

    # The learning starts from k-means, with the best common η.
    centres = as_filters(finish(clustering(seen, 50, random)), layout)
    start = estimates(gaussian_bank(layout, centres, np.zeros(50), sigma))
    start *= start @ kernel.ravel() / (start @ start)
    before, after = (np.square(k - kernel.ravel()).mean() ** 0.5 for k in (start, estimates(bank)))
    assert after < min(before / 2, kernel.std() / 5)
