"""A table with a row for each point, such as that of α, which scrolls and sorts."""

import re
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor, QFontMetricsF
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from kvis.plots import Plot
from kvis.plots.items import Item
from kvis.plots.table import TablePicture
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.views.legend import class_icon
from kvis.ui.views.points_model import Index

_Role, _Order = Qt.ItemDataRole, Qt.SortOrder
_TOP = QModelIndex()
_FONT_SIZE, _LEAST_SHARE, _ROWS_MEASURED = 13, 0.75, 40
_MEASURED = 100  # pixels: the font size at which text is measured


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
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setMinimumSectionSize(1)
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
        self.table.setVisible(bool(titles))
        self.table.viewport().update()

    def lay_out(self) -> list[Item]:
        self.table.setEnabled(self.picture is not None and not self.is_dimmed)
        self._fit_columns()
        return []

    def _fit_columns(self) -> None:
        """Each is as wide as its text. The font shrinks a little before the table scrolls."""
        table, picture = self.table, self._rows.table
        room = self.width() - table.verticalScrollBar().sizeHint().width() - 2
        ems = [_ems(picture, title) for title in picture.columns]
        if not ems:
            return
        ems[0] += 1.0  # for the class's marker
        usual = _FONT_SIZE * self.app.appearance.type_magnification
        size = int(max(_LEAST_SHARE * usual, min(usual + 0.5, room / sum(ems))))
        if (sheet := f"QWidget {{ font-size: {size}px; }}") != table.styleSheet():
            table.setStyleSheet(sheet)
        table.verticalHeader().setDefaultSectionSize(round(1.85 * size))
        spare = max(0, room - size * sum(ems)) / len(ems)
        for place, width in enumerate(ems):
            table.setColumnWidth(place, int(size * width + spare))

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


def _ems(table: TablePicture, title: str) -> float:
    """A column's width in font sizes. All digits count alike, as they change during a drag."""
    values, rows = table.columns[title], [*range(min(len(table.ids), _ROWS_MEASURED))]
    if rows and values.dtype.kind == "U":
        rows.append(int(np.char.str_len(values).argmax()))
    elif rows:
        smallest = np.where(values != 0, np.abs(values), np.inf).argmin()
        rows += int(values.argmin()), int(values.argmax()), int(smallest)
    texts = {re.sub(r"\d", "0", table.text(row, title)) for row in rows}
    texts |= {"0.0000"} if values.dtype.kind == "f" else {"0"}
    width = QFontMetricsF(painting.font(_MEASURED)).horizontalAdvance
    return max(max(map(width, texts)) / _MEASURED + 0.9, width(title) / _MEASURED + 1.2)
