"""Qt's stock parts, set up the way this window uses them."""

from collections.abc import Callable, Iterable
from functools import partial
from html import escape

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QWidget,
)

from kvis.plots.text import shortened

Key = str | QKeySequence.StandardKey
STRETCH = None


def action(
    parent: QObject,
    text: str,
    slot: Callable[[], object],
    *keys: Key,
    glyph: str = "",
    help: str = "",
) -> QAction:
    made = QAction(text, parent)
    sequences = [
        sequence
        for key in keys
        for sequence in (
            [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
        )
    ]
    # A platform's own key may equal a given one, and Qt ignores a key that is bound twice.
    made.setShortcuts(list({sequence.toString(): sequence for sequence in sequences}.values()))
    made.setProperty("glyph", glyph)
    made.setIconVisibleInMenu(False)
    key = made.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    name = made.iconText() + (f" ({key})" if key else "")
    made.setToolTip(tip(f"{name}: {help}" if help else name))
    made.triggered.connect(lambda: slot())
    return made


def button(
    action: QAction, role: str = "", *, with_text: bool = False, size: int = 18
) -> QToolButton:
    made = QToolButton()
    made.setProperty("role", role)
    made.setDefaultAction(action)
    made.setIconSize(QSize(size, size))
    if with_text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def attach_menu(made: QToolButton, menu: QMenu) -> None:
    made.setMenu(menu)
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    # Qt does not tell it that the mouse left while the menu was open, so it would stay lit.
    menu.aboutToHide.connect(partial(made.setAttribute, Qt.WidgetAttribute.WA_UnderMouse, False))


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Plain text, whatever it holds. The style sheet knows the roles."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    made.setIndent(0)
    return made


def tip(text: str) -> str:
    """Tooltips are always read as markup."""
    return f"<qt>{escape(text)}</qt>" if text else ""


def literal(name: str, most: int = 32) -> str:
    """A user's words for a menu or a button, where & would mark a shortcut."""
    return shortened(name, most).replace("&", "&&")


def row(*parts: QWidget | QLayout | int | None, gap: int = 4, margin: int = 0) -> QBoxLayout:
    """A number is a space of that many pixels, and STRETCH takes what is left."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, gap, margin)


def column(*parts: QWidget | QLayout | int | None, gap: int = 4, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, gap, margin)


def _box(
    direction: QBoxLayout.Direction,
    parts: tuple[QWidget | QLayout | int | None, ...],
    gap: int,
    margin: int,
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if isinstance(part, QWidget):
            layout.addWidget(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        elif part is None:
            layout.addStretch(1)
        else:
            layout.addSpacing(part)
    return layout


def holding(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class Slider(QSlider):
    """It jumps to a click, and leaves the wheel to the panel that it is in."""

    def __init__(self, name: str, low: int, high: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setRange(low, high)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        grip = 14  # as in the style sheet
        if event.button() == Qt.MouseButton.LeftButton:
            x, span = round(event.position().x()) - grip // 2, self.width() - grip
            now = QStyle.sliderPositionFromValue(self.minimum(), self.maximum(), self.value(), span)
            if abs(x - now) > grip // 2:
                self.setSliderDown(True)
                self.setValue(
                    QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), x, span)
                )
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def show_value(self, value: int) -> None:
        """Without a signal, and never under the user's hand."""
        if not self.isSliderDown():
            self.blockSignals(True)
            self.setValue(value)
            self.blockSignals(False)


class Picker(QComboBox):
    """It takes the width that it is given, and leaves the wheel to its panel."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMaxVisibleItems(20)

    def offer(self, names: Iterable[str], current: str) -> None:
        """Each name is its entry's data."""
        self.clear()
        for name in names:
            self.addItem(shortened(name, 60), name)
        self.setCurrentIndex(self.findData(current))

    def paintEvent(self, event: QPaintEvent) -> None:
        """A long entry ends in an ellipsis, where Qt would cut through a letter."""
        option, box = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        field = QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box, option, field, self).width()
        elide = Qt.TextElideMode.ElideRight
        option.currentText = self.fontMetrics().elidedText(self.currentText(), elide, room)
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def showPopup(self) -> None:
        """The list has room for every entry."""
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 16)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Entry(QLineEdit):
    """Until something is typed in it, undo and redo are the document's."""

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and not self.isModified():
            assert isinstance(event, QKeyEvent)
            keys = QKeySequence.StandardKey
            if event.matches(keys.Undo) or event.matches(keys.Redo):
                return False
        return super().event(event)
