"""A table as it was read: its columns to tick, and its first rows."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem, QTreeWidget, QTreeWidgetItem

from kvis.core.palette import Theme
from kvis.data.imported import Skipped
from kvis.data.tables import Selection, Table, id_remark
from kvis.data.tables.table import Column
from kvis.plots.text import shortened
from kvis.ui.style import faded
from kvis.ui.widgets import tip

_ROWS, _COLUMNS = 100, 60
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class ColumnList(QTreeWidget):
    ticked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAccessibleName("Features")
        self.setHeaderLabels(["Feature", "Holds"])
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.header().setSectionResizeMode(self.header().ResizeMode.Stretch)
        self.entries: dict[str, QTreeWidgetItem] = {}
        self.itemChanged.connect(self._tick)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(
            name
            for name, entry in self.entries.items()
            if entry.checkState(0) == _CHECKED and not entry.isHidden()
        )

    def show_columns(self, table: Table, features: tuple[str, ...]) -> None:
        self.clear()
        self.entries, chosen = {}, set(features)
        for name, column in table.by_name.items():
            entry = self.entries[name] = QTreeWidgetItem([shortened(name, 40), _content(column)])
            entry.setCheckState(0, _CHECKED if name in chosen else _UNCHECKED)
            entry.setToolTip(0, tip(shortened(name, 200)))
        self.addTopLevelItems([*self.entries.values()])

    def set_aside(self, label: str) -> None:
        for name, entry in self.entries.items():
            entry.setHidden(name == label)

    def _tick(self, entry: QTreeWidgetItem) -> None:
        """Ticking one of several selected columns ticks them all."""
        with QSignalBlocker(self):
            for other in self.selectedItems() if entry.isSelected() else ():
                other.setCheckState(0, entry.checkState(0))
        self.ticked.emit()


class FirstRows(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("First rows")
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(False)
        self.verticalHeader().setDefaultSectionSize(24)

    def show_rows(
        self, table: Table, selection: Selection, skipped: tuple[Skipped, ...], theme: Theme
    ) -> None:
        names, lines = table.columns[:_COLUMNS], table.lines[:_ROWS]
        reasons = {row.line: row.reason for row in skipped[:_ROWS]}
        self.setRowCount(len(lines))
        self.setColumnCount(len(names))
        self.setHorizontalHeaderLabels([shortened(name) for name in names])
        self.setVerticalHeaderLabels([str(line) for line in lines])
        for across, name in enumerate(names):
            used = name == selection.label or name in selection.features
            for down, line in enumerate(lines):
                cell = QTableWidgetItem(shortened(table.by_name[name].cells[down]))
                cell.setForeground(QColor(theme.ink) if used else faded(theme.muted, 0.6))
                if line in reasons:
                    font = cell.font()
                    font.setStrikeOut(True)
                    cell.setFont(font)
                    cell.setBackground(faded(theme.muted, 0.14))
                    cell.setToolTip(tip(f"Skipped: {reasons[line]}"))
                elif name == selection.label:
                    cell.setBackground(faded(theme.accent, 0.12))
                self.setItem(down, across, cell)
        self.resizeColumnsToContents()


def _content(column: Column) -> str:
    return id_remark(column) or ("numbers" if column.is_numeric else "text, one-hot")
