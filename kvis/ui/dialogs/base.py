"""The base class of the dialogs, the file dialogs, and the questions before work is lost."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QDir, QStandardPaths, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLayout,
    QMessageBox,
    QPushButton,
    QWidget,
)

from kvis.core.errors import without_options
from kvis.core.steps import Steps
from kvis.engine.jobs import Job
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.widgets import column, label

_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]*")
Then = Callable[[], object]
_Answer = QMessageBox.StandardButton


class Dialog(QDialog):
    def __init__(
        self, parent: QWidget, app: AppState, title: str, close_text: str = "Cancel"
    ) -> None:
        super().__init__(parent)
        self.app = app
        self._job: Job | None = None
        self.fault = label(role="fault", wrap=True)  # for `complain`, if the body includes it
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._buttons = QDialogButtonBox()
        self.leave = self._buttons.addButton(close_text, QDialogButtonBox.ButtonRole.RejectRole)
        self._buttons.rejected.connect(self.reject)

    def add_button(
        self, text: str, slot: Callable[[], object], *, default: bool = False
    ) -> QPushButton:
        roles = QDialogButtonBox.ButtonRole
        made = self._buttons.addButton(text, roles.AcceptRole if default else roles.ActionRole)
        # Or Enter would press the button that was clicked last, and not the default one.
        made.setAutoDefault(default)
        made.setDefault(default)
        made.clicked.connect(lambda: slot())
        return made

    def set_body(self, body: QLayout) -> None:
        self.setLayout(column(body, self._buttons, gap=12, margin=16))
        for made in self._buttons.findChildren(QPushButton):
            if made.isDefault():  # the dialog learns this only from a button that is in it
                made.setDefault(False)
                made.setDefault(True)

    def run_job(
        self, steps: Steps[Any], then: Callable[[Any], object], queue: str = "files"
    ) -> None:
        """Run steps in the background, cancelling any earlier ones. Errors go to `complain`."""
        self._drop_job()
        self._job = self.app.jobs.start("", steps, then, queue=queue, failed=self.complain)

    def complain(self, sentence: str) -> None:
        self.fault.setText(without_options(sentence))

    def _drop_job(self) -> None:
        if self._job:
            self._job.cancelled = True

    def done(self, result: int) -> None:
        self._drop_job()
        super().done(result)


def ask_what_to_open(
    parent: QWidget, title: str, filters: list[str], then: Callable[[Path], object]
) -> None:
    dialog = _file_dialog(parent, title, then)
    dialog.setNameFilters(["All files (*)", *filters])  # LIBSVM data seldom has a suffix
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.open()


def ask_for_folder(parent: QWidget, title: str, then: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, title, then)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def ask_for_files(parent: QWidget, title: str, then: Callable[[list[Path]], object]) -> None:
    dialog = _file_dialog(parent, title, lambda path: None)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    dialog.open()


def ask_where_to_save(
    parent: QWidget, title: str, name: str, kinds: dict[str, str], then: Callable[[Path], object]
) -> None:
    """`kinds` has a title for each suffix. The first is the default."""
    suffixes = {f"{kind} (*{suffix})": suffix for suffix, kind in kinds.items()}

    def complete(path: Path) -> None:
        """Qt adds no suffix to a name with a dot in it, such as "week 3.1"."""
        whole = Path(f"{path}.{dialog.defaultSuffix()}")
        if _SUFFIX.fullmatch(path.suffix):
            then(path)
        elif os.path.lexists(whole):  # the dialog did not ask about replacing this file
            ask_where_to_save(parent, title, str(path), {whole.suffix: ""} | kinds, then)
        else:
            then(whole)

    dialog = _file_dialog(parent, title, complete)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters([*suffixes])
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.selectFile(name + next(iter(kinds)))
    dialog.open()


def _file_dialog(parent: QWidget, title: str, then: Callable[[Path], object]) -> QFileDialog:
    dialog = QFileDialog(parent, title)
    # Started from the Finder or the Start menu, the working folder is "/" or the program's own.
    if dialog.directory().isRoot() or dialog.directory() == QDir(Path(sys.executable).parent):
        documents = QStandardPaths.StandardLocation.DocumentsLocation
        dialog.setDirectory(QStandardPaths.writableLocation(documents))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    return dialog


def ask_to_save(window: QWidget, text: str, save: Then, discard: Then) -> None:
    ask_to_give_up(window, "Unsaved Work", text, "&Don’t Save", discard, save)


def ask_to_overwrite(window: QWidget, path: Path, save_as: Then, overwrite: Then) -> None:
    text = (
        f"“{shortened(path.name, 60)}” has changed since this window opened or saved it, perhaps "
        "in another window. Overwriting it loses those changes."
    )
    ask_to_give_up(
        window, "The File Has Changed", text, "&Overwrite", overwrite, save_as, "Save &As…"
    )


def ask_to_give_up(
    window: QWidget,
    title: str,
    text: str,
    verb: str,
    discard: Then,
    save: Then | None = None,
    save_verb: str = "",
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
    if save_verb:
        question.button(_Answer.Save).setText(save_verb)
    question.setDefaultButton(_Answer.Save if save else _Answer.Cancel)
    question.finished.connect(lambda answer: answers.get(answer, lambda: None)())
    question.open()
