"""Kernel logistic regression, against known values and scikit-learn."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from kvis.kernels import Gaussian, Laplacian, Linear, Polynomial
from kvis.models.logistic import LogisticSettings
from tests.models.training import facts, finished, preset, problem_of, trained
from tests.models.values import edits


def peer(settings, problem):
    """On the points' own coordinates in the span of their lifts. Returns it, and those."""
    values, vectors = np.linalg.eigh(settings.kernel(problem.X, problem.X))
    lifted = (vectors * values.clip(min=0) ** 0.5)[:, values > 1e-13 * values.max()]
    model = LogisticRegression(C=settings.C, solver="newton-cholesky", tol=1e-10)
    return model.fit(lifted, problem.y), lifted


def test_ripley(public_data):
    train, test = (
        np.loadtxt(public_data / "toy2d" / f"ripley_synth_{part}.csv", delimiter=",", skiprows=1)
        for part in ("tr", "te")
    )
    run = finished(LogisticSettings(Gaussian(2.0), 10).start(problem_of(train[:, :2], train[:, 2])))
    model = run.freeze()
    assert facts(model)["bias"] == pytest.approx(1.074858, abs=1e-6)
    assert (model.predict(model.scores(test[:, :2])) != test[:, 2]).sum() == 99
    assert (run.steps, run.converged) == (7, True)


@examples(max_examples=15)
@given(
    st.sampled_from([Gaussian(0.1), Gaussian(3.0), Laplacian(1.0), Linear(), Polynomial(1.0, 1.0)]),
    st.sampled_from(["moons", "xor", "blobs"]),
    st.sampled_from([6, 40, 150]),
    st.sampled_from([0.01, 1, 300]),
    st.integers(0, 99),
)
def test_it_agrees_with_scikit_learn_cold_and_after_edits(kernel, name, count, C, seed):
    settings, run = LogisticSettings(kernel, C), None
    for problem in edits(preset(name, count), seed):
        run = run if run and run.carry_on(problem, settings) else settings.start(problem)
        model, (theirs, lifted) = finished(run).freeze(), peer(settings, problem)
        scores, expected = model.scores(problem.X), theirs.predict_proba(lifted)
        assert run.converged
        np.testing.assert_allclose(model.probabilities(scores).T, expected, atol=1e-5)
        assert model.loss(scores, problem.y) == pytest.approx(log_loss(problem.y, expected), 1e-3)
        assert facts(model)["norm"] == pytest.approx(np.linalg.norm(theirs.coef_), 1e-3)


def test_each_step_lowers_the_objective_from_f_equal_to_zero():
    problem = preset("spirals", 100)
    run, objectives = LogisticSettings(Gaussian(2.0), 1e4).start(problem), []
    while not run.finished:
        run.advance(len(objectives), np.inf)
        assert run.steps == len(objectives)
        objectives.append(run.freeze().objectives.item())
    assert objectives[0] == pytest.approx(1e4 * 100 * np.log(2))
    assert all(later < earlier * (1 + 1e-9) for earlier, later in pairwise(objectives))


def test_an_edit_takes_fewer_steps_than_a_cold_start():
    settings, (first, moved, *_) = LogisticSettings.for_drawing(), edits(preset("moons"))
    run = finished(settings.start(first))
    cold = run.steps
    assert run.carry_on(moved, settings)
    assert finished(run).steps <= cold - 2


@pytest.mark.parametrize("C", [1e-12, 1e6, 1e9])
def test_the_ends_of_c_converge_warm_as_they_do_cold(C):
    problem, settings = preset("moons", 60), LogisticSettings(Gaussian(1.0), C)
    run = finished(replace(settings, C=1e4).start(problem))
    run.carry_on(problem, settings)
    warm, cold = finished(run).freeze(), trained(settings, problem)
    assert run.converged
    np.testing.assert_allclose(warm.scores(problem.X), cold.scores(problem.X), rtol=1e-3, atol=1e-9)


def test_three_classes_are_coupled_from_their_pairs():
    problem, settings = preset("three-classes", 60), LogisticSettings.for_drawing()
    model = trained(settings, problem)
    scores, rows = model.scores(problem.X), problem.y != 1
    two = trained(settings, problem_of(problem.X[rows], problem.y[rows]))
    np.testing.assert_allclose(model.between(scores, 0, 2), two.scores(problem.X)[0], atol=1e-9)
    p = model.probabilities(scores)
    np.testing.assert_allclose(p.sum(axis=0), 1)
    assert (p.argmax(axis=0) == model.predict(scores)).mean() > 0.95
