"""Where a student replies to a task: by a choice, a number or a few sentences."""

from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from kvis.lessons.lesson import MOST_TEXT
from kvis.lessons.tasks import MOST_CHOICES, Verdict
from kvis.lessons.typed_numbers import HOW, MOST_CHARACTERS, readings
from kvis.ui.lessons.prose import Prose
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import STRETCH, action, button, column, row

_PAINTS = {"solved": "success", "wrong": "alert"}
_PRESSING = Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter


class Choice(QAbstractButton):
    """Not a radio button, which could hold no formula, and which the arrow keys would choose."""

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app, self._size, self._paint = app, 14.0, ""
        self.prose = Prose(app)
        self._row = row(self.prose)
        self.setLayout(self._row)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def show_choice(self, text: str, size: float, paint: str) -> None:
        """`paint` is empty unless this is the one chosen."""
        self._size, self._paint = size, paint
        self.prose.show_text(text, size)
        self._row.setContentsMargins(round(2 * size), 2, 6, 2)
        self.setAccessibleName(text)
        self.setAccessibleDescription("Chosen" if paint else "")
        self.update()

    def event(self, event: QEvent) -> bool:
        """Space and Return choose it, and are not the window's shortcuts meanwhile."""
        if isinstance(event, QKeyEvent) and event.key() in _PRESSING:
            if event.type() == QEvent.Type.KeyPress:
                self.click()
            event.accept()
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, size = self._app.appearance.theme, self._size
        edge = self._paint or ("accent" if self.underMouse() or self.hasFocus() else "paper")
        centre = QPointF(size, self.height() / 2)
        with QPainter(self) as painter:
            painting.smooth(painter).setPen(painting.pen(theme.colour(edge), 1))
            painter.setBrush(QColor(theme.paper))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            painter.setPen(painting.pen(theme.colour(self._paint or "muted"), size / 12))
            painter.drawEllipse(centre, 0.42 * size, 0.42 * size)
            if self._paint:
                painter.setBrush(QColor(theme.colour(self._paint)))
                painter.drawEllipse(centre, 0.2 * size, 0.2 * size)


class ChoiceList(QWidget):
    replied = Signal(str)

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self.buttons = [Choice(app) for _ in range(MOST_CHOICES)]
        self.setLayout(column(*self.buttons, gap=3))
        for choice in self.buttons:
            choice.clicked.connect(partial(self._choose, choice))

    def show_choices(
        self, choices: tuple[str, ...], size: float, chosen: str, verdict: Verdict
    ) -> None:
        self.setVisible(bool(choices))
        for place, choice in enumerate(self.buttons):
            choice.setVisible(place < len(choices))
        for choice, text in zip(self.buttons, choices, strict=False):
            choice.show_choice(text, size, _PAINTS.get(verdict, "accent") if text == chosen else "")

    def _choose(self, choice: Choice) -> None:
        self.replied.emit(choice.prose.text)


class NumberEntry(QWidget):
    replied, refused = Signal(str), Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._records = False
        self.entry = QLineEdit(placeholderText="Your number", maxLength=MOST_CHARACTERS)
        self.entry.setAccessibleName("Your number")
        self.entry.returnPressed.connect(self._submit)
        self.entry.textEdited.connect(self._follow_typing)
        self.check = action(self, "Check", self._submit)
        self.setLayout(row(self.entry, button(self.check, "tile"), STRETCH, gap=6))

    def begin(self, typed: str, *, records: bool) -> None:
        """If it `records`, the number is not marked, and so is kept as it is typed."""
        self._records = records
        self.check.setIconText("Record" if records else "Check")
        self.entry.setText(typed)
        self.entry.clearFocus()

    def set_size(self, size: float) -> None:
        _set_font_size(self.entry, size)
        self.entry.setMaximumWidth(round(12 * size))  # it gives way in a narrow column

    def _follow_typing(self, text: str) -> None:
        if self._records:
            self.replied.emit(text.strip() if readings(text) else "")

    def _submit(self) -> None:
        text = self.entry.text().strip()
        self.entry.selectAll()
        if readings(text):
            self.replied.emit(text)
        else:
            self.refused.emit(f"That cannot be read as a number. {HOW}" if text else HOW)


class TextEntry(QPlainTextEdit):
    """What is typed is the reply at once, so turning the page loses nothing."""

    replied = Signal(str)

    def __init__(self) -> None:
        super().__init__(placeholderText="Your answer", tabChangesFocus=True)
        self.setProperty("role", "box")
        self.setAccessibleName("Your answer")
        self.textChanged.connect(self._follow_typing)

    def begin(self, typed: str) -> None:
        with QSignalBlocker(self):
            self.setPlainText(typed)
        self.clearFocus()

    def set_size(self, size: float) -> None:
        _set_font_size(self, size)
        self.setFixedHeight(round(5.4 * size))

    def _follow_typing(self) -> None:
        if len(text := self.toPlainText()) > MOST_TEXT:
            with QSignalBlocker(self):
                self.setPlainText(text[:MOST_TEXT])
            self.moveCursor(self.textCursor().MoveOperation.End)
        self.replied.emit(self.toPlainText().strip())


def _set_font_size(box: QWidget, size: float) -> None:
    """That of the task's text, so that a hall can read a reply too."""
    sheet = f"QLineEdit, QPlainTextEdit {{ font-size: {round(size)}px; }}"
    if sheet != box.styleSheet():
        box.setStyleSheet(sheet)
