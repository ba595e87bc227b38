"""Cross-validated probabilities, against folds that scikit-learn trains from nothing."""

import ctypes
import platform
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC, SVR, NuSVC

from kvis.kernels import Gaussian
from kvis.models.probability import fit_sigmoid
from kvis.models.svm import separate
from kvis.models.svm.folds import shuffle_ranks
from kvis.models.svm.settings import SvmSettings
from tests.models.training import (
    facts,
    finished,
    novelty_problem,
    preset,
    problem_of,
    stripes,
    trained,
    values_problem,
)

ON = SvmSettings(Gaussian(1.0), tol=1e-6, probability="on")


def held_out(estimator, problem, rows, method):
    order = np.argsort(shuffle_ranks(problem.keys[rows], problem.seed))
    folds = [(np.setdiff1d(order, fold), fold) for fold in np.array_split(order, 5)]
    return cross_val_predict(estimator, problem.X[rows], problem.y[rows], cv=folds, method=method)


def sigmoids(estimator, problem):
    found = []
    for pair in combinations(np.unique(problem.y), 2):
        rows = np.flatnonzero(np.isin(problem.y, pair))
        f = held_out(estimator, problem, rows, "decision_function")
        found.append(fit_sigmoid(f, problem.y[rows] == pair[1]))
    return found


@pytest.mark.parametrize(
    ("name", "changes", "estimator"),
    [
        ("moons", {"C": 3}, SVC(C=3, gamma=1, tol=1e-6)),
        ("three-classes", {"C": 3}, SVC(C=3, gamma=1, tol=1e-6)),
        ("moons", {"nu": 0.4}, NuSVC(nu=0.4, gamma=1, tol=1e-6)),
        ("separable", {"C": np.inf}, SVC(C=1e9, gamma=1, tol=1e-6)),
    ],
)
def test_the_sigmoids_are_those_of_five_folds_cold_and_after_edits(name, changes, estimator):
    problem, settings = preset(name, 90, seed=3), replace(ON, **changes)
    run = settings.start(problem)
    for _ in range(3):
        found = finished(run).freeze().sigmoids
        np.testing.assert_allclose(found, sigmoids(estimator, problem), atol=2e-3)
        X = problem.X[1:] + 0.05 * (np.arange(len(problem.y) - 1) == 5)[:, None]
        problem = replace(problem, X=X, y=problem.y[1:], keys=problem.keys[1:])
        assert run.carry_on(problem, settings)


def test_images_share_their_kernel_with_the_folds():
    model = trained(replace(ON, kernel=Gaussian(0.05), C=5), problem := stripes())
    expected = sigmoids(SVC(C=5, gamma=0.05, tol=1e-6), problem)
    np.testing.assert_allclose(model.sigmoids, expected, atol=2e-3)


def test_probabilities_leave_the_model_alone_and_follow_the_seed():
    problem = preset("three-classes", 90)
    plain, model = (trained(s, problem) for s in (replace(ON, probability="off"), ON))
    np.testing.assert_array_equal(scores := model.scores(problem.X), plain.scores(problem.X))
    assert plain.probabilities(scores) is None
    p = model.probabilities(scores)
    np.testing.assert_allclose(p.sum(axis=0), 1)
    assert (p.argmax(axis=0) == problem.y).mean() > 0.9
    np.testing.assert_array_equal(trained(ON, problem).sigmoids, model.sigmoids)
    assert (trained(ON, replace(problem, seed=1)).sigmoids != model.sigmoids).all()


def test_every_moment_has_probabilities_and_the_folds_come_in_slices():
    problem = preset("moons", 80)
    run, phases = ON.start(problem), []
    while not run.finished:
        run.advance(2**62, deadline=0)
        phases.append(run.phase)
        if run.ready:
            model = run.freeze()
            assert np.isfinite(model.probabilities(model.scores(problem.X))).all()
    assert phases.count("cross-validating for probabilities") > 5
    np.testing.assert_allclose(model.sigmoids, trained(ON, problem).sigmoids, atol=1e-4)


def test_a_fold_of_one_class_scores_one():
    """Each of two points is left out in turn, and so judged to be of the other's class."""
    model = trained(ON, problem_of([[0], [1]], [0, 1]))
    assert model.sigmoids[0] == pytest.approx([np.log(2), 0], abs=1e-4)


def test_an_iteration_cap_holds_for_the_folds_too():
    run = finished(replace(ON, max_iter=4).start(preset("moons", 80)))
    assert (run.steps, run.converged) == (4, False)
    assert run.freeze().sigmoids[0, 0] < 0


def test_heart_scale(public_data):
    X, y = load_svmlight_file(public_data / "libsvm" / "heart_scale")
    problem, settings = problem_of(X.toarray(), y > 0), SvmSettings(Gaussian("auto"))
    settings = replace(settings, probability="on")
    found = [trained(settings, replace(problem, seed=seed)).sigmoids[0] for seed in range(20)]
    A, B = np.quantile(found, (0.25, 0.75), axis=0).T  # the published ranges are of 20 shuffles too
    assert -1.85 < A[0] < A[1] < -1.72
    assert -0.11 < B[0] < B[1] < -0.03


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the shuffle is glibc's")
def test_heart_scale_in_the_folds_of_svm_train(public_data, monkeypatch):
    """`svm-train -b 1` groups the rows by class, and shuffles them by an unseeded rand()."""
    X, y = load_svmlight_file(public_data / "libsvm" / "heart_scale")
    order, libc = np.argsort(-y, kind="stable"), ctypes.CDLL(None)
    libc.srand(1)
    for i in range(len(y)):
        j = i + libc.rand() % (len(y) - i)
        order[[i, j]] = order[[j, i]]
    monkeypatch.setattr(separate, "shuffle_ranks", lambda keys, seed: np.argsort(order)[keys])
    model = trained(SvmSettings(Gaussian("auto"), probability="on"), problem_of(X.toarray(), y > 0))
    assert model.sigmoids[0] == pytest.approx([-1.684103, -0.054171], abs=5e-4)


def test_the_laplace_scale_is_the_mean_held_out_error_without_the_wildest():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 100)
    z = np.sin(x) + random.laplace(0, 0.2, 100) + 30 * (np.arange(100) == 7)
    problem = values_problem(x, z)
    errors = np.abs(z - held_out(SVR(gamma=1, tol=1e-6), problem, np.arange(100), "predict"))
    scale = facts(trained(ON, problem))["laplace"]
    assert scale == pytest.approx(np.delete(errors, 7).mean(), abs=1e-4)


def test_a_tenth_of_usualness_holds_a_fifth_of_the_points_on_its_side():
    X = preset("moons", 200).X
    model = trained(replace(ON, nu=0.5), novelty_problem(X))
    p = model.usualness(scores := model.scores(X))
    assert (np.diff(p[np.argsort(scores[0])]) >= 0).all()
    assert (p.min(), p.max(), model.usualness(np.zeros((1, 1))).item()) == (0.001, 0.999, 0.5)
    assert all(abs((p == tenths / 10).sum() - 20) <= 8 for tenths in range(2, 9))
    few = finished(ON.start(novelty_problem(X[:6])))
    assert few.freeze().marks is None
    assert "five points outside" in few.warnings[0]
