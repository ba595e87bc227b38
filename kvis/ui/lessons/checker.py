"""Checking the step's task whenever training and drawing have settled."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from kvis.core.steps import at_once
from kvis.lessons.measures import Situation
from kvis.lessons.tasks import Task, Verdict
from kvis.project import Project
from kvis.ui.lessons.controller import LessonController
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.views.study import StudyView

_TaskKey = tuple[Project | None, Task | None]
_DELAY = 150  # milliseconds


class TaskChecker(QObject):
    """Once solved, a task stays solved until its step is reopened, so the student can play on."""

    decided = Signal()

    def __init__(self, app: AppState, lessons: LessonController, panes: Panes) -> None:
        super().__init__(lessons)
        self._app, self._lessons, self._panes = app, lessons, panes
        self.verdict: Verdict = "open"
        self.ever_solved: set[_TaskKey] = set()
        self._round = 0
        self._timer = QTimer(self, singleShot=True, interval=_DELAY)
        self._timer.timeout.connect(self._check)
        lessons.changed.connect(self._begin)
        studies = (view.changed for view in panes.views.values() if isinstance(view, StudyView))
        for signal in (app.published, panes.lift.changed, *studies):
            signal.connect(self._schedule)

    @property
    def is_solved(self) -> bool:
        return self.verdict == "solved"

    @property
    def is_pending(self) -> bool:
        return self._timer.isActive()

    def situation(self) -> Situation:
        app, project = self._app, self._lessons.on_show
        start = project.experiment if project else app.experiment
        return Situation(start, app.snapshot, self._panes.arrangement())

    def _begin(self) -> None:
        self.verdict, self._round = "open", self._round + 1
        if not self._lessons.lesson:
            self.ever_solved.clear()
        self._schedule()

    def _schedule(self) -> None:
        step = self._lessons.step
        if step and step.task and not (self.is_solved or self._timer.isActive()):
            self._timer.start()

    def _check(self) -> None:
        app, step = self._app, self._lessons.step
        is_live = step and step.project and step.project is self._lessons.on_show
        if step and step.task and is_live and app.answered and app.snapshot.settled:
            verdict = at_once(partial(step.task.verdict, self.situation()))
            then = partial(self._decide, self._round, (step.project, step.task))
            app.start("", verdict, then, lane="tasks")

    def _decide(self, asked: int, which: _TaskKey, verdict: Verdict) -> None:
        if asked == self._round and self.verdict not in (verdict, "solved"):
            self.verdict = verdict
            if self.is_solved:
                self.ever_solved.add(which)
            self.decided.emit()
