"""A network's own kernels in the real window."""

import numpy as np
import pytest

from kvis.models.nets.wide import WideSettings
from tests.engine.digits import digits
from tests.engine.support import MLP, preset
from tests.plots.support import words_of
from tests.ui.test_lab import model_field, show
from tests.ui.test_layouts import find
from tests.ui.test_projects import save

pytestmark = pytest.mark.slow


def gaps(view):
    return [float(word[4:-1]) for word in words_of(view.picture) if word.startswith("gap")]


def test_the_width_closes_the_gap_and_a_click_moves_the_probe(user):
    user.app.load(preset(WideSettings(width=8, steps=20), count=30), "Load")
    view = show(user, "tangent")
    narrow, before = gaps(view), user.look(view)
    user.stroke((-1, 0))
    user.settle()
    assert len(user.app.data) == 30
    assert np.allclose(user.app.engine.request.viewpoint.probe, (-1, 0), atol=0.02)
    assert np.abs(user.look(view) - before).mean() > 1
    assert set(view.ids) == set(user.app.data.ids)
    user.type(model_field(user, "width").entry, "2048")
    user.settle()
    assert max(gaps(view)) < min(narrow) / 2


def test_one_action_shows_before_and_after_and_a_project_keeps_them(user, another, tmp_path):
    user.app.load(preset(MLP, holdout=0.5), "Load")
    find(user, "model before and after")
    assert user.app.experiment.model == MLP
    before, _, after, figures = user.panes.pictures
    last = figures.picture.texts
    user.pick(figures.kernel, "Tangent")
    user.settle()
    assert figures.picture.texts != last
    camera = after.camera
    user.drag(after, [(100, 100), (170, 120)])
    assert before.camera == after.camera != camera
    save(user, tmp_path / "work")

    other = another()
    other.open(tmp_path / "work.kvis")
    again = other.panes.views["before-after"]
    assert again.picture.texts == figures.picture.texts
    assert again.kernel.currentData() == "tangent"
    assert other.panes.views["after-lift"].camera == after.camera
    user.activate()
    user.window.transport.timeline.setValue(0)
    user.settle()
    assert all(first == second for first, second in figures.picture.texts)


def test_the_action_brings_a_network_and_waits_for_train_on_images(user):
    user.app.load(digits("svm"), "Load")
    find(user, "model before and after")
    before, _, after, figures = user.panes.pictures
    assert (user.app.experiment.model.name, figures.picture.hint) == ("cnn", "Press Train (T).")
    user.keys("T")
    user.until(lambda: user.app.engine.snapshot.progress.state == "finished")
    assert not user.settle().trouble
    assert before.picture.has_plane
    assert after.picture.has_plane
    assert float(figures.picture.texts[2][1]) > float(figures.picture.texts[2][0])
