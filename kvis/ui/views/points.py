"""The table of points: the file's rows with the model's verdicts, to sort, filter and edit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QModelIndex, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QTableView

from kvis.core.arrays import Array, is_among
from kvis.core.errors import counted
from kvis.data.dataset import POINT_FORMS
from kvis.export.rows import ROWS, save_rows
from kvis.plots.rows.query import RowQuery
from kvis.plots.text import caption
from kvis.ui.dialogs.base import ask_where_to_save
from kvis.ui.state import AppState
from kvis.ui.views.base import View
from kvis.ui.views.points_filter import FilterBar
from kvis.ui.views.points_model import LevelPicker, PointsModel
from kvis.ui.views.points_rows import TableRows
from kvis.ui.widgets import action, column

_Select = QItemSelectionModel.SelectionFlag
_NARROWEST, _WIDEST, _PADDING, _ICON = 40, 220, 18, 20  # pixels
_MOST_FITTED = 200  # columns; more all get one width
_ROWS_MEASURED = 30
# Qt asks about every selected row at each repaint, so more are only painted as selected.
_MOST_SELECTED = 300


class _Table(QTableView):
    def __init__(self, app: AppState, listing: TableRows) -> None:
        super().__init__()
        self.cells = PointsModel(app, listing, self)
        self.setModel(self.cells)
        self.setItemDelegate(LevelPicker(app, self.cells, self))
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setMouseTracking(True)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().setHighlightSections(False)
        self.verticalHeader().setDefaultSectionSize(24)

    def fit_columns(self) -> None:
        """Each is as wide as its title and its texts, and they share any room that is left."""
        header, count = self.horizontalHeader(), len(self.cells.columns)
        widths = [self._width(place) for place in range(count)[-_MOST_FITTED:]]
        if count > _MOST_FITTED:
            header.setDefaultSectionSize(max(widths))
            return
        spare = max(0, self.viewport().width() - sum(widths))
        for place, width in enumerate(widths):
            header.resizeSection(place, width + (spare + place) // count)

    def _width(self, place: int) -> int:
        shown, count = self.cells.columns[place], len(self.cells.points)
        rows = np.unique(np.linspace(0, count - 1, min(count, _ROWS_MEASURED)).astype(int))
        if shown.levels or shown.role == "verdict":  # which may not be known yet
            texts = [*shown.levels[:_ROWS_MEASURED]] or ["-00.000", *map(shown.text, rows.tolist())]
        else:
            texts = [shown.text(row)[:60] for row in rows.tolist()]
        advance = self.fontMetrics().horizontalAdvance
        needed = max(map(advance, texts), default=0) + _PADDING + _ICON * (shown.role == "label")
        return max(_NARROWEST, min(needed, _WIDEST), self.horizontalHeader().sectionSizeHint(place))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.fit_columns()

    def event(self, event: QEvent) -> bool:
        """Typing a number starts an edit, although digits are the classes' keys elsewhere."""
        if event.type() == QEvent.Type.ShortcutOverride:
            assert isinstance(event, QKeyEvent)
            held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
            if event.matches(QKeySequence.StandardKey.Copy):
                return False  # for the Edit menu, which copies whole rows
            is_all = event.matches(QKeySequence.StandardKey.SelectAll)  # of the rows listed
            if is_all or (not held and event.text() in set("0123456789.-")):
                event.accept()
                return True
        return super().event(event)


class PointsView(View):
    def __init__(self, app: AppState) -> None:
        super().__init__(app, "points", "Table of points")
        self.takes = POINT_FORMS
        self.listing = TableRows(app, self)
        table = self.table = _Table(app, self.listing)
        self._model = table.cells
        self._following = False
        self._selection: Array | None = None  # that the table shows
        self._unlisted = 0  # how many of those are filtered out
        self._fitted_for: object = None
        table.entered.connect(self._hover)
        table.selectionModel().selectionChanged.connect(self._select)
        table.horizontalHeader().sectionClicked.connect(self._sort)
        table.verticalScrollBar().valueChanged.connect(self._see)
        table.verticalScrollBar().rangeChanged.connect(self._see)
        self._after_editing = QTimer(self, singleShot=True)
        self._after_editing.timeout.connect(self._follow_listing)
        table.itemDelegate().closeEditor.connect(lambda: self._after_editing.start())
        self.setLayout(column(table))
        self.setFocusProxy(table)
        self.add_action = action(self, "&Type a Point", self._add, "N", glyph="ph.plus")
        help = "The rows that are listed, with their ids, predictions and scores."
        glyph = "ph.download-simple"
        self.save_action = action(self, "Save as CSV…", self._save, glyph=glyph, help=help)
        self.buttons = [self.add_action, self.save_action]
        help = "Show why the model says what it says of the selected row."
        self.why_action = action(self, "Why?", lambda: self.wants_beside.emit("why-row"), help=help)
        self.footer = self.filters = FilterBar(app, self.listing, self.why_action)
        self.listing.changed.connect(self._follow_listing)
        app.pointer.pointed.connect(self._follow_selection)
        app.engine.aged.connect(table.viewport().update)
        app.kind_changed.connect(lambda: self.add_action.setEnabled(self.is_offered))

    @property
    def caption(self) -> str:
        listing, total = self.listing, len(self._model.points)
        if listing.trouble:
            return listing.trouble
        if listing.is_busy or listing.lacks_verdicts:
            return "working…" if listing.is_busy else "the sort or filter waits for a model"
        count, selected = self._model.rowCount(), len(self.app.pointer.selection)
        return caption(
            counted(total, "row") if count == total else f"{count:,} of {total:,} rows",
            f"{selected:,} selected" if selected > 1 or self._unlisted else "",
            f"{self._unlisted:,} of them not listed" if self._unlisted else "",
            "type in a cell, or double-click it" * (count == total and selected <= 1),
        )

    def _follow_listing(self) -> None:
        table, model = self.table, self._model
        is_same = model.is_same_listing
        is_editing = table.state() == table.State.EditingState
        is_own_edit = self.listing.experiment is not model.experiment
        if is_editing and not is_own_edit:  # a verdict that arrives must not undo the typing
            return
        current, scrolled = table.currentIndex(), table.verticalScrollBar().value()
        key = model.points.ids[model.row(current.row())] if current.isValid() else -1
        model.follow()
        # A file's rows have ids or lines, and a second number beside those would confuse.
        table.verticalHeader().setVisible(not len(model.points.records))
        query, columns = self.listing.query, model.columns[:_MOST_FITTED]
        titles = query.sort, [(column.title, column.levels) for column in columns]
        if self.isVisible() and titles != self._fitted_for:
            self._fitted_for = titles
            table.fit_columns()
        if not is_same and self.isVisible() and columns:
            for place in np.flatnonzero(self._listed_ids() == key).tolist():
                index = model.index(place, min(current.column(), model.columnCount() - 1))
                table.selectionModel().setCurrentIndex(index, _Select.NoUpdate)
            table.updateGeometries()
            table.verticalScrollBar().setValue(scrolled)
            self._show_selection(scrolls=False)
            self._see()
        self.changed.emit()

    def _listed_ids(self) -> Array:
        ids, rows = self._model.points.ids, self._model.rows
        return ids if rows is None else ids[rows]

    def _see(self) -> None:
        first = max(0, self.table.rowAt(0))
        count = self.table.viewport().height() // self.table.verticalHeader().defaultSectionSize()
        places = np.arange(
            max(0, first - count), min(self._model.rowCount(), first + 2 * count + 2)
        )
        self.listing.see(self._model.points.ids[self._model.rows_at(places)])

    def _sort(self, section: int) -> None:
        """Upwards, then downwards, then as in the file."""
        query, key = self.listing.query, self._model.columns[section].key
        is_again = key == query.sort
        key = "" if is_again and query.descending else key
        self.listing.ask(replace(query, sort=key, descending=is_again and bool(key)))
        self.table.scrollToTop()

    def _add(self) -> None:
        self.wanted.emit()
        self.app.engine.look(cell=None)
        self.listing.ask(RowQuery())  # or the new point might not be listed
        data = self.app.data
        place = data.X[-1:] if len(data) else np.zeros((1, len(data.features)))
        is_like_last = self.app.plane.has_heights and len(data)  # the pen has no value there
        target = data.targets[-1] if is_like_last else self.app.target
        self.app.edit_data(data.added(place, target), "Add Point")
        first = [column.role for column in self._model.columns].index("feature")
        index = self._model.index(len(data), first)
        self.table.setCurrentIndex(index)
        self.table.edit(index)

    def _save(self) -> None:
        app, query, cell = self.app, self.listing.query, self.listing.cell

        def save(path: Path) -> None:
            steps = save_rows(experiment, query, cell, path)
            app.jobs.start(f"Exporting {path.name}", steps, app.notices.tell, queue="saves")

        with app.notices.warning():
            experiment = app.trained()
            name = f"{Path(app.data.source).stem}-rows"
            ask_where_to_save(self.window(), "Save Rows", name, ROWS, save)

    def _hover(self, index: QModelIndex) -> None:
        self.app.pointer.hover(int(self._model.points.ids[self._model.row(index.row())]))

    def _select(self) -> None:
        if self._following:
            return
        model, selection = self._model, self.table.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        runs = (np.arange(span.top(), span.bottom() + 1) for span in spans)
        places = np.concatenate([np.empty(0, int), *runs])
        is_chosen = np.zeros(len(model.points), bool)
        is_chosen[model.rows_at(places)] = True
        is_adding = QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ControlModifier
        if model.marked is not None and is_adding:
            is_chosen |= model.marked
        ids = model.points.ids[is_chosen]
        is_held = len(places) == len(ids) <= _MOST_SELECTED
        self._selection, self._unlisted, model.marked = ids, 0, None
        self.app.pointer.select(ids)
        self._selection = self.app.pointer.selection
        if not is_held:
            self._show_selection(scrolls=False)
        self.changed.emit()

    def _follow_selection(self) -> None:
        self.table.viewport().update()
        if self.isVisible() and self.app.pointer.selection is not self._selection:
            self._show_selection(scrolls=True)

    def _show_selection(self, *, scrolls: bool) -> None:
        model, self._selection = self._model, self.app.pointer.selection
        is_selected = is_among(model.points.ids, self._selection)
        places = np.flatnonzero(is_selected if model.rows is None else is_selected[model.rows])
        self._unlisted = int(is_selected.sum()) - len(places)
        model.marked = is_selected if len(places) > _MOST_SELECTED else None
        spans, last = QItemSelection(), model.columnCount() - 1
        if 0 < len(places) <= _MOST_SELECTED:
            for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
                spans.select(model.index(int(run[0]), 0), model.index(int(run[-1]), last))
        self._following = True
        self.table.selectionModel().select(spans, _Select.ClearAndSelect)
        self._following = False
        if scrolls and len(places):  # up or down only
            self.table.scrollTo(model.index(int(places[0]), max(0, self.table.columnAt(0))))
        self.changed.emit()

    def showEvent(self, event: QEvent) -> None:
        self.listing.show(True)
        self.table.fit_columns()
        self._show_selection(scrolls=True)
        self._see()

    def hideEvent(self, event: QEvent) -> None:
        self.listing.show(False)

    def leaveEvent(self, event: QEvent) -> None:
        self.app.pointer.hover(None)
