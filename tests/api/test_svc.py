import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from kvis import KernelSVC
from kvis.core.arrays import grid_points

KERNELS = "linear", "poly", "rbf", "laplacian", "sigmoid"
X, Y = make_moons(200, noise=0.25, random_state=0)


@parametrize_with_checks([KernelSVC(), KernelSVC(kernel="laplacian", warm_start=True)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("names", [("dog", "cat"), (7, -1, 3, 0)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear", "class_weight": "balanced"},
        {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto", "C": 3},
        {"kernel": "sigmoid", "gamma": 0.01},
    ],
    ids=str,
)
def test_fitted_attributes_equal_svcs(options, names):
    random = np.random.default_rng(0)
    codes = random.integers(len(names), size=120)
    points = random.normal(size=(120, 3)) + random.normal(size=(len(names), 3))[codes]
    labels = np.array(names)[codes]
    ours, svc = (model(tol=1e-6, **options).fit(points, labels) for model in (KernelSVC, SVC))
    for name in "classes_", "support_", "support_vectors_", "n_support_", "class_weight_":
        np.testing.assert_array_equal(getattr(ours, name), getattr(svc, name), strict=True)
    for name in "fit_status_", "shape_fit_", "n_features_in_":
        assert getattr(ours, name) == getattr(svc, name)
    assert ours.n_iter_.shape == svc.n_iter_.shape
    assert hasattr(ours, "coef_") == hasattr(svc, "coef_")
    for name in ["dual_coef_", "intercept_"] + ["coef_"] * hasattr(svc, "coef_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(svc, name), atol=1e-3, strict=True)
    f = svc.decision_function(points)
    np.testing.assert_allclose(ours.decision_function(points), f, atol=1e-4)
    np.testing.assert_array_equal(ours.predict(points), svc.predict(points))


@pytest.mark.parametrize("weights", [{1: 5}, {0: 0.2, 1: 2}])
def test_class_weights_by_label(weights):
    ours, svc = (model(class_weight=weights, tol=1e-6).fit(X, Y) for model in (KernelSVC, SVC))
    np.testing.assert_allclose(ours.decision_function(X), svc.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("gamma", [1.0, "scale"])
def test_a_warm_start_reaches_the_cold_answer_in_fewer_iterations(gamma):
    points, labels, warm_steps, cold_steps = X.copy(), Y.copy(), 0, 0
    model = KernelSVC(gamma=gamma, tol=1e-4, warm_start=True).fit(points, labels)
    for edit in "move", "append", "move", "relabel", "repeat", "remove", "reverse":
        row = model.support_[3]
        if edit == "move":
            points[row] += 0.05  # in place, as a caller may
        elif edit == "append":
            points, labels = np.vstack([points, points[row] + 0.1]), np.append(labels, labels[row])
        elif edit == "relabel":
            labels[row] ^= 1
        elif edit == "repeat":
            points, labels = np.vstack([points[row], points]), np.append(labels[row], labels)
        elif edit == "remove":
            points, labels = np.delete(points, row, axis=0), np.delete(labels, row)
        else:
            points, labels = points[::-1], labels[::-1]
        f = SVC(gamma=gamma, tol=1e-6).fit(points, labels).decision_function(X)
        np.testing.assert_allclose(model.fit(points, labels).decision_function(X), f, atol=1e-3)
        warm_steps += model.n_iter_[0]
        cold_steps += KernelSVC(gamma=gamma, tol=1e-4).fit(points, labels).n_iter_[0]
    assert model.n_iter_[0] == 0
    assert warm_steps < cold_steps


def test_a_warm_start_takes_other_data_and_survives_a_failure():
    model = KernelSVC(tol=1e-6, warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="overflows"):
        model.set_params(kernel="poly", degree=100, gamma=1e6).fit(X, Y)
    model.set_params(kernel="rbf", gamma="scale")
    for points, labels in (X, Y), load_iris(return_X_y=True), (X[:9], 1 - Y[:9]):
        f = SVC(tol=1e-6).fit(points, labels).decision_function(points)
        np.testing.assert_allclose(
            model.fit(points, labels).decision_function(points), f, atol=1e-4
        )


def test_a_warm_start_heeds_a_new_device():
    model = KernelSVC(warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="device must be"):
        model.set_params(device="tpu").fit(X, Y)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_grid_equals_the_decision_function(kernel):
    model = KernelSVC(kernel, coef0=0.5).fit(X, Y)
    xs, ys = np.linspace(-2, 3, 31), np.arange(-2, 3)
    expected = model.decision_function(grid_points(xs, ys)).reshape(5, 31)
    np.testing.assert_allclose(model.decision_grid(xs, ys.tolist()), expected, atol=1e-9)


def test_the_grid_refuses_what_it_cannot_draw():
    with pytest.raises(NotFittedError):
        KernelSVC().decision_grid([0], [0])
    with pytest.raises(ValueError, match="two features and two classes"):
        KernelSVC().fit(*load_iris(return_X_y=True)).decision_grid([0], [0])
    for xs in [], [[0, 1]], [np.nan], 3:
        with pytest.raises(ValueError, match="flat list of finite numbers"):
            KernelSVC().fit(X, Y).decision_grid(xs, [0])


def test_a_pickle_predicts_the_same_and_leaves_the_cache_behind():
    model = KernelSVC(warm_start=True).fit(X, Y)
    saved = pickle.dumps(model)
    assert len(saved) < 20_000
    np.testing.assert_array_equal(
        pickle.loads(saved).decision_function(X), model.decision_function(X)
    )
    assert model.fit(X, Y).n_iter_[0] == 0 < pickle.loads(saved).fit(X, Y).n_iter_[0]


def test_a_search_over_a_pipeline_scores_as_with_svc():
    scores = []
    for model in KernelSVC(), SVC():
        grid = {f"{type(model).__name__.lower()}__C": [0.1, 10]}
        search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3).fit(X, Y)
        scores.append(search.cv_results_["mean_test_score"])
    np.testing.assert_array_equal(*scores)


def test_the_iteration_cap_warns():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = KernelSVC(max_iter=3).fit(X, Y)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [3])


@pytest.mark.parametrize(
    "option", [{"kernel": "cubic"}, {"C": 0}, {"gamma": -1}, {"class_weight": "even"}], ids=str
)
def test_a_bad_parameter_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        KernelSVC(**option).fit(X, Y)


@pytest.mark.parametrize("kernel", KERNELS)
def test_coordinates_whose_squares_overflow_are_refused(kernel):
    with pytest.raises(ValueError, match="coordinate must be"):
        KernelSVC(kernel).fit(X * 1e200, Y)


@pytest.mark.parametrize("kernel", ["formula", "map"])
def test_typed_kernels_are_refused(kernel):
    with pytest.raises(ValueError, match="one of linear, poly, rbf, laplacian, sigmoid, not"):
        KernelSVC(kernel).fit([[0], [1]], [0, 1])


def test_plain_arrays_give_the_fit_and_the_refusals_that_lists_do():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.where(X[:, 0] > X[:, 1], 1, -1)
    plain, listed = KernelSVC().fit(X, y), KernelSVC().fit(X.tolist(), y.tolist())
    assert np.array_equal(plain.dual_coef_, listed.dual_coef_)
    assert plain.n_features_in_ == 2
    with pytest.raises(ValueError, match="inconsistent numbers"):
        KernelSVC().fit(X, y[1:])
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        KernelSVC().fit(X, y)


def test_it_takes_every_parameter_of_svc_and_breaks_ties_as_svc_does():
    random = np.random.default_rng(0)
    X, y, new = random.normal(size=(60, 2)), np.arange(60) % 4, random.normal(size=(400, 2))
    assert set(SVC().get_params()) <= set(KernelSVC().get_params())
    ours, theirs = (kind(tol=1e-8, break_ties=True).fit(X, y) for kind in (KernelSVC, SVC))
    assert (ours.predict(new) == theirs.predict(new)).all()
    assert (ours.predict(new) != ours.set_params(break_ties=False).predict(new)).any()
    ours, theirs = (
        kind(tol=1e-8, decision_function_shape="ovo").fit(X, y) for kind in (KernelSVC, SVC)
    )
    np.testing.assert_allclose(
        ours.decision_function(new), theirs.decision_function(new), atol=1e-5
    )
