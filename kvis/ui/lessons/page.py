"""One step to read: its title, text, picture, timeline and task."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QScrollArea, QWidget

from kvis.lessons.lesson import Step, opened
from kvis.ui.lessons.contents import TimelineView
from kvis.ui.lessons.prose import Prose, Tall
from kvis.ui.lessons.task_card import Attempt, TaskCard
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, column, holding

Shape = Literal["column", "band", "slide"]  # beside the panes, above them, or instead of them
_FONT_SIZES = {"column": 14, "band": 15, "slide": 18}  # font sizes, in pixels
_SLIDE_WIDTH, _TIMELINE_WIDTH = 760, 1000
_SHRINKING = 1, 0.93, 0.86, 0.8, 0.74


class Illustration(Tall):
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

    def hold_controls(self, controls: QWidget, step: Step) -> None:
        """Put them under the task's text, or under the step's if it has no task."""
        (self.task.controls if step.task else self._words).addWidget(controls)

    def scroll_on(self) -> None:
        scroll = self.verticalScrollBar()
        scroll.setValue(scroll.value() + round(0.8 * scroll.pageStep()))

    def scroll_to_verdict(self) -> None:
        if self.task.hint.isVisible() or self.task.answer.isVisible():
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def show_step(self, step: Step, shape: Shape, room: tuple[int, int], attempt: Attempt) -> int:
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
            self.task.show_task(step, size, attempt)
            self.picture.show_picture(step.picture, round(room[1] * (0.6 if step.text else 0.8)))
            self._body.invalidate()
            height = self._body.heightForWidth(room[0])
            # Leave room for the answer, or the controls would move under the hand that solves it.
            to_come = 0 if is_band else self.task.height_to_come(room[0] - 2 * side - 4)
            if height + to_come <= room[1]:
                break
        return height
