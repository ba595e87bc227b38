"""One step to read: its title, text, picture, timeline and task."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QFrame, QScrollArea

from kvis.lessons.lesson import Step
from kvis.lessons.tasks import Verdict
from kvis.ui.lessons.prose import Illustration, Prose
from kvis.ui.lessons.timeline import TimelineView
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, action, button, column, holding, label, row

Shape = Literal["column", "band", "slide"]  # beside the panes, above them, or in their place
_FONT_SIZES = {"column": 14, "band": 15, "slide": 18}  # font sizes, in pixels
_SLIDE_WIDTH, _TIMELINE_WIDTH = 760, 1000
_OVERDONE = "Nearly: you have changed too many points. Undo, or start again with Shift+R."
_SHRINKING = 1, 0.93, 0.86, 0.8, 0.74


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
        times, is_band = self._app.magnification, shape == "band"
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
