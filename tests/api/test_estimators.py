"""The three SVM estimators as drop-ins for scikit-learn's five."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks

from kvis import KernelOneClassSVM, KernelSVC, KernelSVR, lift
from kvis.api import machine
from kvis.core.arrays import grid_points

# No ν·n/2 is a whole number, as then a whole range of b can be optimal.
TYPES = {
    "c_svc": (KernelSVC, SVC, {"C": 2}),
    "nu_svc": (KernelSVC, NuSVC, {"nu": 0.77}),
    "one_class": (KernelOneClassSVM, OneClassSVM, {"nu": 0.3}),
    "epsilon_svr": (KernelSVR, SVR, {"C": 2, "epsilon": 0.2}),
    "nu_svr": (KernelSVR, NuSVR, {"C": 2, "nu": 0.41}),
}
every_type = pytest.mark.parametrize("kind", TYPES)


def both(kind, **options):
    ours, theirs, own = TYPES[kind]
    return ours(tol=1e-6, **own | options), theirs(tol=1e-6, **own | options)


def sample(kind, seed=0, features=4, classes=3):
    """Training points with their targets, and other points. A third of the cells are 0."""
    random, codes = np.random.default_rng(seed), np.arange(120) % classes
    X = random.normal(0.5, size=(120, features)) + np.eye(classes, features)[codes]
    X[random.random(X.shape) < 0.3 * (features > 2)] = 0
    values = np.sin(X[:, 0]) + X[:, 1] + random.normal(0, 0.3, 120)
    return X[:90], (values if kind.endswith("svr") else codes)[:90], X[90:]


def f(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_same(ours, theirs, X):
    np.testing.assert_allclose(f(ours, X), f(theirs, X), atol=2e-4, strict=True)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=2e-4, strict=True)


def not_yet_met(model):
    """scikit-learn's own SVC and NuSVC fail these too."""
    if isinstance(model, KernelSVC) and model.nu:
        return {"check_class_weight_classifiers": "the ν form has no class weights"}
    if not getattr(model, "probability", False):
        return {}
    names = (f"check_sample_weight_equivalence_on_{data}_data" for data in ("dense", "sparse"))
    return dict.fromkeys(names, "copies of a row fall into different folds")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Classes .* overlap too much")
@parametrize_with_checks(
    [
        KernelSVR(),
        KernelSVR(nu=0.5, warm_start=True),
        KernelSVR(kernel="precomputed"),
        KernelOneClassSVM(),
        KernelOneClassSVM(kernel="laplacian", warm_start=True),
        KernelSVC(nu=0.3),
        KernelSVC(probability=True),
        KernelSVC("precomputed"),
    ],
    expected_failed_checks=not_yet_met,
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("options", [{}, {"kernel": "poly", "degree": 2, "coef0": 1}], ids=str)
@every_type
def test_fitted_attributes_equal_scikit_learns(kind, options):
    X, y, others = sample(kind)
    ours, theirs = (model.fit(X, y) for model in both(kind, **options))
    assert_same(ours, theirs, others)
    for name in "support_", "support_vectors_", "n_support_", "fit_status_", "shape_fit_":
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    for name in ["dual_coef_", "intercept_"] + ["offset_"] * (kind == "one_class"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 0, 2e-3, strict=True)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    assert not hasattr(ours, "coef_")
    if kind == "one_class":
        np.testing.assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=2e-4)


def test_nu_regression_tells_its_tube():
    X, y, _ = sample("nu_svr")
    by_nu = KernelSVR(nu=0.4).fit(X, y)
    theirs = SVR(epsilon=by_nu.epsilon_, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(by_nu.predict(X), theirs.predict(X), atol=1e-4)


@every_type
def test_sample_weights_are_scikit_learns(kind):
    X, y, others = sample(kind)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y)) * (np.arange(len(y)) % 7 > 0)
    ours, theirs = (model.fit(X, y, weights) for model in both(kind, gamma=0.3))
    assert_same(ours, theirs, others)
    assert weights[ours.support_].all()
    np.testing.assert_array_equal(ours.support_vectors_, X[ours.support_])


@every_type
def test_a_weight_counts_as_copies_also_for_gamma(kind):
    (X, y, others), (ours, theirs) = sample(kind), both(kind)
    copies = np.random.default_rng(1).integers(0, 4, len(y))
    assert_same(ours.fit(X, y, copies), theirs.fit(X.repeat(copies, 0), y.repeat(copies)), others)


def test_a_class_of_no_weight_is_left_out():
    X, y, _ = sample("c_svc")
    model = KernelSVC(class_weight={0: 2, 1: 3, 2: 4}).fit(X, y, y != 1)
    assert (model.classes_.tolist(), model.class_weight_.tolist()) == ([0, 2], [2, 4])
    assert set(model.predict(X)) == {0, 2}


@pytest.mark.parametrize("stays_sparse", [False, True])
@pytest.mark.parametrize(
    "kernel", ["rbf", *(pytest.param(k, marks=pytest.mark.slow) for k in ("linear", "poly"))]
)
@every_type
def test_sparse_rows(kind, kernel, stays_sparse, monkeypatch):
    if stays_sparse:
        monkeypatch.setattr(machine, "_DENSE_CELLS", 500)
    X, y, others = sample(kind)
    X, others = (
        sparse.csr_array(np.pad(rows + (rows > 0), ((0, 0), (0, 26)))) for rows in (X, others)
    )
    ours, theirs = (model.fit(X, y) for model in both(kind, kernel=kernel, coef0=1, degree=2))
    assert bool(ours._to_support) == stays_sparse
    size = np.abs(f(theirs, others)).max()
    for rows in others, others.tocoo(), others.toarray():
        again = pickle.loads(pickle.dumps(ours))
        np.testing.assert_allclose(f(again, rows), f(theirs, others), atol=2e-4 * size)
    assert not (ours.support_vectors_ != X[ours.support_]).nnz
    if kernel == "linear":
        np.testing.assert_allclose(ours.coef_, theirs.coef_.toarray(), atol=1e-3, strict=True)


@pytest.mark.parametrize("kernel", ["laplacian", "rbf"])
def test_rows_too_wide_to_be_dense(kernel):
    X, y = load_iris(return_X_y=True)
    y = np.where(np.arange(len(y)) % 10, y, 3 + np.arange(len(y)) // 50)  # and three small classes
    wide = sparse.hstack([sparse.csr_array((len(y), 100_000)), sparse.csr_array(X)], format="csr")
    model = KernelSVC(kernel, gamma=0.5, tol=1e-6)
    np.testing.assert_allclose(f(model.fit(wide, y), wide), f(model.fit(X, y), X), atol=1e-5)


@every_type
def test_precomputed_and_callable_kernels(kind):
    X, y, others = sample(kind)
    weights = 1.0 * (np.arange(len(y)) != 4)
    theirs = both(kind, gamma=0.25)[1].fit(X, y, weights)
    given = both(kind, kernel="precomputed")[0].fit(rbf_kernel(X), y, weights)
    called = both(kind, kernel=rbf_kernel)[0].fit(X, y, weights)
    np.testing.assert_allclose(f(given, rbf_kernel(others, X)), f(theirs, others), atol=2e-4)
    assert_same(pickle.loads(pickle.dumps(called)), theirs, others)
    assert given.support_.tolist() == called.support_.tolist()
    with pytest.raises(ValueError, match="expecting 90 features"):
        given.predict(others)


def test_a_kernel_of_strings():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    words, y = ["cab", "bad", "dab", "xyz", "yow", "zoo", "boy"], [0, 0, 0, 1, 1, 1, 1]
    ours, theirs = (model.fit(words, y) for model in both("c_svc", kernel=shared_letters))
    assert_same(ours, theirs, ["abc", "wyz", "ay"])


def test_folds_cut_a_precomputed_kernel_both_ways():
    X, y, _ = sample("c_svc")
    scores = (cross_val_score(m, rbf_kernel(X), y) for m in both("c_svc", kernel="precomputed"))
    np.testing.assert_array_equal(*scores)


def test_gram_matrices_that_are_no_kernels():
    X, y, _ = sample("c_svc", classes=2)
    model, K = KernelSVC("precomputed"), sigmoid_kernel(X, gamma=0.5, coef0=-1)
    by_name = KernelSVC("sigmoid", gamma=0.5, coef0=-1).fit(X, y)
    np.testing.assert_allclose(f(model.fit(K, y), K), f(by_name, X), atol=0.02)
    with pytest.warns(UserWarning, match="No feature space"):
        lift(model, K)
    K, skew = rbf_kernel(X), np.tri(len(y)) - np.tri(len(y)).T
    with pytest.warns(UserWarning, match="not symmetric"):
        model.fit(K + 0.1 * skew, y)
    np.testing.assert_allclose(f(model, K), f(clone(model).fit(K, y), K), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({"kernel": "precomputed"}, None, r"square matrix, not one of shape \(90, 4\)"),
        ({"kernel": lambda A, B: A}, None, r"shape \(90, 90\), not \(90, 4\)"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, None, "NaN"),
        ({"kernel": np.eye(90)}, None, "kernel must be one of"),
        ({"nu": 1.5}, None, "nu"),
        ({"cache_size": 0}, None, "cache_size"),
        ({}, np.full(90, -1), "negative"),
        ({}, np.full(90, np.nan), "sample_weight contains NaN"),
    ],
)
@pytest.mark.parametrize("kind", ["c_svc", "one_class", "nu_svr"])
def test_bad_input_is_named(kind, options, weights, cause):
    with pytest.raises(ValueError, match=cause):
        TYPES[kind][0](**options).fit(*sample(kind)[:2], weights)


def test_values_that_are_no_numbers_are_refused():
    X, y, _ = sample("nu_svr")
    for bad in np.nan, 1e200:
        with pytest.raises(ValueError, match="y must hold numbers"):
            KernelSVR().fit(X, np.append(y[1:], bad))


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities(classes):
    X, y, _ = sample("c_svc", classes=classes)
    model = KernelSVC(probability=True, random_state=0).fit(X, y)
    p = model.predict_proba(X)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), p)
    assert log_loss(y, p) < 0.95 * np.log(classes)
    assert (p.argmax(axis=1) == model.predict(X)).mean() > 0.8
    np.testing.assert_allclose(clone(model).fit(X[::-1], y[::-1]).predict_proba(X), p, atol=2e-3)
    assert np.abs(model.set_params(random_state=1).fit(X, y).predict_proba(X) - p).max() > 0.01
    assert not hasattr(model.set_params(probability=False).fit(X, y), "predict_proba")
    with pytest.raises(NotFittedError, match="fitted with probability=False"):
        model.set_params(probability=True).predict_proba(X)


@every_type
def test_warm_starts_and_a_small_cache_reach_scikit_learns_answer(kind):
    X, y, others = sample(kind, features=2, classes=2)
    warm, theirs = both(kind, gamma=1.0)
    cold = clone(warm).set_params(cache_size=0.02)
    warm.set_params(warm_start=True).fit(X, y)
    for edit in "move", "target", "remove", "repeat":
        row = warm.support_[3]
        if edit == "move":
            X[row] += 0.05
        elif edit == "target":
            y[row] = 1 - y[row]
        elif edit == "remove":
            X, y = np.delete(X, row, axis=0), np.delete(y, row)
        else:
            X, y = np.vstack([X[row], X]), np.append(y[row], y)
        assert_same(warm.fit(X, y), theirs.fit(X, y), others)
    assert_same(cold.fit(X, y), theirs, others)
    assert np.sum(warm.fit(X[::-1], y[::-1]).n_iter_) == 0 < np.sum(cold.fit(X, y).n_iter_)
    xs, ys = np.linspace(-2, 3, 70), np.linspace(-2, 2, 9)
    np.testing.assert_allclose(warm.decision_grid(xs, ys).ravel(), f(warm, grid_points(xs, ys)))
