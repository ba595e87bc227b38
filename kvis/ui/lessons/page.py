"""One step to read: its title, text, picture, timeline and task."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QLayout, QScrollArea, QWidget

from kvis.lessons.lesson import Step, opened
from kvis.lessons.prose import smallest_letters
from kvis.ui.lessons.contents import TimelineView
from kvis.ui.lessons.prose import Prose, Tall
from kvis.ui.lessons.task_card import Attempt, TaskCard
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, column, holding

# A student has a column. A presentation is beside the panes, or a band above them. A step
# without panes is a slide.
Shape = Literal["column", "beside", "band", "slide"]
_FONT_SIZES = {"column": 14, "beside": 17, "band": 17, "slide": 18}  # in pixels
_SLIDE_WIDTH, _TIMELINE_WIDTH = 760, 1000
_SHRINKING = 1, 0.93, 0.86, 0.8, 0.74, 0.7, 0.66
LEAST_SHARE = _SHRINKING[-1]
_BAND = 8, 3, 6  # the widths of its text, picture and task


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
        self._text_width = 1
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

    def show_step(
        self, step: Step, shape: Shape, room: tuple[int, int], attempt: Attempt, most: float = 1
    ) -> None:
        """With `most` of the usual font size, or a little less if that avoids scrolling.

        Room is left for a student's answer, or the controls would move under the hand that solves
        the task. A presentation needs that room for its pictures.
        """
        shares = [share for share in _SHRINKING[: 2 if shape == "column" else None] if share < most]
        for share in (most, *shares):
            now, solved = self.lay_out(step, shape, room, attempt, share)
            if (now if shape in ("beside", "band") else solved) <= room[1]:
                break
        # A scroll bar narrows the text, and so would keep itself needed once it has appeared.
        policies = Qt.ScrollBarPolicy
        fits = now <= room[1]
        self.setVerticalScrollBarPolicy(
            policies.ScrollBarAlwaysOff if fits else policies.ScrollBarAsNeeded
        )

    def lay_out(
        self, step: Step, shape: Shape, room: tuple[int, int], attempt: Attempt, share: float
    ) -> tuple[int, int]:
        """Returns the height that it needs now, and once the answer is shown."""
        times, is_band = self._app.appearance.type_magnification, shape == "band"
        if step.has_timeline and not self.timeline:
            self.timeline = TimelineView(self._app, self._open_lesson)
            self._body.insertWidget(1, self.timeline, 12)
        if self.timeline:
            self.timeline.setVisible(step.has_timeline)
        directions, gap = QBoxLayout.Direction, round((20 if is_band else 12) * times)
        self._body.setDirection(directions.LeftToRight if is_band else directions.TopToBottom)
        self._body.setSpacing(gap)
        self._body.setStretchFactor(self._words, _BAND[0] * is_band)
        for part, stretch in ((self.picture, _BAND[1]), (self.task, _BAND[2])):
            self._body.setStretchFactor(part, stretch * is_band)
        self._body.setStretch(self._body.count() - 1, int(not is_band))
        widest = (_TIMELINE_WIDTH if step.has_timeline else _SLIDE_WIDTH) * times
        side = round(max(0, room[0] - widest) / 2) if shape == "slide" else 0
        top = round(20 * times) if shape == "slide" and not step.has_timeline else 0
        self._body.setContentsMargins(side, top, side + 4, 0)
        size = _FONT_SIZES[shape] * times * share
        self.title.show_text(step.title, size * (1.6 if shape == "slide" else 1.3))
        self.text.show_text(step.text, size, 2 if is_band and not step.task else 1)
        self.task.show_task(step, size, attempt)
        self.picture.show_picture(step.picture, round(room[1] * (0.6 if step.text else 0.8)))
        for layout in self._content.findChildren(QLayout):  # each keeps its last height
            layout.invalidate()
            if holder := layout.parentWidget():
                holder.updateGeometry()
        height, width = self._body.heightForWidth(room[0]), room[0] - 2 * side - 4
        if not is_band:
            self._text_width = width
            return height, height + self.task.height_to_come(width)
        parts = _BAND[0] + _BAND[1] * bool(step.picture) + _BAND[2] * bool(step.task)
        unit = (width - gap * (bool(step.picture) + bool(step.task))) / parts
        self._text_width, own = round(unit * _BAND[0]), round(unit * _BAND[2])
        solved = self.task.heightForWidth(own) + self.task.height_to_come(own) if step.task else 0
        return height, max(height, solved)

    @property
    def smallest_letters(self) -> float:
        """Of the text as it was last laid out, in pixels."""
        rows = [row for rows in self.text.columns(self._text_width) for row in rows]
        return min(smallest_letters(rows), self.text.font_size)
