"""Reading a file of rows, with a question if it is a workbook of several sheets."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from kvis.data.sources import Source, read_source
from kvis.data.tables import Table
from kvis.plots.text import shortened
from kvis.ui.dialogs.base import Dialog
from kvis.ui.state import AppState
from kvis.ui.widgets import Picker, column, label


class SheetDialog(Dialog):
    chosen = Signal(str)

    def __init__(self, parent: QWidget, app: AppState, table: Table, question: str) -> None:
        super().__init__(parent, app, shortened(table.name, 60))
        self.sheet = Picker("Sheet")
        self.sheet.offer(table.sheets, table.sheet)
        self.confirm = self.add_button("Open", self._confirm, default=True)
        self.set_body(column(label(question), self.sheet, gap=8))
        self.setMinimumWidth(340)

    def _confirm(self) -> None:
        self.accept()
        self.chosen.emit(self.sheet.currentData())


def read_rows(
    parent: QWidget, app: AppState, path: Path, question: str, then: Callable[[Source], object]
) -> None:
    title = f"Reading {path.name}"

    def offer(source: Source) -> None:
        if isinstance(source, Table) and len(source.sheets) > 1:
            dialog = SheetDialog(parent, app, source, question)
            dialog.chosen.connect(lambda sheet: app.start(title, read_source(path, sheet), then))
            dialog.open()
        else:
            then(source)

    app.start(title, read_source(path), offer)
