import numpy as np
import pytest
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from kvis.lessons.lesson import LESSON
from kvis.lessons.tasks import Condition, Task
from kvis.project.figure import FigureEdits
from kvis.ui.lessons.task_dialog import TaskDialog
from tests.lessons.support import picture, rest
from tests.ui.driver import Driver

pytestmark = pytest.mark.slow


@pytest.fixture
def editor(user):
    user.window.lesson_commands.new.trigger()
    user.settle()
    return user.window.window_layout.editor


def choose(editor, menu, entry):
    menu = editor.menus[menu]
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text().startswith(entry)).trigger()


def titles(user):
    return [step.title for step in user.window.lesson_commands.author.draft.steps]


def test_a_lecturer_writes_a_lesson_that_a_student_solves(user, editor, tmp_path):
    lesson_commands = user.window.lesson_commands
    user.type(editor.name, "Week 1")
    user.keys("Ctrl+Return")
    user.type(editor.title, "Moons")
    QTest.keyClicks(editor.text, r"Raise $\gamma$, not $\nosuch$.")
    user.until(editor.fault.isVisible)
    assert r"\nosuch" in editor.fault.text()
    choose(editor, "Controls", "γ")

    user.push(editor.task)
    dialog = user.dialog(TaskDialog)
    user.settle()
    dialog.text.setPlainText("Overfit.")
    dialog.conditions.add.click()
    line = dialog.conditions.lines[0]
    user.pick(line.measure, "Setting: γ")
    user.pick(line.relation, "at least")
    line.value.setText("many")
    dialog.confirm.click()
    assert "is a number" in dialog.fault.text()
    line.value.setText("50")
    dialog.answer.setPlainText("long " * 2001)
    dialog.confirm.click()
    assert "at most 10,000 characters" in dialog.fault.text()
    dialog.answer.clear()
    user.confirm(dialog)

    user.panes.input.setFocus()
    user.keys("Ctrl+2")
    network = user.settle().fitted
    user.keys("Ctrl+Return")
    user.type(editor.title, "Network")
    user.push(editor.add_text)
    (tmp_path / "logo.png").write_bytes(picture())
    choose(editor, "Picture", "Choose")
    user.choose_file(tmp_path / "logo.png")
    user.settle()
    user.push(editor.up)
    user.push(editor.up)
    user.push(lesson_commands.save)
    user.choose_file(path := tmp_path / "week.kvislesson")
    user.settle()
    assert not user.window.isWindowModified()
    (tmp_path / "logo.png").unlink()

    lesson = LESSON.read(path)
    assert [step.title for step in lesson.steps] == ["New page", "Moons", "Network"]
    assert lesson.steps[0].picture
    assert lesson.steps[1].task.conditions == (Condition("setting:gamma", "at least", 50),)
    user.open(path)
    user.keys("PgDown")
    assert not rest(user)
    user.type(user.window.window_layout.panel.controls.forms[2].fields["gamma"].entry, "80")
    assert rest(user)
    user.keys("PgDown")
    snapshot = user.settle()
    assert snapshot.progress.frames == 1  # it was not trained again
    assert np.array_equal(snapshot.fitted.scores(user.app.data.X), network.scores(user.app.data.X))


@pytest.mark.slow
def test_a_step_does_not_carry_the_authors_figure_to_the_students(user, editor):
    figure = FigureEdits("input", titles={"input": "The answer is 42"})
    user.app.document.storage.figure = figure
    user.keys("Ctrl+Return")
    [step] = user.window.lesson_commands.author.draft.steps
    assert (step.project.layout.figure, user.app.document.storage.figure) == (FigureEdits(), figure)


def test_steps_are_dragged_removed_and_brought_back(user, editor):
    for title in "abc":
        user.push(editor.add_text)
        user.type(editor.title, title)
    editor.steps.model().moveRow(QModelIndex(), 0, QModelIndex(), 3)
    user.settle()
    assert titles(user) == ["b", "c", "a"]
    user.push(editor.remove)
    assert titles(user) == ["b", "c"]
    user.push(editor.undo)
    assert titles(user) == ["b", "c", "a"]
    user.push(editor.remove)
    user.keys("Ctrl+Z")
    assert titles(user) == ["b", "c", "a"]


def test_looking_at_a_step_keeps_the_authors_own_work(user, editor):
    user.keys("Ctrl+Return")
    user.stroke((0, 1), (0.5, 1))
    own = user.app.data
    steps = editor.steps
    user.click(steps.viewport(), steps.visualItemRect(steps.item(0)).center().toTuple())
    assert len(user.settle().experiment.data) == 200 < len(own)
    user.push(editor.own_work)
    assert user.settle().experiment.data is own
    assert editor.isVisible()


def test_an_unsaved_lesson_is_asked_about_and_recovered(user, editor):
    user.push(editor.add_text)
    user.type(editor.name, "Week 9")
    user.keys("Ctrl+W")
    user.window.close()
    assert "Week 9" in user.dialog(QMessageBox).text()
    user.answer("Cancel")
    user.window.shut_down(keep_work=True)
    heir = Driver(home=user.home)
    try:
        assert "Week 9" in heir.window.drafts.question.text
        heir.push(heir.window.drafts.recover)
        heir.settle()
        assert titles(heir) == ["New page"]
        assert heir.window.isWindowModified()
    finally:
        heir.close()


def test_changes_to_a_step_are_pointed_out_and_wait_until_they_are_kept(user, editor):
    lesson_commands = user.window.lesson_commands
    user.keys("Ctrl+Return")
    assert editor.title.hasFocus()
    lesson_commands.lessons.go(0)
    user.settle()
    user.stroke((0, 1), (0.5, 1))
    drawn = user.app.data
    assert editor.showing.text() == "Your changes are not in the step yet."
    user.keys("Ctrl+W")
    lesson_commands.edit.trigger()
    lesson_commands.lessons.go(0)
    assert user.settle().experiment.data is drawn
    user.push(editor.keep)
    assert lesson_commands.author.draft.steps[0].project.experiment.data is drawn
    user.keys("Ctrl+S")
    assert user.dialog(QFileDialog).windowTitle() == "Save Lesson"


def test_every_kind_of_task_is_written_and_enter_confirms_it(user, editor):
    author = user.window.lesson_commands.author
    user.keys("Ctrl+Return")
    editor.tabs.setCurrentWidget(editor.notes)
    QTest.keyClicks(editor.notes, "Ask first.")
    assert (author.draft.steps[0].notes, author.draft.steps[0].text) == ("Ask first.", "")

    def ask(kind):
        editor.task.trigger()
        dialog = user.dialog(TaskDialog)
        user.settle()
        dialog.text.setPlainText("Well?")
        user.pick(dialog.kind, kind)
        return dialog

    def enter(dialog):
        QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
        return author.draft.steps[0].task

    dialog = ask("Multiple")
    for line, text in zip(dialog.choices.lines, ("$a$", "", "$b$"), strict=True):
        user.type(line.entry, text)
    assert dialog.fault.text() == "Mark the right choice."
    dialog.choices.lines[2].right.click()
    assert enter(dialog) == Task("Well?", choices=("$a$", "$b$"), right=1)

    dialog = ask("A number")
    user.type(dialog.number.number, "1,000")
    assert "could be 1 or 1000" in dialog.fault.text()
    dialog.number.number.setText("-2,5")
    dialog.number.within.setText("10 %")
    assert dialog.number.accepted.text() == "Answers from −2.75 to −2.25 count as right."
    assert enter(dialog) == Task("Well?", number=-2.5, within=0.25)

    dialog = ask("Free")
    dialog.kind.setFocus()
    assert enter(dialog) == Task("Well?", written=True)

    dialog = ask("Hands-on")
    QTest.mouseClick(dialog.conditions.add, Qt.MouseButton.LeftButton)
    user.pick(dialog.conditions.lines[0].measure, "Setting: C")
    assert enter(dialog).conditions == (Condition("setting:C", "is", user.app.experiment.model.C),)
    assert editor.warning.text() == "The task names C, whose control is hidden."
    user.activate()
    user.push(editor.show_hidden)
    assert ("C" in author.draft.steps[0].controls, editor.warning.isVisible()) == (True, False)
