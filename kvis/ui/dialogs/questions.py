"""The questions that are asked before work would be lost."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from kvis.plots.text import shortened

Then = Callable[[], object]
_Answer = QMessageBox.StandardButton


def ask_to_quit(window: QWidget, job: str, leave: Then) -> None:
    text = f"{shortened(job, 80)} has not finished. Quit without it?"
    _ask(window, "Unfinished Work", text, "&Quit Anyway", leave)


def ask_to_discard(window: QWidget, discard: Then) -> None:
    _ask(window, "Unsaved Work", "Delete this unsaved work for good?", "&Delete", discard)


def ask_to_save(window: QWidget, text: str, save: Then, discard: Then) -> None:
    _ask(window, "Unsaved Work", text, "&Don’t Save", discard, save)


def _ask(
    window: QWidget, title: str, text: str, verb: str, discard: Then, save: Then | None = None
) -> None:
    """`verb` labels the button that discards. The default is Save if offered, else Cancel."""
    answers = ({_Answer.Save: save} if save else {}) | {_Answer.Discard: discard}
    question = QMessageBox(window)
    question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    question.setWindowTitle(title)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setText(text)
    for answer in (*answers, _Answer.Cancel):
        question.addButton(answer)
    question.button(_Answer.Discard).setText(verb)
    question.setDefaultButton(_Answer.Save if save else _Answer.Cancel)
    question.finished.connect(lambda answer: answers.get(answer, lambda: None)())
    question.open()
