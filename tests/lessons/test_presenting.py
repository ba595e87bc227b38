"""The pen, the speaker's notes and their screen, and sizes that can be read in a hall."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtTest import QTest

from kvis.core.palette import LIGHT, rgb
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.tasks import Task
from kvis.plots import legend
from kvis.plots.text import TICK_SIZE
from kvis.ui.presenting.notes import duration
from kvis.ui.presenting.screens import choose_screens
from tests.lessons.support import quiz, rest, saved
from tests.lessons.test_shaping import circles

LAPTOP, PROJECTOR, THIRD = (
    QRect(0, 0, 1440, 900),
    QRect(1440, 0, 1024, 768),
    QRect(-800, 0, 800, 600),
)
LONG = "\n".join(
    f"Sentence {n} has as many words as a paragraph of a lesson has, which is enough for a few "
    f"lines of a column, and then it leads to\n$$x^{n} + 1$$\nwhich ends it, with a few more words "
    "to make this a step of the usual length."
    for n in range(3)
)


@pytest.mark.parametrize(
    ("screens", "own", "is_swapped", "chosen"),
    [
        ([LAPTOP], 0, False, (0, None)),
        ([LAPTOP], 0, True, (0, None)),
        ([LAPTOP, QRect(0, 0, 1024, 768)], 1, False, (1, None)),  # mirrored
        ([LAPTOP, PROJECTOR], 0, False, (1, 0)),
        ([LAPTOP, PROJECTOR], 1, True, (0, 1)),
        ([LAPTOP, PROJECTOR, THIRD], 2, False, (2, 0)),
    ],
)
def test_the_speaker_gets_a_screen_only_if_the_audience_has_another(
    screens, own, is_swapped, chosen
):
    assert choose_screens(screens, own, is_swapped) == chosen


def test_the_clock_shows_hours_once_there_are_any():
    assert [*map(duration, (0, 425, 3723))] == ["0:00", "7:05", "1:02:03"]


def present(user, lesson, folder, size=(1280, 720)):
    user.open(saved(lesson, folder))
    user.keys("F5")
    resize(user, size)
    return user.window.window_layout.presentation


def resize(user, size):
    user.window.setGeometry(0, 0, *size)  # as a window manager would
    user.until(lambda: user.window.size().toTuple() == size)
    rest(user)


@pytest.mark.slow
def test_the_pen_draws_over_everything_and_its_strokes_stay_with_their_step(user, tmp_path):
    first = Step("One", "Some words.", circles(["input"], ["lift"]), ("tools",), tool="brush")
    present(user, Lesson("", (first, Step("Two", "A page."))), tmp_path)
    window, data = user.window, user.app.data
    parts = window.window_layout.panel, user.panes.input, user.panes.lift

    def inked():
        rest(user)
        colour = np.round(255 * np.array(rgb(LIGHT.negative)))
        looks = (user.look(part) for part in parts if part.isVisible())
        return [bool((abs(look - colour).max(axis=2) < 6).sum() > 200) for look in looks]

    assert inked() == [False] * 3
    user.keys("D")
    middles = [part.mapTo(window, part.rect().center()).toTuple() for part in parts]
    user.drag(window, middles[:2])
    user.drag(window, middles[1:])
    user.until(lambda: inked() == [True] * 3, seconds=10)
    for keys, expected in (
        (["Ctrl+Z"], [True, True, False]),
        (["PgDown"], [False]),
        (["PgUp", "Shift+D"], [False] * 3),
        (["Ctrl+Z", "Esc"], [True, True, False]),
    ):
        user.keys(*keys)
        user.until(lambda expected=expected: inked() == expected, seconds=10)
    assert (user.app.data is data, window.isFullScreen()) == (True, True)
    user.click(
        user.panes.input
    )  # Esc has put the pen away, so the brush draws, and Undo is its own
    assert len(user.settle().experiment.data) > len(data)
    user.keys("Ctrl+Z", "Esc")
    assert (user.app.data is data, window.isFullScreen()) == (True, False)
    assert inked() == [False] * 3


@pytest.mark.slow
def test_with_one_screen_the_notes_wait_to_be_asked_for_and_take_the_keys(user, tmp_path):
    presentation = present(user, quiz(), tmp_path)
    notes, card = presentation.speaker, user.window.window_layout.panel.page.task
    assert not notes.isVisible()
    user.keys("F6")
    user.until(notes.isActiveWindow)
    shown = notes.notes.text, notes.following.text, notes.answer.text
    assert shown == ("Pause at Choice.", "Number", "$2/\\|w\\|$\nTwice the distance.")
    assert not card.answer.isVisible()
    for keys in ("PgDown", "Right", "Left", "A"):
        QTest.keySequence(notes.windowHandle(), QKeySequence(keys))
    assert (notes.notes.text, notes.count.text()) == ("Pause at Number.", "Step 2 of 5")
    assert card.answer.isVisible()
    QTest.keySequence(notes.windowHandle(), QKeySequence("Esc"))
    assert (notes.isVisible(), user.window.isFullScreen()) == (False, False)


@pytest.mark.slow
def test_a_long_step_can_be_read_in_a_hall_and_clips_no_number(user, tmp_path):
    task = Task("What is the radius?", answer="It follows from the last formula.", number=1.1)
    step = Step("A long step", LONG, circles(["input"], ["alphas"]), ("C", "result"), task=task)
    present(user, Lesson("", (step,)), tmp_path)
    panel, table = user.window.window_layout.panel, user.panes.views["alphas"].table
    for size in ((1920, 1080), (1024, 768)):
        resize(user, size)
        user.until(lambda: not panel.page.verticalScrollBar().maximum(), seconds=5)
        times, pane = user.app.appearance.magnification, user.panes.shown[0]
        sizes = TICK_SIZE * times, legend.TEXT_SIZE * times, pane.caption.font().pixelSize()
        assert min(sizes) >= 0.02 * size[1]
        assert panel.page.text.font_size >= 0.019 * size[1]
        assert user.panes.width() > 0.45 * size[0]
        for column in range(table.model().columnCount()):
            assert table.columnWidth(column) >= table.sizeHintForColumn(column) - 8
        assert not table.horizontalScrollBar().maximum()
        figures = panel.controls.figures
        assert figures.heightForWidth(figures.width()) <= figures.height()
        assert figures.mapTo(user.window, QPoint(0, figures.height())).y() <= size[1]
    user.keys("W")
    rest(user)
    assert (panel.isVisible(), user.panes.width() > 1000) == (False, True)
    user.keys("W", "Esc")  # after it was resized, by which a widget forgets its full screen
    rest(user)
    assert user.window.windowHandle().windowState() == Qt.WindowState.WindowNoState
    assert user.window.minimumWidth() >= 900


@pytest.mark.slow
def test_two_columns_of_text_never_part_a_sentence_from_its_formula(user, tmp_path):
    present(user, Lesson("", (Step("", LONG),)), tmp_path)
    text = user.window.window_layout.panel.page.text
    text.show_text(LONG, 12, columns=2)
    firsts = [rows[0].pieces[0].text for rows in text.columns(1000)]
    assert firsts == ["Sentence", "Sentence"]


def present_on_two_screens():
    """Run by the next test, in a process whose screens are its own."""
    from kvis.ui.app import application
    from tests.ui.driver import Driver

    application()
    user = Driver()
    window, presentation = user.window, user.window.window_layout.presentation
    window.lesson_commands.lessons.begin(replace(quiz(), steps=(Step("A page", notes="Hello."),)))
    notes, places = presentation.speaker, []
    for command in (presentation.present, presentation.swap, presentation.notes, presentation.end):
        command.trigger()
        user.until(lambda: not presentation._settling.isActive())
        seen = [part for part in (window, notes) if part.isVisible()]
        places.append([QGuiApplication.screenAt(p.geometry().center()).name() for p in seen])
    assert window.size().toTuple() == (1280, 720)
    print(json.dumps(places))
    user.close()


@pytest.mark.slow
def test_with_two_screens_the_audience_gets_the_second(tmp_path):
    screens = [
        dict(zip(("name", "x", "y", "width", "height"), (name, *box.getRect()), strict=True))
        for name, box in (("laptop", LAPTOP), ("projector", PROJECTOR))
    ]
    (tmp_path / "screens.json").write_text(json.dumps({"screens": screens}))
    call = f"import {__name__} as tests; tests.present_on_two_screens()"
    platform = {"QT_QPA_PLATFORM": "offscreen:configfile=screens.json"}
    paths = {"PYTHONPATH": str(Path(__file__).parents[2]), "XDG_DATA_HOME": str(tmp_path)}
    run = [sys.executable, "-c", call]
    said = subprocess.check_output(run, env=os.environ | platform | paths, cwd=tmp_path, text=True)
    expected = [["projector", "laptop"], ["laptop", "projector"], ["laptop"], ["laptop"]]
    assert json.loads(said) == expected


@pytest.mark.slow
def test_a_number_is_answered_in_a_narrow_column_and_then_the_keys_work_again(user, tmp_path):
    project = circles(["input", "curves"], ["lift", "surface"])
    step = Step("A step", "Words.", project, task=Task("How many?", number=4))
    presentation = present(user, Lesson("", (step,)), tmp_path)
    page = user.window.window_layout.panel.page
    assert page.widget().width() <= page.viewport().width()
    user.type(page.task.number.entry, "4")
    rest(user)
    user.keys("D")
    assert (page.task.number.entry.text(), presentation.pen.isChecked()) == ("4", True)
