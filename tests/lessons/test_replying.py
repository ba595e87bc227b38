"""The kinds of task that take a reply, in the window."""

import pytest
from PySide6.QtCore import QPoint

from tests.lessons.support import quiz, rest, saved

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
