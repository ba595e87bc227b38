"""Checks the open step's task, and keeps the student's replies."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from kvis.core.steps import at_once
from kvis.lessons.lesson import Step
from kvis.lessons.measures import Situation
from kvis.lessons.tasks import Measured, Reply, Verdict
from kvis.ui.lessons.controller import LessonController
from kvis.ui.lessons.task_card import Attempt
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.views.study import StudyView

_DELAY = 150  # milliseconds


class TaskChecker(QObject):
    """Once solved, a task stays solved until its step is reopened, so the student can play on."""

    decided = Signal()

    def __init__(self, app: AppState, lessons: LessonController, panes: Panes) -> None:
        super().__init__(lessons)
        self._app, self._lessons, self._panes = app, lessons, panes
        self.verdict: Verdict = "open"
        self._replies: dict[Step, Reply] = {}
        self._round = 0
        self.timer = QTimer(self, singleShot=True, interval=_DELAY)
        self.timer.timeout.connect(self._check)
        lessons.changed.connect(self._begin)
        studies = (view.changed for view in panes.views.values() if isinstance(view, StudyView))
        for signal in (app.engine.published, panes.lift.changed, *studies):
            signal.connect(self._schedule)

    @property
    def is_solved(self) -> bool:
        return self.verdict == "solved"

    @property
    def attempt(self) -> Attempt:
        step = self._lessons.step
        return Attempt(self.verdict, self._replies.get(step) if step else None)

    def is_done(self, step: Step) -> bool:
        return bool(step.task and step.task.mark(self._replies.get(step)) in ("solved", "recorded"))

    def situation(self) -> Situation:
        app, project = self._app, self._lessons.on_show
        start = project.experiment if project else app.experiment
        return Situation(start, app.engine.snapshot, self._panes.arrangement())

    def reply(self, reply: Reply) -> None:
        step = self._lessons.step
        if step and step.task:
            self._replies[step], self.verdict = reply, step.task.mark(reply)
            self.decided.emit()

    def _begin(self) -> None:
        self.verdict, self._round = "open", self._round + 1
        if not self._lessons.lesson:
            self._replies.clear()
        step = self._lessons.step
        if step and step.task and not step.task.conditions:
            self.verdict = step.task.mark(self._replies.get(step))
        self._schedule()

    def _schedule(self) -> None:
        step = self._lessons.step
        is_watched = step and step.task and step.task.conditions
        if is_watched and not (self.is_solved or self.timer.isActive()):
            self.timer.start()

    def _check(self) -> None:
        app, step = self._app, self._lessons.step
        is_live = step and step.project and step.project is self._lessons.on_show
        if step and step.task and is_live and app.engine.answered and app.engine.snapshot.settled:
            measured = at_once(partial(step.task.measured, self.situation()))
            app.jobs.start("", measured, partial(self._decide, self._round), queue="tasks")

    def _decide(self, asked: int, measured: Measured) -> None:
        step = self._lessons.step
        if asked == self._round and step and step.task and measured and not self.is_solved:
            verdict = step.task.mark(measured)
            if verdict == "solved":
                self.reply(measured)
            elif verdict != self.verdict:
                self.verdict = verdict
                self.decided.emit()
