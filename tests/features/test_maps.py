import numpy as np
import pytest
from scipy.linalg import hadamard
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel

from kvis.core.arrays import SavedArrays, grid_points
from kvis.core.errors import KvisError
from kvis.features import MAPS, Fastfood, Fourier, Nystrom
from kvis.features.base import Plan

every_map = pytest.mark.parametrize("kind", MAPS.values(), ids=MAPS)
waves = pytest.mark.parametrize("kind", [Fourier, Fastfood])


def points(count, inputs):
    return np.random.default_rng(99).normal(size=(count, inputs))


def gram(map, X):
    return map(X) @ map(X).T


@waves
@pytest.mark.parametrize("inputs", [1, 2, 13, 64])
@pytest.mark.parametrize("seed", range(3))
def test_4096_frequencies_come_near_the_kernel(kind, inputs, seed):
    X, gamma = points(200, inputs), 1 / (2 * inputs)
    errors = gram(kind.make(X, gamma, 8192, seed), X) - rbf_kernel(X, gamma=gamma)
    assert np.sqrt((errors**2).mean()) <= 0.02
    np.testing.assert_allclose(np.diag(errors), 0, atol=1e-12)


@waves
@pytest.mark.parametrize("width", [1, 3])
def test_an_odd_width_is_unbiased(kind, width):
    X = np.array([[0, 0], [0.3, 0.1], [1, -1]])  # near 0, where a lone cosine would give 2k
    mean = np.mean([gram(kind.make(X, 0.5, width, seed), X) for seed in range(1000)], axis=0)
    np.testing.assert_allclose(mean, rbf_kernel(X, gamma=0.5), atol=0.08)


@pytest.mark.parametrize(("inputs", "d"), [(1, 1), (2, 2), (5, 8), (200, 256)])
def test_fastfood_is_the_product_of_its_factors(inputs, d):
    X, H, stacks = points(9, inputs), hadamard(d), []
    map = Fastfood.make(X, 0.3, 2 * 300)
    for n, (signs, gains) in enumerate(zip(map.signs, map.gains, strict=True)):
        permutation = np.eye(d)[map.order[n * d : (n + 1) * d] - n * d]
        stacks.append(H @ np.diag(gains) @ permutation @ H @ np.diag(signs))
    V = np.diag(map.scales) @ np.vstack(stacks)[:300]
    np.testing.assert_allclose(map.project(X), X @ V[:, :inputs].T, atol=1e-10)


def test_fastfoods_rows_are_as_long_as_gaussian_ones():
    squares = (Fastfood.make(np.eye(16), 0.5, 40_000).project(np.eye(16)) ** 2).sum(axis=0)
    assert (squares.mean(), squares.var()) == pytest.approx((16, 32), rel=0.05)  # χ² with 16


def test_fastfood_keeps_four_numbers_for_a_frequency():
    X = points(2, 1024)
    assert Fastfood.make(X, 1, 4096).nbytes == 4 * 2048 * 8
    assert Fourier.make(X, 1, 4096).nbytes == 1024 * 2048 * 8


def test_nystrom_gives_scikit_learns_kernel():
    X = points(300, 6)
    map = Nystrom.make(X, 0.2, 70)
    theirs = Nystroem(gamma=0.2, n_components=70).fit(map.landmarks)
    np.testing.assert_allclose(gram(map, X), gram(theirs.transform, X), atol=1e-4)


@pytest.mark.parametrize("gamma", [0, 1e-3, 1, 1e3])
def test_nystrom_with_every_point_is_exact_even_if_they_coincide(gamma):
    X = np.tile(points(150, 2), (2, 1))
    map = Nystrom.make(X, gamma, 1000)
    assert map.width == 300
    np.testing.assert_allclose(gram(map, X), rbf_kernel(X, gamma=gamma), atol=2e-6)


def test_an_edit_changes_few_landmarks_and_a_seed_most():
    X, keys = points(1000, 2), np.arange(1000)

    def landmarks(rows, seed=0):
        return set(Nystrom.make(X[rows], 1, 50, seed, keys[rows]).landmarks[:, 0])

    assert len(landmarks(keys) - landmarks(keys[1:-1])) <= 2
    assert len(landmarks(keys) & landmarks(keys, seed=1)) < 10


@every_map
@pytest.mark.parametrize("width", [1, 7, 40])
def test_sums_and_fields_are_products_with_the_features(kind, width):
    map, weights = kind.make(points(50, 2), 0.7, width), points(3, width)
    xs, ys = np.linspace(-3, 2, 11), np.linspace(-1, 4, 6)
    expected = weights @ map(grid_points(xs, ys)).T
    np.testing.assert_allclose(map.sums(weights, grid_points(xs, ys)), expected, atol=1e-10)
    np.testing.assert_allclose(
        map.grid_sums(weights, xs, ys), expected.reshape(3, 6, 11), atol=1e-10
    )


@every_map
@pytest.mark.parametrize(("inputs", "width"), [(1, 1), (3, 21), (5, 36)])
def test_the_seed_the_arrays_and_the_code_each_give_the_map_again(kind, inputs, width):
    X = points(60, inputs)
    map = kind.make(X, 0.4, width, 5)
    assert map(X).shape == (60, width)
    np.testing.assert_array_equal(kind.make(X, 0.4, width, 5)(X), map(X))
    assert not np.allclose(kind.make(X, 0.4, width, 6)(X), map(X))
    np.testing.assert_array_equal(kind.thaw(SavedArrays(map.arrays()), inputs, width)(X), map(X))
    with pytest.raises(ValueError, match="wrong values"):
        kind.thaw(SavedArrays(map.arrays()), 9, width)
    imports, code = kind.code(Plan(X, 0.4, width, 5))
    names = {"np": np, "X": X}
    exec("\n".join([*imports, code]), names)
    np.testing.assert_allclose(names["features"](X), map(X), atol=1e-7)


def test_a_damaged_permutation_is_refused():
    arrays = Fastfood.make(np.eye(4), 1, 8).arrays() | {"order": np.array([0, 1, 2, 9])}
    with pytest.raises(ValueError, match="permutation"):
        Fastfood.thaw(SavedArrays(arrays), 4, 8)


def test_maps_too_large_for_memory_are_refused():
    with pytest.raises(KvisError, match="fastfood"):
        Fourier.make(np.zeros((1, 10_000)), 1, 65536)
    with pytest.raises(KvisError, match="at most 8,192 landmarks"):
        Nystrom.make(np.zeros((9000, 1)), 1, 9000)
