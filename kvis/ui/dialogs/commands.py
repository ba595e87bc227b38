"""Ctrl+K: finding any view, model, example, lesson or command by typing part of its name."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QFont, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QLineEdit,
    QListWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from kvis.core.palette import Theme
from kvis.plots.text import caption
from kvis.ui.search import Entry, entries_of, found
from kvis.ui.widgets import column, label

if TYPE_CHECKING:
    from kvis.ui.window import Window

_MOVES = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown
_Index = QModelIndex | QPersistentModelIndex


class _Rows(QStyledItemDelegate):
    """An entry's title and key, and under them its place, and what it does or needs."""

    def __init__(self, dialog: "CommandDialog", theme: Theme) -> None:
        super().__init__(dialog)
        self._dialog, self._theme = dialog, theme

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(100, 42)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        entry, theme = self._dialog.found[index.row()], self._theme
        box, sides = option.rect.adjusted(8, 4, -8, -4), Qt.AlignmentFlag
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.accent_wash))
            painter.drawRoundedRect(option.rect, 5, 5)
        small = QFont(option.font)
        small.setPixelSize(11)
        note = caption(entry.place, entry.obstacle or entry.help)
        ink = theme.muted if entry.obstacle else theme.ink
        for text, font, colour, side in (
            (entry.title, option.font, ink, sides.AlignTop),
            (entry.key, small, theme.muted, sides.AlignTop | sides.AlignRight),
            (note, small, theme.alert if entry.obstacle else theme.muted, sides.AlignBottom),
        ):
            painter.setFont(font)
            painter.setPen(QColor(colour))
            cut = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())
            painter.drawText(box, side, cut)
        painter.restore()


class CommandDialog(QDialog):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self.setWindowTitle("Find Anything")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._entries = entries_of(window)
        self.found: list[Entry] = []
        hint = "Type a view, a model, a lesson or a command, such as ROC or export gif"
        self.entry = QLineEdit(placeholderText=hint)
        self.entry.setAccessibleName("What to find")
        self.entry.installEventFilter(self)
        self.entry.textChanged.connect(self._search)
        self.entry.returnPressed.connect(self._run)
        self.list = QListWidget()
        self.list.setAccessibleName("Results")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setItemDelegate(_Rows(self, window.app.appearance.theme))
        self.list.itemClicked.connect(self._run)
        self.remark = label(role="muted", wrap=True)
        self.setLayout(column(self.entry, self.list, self.remark, gap=8, margin=12))
        self.resize(620, 470)
        self._search()

    def _search(self) -> None:
        self.list.clear()
        self.found = found(self._entries, self.entry.text())
        # This text is not painted; it is for screen readers.
        self.list.addItems([caption(one.title, one.place, one.obstacle) for one in self.found])
        self.list.setCurrentRow(0)
        self._say("" if self.found else "Nothing has all of these words. Try fewer.")

    def _say(self, text: str) -> None:
        self.remark.setText(text)
        self.remark.setVisible(bool(text))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_press = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if is_press and isinstance(event, QKeyEvent) and event.key() in _MOVES:
            return QApplication.sendEvent(self.list, event)
        return False

    def _run(self) -> None:
        if not self.found:
            return
        chosen = self.found[self.list.currentRow()]
        if chosen.obstacle:
            self._say(f"{chosen.title}: {chosen.obstacle}")
        else:
            self.accept()
            chosen.run()


def find_command(window: "Window") -> None:
    CommandDialog(window).open()
