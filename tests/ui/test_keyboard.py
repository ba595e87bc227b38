"""The window without a mouse."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from kvis.core.palette import rgb
from kvis.lessons import course
from kvis.ui.fields import ExampledField

pytestmark = pytest.mark.slow


def tour(user, key):
    """The controls that this key visits until it comes round."""
    stops = [user.window.focusWidget()]
    for _ in range(200):
        user.keys(key)
        if user.window.focusWidget() is stops[0]:
            return stops
        stops.append(user.window.focusWidget())
    raise AssertionError(f"the focus is caught in {stops[-1]}")


def focus_on(user, name):
    user.panes.reveal(view := user.panes.views[name])
    user.settle()
    view.setFocus()
    return view


def test_tab_goes_round_once_through_every_view_and_a_table_does_not_trap_it(user):
    focus_on(user, "points")
    user.panes.input.setFocus()
    forwards = tour(user, "Tab")
    assert tour(user, "Shift+Tab")[:0:-1] == forwards[1:]
    assert len(set(forwards)) == len(forwards)
    assert user.panes.views["points"].table in forwards
    assert {*user.panes.pictures} <= {*forwards}
    gamma = user.window.sidebar.model.form.fields["gamma"]
    assert forwards.index(gamma.entry) == forwards.index(gamma.slider) + 1


def test_a_pane_shows_the_focus_only_once_keys_have_moved_it(user):
    pane, accent = user.panes.panes[0], np.round(255 * rgb(user.app.appearance.theme.accent))
    assert not np.array_equal(user.look(pane)[0, 100], accent)
    user.keys("Tab", "Shift+Tab")
    assert np.array_equal(user.look(pane)[0, 100], accent)


def test_arrows_and_space_apply_a_cell_of_the_map(user):
    focus_on(user, "tuning")
    user.keys("Right", "Space")
    first = user.settle().experiment.model
    user.keys("Right", "Space")
    second = user.settle().experiment.model
    assert (first.C != second.C) != (first.kernel.gamma != second.kernel.gamma)


def test_arrows_select_in_the_gallery(user):
    user.window.images.built_in["shapes"].trigger()
    ids = focus_on(user, "gallery").picture.ids
    user.keys("Right", "Right")
    assert user.app.pointer.selection.tolist() == [ids[1]]
    user.keys("Shift+Right", "Shift+Right")
    assert user.app.pointer.selection.tolist() == sorted(ids[1:4])


def test_down_offers_a_fields_examples(user):
    user.window.sidebar.model.choices["mlp"].trigger()
    user.settle()
    field = user.window.findChild(ExampledField)
    field.entry.setFocus()
    user.keys("Down")
    menu = QApplication.activePopupWidget()
    assert [entry.text() for entry in menu.actions()] == [*field.examples()]
    menu.close()


def test_a_point_and_its_class_are_typed_in(user):
    user.keys("N", "2", "Tab", "-", "1", "Tab", "B", "Tab")
    data = user.app.data
    assert (data.X[-1].tolist(), data.y[-1]) == ([2, -1], 1)


def test_every_stop_in_a_lesson_shows_that_it_has_the_focus(user):
    user.window.lesson_commands.lessons.open_built_in(course.contents()[0].name)
    user.settle()
    for _ in tour(user, "Tab"):
        user.keys("Tab")
        stop, with_focus = user.window.focusWidget(), user.look(user.window)
        stop.clearFocus()
        assert np.abs(with_focus - user.look(user.window)).max() > 60, stop
        stop.setFocus()
