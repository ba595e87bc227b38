"""Checks the open step's task, and hands the student's replies on to be kept."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from kvis.core.steps import at_once
from kvis.lessons.measures import Situation
from kvis.lessons.tasks import Measured, Reply, Task, Verdict
from kvis.ui.lessons.controller import LessonController
from kvis.ui.lessons.progress import ProgressKeeper
from kvis.ui.lessons.task_card import Attempt
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.views.study import StudyView

_DELAY = 150  # milliseconds


class TaskChecker(QObject):
    """Once solved, a task stays solved until its step is reopened, so the student can play on."""

    decided = Signal()

    def __init__(
        self, app: AppState, lessons: LessonController, panes: Panes, progress: ProgressKeeper
    ) -> None:
        super().__init__(lessons)
        self._app, self._lessons, self._panes = app, lessons, panes
        self.progress, self.attempt = progress, Attempt()
        self._round, self._is_to_record = 0, False
        self.timer = QTimer(self, singleShot=True, interval=_DELAY)
        self.timer.timeout.connect(self._check)
        lessons.changed.connect(self._begin)
        progress.cleared.connect(self._begin)
        progress.cleared.connect(self.decided)
        studies = (view.changed for view in panes.views.values() if isinstance(view, StudyView))
        for signal in (app.engine.published, panes.lift.changed, *studies):
            signal.connect(self._schedule)

    @property
    def verdict(self) -> Verdict:
        return self.attempt.verdict

    @property
    def is_solved(self) -> bool:
        return self.verdict == "solved"

    @property
    def _task(self) -> Task | None:
        return self._lessons.step.task if self._lessons.step else None

    def situation(self) -> Situation:
        app, project = self._app, self._lessons.on_show
        start = project.experiment if project else app.experiment
        return Situation(start, app.engine.snapshot, self._panes.arrangement())

    def reply(self, reply: Reply) -> None:
        if task := self._task:
            self.attempt = Attempt(task.mark(reply), reply)
            self.progress.keep(self._lessons.index, reply)
            self.decided.emit()

    def record_state(self) -> None:
        """In a students' copy: the reply is what the task measures, once training has settled."""
        self._is_to_record = True
        self._schedule()

    def _begin(self) -> None:
        self._round, self._is_to_record = self._round + 1, False
        task, index = self._task, self._lessons.index
        reply = self.progress.replies.get(index)
        verdict = task.mark(reply) if task and not task.conditions else "open"
        is_earlier = reply is not None and index not in self.progress.given_now
        self.attempt = Attempt(verdict, reply, is_earlier)
        self._schedule()

    def _schedule(self) -> None:
        task = self._task
        is_watched = self._is_to_record or (task and task.conditions and not self.is_solved)
        if is_watched and not (self._lessons.is_editing or self.timer.isActive()):
            self.timer.start()

    def _check(self) -> None:
        app, step = self._app, self._lessons.step
        is_live = step and step.project and step.project is self._lessons.on_show
        if step and step.task and is_live and app.engine.answered and app.engine.snapshot.settled:
            measured = at_once(partial(step.task.measured, self.situation()))
            app.jobs.start("", measured, partial(self._decide, self._round), queue="tasks")

    def _decide(self, asked: int, measured: Measured) -> None:
        if asked != self._round or not (task := self._task) or self.is_solved:
            return
        verdict = task.mark(measured)
        if self._is_to_record or verdict == "solved":
            self._is_to_record = False
            self.reply(measured)
        elif task.conditions and verdict != self.verdict:
            self.attempt = replace(self.attempt, verdict=verdict)
            self.decided.emit()
