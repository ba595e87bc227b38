"""The cells of the table of points, and editing them."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QEvent,
    QLocale,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QColor, QFont, QKeyEvent
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from kvis.core.arrays import Array
from kvis.core.settings import parse
from kvis.data.dataset import COORDINATE, Dataset
from kvis.plots.rows.columns import Column, original_columns
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.views.legend import class_icon
from kvis.ui.views.points_rows import TableRows
from kvis.ui.widgets import tip

Index = QModelIndex | QPersistentModelIndex
_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_TYPING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.KeypadModifier
_TOP = QModelIndex()
_LONGEST = 60  # letters in a cell; its tooltip has more


class PointsModel(QAbstractTableModel):
    """It shows the listing as it was at the last `follow`, as Qt must be told of every change."""

    def __init__(self, app: AppState, listing: TableRows, parent: QWidget) -> None:
        super().__init__(parent)
        self._app, self._listing = app, listing
        self.marked: Array | None = None  # which rows are selected, if too many for Qt to hold
        self._take()

    def _take(self) -> None:
        listing = self._listing
        self.experiment, self.columns, self.rows = listing.experiment, listing.columns, listing.rows

    @property
    def points(self) -> Dataset:
        return self.experiment.data

    @property
    def is_same_listing(self) -> bool:
        """Whether the listing has the same points in the same places, and the same columns."""
        new, old = self._listing, self
        if [column.key for column in new.columns] != [column.key for column in old.columns]:
            return False
        pairs = (new.experiment.data.ids, old.points.ids), (new.rows, old.rows)
        return all(_are_equal(*pair) for pair in pairs)

    def follow(self) -> None:
        if not self.is_same_listing:
            self.beginResetModel()
            self._take()
            self.marked = None
            self.endResetModel()
            return
        self._take()
        if (last := len(self.columns) - 1) < 0:
            return
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, last)
        if self.rowCount():
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, last))

    def rows_at(self, places: Array) -> Array:
        return places if self.rows is None else self.rows[places]

    def row(self, place: int) -> int:
        return place if self.rows is None else int(self.rows[place])

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.points if self.rows is None else self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_editable = index.isValid() and self.columns[index.column()].role in ("feature", "label")
        usual = super().flags(index)
        return usual | Qt.ItemFlag.ItemIsEditable if is_editable else usual

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:  # a point keeps its number in any order
            is_number = role == _Role.DisplayRole and section < self.rowCount()
            return self.row(section) + 1 if is_number else None
        if section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.ToolTipRole:
            return tip(f"{shortened(column.title, 200)}. {column.help} Click to sort.")
        if role == _Role.TextAlignmentRole:
            return _alignment(column)
        if role != _Role.DisplayRole:
            return None
        query = self._listing.query
        arrow = "" if query.sort != column.key else " ↓" if query.descending else " ↑"
        return shortened(column.title) + arrow

    def data(self, index: Index, role: int = 0) -> Any:
        row, column, app = self.row(index.row()), self.columns[index.column()], self._app
        theme = app.appearance.theme
        match role:
            case _Role.DisplayRole:
                return shortened(column.text(row), _LONGEST)
            case _Role.EditRole if column.is_numeric:
                return "" if np.isnan(value := column.value(row)) else repr(value)
            case _Role.TextAlignmentRole:
                return _alignment(column)
            case _Role.BackgroundRole if self.points.ids[row] == app.pointer.hovered:
                return QColor(theme.rule)
            case _Role.BackgroundRole if self.marked is not None and self.marked[row]:
                return QColor(theme.accent_wash)
            case _Role.ForegroundRole if column.role == "verdict" and self._listing.is_stale:
                return QColor(theme.muted)
            case _Role.ForegroundRole if column.key == "predicted" and self._is_wrong(column, row):
                return QColor(theme.alert)
            case _Role.FontRole if column.key == "predicted" and self._is_wrong(column, row):
                font = QFont()
                font.setBold(True)  # the rest stays as the table has it
                return font
            case _Role.DecorationRole if column.role == "label" and column.levels:
                is_held_out = bool(self.experiment.held_out[row])
                return class_icon(int(self.points.y[row]), theme, is_held_out)
            case _Role.ToolTipRole:
                return tip(self._tip(column, row))
        return None

    def _is_wrong(self, predicted: Column, row: int) -> bool:
        value, task = predicted.value(row), self.points.task
        if task == "classify":
            return not np.isnan(value) and value != self.points.y[row]
        return task == "novelty" and value == 0

    def _tip(self, column: Column, row: int) -> str:
        if column.span and self.points.blanks[row, column.span.start]:
            if self.experiment.model.takes_blanks:
                return "Blank, and the model gets it as a blank."
            filled = self.points.take(slice(row, row + 1))
            filled = replace(filled, blanks=np.zeros_like(filled.blanks))
            value = next(c for c in original_columns(filled) if c.key == column.key).text(0)
            return f"Blank in the file. The model takes it for {shortened(value)}."
        return shortened(text, 1000) if len(text := column.text(row)) > 16 else ""

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        """The value is a number as typed, or the index of a level."""
        app, column = self._app, self.columns[index.column()]
        data, rows = app.data, app.data.rows_of(self.points.ids[[self.row(index.row())]])
        is_left_blank = value in ("", -1) and np.isnan(column.value(self.row(index.row())))
        if is_left_blank or not len(rows):
            return True
        with app.notices.warning():
            value = value if column.levels else parse(column.title, COORDINATE, value)
            if value == column.value(self.row(index.row())):
                return True
            if span := column.span:
                data = data.with_cell(int(rows[0]), span, value)
                app.edit_data(data, "Move")
                app.bring_into_view(data.X[rows[0]])
            else:
                app.edit_data(data.relabelled(rows, value), "Relabel")
                if app.plane.has_heights:
                    app.bring_into_view(data.X[rows[0]], value)
        return True


def _are_equal(one: Array | None, other: Array | None) -> bool:
    return one is other or (one is not None and other is not None and np.array_equal(one, other))


def _alignment(column: Column) -> Qt.AlignmentFlag:
    return _Align.AlignVCenter | (_Align.AlignRight if column.is_numeric else _Align.AlignLeft)


class _Levels(QComboBox):
    def event(self, event: QEvent) -> bool:
        """Typing a name chooses that level, although letters are the tools' keys elsewhere."""
        if event.type() == QEvent.Type.ShortcutOverride:
            assert isinstance(event, QKeyEvent)
            if event.text().isalnum() and not event.modifiers() & ~_TYPING:
                event.accept()
                return True
        return super().event(event)


class LevelPicker(QStyledItemDelegate):
    """A class, or a text column's value, is picked from a list."""

    def __init__(self, app: AppState, model: PointsModel, parent: QWidget) -> None:
        super().__init__(parent)
        self._app, self._model = app, model

    def displayText(self, value: Any, locale: QLocale | QLocale.Language) -> str:
        """With some room, or a number would touch the text in the next column."""
        return f"\u2009{value}\u2009"

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column = self._model.columns[index.column()]
        if not column.levels:
            return super().createEditor(parent, option, index)
        picker = _Levels(parent)
        picker.addItems([shortened(name) for name in column.levels])
        for label in range(len(column.levels)) if column.role == "label" else ():
            picker.setItemIcon(label, class_icon(label, self._app.appearance.theme))
        picker.activated.connect(lambda: self.commitData.emit(picker))
        return picker

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        if isinstance(editor, QComboBox):
            value = self._model.columns[index.column()].value(self._model.row(index.row()))
            editor.setCurrentIndex(-1 if np.isnan(value) else int(value))
        else:
            super().setEditorData(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if isinstance(editor, QComboBox):
            model.setData(index, editor.currentIndex())
        else:
            super().setModelData(editor, model, index)
