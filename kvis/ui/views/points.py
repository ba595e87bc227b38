"""The points as an editable table."""

from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from kvis.core.settings import parse
from kvis.data.dataset import COORDINATE, POINT_FORMS
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.views.base import View
from kvis.ui.views.legend import class_icon
from kvis.ui.widgets import action, column

Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_TYPING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.KeypadModifier
_TOP = QModelIndex()
_NARROWEST = 84  # pixels
_MOST_FITTED = 200  # columns; more all get one width


class PointsModel(QAbstractTableModel):
    def __init__(self, app: AppState, parent: QWidget) -> None:
        super().__init__(parent)
        self._app, self._data = app, app.data
        app.edited.connect(self._follow_edit)
        app.dragged.connect(self._follow_edit)

    def _follow_edit(self) -> None:
        data = self._app.data
        if len(data) and (len(data), data.origin) == (len(self._data), self._data.origin):
            self._data = data
            self.dataChanged.emit(self.index(0, 0), self.index(len(data) - 1, len(data.features)))
        else:
            self.beginResetModel()
            self._data = data
            self.endResetModel()

    @property
    def _target_name(self) -> str:
        return shortened(self._data.schema.label) if self._data.task == "regress" else "class"

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self._data)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self._data.features) + 1

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            features = self._data.features
            return shortened(features[section]) if section < len(features) else self._target_name
        return super().headerData(section, orientation, role)

    def data(self, index: Index, role: int = 0) -> Any:
        data, row, app = self._data, index.row(), self._app
        if role == _Role.BackgroundRole:
            is_hovered = data.ids[row] == app.pointer.hovered
            return QColor(app.appearance.theme.rule) if is_hovered else None
        is_feature = index.column() < len(data.features)
        if is_feature or data.task == "regress":
            value = float(data.X[row, index.column()] if is_feature else data.targets[row])
            shown: dict[int, Any] = {_Role.DisplayRole: f"{value:.6g}", _Role.EditRole: repr(value)}
            return shown.get(role)
        label = int(data.y[row])
        if role == _Role.DecorationRole:
            return class_icon(label, app.appearance.theme, bool(app.experiment.held_out[row]))
        return shortened(data.classes[label]) if role == _Role.DisplayRole else None

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        data, row, place = self._data, index.row(), index.column()
        with self._app.notices.warning():
            if place < len(data.features):
                moved = data.X[row].copy()
                moved[place] = parse(data.features[place], COORDINATE, value)
                if (moved != data.X[row]).any():
                    self._app.edit_data(data.moved(np.array([row]), moved), "Move")
                    self._app.bring_into_view(moved)
                return True
            if data.task == "regress":
                value = parse(self._target_name, COORDINATE, value)
            if value != data.targets[row]:
                self._app.edit_data(data.relabelled(np.array([row]), value), "Relabel")
                if self._app.plane.has_heights:
                    self._app.bring_into_view(data.X[row], value)
        return True


class _Classes(QComboBox):
    def event(self, event: QEvent) -> bool:
        """Typing a name chooses that class, although letters are the tools' keys elsewhere."""
        if event.type() == QEvent.Type.ShortcutOverride:
            assert isinstance(event, QKeyEvent)
            if event.text().isalnum() and not event.modifiers() & ~_TYPING:
                event.accept()
                return True
        return super().event(event)


class _ClassPicker(QStyledItemDelegate):
    def __init__(self, app: AppState, parent: QWidget) -> None:
        super().__init__(parent)
        self._app = app

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        data = self._app.data
        if index.column() < len(data.features) or data.task == "regress":
            return super().createEditor(parent, option, index)
        picker = _Classes(parent)
        for label, name in enumerate(data.classes):
            picker.addItem(class_icon(label, self._app.appearance.theme), shortened(name))
        picker.activated.connect(lambda: self.commitData.emit(picker))
        return picker

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        if isinstance(editor, QComboBox):
            editor.setCurrentIndex(int(self._app.data.y[index.row()]))
        else:
            super().setEditorData(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if isinstance(editor, QComboBox):
            model.setData(index, editor.currentIndex())
        else:
            super().setModelData(editor, model, index)


class _Table(QTableView):
    def fit_columns(self) -> None:
        """Each is as wide as its title, and they share any room that is left."""
        header = self.horizontalHeader()
        count = header.count()
        measured = range(count)[-_MOST_FITTED:]
        widths = [max(_NARROWEST, header.sectionSizeHint(place)) for place in measured]
        if count > _MOST_FITTED:
            header.setDefaultSectionSize(max(widths))
            return
        spare = max(0, self.viewport().width() - sum(widths)) // count
        for place, width in enumerate(widths):
            header.resizeSection(place, width + spare)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    def event(self, event: QEvent) -> bool:
        """Typing a number starts an edit, although digits are the classes' keys elsewhere."""
        if event.type() == QEvent.Type.ShortcutOverride:
            assert isinstance(event, QKeyEvent)
            held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
            if event.matches(QKeySequence.StandardKey.Copy):
                return False  # for the Edit menu, which copies whole rows
            if not held and event.text() in set("0123456789.-"):
                event.accept()
                return True
        return super().event(event)


class PointsView(View):
    def __init__(self, app: AppState) -> None:
        super().__init__(app, "points", "Table of points")
        self.takes = POINT_FORMS
        table = self.table = _Table()
        table.setTabKeyNavigation(False)
        self._model = PointsModel(app, self)
        self._following = False
        table.setModel(self._model)
        table.setItemDelegate(_ClassPicker(app, self))
        table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
        self._model.modelReset.connect(table.fit_columns)
        table.horizontalHeader().setHighlightSections(False)
        table.verticalHeader().setHighlightSections(False)
        table.verticalHeader().setDefaultSectionSize(24)
        table.setMouseTracking(True)
        table.entered.connect(self._hover)
        table.selectionModel().selectionChanged.connect(self._select)
        self.setLayout(column(table))
        self.setFocusProxy(table)
        self.add_action = action(self, "&Type a Point", self._add, "N", glyph="ph.plus")
        self.buttons = [self.add_action]
        app.pointer.pointed.connect(self._follow_selection)
        app.edited.connect(self._follow_selection)
        app.kind_changed.connect(lambda: self.add_action.setEnabled(self.is_offered))

    @property
    def caption(self) -> str:
        return "type in a cell, or double-click it"

    def _add(self) -> None:
        self.wanted.emit()
        data = self.app.data
        place = data.X[-1:] if len(data) else np.zeros((1, len(data.features)))
        is_like_last = self.app.plane.has_heights and len(data)  # the pen has no value there
        target = data.targets[-1] if is_like_last else self.app.target
        self.app.edit_data(data.added(place, target), "Add Point")
        index = self._model.index(len(data), 0)
        self.table.setCurrentIndex(index)
        self.table.edit(index)

    def _hover(self, index: QModelIndex) -> None:
        self.app.pointer.hover(int(self.app.data.ids[index.row()]))

    def _table_rows(self) -> list[int]:
        selection = self.table.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def _select(self) -> None:
        if not self._following:
            self.app.pointer.select(self.app.data.ids[self._table_rows()])

    def _follow_selection(self) -> None:
        if not self.isVisible():
            return
        self.table.viewport().update()
        rows = self.app.selected_rows
        if rows.tolist() == self._table_rows():
            return
        spans, index = QItemSelection(), self._model.index
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
            spans.select(index(int(run[0]), 0), index(int(run[-1]), self._model.columnCount() - 1))
        self._following = True
        self.table.selectionModel().select(spans, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._following = False
        if len(rows):
            self.table.scrollTo(index(int(rows[0]), 0))

    def showEvent(self, event: QEvent) -> None:
        self._follow_selection()

    def leaveEvent(self, event: QEvent) -> None:
        self.app.pointer.hover(None)
