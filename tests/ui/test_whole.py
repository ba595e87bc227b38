"""The window from end to end."""

import numpy as np
import pytest
from matplotlib.image import imread
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLabel, QMenu, QToolButton

from kvis.core.palette import DARK, LIGHT, rgb


def changed(before, after):
    return (np.abs(before - after).max(axis=2) > 12).mean()


def test_draw_watch_switch_undo_export_and_close_in_mid_training(blank, tmp_path):
    user, panes, model = blank, blank.panes, blank.window.sidebar.model
    views = panes.input, panes.lift, panes.views["surface"]
    user.stroke(*np.linspace((-2, -1), (1, -1.5), 12))
    user.settle()
    before = [user.look(view) for view in views]

    user.push(user.window.classes.choices[1])
    user.stroke(*np.linspace((-1, 1.5), (2, 1), 12))
    svm = user.settle().experiment
    assert set(svm.data.y) == {0, 1}
    assert user.results["Training accuracy"] == "100.0%"
    for view, old in zip(views, before, strict=True):
        assert changed(old, user.look(view)) > 0.05, view.name

    user.push(model.families["Network"])
    user.until(lambda: "Parameters" in user.results)
    user.push(user.window.editor.undo)
    assert user.settle().experiment is svm
    assert "Support vectors" in user.results

    user.click(panes.views["surface"], (5, 5))
    user.keys("Ctrl+E")
    user.open_dialog.save.click()
    user.choose_file(tmp_path / "surface")
    user.settle()
    height, width, _ = imread(tmp_path / "surface.png").shape
    pane = next(pane for pane in panes.shown if pane.view.name == "surface")
    assert width >= 3 * pane.width()
    assert width / height == pytest.approx(pane.width() / pane.height(), rel=0.02)

    user.push(model.families["Network"])
    user.push(model.fold.toggle)
    user.type(model.rare.fields["epochs"].entry, "1000000")
    user.until(lambda: user.app.engine.answered and user.app.engine.snapshot.progress.step > 3)
    assert user.app.engine.snapshot.progress.state == "training"
    user.keys("Ctrl+Q")
    user.answer("Discard")
    assert user.window.isHidden()  # the fixture checks that no thread is left


def test_every_view_moves_while_a_slider_is_still_held(user):
    slider = user.window.sidebar.model.form.fields["gamma"].slider
    before = {view: user.look(view) for view in user.panes.pictures}
    user.press(slider, (slider.width() * 0.5, 8))
    for share in (0.6, 0.7, 0.8):
        user.move(slider, (slider.width() * share, 8))
    user.settle()
    assert all(changed(old, user.look(view)) > 0.01 for view, old in before.items())
    user.release(slider)
    user.keys("Ctrl+Z")
    assert user.app.experiment.model.kernel.gamma == 1
    assert not user.app.document.undoable


def test_the_boundary_moves_while_a_point_is_still_held(user):
    user.keys("M")
    view, data = user.panes.input, user.app.data
    row = data.rows_of(user.app.engine.snapshot.fitted.model.support_keys)[0]
    before = user.look(view)
    user.press(view, user.at(data.X[row])[0])
    user.move(view, user.at((1.5, -1.2) if data.y[row] == 0 else (-1.5, -1.2))[0])
    user.settle()
    assert changed(before, user.look(view)) > 0.05
    user.release(view)


def test_it_fits_1280_by_720_with_a_dozen_classes(user):
    user.keys(*"C" * 10)
    user.settle()
    assert len(user.app.data.classes) == 12
    assert user.window.size().toTuple() == (1280, 720)


def test_every_button_is_in_a_menu_and_no_key_is_bound_twice(user):
    bar = user.window.menuBar()
    in_menus, menus = set(), [bar]
    while menus:
        for action in menus.pop().actions():
            in_menus.add(action)
            if submenu := QMenu.menuInAction(action):
                menus.append(submenu)
    keyed = [action for action in user.window.findChildren(QAction) if action.shortcuts()]
    assert set(keyed) <= in_menus
    keys = [key.toString() for action in keyed for key in action.shortcuts()]
    assert len(keys) == len(set(keys))
    assert all(b.toolTip() for b in user.window.findChildren(QToolButton) if b.isVisible())


@pytest.mark.slow
@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=lambda theme: theme.name)
def test_a_theme_reaches_every_view(user, theme):
    user.window.themes.choose(theme)
    user.settle()
    for view in user.panes.pictures:
        assert np.array_equal(user.look(view)[0, 0], np.round(255 * rgb(theme.paper))), view.name


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=lambda theme: theme.name)
def test_text_has_a_contrast_of_at_least_four_and_a_half(theme):
    def luminance(paint):
        c = rgb(theme.colour(paint))
        linear = np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
        return linear @ (0.2126, 0.7152, 0.0722) + 0.05

    grounds = "window", "paper", "accent_wash"
    pairs = [(text, ground) for text in ("ink", "muted", "accent") for ground in grounds]
    for pair in [*pairs, ("alert", "alert_wash"), ("alert", "window")]:
        assert max(map(luminance, pair)) / min(map(luminance, pair)) >= 4.5, pair


def test_qt_survives_many_set_text_calls(qapp):
    """PySide6 6.12.0 loses a reference to None in each, and aborts Python 3.11."""
    label = QLabel()
    for number in range(100_000):
        label.setText(str(number))
    assert label.text() == "99999"
