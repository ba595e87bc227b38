import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kvis.core.arrays import grid_points
from kvis.core.errors import KvisError
from kvis.kernels import KERNELS, ExplicitMap, Formula, Gaussian, Laplacian, Polynomial
from kvis.kernels.networks import ArcCosine, Nngp, Ntk
from tests.models.oracle import gram

EXAMPLES = [kernel.for_drawing() for kernel in KERNELS if kernel not in (Formula, ExplicitMap)]
EXAMPLES += [Polynomial(0.3, coef0, degree) for coef0, degree in [(0, 1), (-1, 2), (2, 10)]]
DEEP = [Ntk(4), Ntk(3, "erf"), Nngp(16), Nngp(2, "erf"), ArcCosine(3, 0), ArcCosine(1, 2)]
TYPED = [Formula(), Formula("exp(-dist(s, t)^2/2)"), ExplicitMap()]


@pytest.mark.parametrize("features", [1, 2, 12, 13, 60])
@pytest.mark.parametrize("kernel", EXAMPLES + DEEP, ids=repr)
def test_values_equal_scikit_learns_or_the_papers(kernel, features):
    random = np.random.default_rng(features)
    A, B = (random.normal(size=(count, features)) / features**0.5 for count in (9, 14))
    A.flags.writeable, B = False, np.asfortranarray(B)
    np.testing.assert_allclose(kernel(A, B), gram(kernel, A, B), atol=1e-12)
    np.testing.assert_allclose(kernel.diagonal(A), np.diag(gram(kernel, A, A)), atol=1e-12)
    assert kernel(A[:0], B).shape == (0, 14)


@pytest.mark.parametrize("kernel", EXAMPLES, ids=repr)
def test_a_kernel_is_definite_if_it_says_so(kernel):
    X = np.random.default_rng(0).normal(size=(40, 2))
    values = np.linalg.eigvalsh(kernel(X, X))
    assert kernel.definite == (values[0] > -1e-10 * values[-1])


@pytest.mark.parametrize("count", [0, 300])
@pytest.mark.parametrize("xs", [np.linspace(-2, 3, 41), np.array([0.5]), np.array([7.0, -1, 2])])
@pytest.mark.parametrize("kernel", [*EXAMPLES, *TYPED], ids=repr)
def test_the_fast_field_equals_the_plain_sum(kernel, xs, count):
    random, ys = np.random.default_rng(0), np.linspace(1, 2, 37)
    centres, weights = random.normal(size=(count, 2)), random.normal(size=(2, count))
    nodes = grid_points(xs, ys)
    expected = weights @ kernel(centres, nodes)
    near = {"atol": 1e-11 * np.abs(expected).max(), "strict": True}
    np.testing.assert_allclose(kernel.sums(centres, weights, nodes), expected, **near)
    field = kernel.grid_sums(centres, weights, xs, ys)
    np.testing.assert_allclose(field, expected.reshape(2, len(ys), len(xs)), **near)


@pytest.mark.parametrize(("features", "rows", "count"), [(1, 1, 32), (2, 2, 2100), (8, 4, 33)])
@pytest.mark.parametrize("kernel", [Gaussian(0.7), Laplacian(0.7)], ids=repr)
def test_a_sum_in_one_loop_equals_the_plain_sum(kernel, features, rows, count):
    random = np.random.default_rng(0)
    centres, X = (random.normal(size=(size, features)) for size in (20, count))
    weights, X.flags.writeable = random.normal(size=(20, rows)).T, False
    expected = weights @ gram(kernel, centres, X)
    np.testing.assert_allclose(kernel.sums(centres, weights, X), expected, atol=1e-13)
    assert not kernel.sums(centres[:0], weights[:, :0], X).any()


def test_a_sum_over_many_tiles_equals_the_plain_sum():
    random = np.random.default_rng(0)
    centres, weights, X = (random.normal(size=size) for size in [(300, 2), (3, 300), (1100, 2)])
    expected = weights @ gram(Gaussian(1.0), centres, X)
    np.testing.assert_allclose(Gaussian(1.0).sums(centres, weights, X), expected, atol=1e-12)


@pytest.mark.parametrize("features", [2, 30])
@pytest.mark.parametrize(
    ("kernel", "metric"), [(Gaussian(0.1), "sqeuclidean"), (Laplacian(0.1), "cityblock")]
)
def test_distances_are_exact_far_from_the_origin(kernel, metric, features):
    X = np.random.default_rng(0).normal(size=(10, features)) + 1e9
    np.testing.assert_allclose(kernel(X, X), np.exp(-0.1 * cdist(X, X, metric)), rtol=1e-10)


def test_gamma_from_the_data():
    X = np.array([[0.0, 4], [4, 0]])
    assert Gaussian("scale").resolved(X).gamma == 1 / 8
    assert Gaussian("auto").resolved(X).gamma == 1 / 2
    assert Gaussian("scale").resolved(np.ones((3, 2))).gamma == 1
    with pytest.raises(KvisError, match="Scale the data"):
        Gaussian("scale").resolved(X * 1e-9)


def test_the_compiled_exponential_is_as_exact_as_numpys():
    from kvis.kernels.distances import decay

    distances = np.r_[0, np.geomspace(1e-20, 460, 50_000), np.nan]
    values = distances.copy()
    decay(values, 0.5)
    assert values[0] == 1
    np.testing.assert_array_max_ulp(values[:-1], np.exp(-distances[:-1] / 2), 2)
    assert np.isnan(values[-1])
