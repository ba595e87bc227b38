"""The panel that shows a lesson to a student."""

from dataclasses import replace

from PySide6.QtCore import QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QToolButton, QWidget

from kvis.data.presets import Recipe
from kvis.engine.experiment import Preparation
from kvis.lessons import course
from kvis.lessons.measures import key_of
from kvis.models.contracts import ModelSettings
from kvis.plots.text import caption
from kvis.ui.form import Form
from kvis.ui.lessons.controller import LessonController
from kvis.ui.lessons.page import Shape, StepPage
from kvis.ui.lessons.task_card import Attempt
from kvis.ui.lessons.tasks import TaskChecker
from kvis.ui.magnifying import magnify_type
from kvis.ui.panels.evidence import EvidenceButton
from kvis.ui.panels.result import ResultPanel
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import STRETCH, action, button, column, holding, label, row

_SETTING_WIDTH = 290
WIDTH, _LEAST_WIDTH, _MARGIN, _ANY = 480, 384, 14, 2**20
_BAND = 0.36  # the most of the window's height that the panel takes when above the panes


class Controls(QWidget):
    resized = Signal()

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app, self._keys, self._in_a_row = app, tuple[str, ...](), False
        self.forms = [
            Form(app, read, self._set, only=lambda group, key: key_of(group, key) in self._keys)
            for read in (
                lambda: app.experiment.recipe,
                lambda: app.experiment.preparation,
                lambda: app.experiment.shown_model,
            )
        ]
        self.result, self._figures = ResultPanel(app), label(role="muted", wrap=True)
        self._figures.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.evidence = EvidenceButton(app)
        self._evidence = holding(row(self.evidence))
        self._forms = column(*self.forms, self._evidence, self.result, self._figures)
        self.setLayout(self._forms)
        self.result.refreshed.connect(self._follow_result)

    def show_controls(self, keys: tuple[str, ...], *, in_a_row: bool) -> None:
        self._keys, self._in_a_row = keys, in_a_row
        directions = QBoxLayout.Direction
        direction = directions.LeftToRight if in_a_row else directions.TopToBottom
        widest = round(_SETTING_WIDTH * self._app.appearance.magnification)
        magnify_type(self, self._app.appearance.magnification)
        for form in self.forms:
            form.refresh()
            form.rows.setDirection(direction)
            form.rows.setSpacing(24 if in_a_row else 4)
            form.setMaximumWidth(widest * len(form.fields) if in_a_row else 2**20)
            form.setVisible(bool(form.fields))
            self._forms.setStretchFactor(form, 100 * len(form.fields) * in_a_row)
        self.evidence.follow_edit()
        self._evidence.setVisible("evidence" in keys)
        self._forms.setStretchFactor(self._evidence, 80 * in_a_row)
        self._forms.setStretchFactor(self._figures, 150 * in_a_row)
        self._forms.setDirection(direction)
        self.setContentsMargins(*(12 * in_a_row, 0) * 2)
        self._forms.setSpacing(24 if in_a_row else 4)
        self.result.setVisible("result" in keys and not in_a_row)
        self._figures.setVisible("result" in keys and in_a_row)
        self._follow_result()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def _follow_result(self) -> None:
        if self._in_a_row:
            figures = (f"{row.label} {row.text}" for row in self.result.rows)
            self._figures.setText(caption(*(name.replace(" ", "\u00a0") for name in figures)))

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
                dash = QRectF(index * pitch, 5 - is_here, max(pitch - 3, 1), 4 + 2 * is_here)
                painter.drawRoundedRect(dash, 2, 2)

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

    def show_step(self, shape: Shape, *, is_presented: bool) -> None:
        lesson, index = self._lessons.lesson, self._lessons.index
        assert lesson
        self.shape, name = shape, self._lessons.name
        number = next((e.number for e in course.contents() if e.name == name), "") if name else ""
        self._name.setText(caption(str(number or ""), lesson.title))
        self._count.setText(f"{index + 1} of {len(lesson.steps)}")
        self._next.setVisible(index + 1 < len(lesson.steps))
        self._onward.setVisible(index + 1 >= len(lesson.steps))
        self._is_presented, asked = is_presented, self._checker.progress.asked
        hands_in = lesson.is_withheld or (self._next.isHidden() and bool(asked and asked.questions))
        self._save.setVisible(hands_in and not is_presented)
        self._head.setVisible(not is_presented)
        self._foot.setVisible(not is_presented or (shape == "slide" and self._next.isHidden()))
        self.setMinimumSize(_LEAST_WIDTH if shape == "column" else 0, 0)
        self.setMaximumSize(WIDTH if shape == "column" else _ANY, _ANY)
        if shape != "band":
            self.page.hold_controls(self.controls, lesson.steps[index])
        self.page.verticalScrollBar().setValue(0)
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
            is_band, page = self.shape == "band", self.page
            room = page.width(), round(_BAND * self.window().height()) if is_band else page.height()
            attempt = self._checker.attempt
            if self._is_presented and attempt.is_earlier:  # a rehearsal must give nothing away
                attempt = Attempt()
            height = page.show_step(step, self.shape, room, attempt)
            if is_band:
                self.setFixedHeight(min(height, room[1]) + self.progress.height() + 26)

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
