"""Checking the step's task whenever the picture has come to rest."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from kvis.core.steps import at_once
from kvis.lab.lessons.measures import Situation
from kvis.lab.lessons.tasks import Task, Verdict
from kvis.lab.projects import Project
from kvis.ui.lessons.classroom import Classroom
from kvis.ui.views.panes import Panes
from kvis.ui.views.study import StudyView
from kvis.ui.workbench import Workbench

_Posed = tuple[Project | None, Task | None]
_REST = 150  # milliseconds


class Judge(QObject):
    """A task stays solved, so that the student can play on, until its step is opened again."""

    decided = Signal()

    def __init__(self, bench: Workbench, classroom: Classroom, panes: Panes) -> None:
        super().__init__(classroom)
        self._bench, self._classroom, self._panes = bench, classroom, panes
        self.verdict: Verdict = "open"
        self.ever_solved: set[_Posed] = set()
        self._round = 0
        self._timer = QTimer(self, singleShot=True, interval=_REST)
        self._timer.timeout.connect(self._judge)
        classroom.changed.connect(self._begin)
        studies = (view.changed for view in panes.views.values() if isinstance(view, StudyView))
        for signal in (bench.published, panes.lift.changed, *studies):
            signal.connect(self._schedule)

    @property
    def is_solved(self) -> bool:
        return self.verdict == "solved"

    @property
    def is_pending(self) -> bool:
        return self._timer.isActive()

    def situation(self) -> Situation:
        bench, project = self._bench, self._classroom.on_show
        start = project.experiment if project else bench.experiment
        return Situation(start, bench.snapshot, self._panes.arrangement())

    def _begin(self) -> None:
        self.verdict, self._round = "open", self._round + 1
        if not self._classroom.lesson:
            self.ever_solved.clear()
        self._schedule()

    def _schedule(self) -> None:
        step = self._classroom.step
        if step and step.task and not (self.is_solved or self._timer.isActive()):
            self._timer.start()

    def _judge(self) -> None:
        bench, step = self._bench, self._classroom.step
        is_live = step and step.project and step.project is self._classroom.on_show
        if step and step.task and is_live and bench.answered and bench.snapshot.settled:
            verdict = at_once(partial(step.task.verdict, self.situation()))
            then = partial(self._decide, self._round, (step.project, step.task))
            bench.start("", verdict, then, lane="tasks")

    def _decide(self, asked: int, which: _Posed, verdict: Verdict) -> None:
        if asked == self._round and self.verdict not in (verdict, "solved"):
            self.verdict = verdict
            if self.is_solved:
                self.ever_solved.add(which)
            self.decided.emit()
