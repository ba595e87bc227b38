"""The kernels of infinite networks, against neural-tangents' values and Monte Carlo."""

import numpy as np
import pytest

from kvis import infinite_kernel
from kvis.kernels import ArcCosine, Nngp, Ntk

S, T = np.array([(1.0, 0)]), np.array([(1.0, 0), (0, 1), (-0.5, 2)])


@pytest.mark.parametrize(
    ("activation", "layers", "nngp", "ntk"),
    [
        ("relu", 1, (1.2, 0.501589, 0.607966), (2.3, 0.554486, 0.431380)),
        ("relu", 3, (1.4, 0.971428, 1.547402), (5, 1.756288, 2.481509)),
        ("erf", 1, (1.065167, 0.179629, -0.083461), (2.270581, 0.259363, -0.268202)),
        ("erf", 3, (1.048696, 0.302907, 0.131629), (5.035085, 0.683911, 0.011715)),
    ],
)
def test_the_values_of_neural_tangents(activation, layers, nngp, ntk):
    np.testing.assert_allclose(Nngp(layers, activation)(S, T)[0], nngp, atol=1e-6)
    np.testing.assert_allclose(Ntk(layers, activation)(S, T)[0], ntk, atol=1e-6)


@pytest.mark.parametrize(("order", "value"), [(0, 0.422021), (1, 0.425609), (2, 1.049669)])
def test_the_arc_cosine_kernel_is_the_mean_over_random_units(order, value):
    assert ArcCosine(order=order)(S, T)[0, 2] == pytest.approx(value, abs=1e-6)
    z = np.random.default_rng(0).normal(size=(400_000, 2)) @ np.vstack([S, T[2]]).T
    assert 2 * ((z > 0) * z**order).prod(axis=1).mean() == pytest.approx(value, rel=0.03)


@pytest.mark.parametrize(
    "kernel",
    [Ntk(3), Ntk(2, "erf"), Nngp(2), *(ArcCosine(2, order) for order in range(3))],
    ids=repr,
)
def test_the_gram_matrix_is_definite_and_has_the_exact_diagonal(kernel):
    X = np.vstack([np.random.default_rng(0).normal(size=(40, 7)), np.zeros((2, 7))])
    gram = kernel(X, X.copy())
    np.testing.assert_allclose(np.diag(gram), kernel.diagonal(X), rtol=1e-12)
    assert np.linalg.eigvalsh(gram)[0] > -1e-12 * np.trace(gram)


def test_the_compiled_angle_is_as_exact_as_numpys():
    from kvis.kernels.layers import angle

    turns = np.r_[np.linspace(0, np.pi, 2001), np.geomspace(1e-200, 1, 200)]
    ys, xs = 3 * np.sin(turns), 3 * np.cos(turns)
    np.testing.assert_array_max_ulp(list(map(angle, ys, xs)), np.arctan2(ys, xs), 4)
    assert np.isnan([angle(np.nan, 1.0), angle(1.0, np.nan)]).all()


@pytest.mark.parametrize(
    "kernel",
    [Ntk(3), Ntk(2, "erf"), Nngp(2), *(ArcCosine(2, order) for order in range(3))],
    ids=repr,
)
def test_a_script_defines_the_same_kernel(kernel):
    X, names = np.vstack([np.random.default_rng(0).normal(size=(9, 3)), np.zeros(3)]), {"np": np}
    exec(kernel.definition, names)
    np.testing.assert_allclose(names[kernel.name](X, X[2:]), kernel(X, X[2:]), rtol=1e-11)


def test_without_biases_a_relu_network_cannot_learn_the_odd_frequencies_above_1():
    angles = 2 * np.pi * np.arange(64) / 64
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    tangent = infinite_kernel(circle, bias_variance=0)[0]
    spectrum = np.fft.rfft(tangent).real / 64  # the eigenvalues λ/n of a circulant matrix
    np.testing.assert_allclose(spectrum[[3, 5]], 0, atol=1e-12)
    assert (spectrum[[1, 2, 4]] > 1e-3).all()
