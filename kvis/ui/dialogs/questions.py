"""What is asked before work would be lost."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from kvis.plots.text import shortened

Then = Callable[[], object]
_Answer = QMessageBox.StandardButton


def ask_to_quit(window: QWidget, job: str, leave: Then) -> None:
    text = f"{shortened(job, 80)} has not finished. Quit without it?"
    question = _question(window, "Unfinished Work", text, {_Answer.Discard: leave})
    question.button(_Answer.Discard).setText("&Quit Anyway")
    question.setDefaultButton(_Answer.Cancel)
    question.open()


def ask_to_discard(window: QWidget, discard: Then) -> None:
    text = "Delete this unsaved work for good?"
    question = _question(window, "Unsaved Work", text, {_Answer.Discard: discard})
    question.button(_Answer.Discard).setText("&Delete")
    question.setDefaultButton(_Answer.Cancel)
    question.open()


def ask_to_save(window: QWidget, text: str, save: Then, discard: Then) -> None:
    answers = {_Answer.Save: save, _Answer.Discard: discard}
    question = _question(window, "Unsaved Work", text, answers)
    question.button(_Answer.Discard).setText("&Don’t Save")
    question.setDefaultButton(_Answer.Save)
    question.open()


def _question(
    window: QWidget, title: str, text: str, answers: Mapping[_Answer, Then]
) -> QMessageBox:
    question = QMessageBox(window)
    question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    question.setWindowTitle(title)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setText(text)
    for answer in (*answers, _Answer.Cancel):
        question.addButton(answer)
    question.finished.connect(lambda answer: answers.get(answer, lambda: None)())
    return question
