"""A ledger as a table that scrolls and sorts."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from kvis.plots import Plot
from kvis.plots.ledger import Ledger
from kvis.ui.views.base import PictureView
from kvis.ui.views.legend import class_icon
from kvis.ui.views.points import Index
from kvis.ui.widgets import column
from kvis.ui.workbench import Workbench

_Role, _Order = Qt.ItemDataRole, Qt.SortOrder
_TOP = QModelIndex()


class _Rows(QAbstractTableModel):
    def __init__(self, bench: Workbench, parent: QWidget) -> None:
        super().__init__(parent)
        self._bench, self.ledger = bench, Ledger()

    def show(self, ledger: Ledger) -> None:
        resized = len(ledger.ids) != len(self.ledger.ids)
        if resized:
            self.beginResetModel()
        self.ledger = ledger
        if resized:
            self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.ledger.ids)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.ledger.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return [*self.ledger.columns][section]
        return None

    def data(self, index: Index, role: int = 0) -> Any:
        ledger, row, bench = self.ledger, index.row(), self._bench
        if role == _Role.DisplayRole:
            return ledger.text(row, [*ledger.columns][index.column()])
        if role == _Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role == _Role.DecorationRole and index.column() == 0:
            return class_icon(int(ledger.labels[row]), bench.theme)
        if role == _Role.BackgroundRole:
            key = ledger.ids[row]
            if key in ledger.lit or key in bench.selection:
                return QColor(bench.theme.accent_wash)
            return QColor(bench.theme.rule) if key == bench.hovered else None
        return None


class LedgerView(PictureView[Ledger]):
    def __init__(self, bench: Workbench, plot: Plot) -> None:
        super().__init__(bench, plot)
        table = self.table = QTableView()
        table.setTabKeyNavigation(False)
        self._rows = _Rows(bench, self)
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
        self.setLayout(column(table))
        bench.pointed.connect(self._follow_pointer)
        self._selection = bench.selection

    def take(self, picture: Ledger) -> None:
        super().take(picture)
        self._rows.show(picture)
        titles, (title, downwards) = [*picture.columns], picture.order
        header = self.table.horizontalHeader()
        order = _Order.DescendingOrder if downwards else _Order.AscendingOrder
        header.setSortIndicator(titles.index(title) if title in titles else -1, order)
        if titles:
            header.setSectionResizeMode(len(titles) - 1, QHeaderView.ResizeMode.Fixed)
        self.table.setVisible(bool(titles))
        self.table.viewport().update()

    def draw(self, painter: QPainter) -> None:
        table, times = self.table, self.bench.magnification
        table.setEnabled(self.picture is not None and not self.stale)
        table.verticalHeader().setDefaultSectionSize(round(24 * times))
        table.horizontalHeader().resizeSection(self._rows.columnCount() - 1, round(140 * times))

    def _sort(self, section: int) -> None:
        title, (old, downwards) = [*self._rows.ledger.columns][section], self._rows.ledger.order
        self.bench.look(order=(title, not downwards if title == old else section > 0))

    def _hover(self, index: QModelIndex) -> None:
        self.bench.hover(int(self._rows.ledger.ids[index.row()]))

    def _select(self, index: QModelIndex) -> None:
        self.bench.select(self._rows.ledger.ids[[index.row()]])

    def _follow_pointer(self) -> None:
        self.table.viewport().update()
        if self.bench.selection is not self._selection:
            self._selection = self.bench.selection
            for row in np.flatnonzero(np.isin(self._rows.ledger.ids, self._selection))[:1]:
                self.table.scrollTo(self._rows.index(int(row), 0))
