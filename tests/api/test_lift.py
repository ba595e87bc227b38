from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_iris, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, OneClassSVM

from kvis import KernelOneClassSVM, KernelSVC, KernelSVR, lift, load
from kvis.cli import main
from tests.api.test_loaded_estimator import NEW, TRAINING, pipeline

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
    with pytest.raises(TypeError, match=r"needs a KernelSVC .* not KNeighborsClassifier"):
        lift(make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X, Y), X)
    with pytest.raises(NotFittedError):
        lift(SVC(), X)
    with pytest.raises(ValueError, match="keeps no kernel values"):
        lift(SVC(kernel="precomputed").fit(X @ X.T, Y), X @ X.T)
    with pytest.raises(ValueError, match="only for a classifier"):
        lift(SVR().fit(X, Y), X, pair=(0, 1))
    for pair in (0, 0), (0, 3), (0, 1, 2), 1:
        with pytest.raises(ValueError, match="two different classes among “0”, “1”, “2”"):
            lift(SVC().fit(points, labels), points, pair=pair)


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


@pytest.mark.parametrize(
    "last", [SVC(gamma=0.2), NuSVC(nu=0.3, gamma=0.2), SVC(kernel=rbf_kernel), KernelSVC(gamma=0.2)]
)
def test_the_height_of_a_pipeline_is_its_decision_function(last):
    model = pipeline(last).fit(TRAINING, TRAINING.top)
    c, vectors = last.dual_coef_[0], model[:-1].transform(TRAINING)[last.support_]
    norm, lifted = np.sqrt(c @ rbf_kernel(vectors, gamma=0.2) @ c), lift(model, NEW)
    np.testing.assert_allclose(lifted[:, 2] * norm, model.decision_function(NEW), atol=1e-9)
    K = rbf_kernel(model[:-1].transform(NEW), gamma=0.2)
    assert (pdist(lifted) <= np.sqrt(squareform(2 - 2 * K, checks=False)) + 1e-9).all()
    assert lifted[:, :2].std(axis=0).min() > 0.1
    np.testing.assert_allclose(lift(model, NEW[:1]), lifted[:1], atol=1e-12)


@pytest.mark.parametrize("model", [SVC(kernel="poly", degree=2, gamma=1), LinearSVC()])
def test_scikit_learns_small_feature_spaces_keep_every_distance(model):
    options = {"gamma": 1, "coef0": 0, "degree": 2} if isinstance(model, SVC) else {}
    lifted = lift(GridSearchCV(model, {"C": [1, 2]}, cv=2).fit(X, Y), PROBES)
    expected = feature_distances("poly" if options else "linear", options)
    np.testing.assert_allclose(pdist(lifted), expected, atol=1e-8)


def test_scikit_learns_regression_and_one_class_machines():
    model = SVR(gamma=0.5).fit(X, np.sin(2 * X[:, 0]) + 5)
    c, lifted = model.dual_coef_[0], lift(model, PROBES)
    norm = np.sqrt(c @ rbf_kernel(model.support_vectors_, gamma=0.5) @ c)
    np.testing.assert_allclose(lifted[:, 2], model.predict(PROBES))
    np.testing.assert_allclose(lifted[:, 2], norm * lifted[:, 0] + model.intercept_)
    model = OneClassSVM(kernel="poly", degree=2, gamma=1).fit(X + 3)
    lengths = np.linalg.norm(lift(model, PROBES), axis=1)
    np.testing.assert_allclose(lengths, (PROBES**2).sum(axis=1), atol=1e-6)
    with pytest.warns(UserWarning, match="No feature space"):
        lifted = lift(model := SVC(kernel="sigmoid").fit(X, Y), PROBES)
    np.testing.assert_allclose(lifted[:, 2], model.decision_function(PROBES), atol=1e-9)


@pytest.mark.parametrize("last", [SVC(kernel="linear"), LinearSVC()])
def test_a_pipeline_of_sparse_texts(last):
    texts = ["good fine", "good good film", "fine plot", "bad plot", "bad dull film", "dull"]
    model = make_pipeline(TfidfVectorizer(), last).fit(texts, [1, 1, 1, 0, 0, 0])
    norm = np.sqrt((last.coef_ @ last.coef_.T).sum())
    np.testing.assert_allclose(lift(model, texts)[:, 2] * norm, model.decision_function(texts))


@pytest.mark.parametrize(("pair", "column"), [("ab", 0), ("ac", 1), ("bc", 2)])
def test_a_pair_of_more_classes_has_its_second_above(pair, column, tmp_path):
    points, labels = load_iris(return_X_y=True)
    labels, table = np.array([*"abc"])[labels], tmp_path / "a.csv"
    oracle = SVC(gamma=0.5, tol=1e-9, decision_function_shape="ovo").fit(points, labels)
    two = SVC(gamma=0.5, tol=1e-9).fit(points[rows := np.isin(labels, [*pair])], labels[rows])
    c = two.dual_coef_[0]
    norm = np.sqrt(c @ rbf_kernel(two.support_vectors_, gamma=0.5) @ c)
    np.savetxt(table, np.column_stack([points, labels]), "%s", ",")
    options = f"--scale none --set gamma=0.5 --set tol=1e-9 --save {tmp_path / 'a.kvis'}"
    assert main(["fit", str(table), *options.split()]) == 0
    called = KernelSVC(lambda A, B: rbf_kernel(A, B, gamma=0.5), tol=1e-9).fit(points, labels)
    for model in oracle, called, load(tmp_path / "a.kvis"):
        lifted = lift(model, points, pair=tuple(pair))
        expected = -oracle.decision_function(points)[:, column]
        np.testing.assert_allclose(lifted[:, 2] * norm, expected, atol=1e-5)
        np.testing.assert_allclose(lift(model, points, pair=[*pair[::-1]]), lifted * (1, 1, -1))
    linear = LinearSVC().fit(points, labels)
    own = np.searchsorted(linear.classes_, [*pair])
    heights = lift(linear, points, pair=tuple(pair))[:, 2] * pdist(linear.coef_[own])
    np.testing.assert_allclose(heights, np.diff(linear.decision_function(points)[:, own])[:, 0])


def test_a_loaded_model_of_images():
    model = load(Path(__file__).parents[1] / "lab/version-1/images-fried.kvis")
    images = model._experiment.data.X[:9]
    heights, logits = (
        lift(model, images, pair=model.classes_[:2])[:, 2],
        model.decision_function(images),
    )
    f = logits if logits.ndim == 1 else logits[:, 1] - logits[:, 0]
    np.testing.assert_allclose(heights / np.linalg.norm(heights), f / np.linalg.norm(f), atol=1e-5)
