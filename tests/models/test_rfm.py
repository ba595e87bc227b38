"""The Recursive Feature Machine, against its definition and the figures that it should reach."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.models.rfm import RfmSettings
from tests.models.training import (
    accuracy,
    preset,
    problem_of,
    scripted,
    trained,
    values_problem,
)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 3))
X[:4] = X[4:8]  # equal rows have no direction between them
PROBLEMS = {
    "values": values_problem(X, np.sin(X[:, 0] + X[:, 1]) + RANDOM.normal(0, 0.1, 30)),
    "classes": problem_of(X, np.digitize(X[:, 2] - X[:, 0], (-0.5, 0.5))),
}
every_task = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
ELSEWHERE = RANDOM.normal(size=(50, 3))


@every_task
def test_each_round_is_ridge_with_the_last_ones_gradients_as_its_metric(problem):
    Y = problem.y[:, None] if problem.task == "regress" else np.eye(3)[problem.y]
    run, M = RfmSettings(3, 4.0, 0.01).start(problem), np.eye(3)
    for done in range(4):
        run.advance(done, math.inf)
        model = run.freeze()
        assert (run.steps, run.finished) == (done, done == 3)
        np.testing.assert_allclose(model.learned_metric(), M, atol=1e-4)
        M = model.learned_metric()
        K, beyond = (np.exp(-cdist(A, X, "mahalanobis", VI=M) / 4) for A in (X, ELSEWHERE))
        c = np.linalg.solve(K + 0.01 * np.eye(30), Y - Y.mean(axis=0))
        np.testing.assert_allclose(model.scores(ELSEWHERE).T, beyond @ c + Y.mean(0), atol=1e-7)
        # A central difference leaves out the kink at the point itself, as the method does.
        slopes = [model.scores(X + step) - model.scores(X - step) for step in 1e-6 * np.eye(3)]
        M = np.einsum("ikn,jkn->ij", slopes, slopes)
        M /= M.max()


@every_task
@pytest.mark.parametrize("rounds", [0, 3])
def test_its_saved_arrays_and_its_script_give_the_same_model(problem, rounds):
    settings = RfmSettings(rounds)
    model = trained(settings, problem)
    scores, arrays = model.scores(ELSEWHERE), model.arrays()
    np.testing.assert_array_equal(settings.thaw(SavedArrays(arrays), 3).scores(ELSEWHERE), scores)
    theirs = scripted(settings, problem, rounds)(ELSEWHERE)
    np.testing.assert_allclose(theirs, model.predict(scores), atol=1e-6)
    for wrong in np.zeros((3, 3)), -np.eye(3), 1e200 * np.eye(3), np.eye(2):
        with pytest.raises(KvisError, match="metric"):
            settings.thaw(SavedArrays(arrays | {"metric": wrong}), 3)


def test_a_script_keeps_a_moved_threshold():
    problem = preset("stripes", 40)
    f = np.diff(trained(RfmSettings(), problem).scores(ELSEWHERE[:, :2]), axis=0)[0]
    assert np.array_equal(scripted(RfmSettings(), problem, 5, 0.4)(ELSEWHERE[:, :2]), f > 0.4)


def test_moving_all_the_points_far_away_changes_nothing():
    near = PROBLEMS["values"]
    models = [trained(RfmSettings(), replace(near, X=near.X + shift)) for shift in (0, 1e6)]
    np.testing.assert_allclose(*(model.learned_metric() for model in models), atol=1e-6)


@pytest.mark.parametrize("problem", [values_problem(X, np.ones(30)), problem_of(X[:2] * 0, [0, 1])])
def test_with_nothing_to_learn_the_metric_stays(problem):
    np.testing.assert_array_equal(trained(RfmSettings(), problem).learned_metric(), np.eye(3))


@pytest.mark.parametrize(
    ("shape", "cause"), [((5001, 1), "5,000 training points"), ((2, 501), "500 features")]
)
def test_too_much_is_refused_before_any_work(shape, cause):
    with pytest.raises(KvisError, match=f"at most {cause}"):
        RfmSettings().start(problem_of(np.zeros(shape), np.arange(shape[0]) % 2))


def stripes(random, count):
    X = random.uniform(-2, 2, (count, 2))
    return problem_of(X, np.sin(2 * np.pi * X @ (0.6, 0.8) / 1.5) > 0)


def product(random, count):
    X = random.normal(size=(count, 20))
    return problem_of(X, X[:, 0] * X[:, 1] > 0)


def compared(draw, count, gammas):
    """Over five seeds: the median test errors at M = I, of the best SVM and of the RFM; and M."""
    errors, metrics = [], []
    for random in map(np.random.default_rng, range(5)):
        problem, test = draw(random, count), draw(random, 2000)
        plain, model = (trained(RfmSettings(rounds), problem) for rounds in (0, 5))
        svms = (SVC(C=C, gamma=gamma) for C in (1, 10, 100) for gamma in gammas)
        best = max(svm.fit(problem.X, problem.y).score(test.X, test.y) for svm in svms)
        errors.append(100 - 100 * np.array([accuracy(plain, test), best, accuracy(model, test)]))
        metrics.append(model.learned_metric())
    return np.median(errors, axis=0), metrics


@pytest.mark.slow
def test_it_finds_the_direction_of_stripes():
    (plain, svm, rfm), metrics = compared(stripes, 100, (0.3, 1, 3, 10))
    assert 13 <= plain <= 17
    assert 10.5 <= svm <= 15.5
    assert 4 <= rfm <= 7.1
    for M in metrics:
        assert abs(np.linalg.eigh(M)[1][:, -1]) == pytest.approx((0.6, 0.8), abs=0.04)


@pytest.mark.slow
def test_it_finds_two_features_among_twenty():
    (plain, svm, rfm), metrics = compared(product, 400, (0.01, 0.03, 0.1, 0.3))
    assert 32 <= plain <= 36
    assert 29 <= svm <= 31
    assert 11 <= rfm <= 16
    assert all(np.trace(M[:2, :2]) > 0.92 * np.trace(M) for M in metrics)
