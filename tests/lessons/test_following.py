import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from kvis.lessons.lesson import Lesson, Step
from kvis.project import Project, read_project
from tests.engine.digits import digits
from tests.lessons.support import MARKUP, rest, saved, seven, small_lesson

pytestmark = pytest.mark.slow


@pytest.fixture
def path(tmp_path):
    return saved(small_lesson(), tmp_path)


def turn(user, *keys):
    user.keys(*keys)
    return rest(user)


def test_a_step_shows_its_own_panes_and_controls(user, path):
    window = user.window
    user.open(path)
    panel = window.window_layout.panel
    assert panel.page.text.text == MARKUP
    assert not user.panes.isVisible()
    assert (user.look(panel.page.picture) == (255, 0, 0)).all(axis=2).sum() == 120 * 80
    turn(user, "PgDown")
    assert [pane.view.name for pane in user.panes.panes if pane.isVisible()] == ["input", "maths"]
    assert [key for form in panel.controls.forms for key in form.fields] == ["C"]
    shown = (part.isVisible() for part in (window.pens, window.transport, window.sidebar))
    assert list(shown) == [True, False, False]
    user.type(panel.controls.forms[2].fields["C"].entry, "0.01")
    assert user.settle().experiment.model.C == 0.01
    turn(user, "F4")
    assert window.sidebar.isVisible()


def test_a_task_is_checked_and_a_restart_can_be_undone(user, path):
    user.open(path)
    assert not turn(user, "PgDown")
    card = user.window.window_layout.panel.page.task
    user.stroke((1, 1), (0.7, 0.7), (0.5, 0.5))
    assert not rest(user)
    assert not card.answer.isVisible()
    user.stroke((0.5, 0.5), (0, 0), (-1, -0.7))
    assert rest(user)
    assert card.answer.isVisible()
    moved = user.app.data
    assert turn(user, "PgUp", "PgDown", "PgDown", "PgUp")
    assert user.app.data is moved
    assert not turn(user, "Shift+R")
    assert user.app.data.X[3].tolist() == [1, 1]
    assert turn(user, "Ctrl+Z")
    assert user.app.data is moved


def test_steps_begin_cold_but_share_a_finished_training(user, path):
    user.open(path)
    turn(user, "PgDown", "PgDown")
    assert user.app.engine.snapshot.fitted is None
    user.window.lesson_commands.lessons.next.trigger()
    assert user.window.banners.training.text == "Training…"
    fitted = user.settle().fitted
    assert user.app.engine.snapshot.progress.state == "finished"
    assert not user.window.banners.training.text
    turn(user, "PgUp", "PgDown")
    assert user.app.engine.snapshot.fitted is fitted
    turn(user, "PgUp", "Shift+R")
    assert user.app.engine.snapshot.fitted is None


def test_training_in_a_step_outlasts_many_other_steps(user, tmp_path):
    lesson = small_lesson()
    others = [Step(project=Project(seven())) for _ in range(6)]
    user.open(saved(Lesson("", (lesson.steps[2], *others)), tmp_path))
    turn(user, "T")
    fitted = user.app.engine.snapshot.fitted
    for key in ["PgDown"] * 6 + ["PgUp"] * 6:
        turn(user, key)
    assert user.app.engine.snapshot.fitted is fitted is not None


def test_a_rewound_training_comes_back_with_its_timeline(user, path):
    user.window.projects.restore(Project(digits()), "Open Project", None)
    turn(user, "T")
    fitted, timeline = user.app.engine.snapshot.fitted, user.window.transport.timeline
    timeline.setValue(1)
    before = user.settle().progress
    user.open(path)
    turn(user, "PgDown")
    assert user.window.width() == 1280
    turn(user, "Ctrl+W")
    assert user.app.engine.snapshot.progress == before
    timeline.setValue(timeline.maximum())
    assert user.settle().fitted is fitted


def test_the_users_work_is_autosaved_meanwhile_and_comes_back_whole(user, path):
    window = user.window
    user.stroke((0, 1), (0.5, 1))
    user.panes.close_pane(user.panes.panes[1])
    user.settle()
    data, before = user.app.data, user.look(user.panes.input)
    user.open(path)
    turn(user, "Ctrl+Delete", "PgDown", "Ctrl+Delete")
    window.recovery.autosave()
    user.settle()
    assert np.array_equal(read_project(window.recovery.path).experiment.data.X, data.X)
    turn(user, "Ctrl+W")
    assert user.app.data is data
    assert (user.app.pointer.pen.tool, len(user.panes.shown)) == ("brush", 3)
    assert (user.look(user.panes.input) != before).any(axis=2).mean() < 0.02
    assert window.isWindowModified()
    turn(user, "Ctrl+Z")
    assert len(user.app.data) == 200


def test_quitting_in_a_lesson_asks_about_a_model_that_was_trained_before_it(user, path):
    user.window.projects.restore(Project(digits()), "Open Project", None)
    turn(user, "T")
    fitted = user.app.engine.snapshot.fitted
    user.open(path)
    turn(user, "PgDown")
    user.window.close()
    assert "digits" in user.dialog(QMessageBox).text()
    user.answer("Cancel")
    assert user.window.lesson_commands.lessons.index == 1
    turn(user, "Ctrl+W")
    assert user.settle().fitted is fitted


def test_a_presentation_is_large_and_bare_and_the_mouse_still_hits(user, path):
    window, view = user.window, user.panes.input
    user.open(path)
    turn(user, "PgDown")

    def marker_area():
        x, y = np.round(user.at((3, 3.5))[0] * user.app.appearance.magnification).astype(int)
        patch = user.look(view)[y - 15 : y + 15, x - 15 : x + 15]
        return (patch == (0x1F, 0x7F, 0xCB)).all(axis=2).sum()

    small = marker_area()
    turn(user, "F4", "F5")
    assert window.isFullScreen()
    window.setGeometry(window.screen().geometry())  # as a window manager would
    rest(user)
    times = user.app.appearance.magnification
    assert (window.sidebar.isVisible(), window.menuBar().height()) == (False, 0)
    assert marker_area() > 0.7 * times**2 * small > small
    user.drag(view, user.at((1, 1), (0, 0), (-1, -0.7)) * times)
    assert rest(user)
    turn(user, "PgUp")
    assert window.lesson_commands.lessons.index == 0
    turn(user, "PgDown")
    user.window.window_layout.present.trigger()
    assert window.minimumHeight() <= 720
    turn(user, "F5", "Esc")
    assert (window.isFullScreen(), user.app.appearance.magnification) == (False, 1)


def test_the_timeline_opens_a_lesson_and_the_talk_gets_its_place_back(user):
    from kvis.lessons import course

    lesson_commands, lessons = user.window.lesson_commands, user.window.lesson_commands.lessons
    lesson_commands.talk.trigger()
    user.until(lambda: lessons.lesson)
    place = next(index for index, step in enumerate(lessons.lesson.steps) if step.has_timeline)
    lessons.go(place)
    rest(user)
    user.click(user.window.window_layout.panel.page.timeline.links[0])
    user.until(lambda: lessons.name == course.milestones()[0].lesson)
    lessons.go(len(lessons.lesson.steps) - 1)
    user.push(lessons.onward)
    assert (lessons.name, lessons.index) == (course.TALK, place)
    rest(user)
    user.click(user.window.window_layout.panel.page.timeline.links[0])
    user.until(lambda: lessons.name != course.TALK)
    user.keys("PgUp")
    assert (lessons.name, lessons.index) == (course.TALK, place)


def test_the_contents_open_a_lesson(user):
    user.keys("F2")
    dialog = user.until(lambda: user.open_dialog)
    name, tile = next(iter(dialog.tiles.items()))
    tile.click()
    user.until(lambda: user.window.lesson_commands.lessons.name == name)
    assert user.window.window_layout.panel.isVisible()
