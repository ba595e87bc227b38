"""The commands of the Edit menu."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication, QKeySequence

from kvis.core.arrays import Array
from kvis.core.steps import at_once
from kvis.data.tables.delimited import Cell, data_rows, delimited_text
from kvis.plots.images.gallery import Gallery
from kvis.plots.marks import SKETCH
from kvis.project.document import Document
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.widgets import action, literal

_Keys = QKeySequence.StandardKey


class Editor(QObject):
    def __init__(self, app: AppState, parent: QObject, projects: ProjectController) -> None:
        super().__init__(parent)
        self._app = app
        undo = partial(projects.travel, Document.undo)
        redo = partial(projects.travel, Document.redo)
        self.undo = action(self, "&Undo", undo, _Keys.Undo, glyph="ph.arrow-u-up-left")
        self.redo = action(
            self, "&Redo", redo, "Ctrl+Shift+Z", _Keys.Redo, glyph="ph.arrow-u-up-right"
        )
        self.clear = action(self, "&Clear All Points", self._clear, "Ctrl+Delete", glyph="ph.trash")
        self.copy = action(self, "Cop&y Points", self._copy, _Keys.Copy)
        self.select_all = action(self, "Select &All", self._select_all, _Keys.SelectAll)
        self.select_none = action(self, "Select N&one", self._select_none, "Esc")
        self.delete = action(self, "&Delete Selection", self._delete, "Delete", "Backspace")
        self.relabel = action(
            self, "&Give Selection the Current Class or Value", self._relabel, "Shift+L"
        )
        app.edited.connect(self._refresh)
        app.pointer.pointed.connect(self._refresh)
        app.pointer.pen_changed.connect(self._refresh)
        app.refit_wanted.connect(self._refresh)
        self.delete.setIconText("Remove")
        self._refresh()

    def _copy(self) -> None:
        """Copy the selected points, or all if none is selected."""
        data, rows = self._app.data, self._app.selected_rows
        copy_rows(self._app, data_rows(data.take(rows) if len(rows) else data))

    def _clear(self) -> None:
        self._app.edit_data(self._app.data.cleared(), "Clear")

    def _select_all(self) -> None:
        """For images, select only those that the gallery lists."""
        gallery = self._app.engine.snapshot.pictures.get("gallery")
        self._app.pointer.select(
            np.sort(gallery.ids) if isinstance(gallery, Gallery) else self._app.data.ids
        )

    def _select_none(self) -> None:
        self._app.pointer.select(None)

    def _delete(self) -> None:
        self._app.edit_data(self._app.data.without_ids(self._selected), "Delete")

    def _relabel(self) -> None:
        app = self._app
        if app.data.task == "regress":
            app.edit_data(app.data.relabelled(app.selected_rows, app.target), "Relabel")
        else:
            app.edit_data(app.data.with_label(self._selected, app.pointer.pen.label), "Relabel")

    @property
    def _selected(self) -> Array:
        """The selected ids, without the sketch on the pad, which is not part of the data."""
        return self._app.pointer.selection[self._app.pointer.selection != SKETCH]

    def _refresh(self) -> None:
        document = self._app.document
        self.undo.setText(f"&Undo {document.undoable}")
        self.undo.setEnabled(bool(document.undoable))
        self.redo.setText(f"&Redo {document.redoable}")
        self.redo.setEnabled(bool(document.redoable))
        self.clear.setEnabled(len(self._app.data) > 0)
        classes = self._app.data.classes
        name = classes[min(self._app.pointer.pen.label, len(classes) - 1)]
        self.relabel.setIconText(f"Label as {literal(name, 14)}")
        self.copy.setEnabled(self._app.data.has_coordinates)
        self.select_all.setEnabled(self._app.data.has_rows)
        for command in (self.select_none, self.delete, self.relabel):
            command.setEnabled(len(self._app.pointer.selection) > 0)
        self.relabel.setVisible(self._app.data.task != "novelty")
        if self._app.plane.has_heights:  # the pen has no value there
            self.relabel.setEnabled(False)


def copy_rows(app: AppState, rows: Iterable[Sequence[Cell]]) -> None:
    """Put the rows on the clipboard, separated by tabs so that spreadsheets paste them as cells."""

    def put(text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        app.notices.tell("Copied, for a spreadsheet.")

    app.jobs.start("Copying", at_once(partial(delimited_text, rows, "\t")), put)
