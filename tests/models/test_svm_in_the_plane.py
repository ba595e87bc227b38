"""Working sets with sums on a grid, against scikit-learn and against plain sums."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from kvis.kernels import Gaussian
from kvis.models.svm import solver, state
from kvis.models.svm.cache import RowCache
from kvis.models.svm.settings import SvmSettings
from tests.models.training import finished, novelty_problem, problem_of, trained, values_problem

COUNT, GAMMA, TOL = 2400, 2.0, 1e-5
X, Y = make_moons(COUNT, noise=0.25, random_state=0)
Z = np.sin(2 * X[:, 0]) + X[:, 1] + np.random.default_rng(0).normal(0, 0.2, COUNT)
SVM = SvmSettings(Gaussian(GAMMA), C=1, tol=TOL)
CASES = {
    "c_svc": (problem_of(X, Y), SVM, SVC()),
    "nu_svc": (problem_of(X, Y), replace(SVM, nu=0.3), NuSVC(nu=0.3)),
    "one_class": (novelty_problem(X), replace(SVM, nu=0.2), OneClassSVM(nu=0.2)),
    "epsilon_svr": (values_problem(X, Z), replace(SVM, epsilon=0.2), SVR(epsilon=0.2)),
    "nu_svr": (values_problem(X, Z), replace(SVM, nu=0.4), NuSVR(nu=0.4)),
    "line": (values_problem(X[:, :1], Z), replace(SVM, epsilon=0.2), SVR(epsilon=0.2)),
}


@pytest.fixture(autouse=True)
def only_on_the_grid(monkeypatch):
    """With fewer points than usual, which scikit-learn solves sooner."""
    monkeypatch.setattr(state, "_MANY", 1000)
    monkeypatch.setattr(solver, "_SMALL", 1000)
    monkeypatch.setattr(RowCache, "load", lambda *_: pytest.fail("a whole row of K was computed"))


def assert_agrees(model, problem, peer):
    peer.set_params(gamma=GAMMA, tol=TOL).fit(problem.X, problem.y)
    expected = getattr(peer, "decision_function", peer.predict)(problem.X[::8])
    np.testing.assert_allclose(model.scores(problem.X[::8])[0], expected, atol=2e-3)


def gap_by_plain_sums(model, problem, C):
    """The largest breach of the optimality conditions, which `tol` bounds."""
    c, signs = np.zeros(len(problem.y)), 2.0 * problem.y - 1
    c[model.support] = model.coefficients[0]
    assert abs(c.sum()) < 1e-9 * C
    assert ((c * signs >= 0) & (c * signs <= C)).all()
    slopes = signs - rbf_kernel(problem.X, model.vectors, model.kernel.gamma) @ c[model.support]
    return slopes[c < C * (signs > 0)].max() - slopes[c > -C * (signs < 0)].min()


def moved(problem, rows, shift):
    X = problem.X.copy()
    X[rows] += shift
    return replace(problem, X=X)


@pytest.mark.parametrize("kind", CASES)
def test_each_machine_agrees_with_scikit_learn_cold_and_after_a_move(kind):
    problem, settings, peer = CASES[kind]
    run = finished(settings.start(problem))
    assert_agrees(run.freeze(), problem, peer)
    problem = moved(problem, run.freeze().support_keys[:20], 0.7)
    assert run.carry_on(problem, settings)
    assert finished(run).converged
    assert_agrees(run.freeze(), problem, peer)


def test_the_pairs_of_three_classes_agree_with_svc():
    y = np.where(X[:, 0] + Z / 4 > 1.2, 2, Y)
    svc = SVC(gamma=GAMMA, tol=TOL, class_weight="balanced", decision_function_shape="ovo")
    model = trained(replace(SVM, class_weight="balanced"), problem_of(X, y))
    expected = -svc.fit(X, y).decision_function(X[::8]).T
    np.testing.assert_allclose(model.scores(X[::8]), expected, atol=2e-3)


@pytest.mark.parametrize(("gamma", "C"), [(0.01, 1), (1, 1e-3), (1, 1e5), (60, 10), (100, 1)])
def test_it_ends_at_the_tolerance(gamma, C):
    problem = problem_of(X, Y)
    model = trained(SvmSettings(Gaussian(gamma), C, tol=1e-3), problem)
    assert gap_by_plain_sums(model, problem, C) < 1e-3


def test_it_ends_at_the_tolerance_after_every_kind_of_edit():
    problem, settings, random = problem_of(X, Y), SVM, np.random.default_rng(1)
    run = finished(settings.start(problem))

    def follow(problem, settings, is_solved=True):
        assert run.carry_on(problem, settings)
        if is_solved:
            assert gap_by_plain_sums(finished(run).freeze(), problem, settings.C) < TOL
        else:
            run.advance(2, math.inf)
        return problem

    for turn in range(12):  # enough that the points are sorted into their cells again
        rows = random.choice(COUNT, 40, replace=False)
        problem = follow(moved(problem, rows, random.normal(0, 0.3, 2)), settings, turn % 2)
    for shift in 30, 1e7, -1e7:  # off the grid, beyond any grid, and back
        problem = follow(moved(problem, [0], shift), settings)
    problem = follow(replace(problem, y=np.append(1 - Y[:9], Y[9:])), settings)
    follow(replace(problem, X=problem.X[50:], y=problem.y[50:], keys=problem.keys[50:]), settings)
    follow(problem, settings)
    follow(problem, replace(settings, C=5))
    follow(problem, replace(settings, kernel=Gaussian(0.5)))


def test_steps_are_single_iterations_and_lower_the_objective():
    run, objectives = SVM.start(problem_of(X, Y)), []
    for step in 1, 2, 3, 50:
        while not run.ready or run.steps < step:
            run.advance(step, math.inf)
        assert run.steps == step
        assert len(run.freeze().support) <= 2 * step
        objectives.append(run.freeze().objective)
    assert (np.diff(objectives) < 0).all()


@pytest.mark.parametrize(("C", "nu"), [(1, 1.0), (5, 0.3)])
def test_equal_points_agree_with_nu_svr(C, nu):
    problem = values_problem(X.round(1), Z)
    assert_agrees(trained(replace(SVM, C=C, nu=nu), problem), problem, NuSVR(C=C, nu=nu))


def test_nu_bounds_the_share_outside_one_class():
    problem, settings, _ = CASES["one_class"]
    model = trained(settings, problem)
    assert (model.scores(X)[0] < 0).mean() <= 0.2 <= len(model.c) / COUNT


def test_probabilities_are_those_of_the_solver_without_a_grid(monkeypatch):
    problem, settings = problem_of(X, Y), replace(SVM, probability="on")
    found = trained(settings, problem).sigmoids
    monkeypatch.undo()
    np.testing.assert_allclose(found, trained(settings, problem).sigmoids, atol=1e-3)
