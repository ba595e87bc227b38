"""View ▸ Marks, and legends that follow the marks without moving the picture."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.setups import experiment_of, layout_of
from kvis.project import Project, read_project
from kvis.ui.marks_menu import MarksMenu

pytestmark = pytest.mark.slow


def texts(view):
    return [entry.text for entry in view.legend]


def test_a_steps_hidden_marks_stay_in_the_step_and_the_users_stay_theirs(user, tmp_path):
    switches, lessons = (
        user.window.findChild(MarksMenu).switches,
        user.window.lesson_commands.lessons,
    )
    assert [kind for kind in ("rings", "arrow", "gap") if switches[kind].isVisible()] == ["rings"]
    switches["rings"].trigger()
    user.settle()
    assert "support vector" not in texts(user.panes.input)

    experiment = experiment_of({"data": "blobs", "set": {"kernel": "linear"}})
    layout = layout_of({"views": [["input"]], "hide": ["margins", "dual"]}, experiment)
    lessons.begin(Lesson("One", (Step("Step", "Text", Project(experiment, layout)),)))
    user.settle()
    assert "margin" not in texts(user.panes.input)
    assert "support vector" in texts(user.panes.input)
    assert (switches["plane"].isVisible(), switches["margins"].isChecked()) == (False, False)

    lessons.leave()
    user.settle()
    assert "Dual objective" in user.results
    switches["dual"].trigger()
    user.settle()
    assert "Dual objective" not in user.results
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    assert read_project(tmp_path / "a.kvis").layout.viewpoint.hidden == ("rings", "net", "dual")


def test_the_picture_keeps_its_size_when_an_entry_comes(user):
    app, view = user.app, user.panes.input
    app.load(experiment_of({"data": "separable", "set": {"kernel": "linear", "C": 1000}}), "Load")
    user.settle()
    before, size = texts(view), view.size()
    data = app.data
    other = data.X[data.y != data.y[0]].mean(axis=0)
    app.edit(replace(app.experiment, data=data.moved(np.array([0]), other[None])), "Move")
    user.settle()
    assert [text for text in texts(view) if text not in before] == ["misclassified", "slack ξ"]
    assert view.size() == size


def test_a_tables_legend_names_the_labels_column(user, wine):
    user.settle()
    assert texts(user.panes.input)[:2] == ["label:", "kind 0"]
