"""The model's tables of numbers, to read, copy or save."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QListWidget, QTableView, QWidget

from kvis.core.files import save
from kvis.core.steps import Steps, at_once
from kvis.data.tables.delimited import Cell, csv_bytes
from kvis.plots.context import PlotContext
from kvis.plots.text import shortened
from kvis.project.numbers import NUMBERS
from kvis.ui.dialogs.base import Dialog, ask_where_to_save
from kvis.ui.editing import copy_rows
from kvis.ui.state import AppState
from kvis.ui.views.points_model import Index
from kvis.ui.widgets import action, column, label, row

Rows = Sequence[Sequence[Cell]]  # the first is the header
_Role = Qt.ItemDataRole
_TOP = QModelIndex()
_MOST_FITTED = 24  # how many columns are resized to fit their contents


class RowsModel(QAbstractTableModel):
    rows: Rows = ((),)

    def show_rows(self, rows: Rows) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows) - 1

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.rows[0])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return _brief(self.rows[0][section]) if role == _Role.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        cell = self.rows[index.row() + 1][index.column()]
        if role == _Role.TextAlignmentRole and not isinstance(cell, str):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return _brief(cell) if role == _Role.DisplayRole else None


class NumbersDialog(Dialog):
    def __init__(
        self, parent: QWidget, app: AppState, context: PlotContext, first: str, stem: str
    ) -> None:
        """Opens at the table titled `first`, if there is one."""
        super().__init__(parent, app, "Numbers", "Close")
        self._context, self._stem = context, stem
        self._offered = [entry for entry in NUMBERS if context.data.form in entry.takes]
        titles = [numbers.title for numbers in self._offered]
        self.titles, self._model = QListWidget(), RowsModel(self)
        self.table = QTableView()
        self.table.setTabKeyNavigation(False)
        self.titles.setAccessibleName("Tables")
        self.titles.addItems(titles)
        self.titles.setFixedWidth(200)
        self.table.setModel(self._model)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(24)
        self.table.horizontalHeader().setMinimumSectionSize(100)
        self.table.horizontalHeader().setResizeContentsPrecision(0)  # measure visible rows only
        self.table.horizontalHeader().setHighlightSections(False)
        self.note = label(role="muted", wrap=True)
        self.copy = self.add_button("Copy All", self._copy_all)
        self.save = self.add_button("Save as CSV…", self._ask_for_path, default=True)
        self.addAction(action(self, "Copy", self._copy_selection, QKeySequence.StandardKey.Copy))
        self.set_body(row(self.titles, column(self.table, self.note, gap=8), gap=16))
        self.resize(1000, 580)
        self.titles.currentRowChanged.connect(self._choose)
        self.titles.setCurrentRow(titles.index(first) if first in titles else 0)

    def _choose(self, place: int) -> None:
        assert self._context.fitted
        self.complain("Computing…")
        rows = partial(self._offered[place].rows, self._context.afresh(), self._context.fitted)
        self.run_job(at_once(rows), self._show)

    def _show(self, rows: Rows) -> None:
        self._model.show_rows(rows)
        for place in range(min(len(rows[0]), _MOST_FITTED)):
            self.table.resizeColumnToContents(place)
        size = f"{len(rows) - 1:,} × {len(rows[0]):,}"
        self.note.setText(f"{size}. Copies and files hold every digit." if rows[0] else "")
        for button in (self.copy, self.save):
            button.setEnabled(bool(rows[0]))

    def complain(self, sentence: str) -> None:
        self._show(((),))
        self.note.setText(sentence)

    def _copy_all(self) -> None:
        copy_rows(self.app, self._model.rows)

    def _copy_selection(self) -> None:
        selection = self.table.selectionModel().selection()
        spans = [selection.at(place) for place in range(selection.count())]
        down = sorted({n for span in spans for n in range(span.top(), span.bottom() + 1)})
        across = sorted({n for span in spans for n in range(span.left(), span.right() + 1)})
        rows = self._model.rows
        copy_rows(self.app, [[rows[r + 1][c] for c in across] for r in down] or rows)

    def _ask_for_path(self) -> None:
        title = self.titles.currentItem().text()
        name = f"{self._stem}-{title.split()[0].rstrip(',').lower()}"
        ask_where_to_save(self, f"Save {title}", name, {".csv": "CSV table"}, self._save)

    def _save(self, path: Path) -> None:
        steps = _saved(path, self._model.rows)
        self.app.jobs.start(f"Saving {path.name}", steps, self.app.notices.tell, queue="saves")


def _saved(path: Path, rows: Rows) -> Steps[str]:
    yield None
    return (yield from save(path, csv_bytes(rows)))


def _brief(cell: Cell) -> str:
    if isinstance(cell, str):
        return shortened(cell, 40)
    return "" if cell is None else str(cell) if isinstance(cell, int) else f"{cell:.6g}"
