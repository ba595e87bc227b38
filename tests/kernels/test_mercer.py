import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.kernels import Formula, Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.kernels.mercer import Mercer, passes

X = np.random.default_rng(0).normal(size=(300, 2))


def assert_witnessed(gram, most):
    mercer = Mercer.of(gram)
    rows = mercer.witnesses
    own = np.linalg.eigvalsh(gram[np.ix_(rows, rows)])
    assert mercer.fails
    assert not passes(gram)
    assert 1 <= len(set(rows)) == len(rows) <= most
    assert own[0] < -1e-10 * np.abs(own).max()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize(
    ("text", "most"),
    [("-dist(s, t)", 2), ("tanh(s·t)", 2), ("exp(-dist(s, t)^3)", 4), ("exp(-‖s - t‖^2.01)", 8)],
)
def test_what_is_no_kernel_fails_with_few_witnesses(text, most, scale):
    assert_witnessed(Formula(text)(X, X) * scale, most)


def test_a_failure_that_takes_many_points():
    # Any m of these rows have the least eigenvalue 1 − m/60.5.
    assert_witnessed(np.eye(100) - 1 / 60.5, 100)


def test_tanh_on_a_line():
    points = np.array([[1.0, 0], [2, 0]])
    mercer = Mercer.of(Sigmoid(1.0)(points, points))
    assert mercer.eigenvalues[-1] == pytest.approx(-0.0909, abs=5e-5)
    assert mercer.witnesses.tolist() == [0, 1]


def test_the_spectrum_descends_and_rebuilds_the_matrix():
    gram = Sigmoid(1.0)(X[:40], X[:40])
    mercer = Mercer.of(gram)
    assert (np.diff(mercer.eigenvalues) <= 0).all()
    rebuilt = mercer.vectors * mercer.eigenvalues @ mercer.vectors.T
    np.testing.assert_allclose(rebuilt, gram, atol=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_true_kernels_never_fail(seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(random.choice([2, 5, 120]), random.choice([1, 2, 13, 60])))
    points = points[random.integers(len(points), size=len(points) + 1)]  # with duplicates
    points = (points + random.choice([0, 100, 300, 1e6])) * 10 ** random.uniform(-4, 2)
    for gamma in *10 ** random.uniform(-12, 12, 2), 0.1 / (points.var() or 1) / points.shape[1]:
        gamma = min(gamma, 1e12)
        polynomial = Polynomial(gamma, random.choice([0, 1]), random.integers(1, 9))
        for kernel in Gaussian(gamma), Laplacian(gamma), polynomial, Linear():
            gram = kernel(points, points)
            mercer = Mercer.of(gram)
            assert (mercer.fails, len(mercer.witnesses), passes(gram)) == (False, 0, True)


def test_matrices_with_next_to_nothing_in_them():
    for gram in np.zeros((0, 0)), np.zeros((3, 3)), np.ones((1, 1)):
        assert not Mercer.of(gram).fails
    assert Mercer.of(-np.ones((1, 1))).witnesses.tolist() == [0]
    for value in np.inf, np.nan:
        with pytest.raises(KvisError, match="overflows"):
            Mercer.of(np.full((2, 2), value))
