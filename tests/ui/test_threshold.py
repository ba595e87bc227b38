"""Moving the threshold with the mouse and the keys."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QMenu

from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment, Preparation
from kvis.project import read_project
from tests.engine.digits import digits
from tests.engine.support import SVM, solved

pytestmark = pytest.mark.slow


def shown(user, experiment, *views):
    user.app.load(experiment, "Open")
    user.panes.show_views(views, (0.5, 0.5, 0.5), closed=(2,))
    user.settle()
    return user.panes.views[views[1]]


def noisy(model=SVM):
    return Experiment(Recipe("moons", 100, 0.4).generate(), model, Preparation(holdout=0.5))


def taken(user):
    """How many held-out points the confusion matrix gives to the second class."""
    user.settle()
    return sum(int(row[1]) for row in user.panes.views["confusion"].picture.texts)


def choose(user, text):
    menus = user.window.menuBar().findChildren(QMenu) + user.window.findChildren(QMenu)
    next(a for menu in menus for a in menu.actions() if a.text().replace("&", "") == text).trigger()


@pytest.mark.parametrize("name", ["roc", "precision"])
def test_a_drag_moves_it_live_and_is_one_step_of_undo(user, name):
    view = shown(user, noisy(), "input", name, "lift", "confusion")
    first, model, screen = taken(user), user.settle().fitted.model, user.look(user.panes.input)
    stops = view.graph.to_pixels(view.picture.stops)
    user.press(view, stops[first])
    assert user.app.document.undoable == "Open"  # a press on the dot is no edit
    for stop in (first - 5, 9):
        user.move(view, stops[stop])
        assert taken(user) == stop
    user.release(view, stops[9])
    assert user.settle().fitted.model is model
    assert (user.look(user.panes.input) != screen).mean() > 0.1
    assert user.panes.input.caption.startswith("threshold moved to f(x) = ")
    assert float(view.entry.text()) == user.app.experiment.threshold > 0
    user.drag(view, stops[[9, 40]])
    assert taken(user) == 40
    user.keys("Ctrl+Z")
    assert taken(user) == 9
    user.keys("Ctrl+Z")
    assert (taken(user), user.app.document.undoable) == (first, "Open")
    user.click(view, view.graph.to_pixels(np.array([0.7, 0.2])))  # far from the curve
    assert user.app.experiment.threshold == 0


def test_the_keys_the_text_box_and_reset(user):
    view = shown(user, noisy(), "input", "roc", "lift", "confusion")
    first = taken(user)
    view.setFocus()
    user.keys("Right", "Right", "Left", "Right")
    assert taken(user) == first + 2
    user.keys("Shift+Left")
    assert taken(user) == first - 1
    user.keys("Home")
    assert (taken(user), user.app.document.undoable) == (first, "Reset Threshold")
    choose(user, "Set Threshold…")
    assert view.entry.hasFocus()
    user.type(view.entry, "100")
    assert (taken(user), user.results["Threshold"]) == (0, "100")
    user.type(view.entry, "lots")
    user.settle()
    assert "A threshold is a value of f(x)" in user.window.banners.fault.text
    assert view.entry.text() == "100"
    user.push(view.reset)
    assert taken(user) == first
    assert "Threshold" not in user.results
    user.type(view.entry, "0.5")
    user.settle()
    user.app.edit_data(user.app.data.removed(np.array([0])), "Delete")
    assert user.settle().fitted.threshold == 0.5
    choose(user, "Kernel perceptron")
    assert user.settle().fitted.threshold == 0


def test_an_image_model_stays_and_is_saved_with_it(user, tmp_path):
    experiment = replace(digits("svm").without_class(2), preparation=Preparation(0.5))
    view = shown(user, solved(experiment), "gallery", "roc", "lift", "confusion")
    model, stops = user.settle().fitted.model, view.graph.to_pixels(view.picture.stops)
    user.drag(view, stops[[taken(user), 5]])
    assert (taken(user), user.settle().progress.outdated) == (5, False)
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    assert user.settle().fitted.model is model
    saved = read_project(tmp_path / "a.kvis").experiment.trained.fitted
    assert saved.threshold == user.app.experiment.threshold > 0
    assert not user.window.projects.modified
    user.keys("Ctrl+Z")
    assert user.window.projects.modified
    user.keys("Ctrl+Shift+Z")
    assert (user.settle().fitted.model, user.window.projects.modified) == (model, False)
