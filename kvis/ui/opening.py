"""Bringing a table into the window."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QWidget

from kvis.core.errors import KvisError
from kvis.core.palette import MOST_DRAWN_CLASSES
from kvis.core.steps import at_once
from kvis.data.tables import Imported, Selection, Table, read_table, select, to_dataset
from kvis.ui.panels.columns import ColumnsDialog
from kvis.ui.widgets import action, file_dialog
from kvis.ui.workbench import Workbench

_FILTERS = ["Tables (*.csv *.tsv *.txt *.dat)", "All files (*)"]


class Opener(QObject):
    def __init__(self, bench: Workbench, window: QWidget) -> None:
        super().__init__(window)
        self._bench, self._window = bench, window
        self._last: tuple[Table, Selection] | None = None
        self.open = action(self, "&Open Table…", self._browse, "Ctrl+O", glyph="ph.folder-open")
        self.open.setIconText("Open table…")
        self.columns = action(self, "Choose &Columns…", self._choose_again)
        self.columns.setIconText("Columns…")
        bench.edited.connect(self._refresh)
        self._refresh()

    def open_path(self, path: Path) -> None:
        self._bench.start(f"Reading {path.name}", at_once(partial(read_table, path)), self._offer)

    def _browse(self) -> None:
        dialog = file_dialog(self._window, "Open Table", _FILTERS, self.open_path)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.open()

    def _offer(self, table: Table) -> None:
        selection = select(table)
        if len(table.numeric_columns) < 2:
            raise KvisError(f"{table.name} has one numeric column, and the window needs two.")
        if len(table.columns) == 3 and len(selection.features) == 2:
            self._convert(table, selection)
        else:
            self._ask(table, selection)

    def _choose_again(self) -> None:
        assert self._last
        self._ask(*self._last)

    def _ask(self, table: Table, selection: Selection, complaint: str = "") -> None:
        dialog = ColumnsDialog(self._window, table, selection)
        if complaint:
            dialog.complain(complaint)
        dialog.chosen.connect(partial(self._convert, table))
        dialog.open()

    def _convert(self, table: Table, selection: Selection) -> None:
        steps = at_once(partial(_imported, table, selection))
        self._bench.start(f"Reading {table.name}", steps, partial(self._load, table, selection))

    def _load(self, table: Table, selection: Selection, imported: Imported | str) -> None:
        if isinstance(imported, str):
            self._ask(table, selection, imported)
            return
        self._last = table, selection
        self._bench.load(self._bench.experiment.with_table(imported.dataset), "Open Table")
        self._bench.tell(imported.summary())

    def _refresh(self) -> None:
        self.columns.setEnabled(bool(self._last and self._last[0].name == self._bench.data.source))


def _imported(table: Table, selection: Selection) -> Imported | str:
    """Or the reason why other columns must be chosen."""
    try:
        imported = to_dataset(table, selection)
    except KvisError as error:
        return str(error)
    if (count := len(imported.dataset.classes)) > MOST_DRAWN_CLASSES:
        return f"This label has {count} classes, and the window shows at most {MOST_DRAWN_CLASSES}."
    return imported
