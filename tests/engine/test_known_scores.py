"""After an edit the views take the points' scores from the solver, and not from a second sum."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.engine.training import FOREVER
from kvis.kernels import Polynomial
from kvis.models.fitted import Fitted
from tests.engine.support import SVM, preset, trained


def dragged(experiment, moves):
    """The model and its experiment after so many moves of one point."""
    training = trained(experiment)
    row = np.flatnonzero(~experiment.held_out)[:1]
    for step in np.random.default_rng(0).normal(0, 0.1, (moves, 2)):
        data = experiment.data
        experiment = experiment.with_data(data.moved(row, data.X[row] + step))
        assert training.carry_on(experiment)
        training.advance(FOREVER, np.inf)
        training.record()
    return training.timeline.frames[-1].fitted, experiment


@pytest.mark.parametrize(
    ("name", "model", "holdout", "scored"),
    [
        ("moons", SVM, 0, 0),
        ("moons", SVM, 0.25, 15),
        ("moons", replace(SVM, nu=0.4), 0, 0),
        ("moons", replace(SVM, kernel=Polynomial(1.0, 1.0, 3)), 0, 0),
        ("saddle", SVM, 0, 0),
        ("saddle", replace(SVM, nu=0.4), 0, 0),
        ("cloud", SVM, 0, 0),
        ("three-classes", SVM, 0, 60),
    ],
)
def test_they_are_the_models_own_and_no_point_is_scored_twice(
    monkeypatch, name, model, holdout, scored
):
    experiment, counts, scores = (
        preset(model, name, holdout=holdout, scale="range"),
        [],
        Fitted.scores,
    )
    monkeypatch.setattr(Fitted, "scores", lambda f, X: counts.append(len(X)) or scores(f, X))
    trained(experiment)
    cold = sum(counts)
    counts.clear()
    fitted, experiment = dragged(experiment, 30)
    found = [experiment.context(fitted).scores for _ in range(2)]
    assert sum(counts) - cold == pytest.approx(30 * scored, abs=30 * bool(holdout))
    np.testing.assert_allclose(found[0], scores(fitted, experiment.data.X), atol=1e-11)
    assert np.array_equal(*found)


def test_other_points_under_the_same_model_are_scored_anew():
    fitted, experiment = dragged(preset(), 1)
    later = experiment.with_data(experiment.data.moved(np.array([5]), np.array([2.0, 2.0])))
    assert np.array_equal(later.context(fitted).scores, fitted.scores(later.data.X))
