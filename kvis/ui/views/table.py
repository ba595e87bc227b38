"""A table with a row for each point, such as that of α, which scrolls and sorts."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from kvis.plots import Plot
from kvis.plots.items import Item
from kvis.plots.table import TablePicture
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.views.legend import class_icon
from kvis.ui.views.points import Index

_Role, _Order = Qt.ItemDataRole, Qt.SortOrder
_TOP = QModelIndex()


class _Rows(QAbstractTableModel):
    def __init__(self, app: AppState, parent: QWidget) -> None:
        super().__init__(parent)
        self._app, self.table = app, TablePicture()

    def show(self, table: TablePicture) -> None:
        resized = (len(table.ids), *table.columns) != (len(self.table.ids), *self.table.columns)
        if resized:
            self.beginResetModel()
        self.table = table
        if resized:
            self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.table.ids)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.table.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return [*self.table.columns][section]
        return None

    def data(self, index: Index, role: int = 0) -> Any:
        table, row, app = self.table, index.row(), self._app
        if role == _Role.DisplayRole:
            return table.text(row, [*table.columns][index.column()])
        if role == _Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role == _Role.DecorationRole and index.column() == 0:
            return class_icon(int(table.labels[row]), app.appearance.theme)
        if role == _Role.BackgroundRole:
            key = table.ids[row]
            if key in table.lit or key in app.pointer.selection:
                return QColor(app.appearance.theme.accent_wash)
            return QColor(app.appearance.theme.rule) if key == app.pointer.hovered else None
        return None


class TableView(CanvasView[TablePicture]):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        table = self.table = QTableView()
        table.setTabKeyNavigation(False)
        self._rows = _Rows(app, self)
        table.setModel(self._rows)
        table.setSelectionMode(table.SelectionMode.NoSelection)
        table.verticalHeader().hide()
        table.setWordWrap(False)
        header = table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.sectionClicked.connect(self._sort)
        table.setMouseTracking(True)
        table.entered.connect(self._hover)
        table.clicked.connect(self._select)
        table.activated.connect(self._select)
        self.setFocusProxy(table)
        self.stack.addWidget(table, 0, 0)
        app.pointer.pointed.connect(self._follow_pointer)
        self._selection = app.pointer.selection

    def take(self, picture: TablePicture) -> None:
        super().take(picture)
        self._rows.show(picture)
        titles, (title, downwards) = [*picture.columns], picture.order
        header = self.table.horizontalHeader()
        order = _Order.DescendingOrder if downwards else _Order.AscendingOrder
        header.setSortIndicator(titles.index(title) if title in titles else -1, order)
        for place, name in enumerate(titles):
            # A column of words needs more than its share, and one of the labels ±1 needs less.
            kind, modes = picture.columns[name].dtype.kind, QHeaderView.ResizeMode
            is_labels = kind == "i" and name == "y"
            header.setSectionResizeMode(
                place, modes.Fixed if kind == "U" or is_labels else modes.Stretch
            )
            if is_labels:
                header.resizeSection(place, round(36 * self.magnification))
        self.table.setVisible(bool(titles))
        self.table.viewport().update()

    def lay_out(self) -> list[Item]:
        table, times = self.table, self.magnification
        table.setEnabled(self.picture is not None and not self.is_dimmed)
        table.verticalHeader().setDefaultSectionSize(round(24 * times))
        table.horizontalHeader().resizeSection(self._rows.columnCount() - 1, round(128 * times))
        return []

    def _sort(self, section: int) -> None:
        title, (old, downwards) = [*self._rows.table.columns][section], self._rows.table.order
        self.app.engine.look(order=(title, not downwards if title == old else section > 0))

    def _hover(self, index: QModelIndex) -> None:
        self.app.pointer.hover(int(self._rows.table.ids[index.row()]))

    def _select(self, index: QModelIndex) -> None:
        self.app.pointer.select(self._rows.table.ids[[index.row()]])

    def _follow_pointer(self) -> None:
        self.table.viewport().update()
        if self.app.pointer.selection is not self._selection:
            self._selection = self.app.pointer.selection
            for row in np.flatnonzero(np.isin(self._rows.table.ids, self._selection))[:1]:
                self.table.scrollTo(self._rows.index(int(row), 0))
