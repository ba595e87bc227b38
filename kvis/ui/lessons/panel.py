"""The panel that shows a lesson to a student."""

import math
from dataclasses import replace

from PySide6.QtCore import QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QToolButton, QWidget

from kvis.data.presets import Recipe
from kvis.engine.experiment import Preparation
from kvis.lessons import course
from kvis.lessons.measures import key_of
from kvis.models.settings import ModelSettings
from kvis.plots.text import caption
from kvis.ui.form import Form
from kvis.ui.lessons.controller import LessonController
from kvis.ui.lessons.page import LEAST_SHARE, Shape, StepPage
from kvis.ui.lessons.task_card import Attempt
from kvis.ui.lessons.tasks import TaskChecker
from kvis.ui.magnifying import magnify_type
from kvis.ui.panels.evidence import EvidenceButton
from kvis.ui.panels.result import ResultPanel
from kvis.ui.presenting.sizes import Placement
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import STRETCH, action, button, column, holding, label, row

WIDTH, _LEAST_WIDTH, _MARGIN, _ANY = 480, 384, 14, 2**20
_PRESENTED_PAGE = 1.2  # times the usual font size, for a step that is text alone


class Controls(QWidget):
    resized = Signal()

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app, self._keys = app, tuple[str, ...]()
        self.forms = [
            Form(app, read, self._set, only=lambda group, key: key_of(group, key) in self._keys)
            for read in (
                lambda: app.experiment.recipe,
                lambda: app.experiment.preparation,
                lambda: app.experiment.shown_model,
            )
        ]
        self.result = ResultPanel(app)
        # A presentation has the result as one line, which the window puts under the panes.
        self.figures = label(role="muted", wrap=True)
        self.figures.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.evidence = EvidenceButton(app)
        self._evidence = holding(row(self.evidence))
        self.setLayout(column(*self.forms, self._evidence, self.result))
        self.result.refreshed.connect(self._follow_result)

    def show_controls(self, keys: tuple[str, ...], *, is_presented: bool) -> None:
        self._keys = keys
        for part in (self, self.figures):
            magnify_type(part, self._app.appearance.type_magnification)
        for form in self.forms:
            form.refresh()
            form.setVisible(bool(form.fields))
        self.evidence.follow_edit()
        self._evidence.setVisible("evidence" in keys)
        self.result.setVisible("result" in keys and not is_presented)
        self.figures.setVisible("result" in keys and is_presented)
        self._follow_result()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def _follow_result(self) -> None:
        if not self.figures.isHidden():
            figures = (f"{row.label} {row.text}" for row in self.result.rows)
            self.figures.setText(caption(*(name.replace(" ", "\u00a0") for name in figures)))

    def _set(self, value: Recipe | Preparation | ModelSettings, name: str, gesture: object) -> None:
        experiment = self._app.experiment
        if isinstance(value, Recipe):
            experiment = experiment.with_recipe(value)
        elif isinstance(value, Preparation):
            experiment = replace(experiment, preparation=value)
        else:
            experiment = experiment.with_shown_model(value)
        self._app.edit(experiment, name, gesture)


class Progress(QWidget):
    """A dash for each step. Clicking one goes to that step."""

    def __init__(self, app: AppState, lessons: LessonController, checker: TaskChecker) -> None:
        super().__init__()
        self._app, self._lessons, self._checker = app, lessons, checker
        self.setFixedHeight(14)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, lesson = self._app.appearance.theme, self._lessons.lesson
        steps = lesson.steps if lesson else ()
        done = theme.muted if lesson and lesson.is_withheld else theme.success  # green means right
        with QPainter(self) as painter:
            painting.smooth(painter).setPen(Qt.PenStyle.NoPen)
            for index in range(len(steps)):
                pitch, is_here = self.width() / len(steps), index == self._lessons.index
                is_done = self._checker.progress.is_done(index)
                paint = done if is_done else theme.accent if is_here else theme.rule
                painter.setBrush(QColor(paint))
                length = pitch - min(3, pitch / 5)
                dash = QRectF(index * pitch, 5 - is_here, length, 4 + 2 * is_here)
                radius = min(2, length / 6)  # or short dashes would be dots
                painter.drawRoundedRect(dash, radius, radius)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if lesson := self._lessons.lesson:
            self._lessons.go(int(event.position().x() / self.width() * len(lesson.steps)))


class LessonPanel(QFrame):
    def __init__(
        self,
        app: AppState,
        lessons: LessonController,
        checker: TaskChecker,
        commands: list[QAction],
        save_answers: QAction,
    ) -> None:
        super().__init__()
        self._app, self._lessons, self._checker = app, lessons, checker
        self.shape: Shape = "column"
        self._is_presented = False
        self._share = 1.0  # of the usual font size
        self.setProperty("role", "card")
        self._name, self._count = label(role="kicker", wrap=True), label(role="note")
        self._name.setMinimumWidth(1)  # or a long word would widen the panel
        self.progress = Progress(app, lessons, checker)
        self.page = StepPage(app, lambda name: lessons.open_built_in(name, detour=True))
        self.controls = Controls(app)
        head = row(self._name, *(button(command, size=16) for command in commands), gap=0)
        head.setStretch(0, 1)
        self._next, self._onward = _tile(lessons.next, "main"), _tile(lessons.onward, "main")
        back = _tile(lessons.back, "tile")
        self._head = holding(head)
        self._save = button(save_answers, "link")
        self.below = button(action(self, "More below ↓", self.page.scroll_on), "link")
        links = self.below, self._save
        foot = row(back, 4, self._count, STRETCH, *links, 4, self._next, self._onward)
        self._foot = holding(foot)
        scroll = self.page.verticalScrollBar()
        scroll.valueChanged.connect(self._follow_scroll)
        scroll.rangeChanged.connect(self._follow_scroll)
        self._follow_scroll()
        self._column = column(self._head, self.progress, self.page, self._foot, gap=6)
        self._column.setContentsMargins(_MARGIN, 6, _MARGIN, 10)
        self._column.setStretchFactor(self.page, 1)
        self.setLayout(self._column)
        self._fitting = QTimer(self, singleShot=True, interval=0)
        self._fitting.timeout.connect(self._fit)
        checker.decided.connect(self._follow_verdict)
        self.page.task.grown.connect(self._follow_verdict)
        self.page.task.replied.connect(checker.reply)
        self.page.task.state_offered.connect(checker.record_state)
        self.controls.resized.connect(self._fit_soon)
        app.typesetter.finished.connect(self._fit_soon)

    @property
    def _attempt(self) -> Attempt:
        """A rehearsal must give nothing away."""
        attempt = self._checker.attempt
        return Attempt() if self._is_presented and attempt.is_earlier else attempt

    def measure(self, shape: Shape, width: int, share: float) -> tuple[int, float]:
        """The height that the step would need in a presentation, and its smallest letters."""
        step, margins = self._lessons.step, self._column.contentsMargins()
        assert step
        room = width - margins.left() - margins.right(), self.window().height() // 3
        now, solved = self.page.lay_out(step, shape, room, self._attempt, share)
        # The answer will shrink the text, whose height falls faster than its size.
        height = max(now, math.ceil(solved * (LEAST_SHARE / share) ** 1.2))
        around = margins.top() + self.progress.height() + self._column.spacing() + margins.bottom()
        return height + around, self.page.smallest_letters

    def place(self, placement: Placement) -> None:
        self.shape, self._share = placement.shape, placement.share
        width, height = placement.size
        self.setMinimumSize(*((0, height) if self.shape == "band" else (width, 0)))
        self.setMaximumSize(*((_ANY, height) if self.shape == "band" else (width, _ANY)))
        self._fit()
        self._fit_soon()

    def show_step(self, *, has_panes: bool, is_presented: bool) -> None:
        """In a presentation with panes, `place` follows."""
        lesson, index = self._lessons.lesson, self._lessons.index
        assert lesson
        name, has_timeline = self._lessons.name, lesson.steps[index].has_timeline
        number = next((e.number for e in course.contents() if e.name == name), "") if name else ""
        self._name.setText(caption(str(number or ""), lesson.title))
        self._count.setText(f"{index + 1} of {len(lesson.steps)}")
        self._next.setVisible(index + 1 < len(lesson.steps))
        self._onward.setVisible(index + 1 >= len(lesson.steps))
        self._is_presented, asked = is_presented, self._checker.progress.asked
        hands_in = lesson.is_withheld or (self._next.isHidden() and bool(asked and asked.questions))
        self._save.setVisible(hands_in and not is_presented)
        self._head.setVisible(not is_presented)
        self._foot.setVisible(not is_presented or (not has_panes and self._next.isHidden()))
        side = round(_MARGIN * self._app.appearance.type_magnification)
        self._column.setContentsMargins(side, 6, side, 10)
        self.page.hold_controls(self.controls, lesson.steps[index])
        self.page.verticalScrollBar().setValue(0)
        if not (has_panes and is_presented):
            self.shape = "column" if has_panes else "slide"
            self._share = _PRESENTED_PAGE if is_presented and not has_timeline else 1
            self.setMinimumSize(_LEAST_WIDTH if has_panes else 0, 0)
            self.setMaximumSize(WIDTH if has_panes else _ANY, _ANY)
            self._fit()
            self._fit_soon()
        self.progress.update()

    def _follow_scroll(self) -> None:
        scroll = self.page.verticalScrollBar()
        self.below.setVisible(scroll.value() < scroll.maximum())

    def _fit_soon(self) -> None:
        if self.isVisible():
            self._fitting.start()

    def _fit(self) -> None:
        if step := self._lessons.step:
            room = self.page.width(), self.page.height()
            self.page.show_step(step, self.shape, room, self._attempt, self._share)

    def _follow_verdict(self) -> None:
        self._fit()
        self.progress.update()
        QTimer.singleShot(30, self, self.page.scroll_to_verdict)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, super().sizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_soon()


def _tile(command: QAction, role: str) -> QToolButton:
    made = button(command, role)
    made.setMinimumWidth(72)
    return made
