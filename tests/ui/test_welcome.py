"""The first five minutes: the tour, the examples, the panes' explanations and the sidebar."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QTimer
from PySide6.QtWidgets import QLabel

from kvis.core.palette import rgb
from kvis.engine.experiment import Experiment
from kvis.lessons import course
from kvis.lessons.layouts import examples
from kvis.ui.app import run
from kvis.ui.dialogs.examples import ExamplesDialog
from kvis.ui.tour import STOPS
from kvis.ui.window import Window
from tests.ui.test_layouts import find

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).parents[1] / "lab/version-1/drawing-svm.kvis"


def box_of(part):
    return part.rect().translated(part.mapTo(part.window(), QPoint()))


def assert_readable_beside(user, card, target):
    user.settle()
    drawn = card.mask().boundingRect().translated(card.pos())
    assert user.window.rect().contains(drawn)
    assert not drawn.intersects(box_of(target))
    for text in filter(QLabel.isVisible, card.findChildren(QLabel)):
        assert text.height() >= text.heightForWidth(text.width()), text.text()


def open_example(user, name):
    user.keys("F3")
    user.dialog(ExamplesDialog).tiles[name].click()
    user.activate()
    user.until(lambda: not user.app.jobs.running)


def test_the_tour_goes_by_keyboard_beside_what_it_names_and_leaves_the_window_in_use(user):
    tour, app = user.window.tour, user.app
    tour.offer()
    before = app.data.X
    user.stroke(before[0], (0, 1.2))
    assert (before != app.data.X).any(axis=1).tolist() == [True] + [False] * 199
    for _ in range(100):
        if not tour.card.isAncestorOf(user.window.focusWidget()):
            user.keys("Shift+Tab")
    for index in range(len(STOPS)):
        assert tour.index == index
        assert_readable_beside(user, tour.card, tour.card.target)
        wash = 255 * rgb(app.appearance.theme.accent_wash)  # so no 3D canvas is on top of it
        assert (np.abs(user.look(tour.card.text) - wash).max(axis=2) < 2).mean() > 0.6
        user.keys("Return")
    assert not tour.card.isVisible()
    assert app.pointer.pen.tool == "brush"


def test_a_dismissed_tour_returns_only_from_help_and_then_on_points(user, another):
    user.window.tour.offer()
    user.keys("Return")
    user.click(user.panes.lift, (5, 5))
    user.keys("Esc")
    assert user.window.tour.index is None
    later = another()
    later.window.tour.offer()
    assert later.window.tour.index is None
    later.window.opener.games["catch"].trigger()
    later.window.tour.start.trigger()
    assert (later.window.tour.index, later.app.data.form) == (0, "points")
    later.keys("Ctrl+Z")
    assert (later.window.tour.index, later.app.data.form) == (None, "games")


def test_the_tour_waits_for_a_run_with_no_work_to_recover(user, another):
    user.stroke((0, 1))
    user.window.shut_down(keep_work=True)
    later = another()
    assert later.window.recovery.question.text
    later.window.tour.offer()
    assert later.window.tour.index is None


def test_only_a_plain_first_start_has_the_tour(qapp, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def has_tour(*arguments):
        seen = []

        def look():
            [window] = [
                w for w in qapp.topLevelWidgets() if isinstance(w, Window) and w.isVisible()
            ]
            seen.append(window.tour.index == 0)
            window.shut_down(keep_work=False)

        QTimer.singleShot(0, look)
        run(*arguments)
        return seen[0]

    assert not has_tour(None, PROJECT, False)
    assert not has_tour(Experiment.opening(), None, True)  # as kvis.show does
    monkeypatch.setenv("KVIS_NO_TOUR", "1")
    assert not has_tour(None, None, False)
    monkeypatch.delenv("KVIS_NO_TOUR")
    assert has_tour(None, None, False)


def test_every_example_opens_on_its_own_data_and_trains_by_itself(user):
    app = user.app
    for example in examples():
        open_example(user, example.name)
        assert app.data.source == example.table["data"]
        views = [name for column in example.table["views"] for name in column]
        assert [pane.view.name for pane in user.panes.shown] == views
        if app.experiment.waits_for_train:
            user.until(lambda: app.engine.answered and app.engine.snapshot.progress.step > 0)
            user.keys("T")
        assert not user.settle().trouble
        assert not [view.name for view in user.panes.pictures if view.hint], example.name
        assert not user.window.sidebar.scroller.verticalScrollBar().maximum(), example.name
    assert not user.window.projects.left_behind()  # so quitting asks nothing


def test_an_example_loses_no_work(user):
    user.stroke((0, 1))
    work, panes = user.app.data, user.panes.arrangement().panes
    user.push(user.window.layouts.examples)
    user.dialog(ExamplesDialog).tiles["paraboloid"].click()
    user.activate()
    user.settle()
    assert user.results["Training accuracy"] == "100.0%"
    assert "Undo brings your own work back" in user.window.banners.about.text
    assert [left.content().experiment.data for left in user.window.projects.left_behind()] == [work]
    user.keys("Ctrl+Z")
    assert (user.app.data, user.panes.arrangement().panes) == (work, panes)


def test_a_pane_explains_itself_beside_its_picture_and_opens_its_lesson(user):
    explainer, work = user.window.explainer, user.app.experiment
    for pane in user.panes.shown:
        user.push(pane.explain)
        assert explainer.card.title.text() == pane.view.title
        assert_readable_beside(user, explainer.card, pane)
        user.keys("Esc")
        assert not explainer.card.isVisible()
        assert pane.view.hasFocus()
    user.panes.reveal(user.panes.views["gram"])
    user.keys("?")
    assert "every pair" in explainer.card.shows.text()
    user.panes.reveal(user.panes.views["surface"])  # which takes the same pane
    assert not explainer.card.isVisible()
    user.panes.reveal(user.panes.views["bumps"])
    user.keys("?", "Return")
    user.settle()
    lessons = user.window.lesson_commands.lessons
    assert (lessons.name, lessons.index) == ("mercer", course.index_of("mercer", "bumps"))
    assert "bumps" in [pane.view.name for pane in user.panes.shown]
    user.keys("Ctrl+W")
    assert user.app.experiment is work


def test_the_opening_screen_says_what_the_3d_picture_is_and_where_the_examples_are(user):
    caption = user.panes.panes[2].caption.text()
    assert caption.startswith("the same points, lifted")
    assert "of variance" in caption
    assert user.window.sidebar.examples.isVisible()
    resets = [view.buttons[0] for view in user.panes.pictures if view.buttons]
    assert [reset.isVisible() for reset in resets] == [False] * 3
    user.panes.input.zoom(2)
    user.push(resets[0])
    assert not resets[0].isVisible()


def test_the_presets_make_way_for_a_file_until_they_are_asked_for(user, wine):
    data = user.window.sidebar.data
    with pytest.raises(StopIteration):  # no button of it is visible
        user.push(data.presets["circles"])
    user.push(data.show_presets)
    user.push(data.presets["circles"])
    assert user.app.data.source == "circles"
    user.keys("Ctrl+Z")
    with pytest.raises(StopIteration):
        user.push(data.presets["circles"])


def test_a_long_result_is_whole_beside_a_pinned_one(user):
    sidebar = user.window.sidebar
    sidebar.data.presets["three-classes"].trigger()
    sidebar.model.choices["ridge"].trigger()
    user.type(sidebar.model.form.fields["penalty"].entry, "0.00001")
    user.settle()
    user.keys("Ctrl+P")
    user.settle()
    assert "One-hot squared error" in user.results
    for text in filter(QLabel.isVisible, sidebar.result.findChildren(QLabel)):
        assert text.width() >= text.minimumSizeHint().width(), text.text()
        assert text.height() >= text.heightForWidth(text.width()), text.text()


def test_a_trained_kernel_networks_sidebar_fits_720_pixels(user):
    find(user, "layouts moving filters")
    user.pick(user.window.sidebar.model.form.fields["preset"].picker, "Quick")
    user.keys("T")
    user.settle()
    assert "Held-out accuracy" in user.results
    assert not user.window.sidebar.scroller.verticalScrollBar().maximum()
