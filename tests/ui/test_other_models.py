"""Probabilities, the baselines and the limits of the exact models, in the window."""

import numpy as np
import pytest

from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.models.baselines.base import BASELINE
from kvis.models.fitted import NO_SPACE
from kvis.models.logistic import LogisticSettings
from kvis.project import read_project
from tests.ui.test_threshold import choose, noisy, shown, taken


def test_probability_is_offered_only_with_probabilities_and_is_saved(user, tmp_path):
    picker, surface = user.panes.input.uncertainty, user.panes.views["surface"]
    assert not picker.isVisible()
    choose(user, "Kernel logistic regression")
    user.settle()
    assert picker.isVisible()
    before = user.look(user.panes.input)
    user.pick(picker, "Show probability")
    user.settle()
    assert (user.look(user.panes.input) != before).mean() > 0.1
    assert surface.caption.startswith("height = P(B)")
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    assert read_project(tmp_path / "a.kvis").context().viewpoint.uncertainty == "probability"
    choose(user, "Support vector machine")
    user.settle()
    assert not picker.isVisible()
    assert surface.caption.endswith("height = f(x)")


@pytest.mark.slow
@pytest.mark.parametrize(
    "title", ["Kernel logistic regression", "Kernel ridge", "k nearest neighbours", "Random forest"]
)
def test_a_dragged_threshold_is_saved_and_reopened(user, title, tmp_path):
    view = shown(user, noisy(), "input", "roc", "lift", "confusion")
    choose(user, title)
    first, screen = taken(user), user.look(user.panes.input)
    stops = view.graph.to_pixels(view.picture.stops)
    user.drag(view, stops[[len(stops) // 2, 1]])
    moved, fitted = taken(user), user.settle().fitted
    assert 0 < moved < first
    assert (user.look(user.panes.input) != screen).mean() > 0.02
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    user.keys("Ctrl+N")
    user.open(tmp_path / "a.kvis")
    places, again = np.random.default_rng(0).normal(size=(500, 2)), user.settle().fitted
    assert (taken(user), again.threshold) == (moved, fitted.threshold)
    assert np.array_equal(again.scores(places), fitted.scores(places))


@pytest.mark.slow
def test_a_baseline_follows_an_edit_and_says_that_it_has_no_plane(user):
    panel = user.window.sidebar.model
    assert not panel._tiles[BASELINE].isVisible()
    choose(user, "Random forest")
    user.settle()
    assert panel._tiles[BASELINE].isVisible()
    assert user.panes.lift.picture.hint == NO_SPACE
    place = np.array([[-1.5, 1.2]])
    label = 1 - user.settle().fitted.predict(place).item()
    user.app.edit_data(user.app.data.added(place.repeat(3, axis=0), label), "Add")
    assert user.settle().fitted.predict(place).item() == label
    assert user.results["Trees"] == "100"


@pytest.mark.slow
def test_too_many_points_are_refused_with_the_way_on(user):
    data = Recipe("moons", 5001).generate()
    user.app.load(Experiment(data, LogisticSettings()), "Open")
    assert user.settle().fitted is None
    assert "at most 5,000 training points" in user.window.banners.trouble.text
    choose(user, "Random features")
    assert user.settle().fitted
    assert not user.window.banners.trouble.isVisible()


@pytest.mark.slow
def test_a_tall_and_wide_formula_stays_inside_its_box(user):
    user.window.sidebar.model.choices["rfm"].trigger()
    user.settle()
    formula = user.window.sidebar.model.formula
    user.until(lambda: user.app.experiment.model.formula in user.app.typesetter.outlines)
    seen = user.look(formula)
    is_ink = np.abs(seen - seen[-1, 0]).max(axis=2) > 30
    assert is_ink.any()
    assert not is_ink[[0, -1]].any()
    assert not is_ink[:, [0, -1]].any()
