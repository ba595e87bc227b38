"""One step to read: its title, text, picture, timeline and task."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QScrollArea, QSizePolicy, QWidget

from kvis.core.arrays import Array
from kvis.lessons.lesson import Step, opened
from kvis.lessons.prose import Row, Style, flow, formulas
from kvis.lessons.tasks import Verdict
from kvis.ui.lessons.contents import TimelineView
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import STRETCH, action, button, column, holding, label, row

_GUTTER = 2.0  # between columns, in font sizes
Shape = Literal["column", "band", "slide"]  # beside the panes, above them, or instead of them
_FONT_SIZES = {"column": 14, "band": 15, "slide": 18}  # font sizes, in pixels
_SLIDE_WIDTH, _TIMELINE_WIDTH = 760, 1000
_OVERDONE = "Nearly: you have changed too many points. Undo, or start again with Shift+R."
_DIRECTIONS = Qt.LayoutDirection.LeftToRight, Qt.LayoutDirection.RightToLeft
_SHRINKING = 1, 0.93, 0.86, 0.8, 0.74


@lru_cache(maxsize=64)
def _font(style: Style, size: float) -> QFont:
    font = painting.font(size, style == "bold")
    font.setItalic(style == "italic")
    return font


@lru_cache(maxsize=20_000)
def _width(text: str, style: Style, size: float) -> float:
    return QFontMetricsF(_font(style, size)).horizontalAdvance(text)


class _Tall(QWidget):
    """A widget whose height depends on its width."""

    def __init__(self) -> None:
        super().__init__()
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def sizeHint(self) -> QSize:
        return QSize(self.width(), self.heightForWidth(self.width()))


class _Ruler:
    maths_scale = 1.16
    width = staticmethod(_width)

    def __init__(self, app: AppState) -> None:
        self._typesetter = app.typesetter

    def outlines(self, formula: str) -> list[Array]:
        return self._typesetter.outlines.get(formula, [])


class Prose(_Tall):
    def __init__(self, app: AppState, style: Style = "plain", paint: str = "ink") -> None:
        super().__init__()
        self._app, self._style, self._paint = app, style, paint
        self.text, self._size, self._columns = "", 14.0, 1
        self._waiting: set[str] = set()
        self._laid: dict[int, list[list[Row]]] = {}
        app.typesetter.finished.connect(self._follow_typesetter)

    def show_text(self, text: str, size: float, columns: int = 1) -> None:
        self.text, self._size, self._columns = text, round(size), columns
        typesetter = self._app.typesetter
        self._waiting = set(formulas(text)) - typesetter.outlines.keys()
        for formula in self._waiting:
            typesetter.path(formula, is_authored=True)
        self.setAccessibleName(text)
        self.setVisible(bool(text))
        self._renew()

    def _follow_typesetter(self) -> None:
        if self._waiting and self._waiting <= self._app.typesetter.outlines.keys():
            self._waiting = set()
            self._renew()

    def _renew(self) -> None:
        self._laid.clear()
        self.updateGeometry()
        self.update()

    def _pitch(self, width: int) -> float:
        return (width + _GUTTER * self._size) / self._columns

    def columns(self, width: int) -> list[list[Row]]:
        """The rows in one column, or in two, split between paragraphs, if that is less tall."""
        if width not in self._laid:
            drafts = [[self._flow(width)]]
            if self._columns > 1:
                rows = self._flow(self._pitch(width) - _GUTTER * self._size)
                drafts += [[rows[:at], rows[at:]] for at, row in enumerate(rows) if row.gap]
            self._laid[width] = min(drafts, key=_height)
        return self._laid[width]

    def _flow(self, room: float) -> list[Row]:
        room = max(4 * self._size, room)
        return flow(self.text, room, self._size, _Ruler(self._app), self._style)

    def heightForWidth(self, width: int) -> int:
        return round(_height(self.columns(width)))

    def paintEvent(self, event: QPaintEvent) -> None:
        colour = QColor(self._app.appearance.theme.colour(self._paint))
        with QPainter(self) as painter:
            painting.smooth(painter).setPen(colour)
            for index, rows in enumerate(self.columns(self.width())):
                left, top = index * self._pitch(self.width()), -rows[0].gap if rows else 0
                for line in rows:
                    self._draw(painter, line, left, round(top + line.baseline), colour)
                    top += line.height

    def _draw(self, painter: QPainter, row: Row, left: float, y: float, colour: QColor) -> None:
        for piece in row.pieces:
            if piece.style == "maths":
                painter.save()
                painter.translate(left + piece.x, y)
                painter.scale(piece.size, piece.size)
                painter.fillPath(self._app.typesetter.path(piece.text), colour)
                painter.restore()
            else:
                painter.setFont(_font(piece.style, piece.size))
                painter.setLayoutDirection(_DIRECTIONS[piece.level % 2])
                painter.drawText(QPointF(left + piece.x, y), piece.text)


def _height(columns: list[list[Row]]) -> float:
    return max(sum(row.height for row in rows) for rows in columns)


class Illustration(_Tall):
    def __init__(self) -> None:
        super().__init__()
        self._picture, self._image, self._tallest = b"", QImage(), 0

    def show_picture(self, picture: bytes, tallest: int) -> None:
        if picture and picture is not self._picture:
            self._image = opened(picture).toqimage().copy()
        self._picture, self._tallest = picture, tallest
        self.setVisible(bool(picture))
        self.updateGeometry()
        self.update()

    def _fitted(self, width: int) -> QSize:
        room = QSize(width, self._tallest).boundedTo(self._image.size() * 2)
        return self._image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio)

    def heightForWidth(self, width: int) -> int:
        return self._fitted(width).height()

    def paintEvent(self, event: QPaintEvent) -> None:
        size, smooth = self._fitted(self.width()), Qt.TransformationMode.SmoothTransformation
        image = self._image.scaled(size * self.devicePixelRatioF(), mode=smooth)
        with QPainter(self) as painter:
            painter.drawImage(QRectF(QPointF((self.width() - size.width()) // 2, 0), size), image)


class TaskCard(QFrame):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self.setProperty("role", "task")
        self.heading, self.text, self.answer = label(role="kicker"), Prose(app), Prose(app)
        self._hint = Prose(app, paint="alert")
        self.reveal = action(self, "Show the answer", self._reveal)
        self._reveal_button = button(self.reveal, "link")
        head = row(self.heading, STRETCH, self._reveal_button)
        self.setLayout(column(head, self.text, self._hint, self.answer, STRETCH, gap=4, margin=10))

    def show_task(self, step: Step, size: float, verdict: Verdict) -> None:
        self.setVisible(step.task is not None)
        if task := step.task:
            is_checked, is_solved = bool(task.conditions and step.project), verdict == "solved"
            self._hint.show_text(_OVERDONE if verdict == "overdone" else "", size)
            self.heading.setText("✓ SOLVED" if is_solved else "TRY IT" if is_checked else "THINK")
            self.text.show_text(task.text, size)
            self.answer.show_text(task.answer, size)
            self.answer.setVisible(is_solved and bool(task.answer))
            self._reveal_button.setVisible(bool(task.answer) and not is_solved)
            self.setProperty("solved", is_solved)
            for part in (self, self.heading):
                self.style().polish(part)

    def _reveal(self) -> None:
        self.answer.show()
        self._reveal_button.hide()


class StepPage(QScrollArea):
    def __init__(self, app: AppState, open_lesson: Callable[[str], object]) -> None:
        super().__init__(widgetResizable=True)
        self._app, self._open_lesson = app, open_lesson
        self.setProperty("role", "page")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.title, self.text = Prose(app, "bold"), Prose(app)
        self.picture, self.task = Illustration(), TaskCard(app)
        self.timeline: TimelineView | None = None
        self._words = column(self.title, self.text, gap=8)
        self._body = column(self._words, self.picture, self.task, STRETCH, gap=12)
        self._content = holding(self._body)
        self._content.setProperty("role", "page")
        self.setWidget(self._content)

    def show_step(self, step: Step, shape: Shape, room: tuple[int, int], verdict: Verdict) -> int:
        """Shrinks the font a little if that avoids scrolling. Returns the height that it needs."""
        times, is_band = self._app.appearance.magnification, shape == "band"
        if step.has_timeline and not self.timeline:
            self.timeline = TimelineView(self._app, self._open_lesson)
            self._body.insertWidget(1, self.timeline, 12)
        if self.timeline:
            self.timeline.setVisible(step.has_timeline)
        directions = QBoxLayout.Direction
        self._body.setDirection(directions.LeftToRight if is_band else directions.TopToBottom)
        self._body.setSpacing(round((24 if is_band else 12) * times))
        for part, stretch in ((self._words, 9), (self.picture, 3), (self.task, 5)):
            self._body.setStretchFactor(part, stretch * is_band)
        self._body.setStretch(self._body.count() - 1, int(not is_band))
        widest = (_TIMELINE_WIDTH if step.has_timeline else _SLIDE_WIDTH) * times
        side = round(max(0, room[0] - widest) / 2) if shape == "slide" else 0
        top = round(20 * times) if shape == "slide" and not step.has_timeline else 0
        self._body.setContentsMargins(side, top, side + 4, 0)
        for share in _SHRINKING[: 2 if shape == "column" else None]:
            size = _FONT_SIZES[shape] * times * share
            self.title.show_text(step.title, size * (1.6 if shape == "slide" else 1.3))
            self.text.show_text(step.text, size, 2 if is_band else 1)
            self.task.show_task(step, size, verdict)
            self.picture.show_picture(step.picture, round(room[1] * (0.6 if step.text else 0.8)))
            self._body.invalidate()
            if (height := self._body.heightForWidth(room[0])) <= room[1]:
                break
        return height
