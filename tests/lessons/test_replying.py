"""Replying to tasks in the window, keeping the replies, and handing them in."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint

from kvis.lessons import course
from kvis.lessons.lesson import LESSON
from kvis.ui.lessons.contents import Contents
from kvis.ui.lessons.handing_in import AnswersDialog, ClearingDialog
from kvis.ui.lessons.marks import MarksDialog
from tests.lessons.support import quiz, rest, saved, small_lesson

pytestmark = pytest.mark.slow


def turn(user, *keys):
    user.keys(*keys)
    return rest(user)


def card_of(user):
    return user.window.window_layout.panel.page.task


def test_a_student_replies_to_each_kind_of_task(user, tmp_path):
    user.open(saved(quiz(), tmp_path))
    card, checker = card_of(user), user.window.lesson_commands.checker
    rest(user)
    parts = card.text, user.window.window_layout.panel.controls, card.choices
    tops = [part.mapTo(user.window, QPoint()).y() for part in parts]
    assert tops[0] < tops[1] < tops[0] + card.text.height() + 10 < tops[2]
    user.click(card.choices.buttons[0])
    assert (checker.verdict, card.answer.isVisible()) == ("wrong", False)
    card.choices.buttons[1].setFocus()
    assert turn(user, "Space")
    assert card.answer.text == "Twice the distance."

    turn(user, "PgDown")
    tool, data = user.app.pointer.pen.tool, user.app.data
    user.click(card.number.entry)
    user.keys(*"BERT2", "Shift+R", "Space", "Backspace", "Return")
    assert "cannot be read as a number" in card.hint.text
    assert (checker.verdict, user.app.pointer.pen.tool, user.app.data) == ("open", tool, data)
    assert card.number.entry.text().lower() == "bert2r"
    user.type(card.number.entry, "0,5")
    assert (checker.verdict, card.hint.text) == ("wrong", "That is not it. Try again.")
    user.type(card.number.entry, "2/3")
    assert checker.is_solved

    turn(user, "PgDown")
    user.click(card.written)
    user.keys(*"BET", "Space", "1", "PgDown", "PgUp")
    assert (checker.verdict, card.written.toPlainText().lower()) == ("recorded", "bet 1")
    assert not card.answer.isVisible()
    rest(user)
    user.push(card.reveal)
    assert card.answer.isVisible()
    assert turn(user, "PgUp")
    assert card.number.entry.text() == "2/3"


def test_progress_comes_back_is_hidden_from_an_audience_and_can_be_cleared(user, another, tmp_path):
    user.open(path := saved(quiz(), tmp_path))
    turn(user, "PgDown")
    user.type(card_of(user).number.entry, "2/3")
    user.window.shut_down(keep_work=False)
    user = another()
    commands = user.window.lesson_commands
    user.open(path)
    entry = card_of(user).number.entry
    assert (commands.lessons.index, rest(user), entry.text()) == (1, True, "2/3")
    turn(user, "F5")
    assert (entry.text(), card_of(user).answer.isVisible()) == ("", False)
    turn(user, "F5")
    assert entry.text() == "2/3"
    commands.edit.trigger()
    commands.try_out.trigger()
    assert not rest(user)
    user.open(path)
    assert rest(user)
    commands.clear_progress.trigger()
    user.confirm(user.dialog(ClearingDialog))
    assert (rest(user), entry.text()) == (False, "")


def test_the_course_list_ticks_a_lesson_whose_tasks_are_done(user):
    first, second = course.questionnaires()[:2]
    store = user.window.lesson_commands.progress.store
    for question in first.questions:
        task = question.task
        typed = task.choices[task.right] if task.choices else str(task.number)
        store.reply(first, question, {c.measure: c.value for c in task.conditions} or typed)
    store.reach(second, (1, ""))
    user.keys("F2")
    dialog = user.dialog(Contents)
    ticks = [tick.text() for tick in dialog.ticks.values()]
    assert ticks[:3] == ["✓ Done", f"0 of {len(second.questions)}", ""]
    dialog.clear.click()
    user.dialog(ClearingDialog).confirm.click()
    assert not any(tick.text() for tick in dialog.ticks.values())


def test_homework_goes_from_the_author_to_a_student_and_back_as_a_table(user, tmp_path):
    commands, own = user.window.lesson_commands, saved(quiz(), tmp_path)
    user.open(own)
    commands.edit.trigger()
    commands.author.change_step(notes="New")
    commands.for_students.trigger()
    user.choose_file(copy := tmp_path / "students.kvislesson")
    user.settle()
    assert (LESSON.read(own).steps[0].notes, commands.author.file.path) == ("New", own)

    user.open(copy)
    card, panel = card_of(user), user.window.window_layout.panel
    rest(user)
    user.click(card.choices.buttons[0])
    assert (card.heading.text(), card.hint.text, card.answer.text) == ("✓ ANSWER RECORDED", "", "")
    turn(user, "PgDown")
    user.click(card.number.entry)
    turn(user, *"2/3", "PgDown", "PgDown")
    user.type(panel.controls.forms[2].fields["C"].entry, "0.01")
    rest(user)
    assert commands.checker.verdict == "open"
    user.push(card.record)
    rest(user)
    assert commands.checker.verdict == "recorded"
    user.push(commands.save_answers)
    dialog = user.dialog(AnswersDialog)
    dialog.confirm.click()
    assert "Type your name" in dialog.fault.text()
    user.type(dialog.name, "Ada")
    (folder := tmp_path / "handed in").mkdir()
    user.choose_file(folder / "ada.kvisanswers")
    user.settle()

    commands.marks.trigger()
    dialog = user.dialog(MarksDialog)
    for command, path in ((dialog.choose_lesson, own), (dialog.choose_folder, folder)):
        command.trigger()
        user.choose_file(path)
        user.settle()
    dialog.confirm.click()
    user.choose_file(out := tmp_path / "marks.csv")
    user.settle()
    row = out.read_text(encoding="utf-8").splitlines()[1]
    assert row.startswith(r"Ada,2,a) $\|w\|$,0,0.6666666666666666,1,,setting:C = 0.01,1,")


def test_a_long_number_is_whole_and_a_banner_leaves_a_page_of_text_clear(user, tmp_path):
    entry = user.window.sidebar.model.form.fields["C"].entry
    user.type(entry, "12345.6")
    user.settle()
    assert entry.width() >= entry.fontMetrics().horizontalAdvance("12345.6") + 14
    user.open(saved(small_lesson(), tmp_path))
    user.app.notices.warn("Trouble.")
    user.look(panel := user.window.window_layout.panel)
    assert panel.mapTo(user.window, QPoint(0, panel.height())).y() <= user.window.banners.y()
    turn(user, "PgDown")
    assert user.window.centralWidget().contentsMargins().bottom() == 0


def test_a_long_step_says_that_it_goes_on_and_scrolls_to_the_verdict(user, tmp_path):
    lesson = quiz()
    user.open(
        saved(lesson.spliced(0, 1, replace(lesson.steps[0], text="A line.\n" * 30)), tmp_path)
    )
    panel, card = user.window.window_layout.panel, card_of(user)
    user.until(panel.below.isVisible, seconds=5)
    card.choices.buttons[1].click()
    user.until(lambda: not panel.below.isVisible(), seconds=5)
    assert card.answer.visibleRegion().boundingRect() == card.answer.rect()
