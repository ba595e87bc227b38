"""The commands of the Edit menu."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication, QKeySequence

from kvis.core.arrays import Array
from kvis.core.steps import at_once
from kvis.data.images.imageset import ImageSet
from kvis.data.tables.writing import Cell, data_rows, delimited_text
from kvis.lab.document import Document
from kvis.plots.images.gallery import Gallery
from kvis.plots.marks import SKETCH
from kvis.ui.files.keeping import Keeper
from kvis.ui.widgets import action, literal
from kvis.ui.workbench import Workbench

_Keys = QKeySequence.StandardKey


class Editor(QObject):
    def __init__(self, bench: Workbench, parent: QObject, keeper: Keeper) -> None:
        super().__init__(parent)
        self._bench = bench
        undo = partial(keeper.travel, Document.undo)
        redo = partial(keeper.travel, Document.redo)
        self.undo = action(self, "&Undo", undo, _Keys.Undo, glyph="ph.arrow-u-up-left")
        self.redo = action(
            self, "&Redo", redo, "Ctrl+Shift+Z", _Keys.Redo, glyph="ph.arrow-u-up-right"
        )
        self.clear = action(self, "&Clear All Points", self._clear, "Ctrl+Delete", glyph="ph.trash")
        self.copy = action(self, "Cop&y Points", self._copy, _Keys.Copy)
        self.select_all = action(self, "Select &All", self._select_all, _Keys.SelectAll)
        self.select_none = action(self, "Select N&one", self._select_none, "Esc")
        self.delete = action(self, "&Delete Selection", self._delete, "Delete", "Backspace")
        self.relabel = action(self, "&Give Selection the Current Class", self._relabel, "Shift+L")
        bench.edited.connect(self._refresh)
        bench.pointed.connect(self._refresh)
        bench.pen_changed.connect(self._refresh)
        self.delete.setIconText("Remove")
        self._refresh()

    def _copy(self) -> None:
        """The selection, or else all."""
        data, rows = self._bench.data, self._bench.selected_rows
        copy_rows(self._bench, data_rows(data.take(rows) if len(rows) else data))

    def _clear(self) -> None:
        data = self._bench.data.take(slice(0))
        if isinstance(data, ImageSet):
            data = data.without_unsorted(np.arange(len(data.unsorted)))
        self._bench.edit_data(data, "Clear")

    def _select_all(self) -> None:
        """Of images, those that the gallery lists."""
        gallery = self._bench.snapshot.pictures.get("gallery")
        self._bench.select(
            np.sort(gallery.ids) if isinstance(gallery, Gallery) else self._bench.data.ids
        )

    def _select_none(self) -> None:
        self._bench.select(self._bench.selection[:0])

    def _delete(self) -> None:
        bench = self._bench
        data = bench.data.removed(bench.selected_rows)
        if isinstance(data, ImageSet):
            data = data.without_unsorted(self._selected_unsorted)
        bench.edit_data(data, "Delete")

    @property
    def _selected_unsorted(self) -> Array:
        selection = self._bench.selection
        return -1 - selection[(selection < 0) & (selection != SKETCH)]

    def _relabel(self) -> None:
        bench = self._bench
        data = bench.data.relabelled(bench.selected_rows, bench.pen.label)
        if isinstance(data, ImageSet) and len(self._selected_unsorted):
            data = data.labelled(self._selected_unsorted, bench.pen.label)
        bench.edit_data(data, "Relabel")

    def _refresh(self) -> None:
        document = self._bench.document
        self.undo.setText(f"&Undo {document.undoable}")
        self.undo.setEnabled(bool(document.undoable))
        self.redo.setText(f"&Redo {document.redoable}")
        self.redo.setEnabled(bool(document.redoable))
        self.clear.setEnabled(len(self._bench.data) > 0)
        classes = self._bench.data.classes
        name = classes[min(self._bench.pen.label, len(classes) - 1)]
        self.relabel.setIconText(f"Label as {literal(name, 14)}")
        self.copy.setEnabled(self._bench.experiment.kind == "points")
        self.select_all.setEnabled(self._bench.experiment.kind != "games")
        for command in (self.select_none, self.delete, self.relabel):
            command.setEnabled(len(self._bench.selection) > 0)


def copy_rows(bench: Workbench, rows: Iterable[Sequence[Cell]]) -> None:
    """With tabs, which spreadsheets paste as cells."""

    def put(text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        bench.tell("Copied, for a spreadsheet.")

    bench.start("Copying", at_once(partial(delimited_text, rows, "\t")), put)
