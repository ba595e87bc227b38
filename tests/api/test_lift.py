import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kvis import KernelOneClassSVM, KernelSVC, KernelSVR, lift, load
from kvis.cli import main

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


@pytest.mark.parametrize(("kernel", "options"), DEFINITE)
def test_a_regression_is_a_tilted_plane(kernel, options):
    model = KernelSVR(kernel=kernel, **options).fit(X, np.sin(2 * X[:, 0]) + 5)
    c, K = model.dual_coef_[0], pairwise_kernels(model.support_vectors_, metric=kernel, **options)
    lifted = lift(model, PROBES)
    np.testing.assert_allclose(lifted[:, 2], model.predict(PROBES))
    np.testing.assert_allclose(lifted[:, 2], np.sqrt(c @ K @ c) * lifted[:, 0] + model.intercept_)
    assert (pdist(lifted[:, :2]) <= feature_distances(kernel, options) + 1e-9).all()
    assert lifted[:, 1].std() > 0.1


def test_one_class_keeps_the_origin():
    """This feature space has three dimensions, so each point keeps its length."""
    model = KernelOneClassSVM(kernel="poly", degree=2, gamma=1).fit(X + 3)
    c, K = model.dual_coef_[0], (model.support_vectors_ @ model.support_vectors_.T) ** 2
    lifted = lift(model, PROBES)
    np.testing.assert_allclose(np.linalg.norm(lifted, axis=1), (PROBES**2).sum(axis=1), atol=1e-7)
    np.testing.assert_allclose(lifted[:, 2] * np.sqrt(c @ K @ c), model.score_samples(PROBES))


@pytest.mark.parametrize("make", [KernelSVC, KernelSVR, KernelOneClassSVM])
def test_a_kernel_that_is_given_lifts_as_by_its_name(make):
    expected = pdist(lift(make(gamma=0.5).fit(X, Y), PROBES))
    called, given = make(kernel=rbf_kernel).fit(X, Y), make(kernel="precomputed")
    for lifted in lift(called, PROBES), lift(given.fit(rbf_kernel(X), Y), rbf_kernel(PROBES, X)):
        np.testing.assert_allclose(pdist(lifted), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("task", "make"),
    [("classify", KernelSVC), ("regress", KernelSVR), ("novelty", KernelOneClassSVM)],
)
def test_a_loaded_project_predicts_and_lifts_as_the_estimator(task, make, tmp_path):
    table, saved = tmp_path / "a.csv", tmp_path / "a.kvis"
    rows = np.column_stack([X, Y])[:100]  # so few that all are landmarks
    np.savetxt(table, rows, delimiter=",", header="p,q,label", comments="")
    assert main(["fit", str(table), "--task", task, "--save", str(saved)]) == 0
    scaler, loaded = StandardScaler().fit(X[:100]), load(saved)
    model, scaled = make().fit(scaler.transform(X[:100]), Y[:100]), scaler.transform(PROBES)
    np.testing.assert_allclose(loaded.predict(PROBES), model.predict(scaled), atol=1e-6)
    ours, expected = lift(loaded, PROBES), lift(model, scaled)
    np.testing.assert_allclose(ours[:, 2], expected[:, 2], atol=1e-6)
    np.testing.assert_allclose(pdist(ours), pdist(expected), atol=1e-6)
    assert hasattr(loaded, "classes_") == (task == "classify")
    if task == "novelty":
        f = model.decision_function(scaled)
        np.testing.assert_allclose(loaded.decision_function(PROBES), f, atol=1e-6)
