"""The input space in 3D and the overview, in the window."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from kvis.core.palette import NO_CLASS
from tests.studies.test_overview import images

pytestmark = pytest.mark.slow


def shown(user):
    return [pane.view.name for pane in user.panes.shown]


def loop_round(view):
    """The left half of the view, and the ids that are in it."""
    (width, height), middle = view.area, round(np.median(view.pixels[:, 0]))
    corners = [(1, 1), (middle, 1), (middle, height - 1), (1, height - 1)]
    assert middle < width
    return np.array(corners), np.sort(view.ids[view.pixels[:, 0] < middle])


def test_a_preset_in_3d_opens_on_its_own_axes_and_the_surface_follows_a_setting(user):
    first, view = shown(user), user.panes.views["input-3d"]
    assert not user.window.view_choices[view].isVisible()
    user.window.sidebar.data.presets["shell"].trigger()
    user.settle()
    assert shown(user) == ["input-3d", "curves", "lift", "input"]
    assert user.window.view_choices[view].isVisible()
    before, experiment = user.look(view), user.app.experiment
    user.app.edit(experiment.with_model(experiment.model.with_value("gamma", 8.0)), "Change γ")
    user.settle()
    assert (np.abs(user.look(view) - before).max(axis=2) > 10).mean() > 0.02
    user.keys("Ctrl+Z", "Ctrl+Z")
    user.settle()
    assert shown(user) == first


def test_any_three_columns_of_a_table_can_be_chosen(user, wine):
    view = user.panes.views["input-3d"]
    user.window.view_choices[view].trigger()
    user.settle()
    assert view.picture.axes == ("flavanoids", "od280/od315_of_diluted_wines", "proline")
    user.pick(view.pickers[1], "alcohol")
    user.pick(view.pickers[0], "proline")
    user.settle()
    assert view.picture.axes == ("proline", "alcohol", "flavanoids")
    assert "other features at their medians" in view.caption
    user.window.sidebar.data.presets["moons"].trigger()
    assert "input-3d" not in shown(user)


def test_a_lasso_in_the_overview_labels_images_in_one_step_and_the_map_stays(user):
    user.app.load(images(), "Open")
    view = user.panes.views["overview"]
    user.window.view_choices[view].trigger()
    user.until(lambda: view.finding and view.finding.share == 1)
    user.settle()
    (loop, inside), finding, pixels = loop_round(view), view.finding, view.pixels
    user.drag(view, loop)
    np.testing.assert_array_equal(user.app.pointer.selection, inside)
    user.app.pointer.set_pen(label=1)
    user.push(user.window.editor.relabel)
    user.settle()
    assert user.app.data.y.tolist() == [1] * len(inside)
    assert view.finding is finding
    np.testing.assert_array_equal(view.pixels, pixels)
    is_left = pixels[:, 0] < loop[1, 0]
    np.testing.assert_array_equal(view.picture.points.labels, np.where(is_left, 1, NO_CLASS))
    user.keys("Ctrl+Z")
    user.settle()
    assert set(view.picture.points.labels) == {NO_CLASS}


def test_a_lasso_in_the_feature_space_selects_and_does_not_turn_it(user):
    user.app.load(images(), "Open")
    user.settle()
    view = user.panes.lift
    (loop, inside), camera = loop_round(view), view.camera
    user.drag(view, loop, held=Qt.KeyboardModifier.ControlModifier)
    np.testing.assert_array_equal(user.app.pointer.selection, inside)
    user.keys("Esc")
    user.push(view.lassoing)
    user.drag(view, loop)
    user.keys("Shift+L")
    assert len(user.app.data) == len(inside)
    assert view.camera == camera
