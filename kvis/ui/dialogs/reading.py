"""Reading rows to test or to predict, after asking for the sheet or the encoding if need be."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from kvis.data.sources import Source, read_source
from kvis.data.tables.table import Table
from kvis.data.text import ENCODINGS
from kvis.plots.text import shortened
from kvis.ui.dialogs.base import Dialog
from kvis.ui.state import AppState
from kvis.ui.widgets import Picker, column, label


class PickDialog(Dialog):
    chosen = Signal(str)

    def __init__(
        self, parent: QWidget, app: AppState, name: str, question: str, picker: Picker
    ) -> None:
        super().__init__(parent, app, shortened(name, 60))
        self.picker = picker
        self.confirm = self.add_button("Open", self._confirm, default=True)
        self.set_body(column(label(question), picker, gap=8))
        self.setMinimumWidth(340)

    def _confirm(self) -> None:
        self.accept()
        self.chosen.emit(self.picker.currentData())


def read_rows(
    parent: QWidget, app: AppState, path: Path, rows: str, then: Callable[[Source], object]
) -> None:
    """`rows` says what they are for, such as "the test rows"."""

    def read(sheet: str | None = None, encoding: str | None = None) -> None:
        def follow(source: Source) -> None:
            if not isinstance(source, Table):
                then(source)
            elif len(source.sheets) > 1 and sheet is None:
                picker = Picker(source.part.capitalize())
                picker.offer(source.sheets, (source.test or source).sheet)
                ask(f"Which {source.part} holds {rows}?", picker, read)
            elif source.encoding and source.notes and encoding is None:
                picker = Picker("Encoding", ENCODINGS, source.encoding)
                question = "This file is not UTF-8. Which encoding does it have?"
                ask(question, picker, lambda chosen: read(sheet, chosen))
            else:
                then(source)

        app.jobs.start(f"Reading {path.name}", read_source(path, sheet, encoding), follow)

    def ask(question: str, picker: Picker, answer: Callable[[str], object]) -> None:
        dialog = PickDialog(parent, app, path.name, question, picker)
        dialog.chosen.connect(answer)
        dialog.open()

    read()
