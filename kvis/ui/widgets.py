"""Qt's standard widgets and layouts, set up the way this window uses them."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from html import escape

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QWidget,
)

from kvis.plots.text import shortened

Key = str | QKeySequence.StandardKey
Part = QWidget | QLayout | int | None
STRETCH = None
_FONT_SIZE, _ENTRY_FRAME = 13, 16  # pixels; the frame is the border, the padding and the cursor


def action(
    parent: QObject,
    text: str,
    slot: Callable[[], object],
    *keys: Key,
    glyph: str = "",
    help: str = "",
    short: str = "",
) -> QAction:
    """`glyph` names an icon, `help` extends the tooltip, and `short` is the text on buttons."""
    made = QAction(text, parent)
    sequences: list[QKeySequence] = []
    for key in keys:
        sequences += [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
    # Remove duplicates: a standard key may equal a given one, and Qt ignores a key bound twice.
    made.setShortcuts(list({sequence.toString(): sequence for sequence in sequences}.values()))
    made.setProperty("glyph", glyph)
    made.setIconVisibleInMenu(False)
    key = made.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    name = made.iconText() + (f" ({key})" if key else "")
    made.setToolTip(tip(f"{name}: {help}" if help else name))
    made.setIconText(short)
    made.triggered.connect(lambda: slot())
    return made


def button(
    action: QAction, role: str = "", *, with_text: bool = False, size: int = 18
) -> QToolButton:
    made = QToolButton()
    made.setProperty("role", role)
    made.setDefaultAction(action)
    made.setIconSize(QSize(size, size))
    show_text(made, with_text)
    return made


def show_text(made: QToolButton, wanted: bool) -> None:
    style = Qt.ToolButtonStyle
    made.setToolButtonStyle(style.ToolButtonTextBesideIcon if wanted else style.ToolButtonIconOnly)


def attach_menu(made: QToolButton, menu: QMenu) -> None:
    made.setMenu(menu)
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    # The button is not told that the mouse left while its menu was open, and would stay
    # highlighted.
    menu.aboutToHide.connect(partial(made.setAttribute, Qt.WidgetAttribute.WA_UnderMouse, False))


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads its text as HTML. `role` selects a style in the style sheet."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    made.setIndent(0)
    return made


def tip(text: str) -> str:
    """Plain text as a tooltip. Qt may read tooltips as HTML, so it is escaped."""
    return f"<qt>{escape(text)}</qt>" if text else ""


def literal(name: str, most: int = 32) -> str:
    """A name from the user for a menu or a button, where a single & would mark a shortcut."""
    return shortened(name, most).replace("&", "&&")


def row(*parts: Part, gap: int = 4, margin: int = 0) -> QBoxLayout:
    """Among the parts, a number is a space of that many pixels, and STRETCH takes what is left."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, gap, margin)


def column(*parts: Part, gap: int = 4, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, gap, margin)


def _box(
    direction: QBoxLayout.Direction, parts: Iterable[Part], gap: int, margin: int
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
    """A slider that jumps to a click, and lets the wheel scroll the panel that it is in."""

    def __init__(self, name: str, low: int, high: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setRange(low, high)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        grip = 14  # as in the style sheet
        if event.button() == Qt.MouseButton.LeftButton:
            x, span = round(event.position().x()) - grip // 2, self.width() - grip
            ends = self.minimum(), self.maximum()
            if abs(x - QStyle.sliderPositionFromValue(*ends, self.value(), span)) > grip // 2:
                self.setSliderDown(True)
                self.setValue(QStyle.sliderValueFromPosition(*ends, x, span))
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def show_value(self, value: int) -> None:
        """Set the value without a signal, unless the user is dragging the slider."""
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setValue(value)


class Picker(QComboBox):
    """A combo box that takes the width it is given, and lets the wheel scroll its panel."""

    def __init__(
        self, name: str, titles: Mapping[str, str] | None = None, current: str = ""
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMaxVisibleItems(20)
        self.fill(titles or {}, current)

    def fill(self, titles: Mapping[str, str], current: str = "") -> None:
        """Replace the entries. Each key becomes its entry's data."""
        self.clear()
        for name, title in titles.items():
            self.addItem(title, name)
        self.setCurrentIndex(max(0, self.findData(current)))

    def offer(self, names: Iterable[str], current: str) -> None:
        """Fill it with names from a file, shortened if they are long."""
        self.fill({name: shortened(name, 60) for name in names})
        self.choose(current)

    def choose(self, name: str) -> None:
        self.setCurrentIndex(self.findData(name))

    def paintEvent(self, event: QPaintEvent) -> None:
        """End a long entry in an ellipsis; Qt would cut it off in the middle of a letter."""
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
        """Widen the list to fit its longest entry."""
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 16)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Entry(QLineEdit):
    """A text box that passes Undo and Redo on to the document until something is typed in it."""

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and not self.isModified():
            assert isinstance(event, QKeyEvent)
            keys = QKeySequence.StandardKey
            if event.matches(keys.Undo) or event.matches(keys.Redo):
                return False
        return super().event(event)


class FittedEntry(Entry):
    """A box for a number: `least` pixels wide in the usual font, or as wide as its text needs."""

    def __init__(self, least: int) -> None:
        super().__init__()
        self._least = least
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.textChanged.connect(self.updateGeometry)

    def sizeHint(self) -> QSize:
        least = round(self._least * self.fontInfo().pixelSize() / _FONT_SIZE)
        needed = self.fontMetrics().horizontalAdvance(self.text()) + _ENTRY_FRAME
        return QSize(min(max(least, needed), 2 * least), super().sizeHint().height())
