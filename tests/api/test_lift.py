import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from kvis import KernelSVC, lift

X, Y = make_moons(200, noise=0.25, random_state=0)
PROBES = np.vstack([X[:60], np.random.default_rng(0).uniform(-3, 3, (60, 2))])
DEFINITE = [
    ("linear", {}),
    ("poly", {"gamma": 0.5, "coef0": 1, "degree": 3}),
    ("rbf", {"gamma": 2}),
    ("laplacian", {"gamma": 1}),
]


def feature_distances(kernel, options):
    K = pairwise_kernels(PROBES, metric=kernel, **options)
    return np.sqrt(squareform(np.diag(K)[:, None] + np.diag(K) - 2 * K, checks=False))


@pytest.mark.parametrize(("kernel", "options"), DEFINITE)
def test_the_height_is_the_distance_to_the_plane(kernel, options):
    model = KernelSVC(kernel, **options).fit(X, Y)
    c, K = model.dual_coef_[0], pairwise_kernels(model.support_vectors_, metric=kernel, **options)
    heights = lift(model, PROBES)[:, 2]
    np.testing.assert_allclose(heights * np.sqrt(c @ K @ c), model.decision_function(PROBES), 1e-9)


@pytest.mark.parametrize(("kernel", "options"), DEFINITE)
def test_no_distance_grows(kernel, options):
    lifted = lift(KernelSVC(kernel, **options).fit(X, Y), PROBES)
    assert (pdist(lifted) <= feature_distances(kernel, options) + 1e-9).all()


@pytest.mark.parametrize(
    ("kernel", "options"), [("poly", {"gamma": 1, "coef0": 0, "degree": 2}), ("linear", {})]
)
def test_a_feature_space_of_three_dimensions_or_fewer_keeps_every_distance(kernel, options):
    lifted = lift(KernelSVC(kernel, **options).fit(X, Y), PROBES)
    np.testing.assert_allclose(pdist(lifted), feature_distances(kernel, options), atol=1e-9)


@pytest.mark.parametrize("features", [1, 2, 7])
def test_a_points_place_does_not_depend_on_the_others(features):
    points = np.random.default_rng(0).normal(size=(40, features))
    model = KernelSVC().fit(points, points[:, 0] > 0)
    np.testing.assert_allclose(lift(model, points[:1]), lift(model, points)[:1], atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "points", "cause"),
    [
        ("sigmoid", [(1, 0), (2, 0), (3, 0)], "No feature space.*clipped"),
        ("rbf", [(1, 1)] * 3, "w = 0"),
    ],
)
def test_without_a_plane_it_warns_and_the_height_is_f(kernel, points, cause):
    model = KernelSVC(kernel, gamma=1).fit(points, [0, 1, 1])
    with pytest.warns(UserWarning, match=cause):
        lifted = lift(model, PROBES)
    assert np.isfinite(lifted).all()
    np.testing.assert_allclose(lifted[:, 2], model.decision_function(PROBES), atol=1e-12)


def test_other_models_are_refused():
    points, labels = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="two classes, not 3"):
        lift(KernelSVC().fit(points, labels), points)
    with pytest.raises(TypeError, match="needs a KernelSVC"):
        lift(SVC().fit(X, Y), X)
