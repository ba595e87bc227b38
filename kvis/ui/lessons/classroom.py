"""Which lesson is open, at which step, and putting a step's experiment in the window."""

from collections.abc import Callable
from functools import partial
from operator import methodcaller

from PySide6.QtCore import QObject, Signal

from kvis.core.arrays import Array
from kvis.core.steps import Steps, within
from kvis.lab.document import Document, Storage, Version
from kvis.lab.experiment import Experiment
from kvis.lab.lessons import course
from kvis.lab.lessons.lesson import Lesson, Step
from kvis.lab.lessons.prose import formulas
from kvis.lab.player import Player
from kvis.lab.projects import Project
from kvis.ui.files.keeping import Keeper
from kvis.ui.tools import TOOLS
from kvis.ui.typesetter import outlines_of
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action
from kvis.ui.workbench import Workbench

_Place = tuple[Lesson, str, int]


class Classroom(QObject):
    """A step always opens as its author left it. Undo brings back what the student did there."""

    changed = Signal()

    def __init__(self, bench: Workbench, keeper: Keeper, panes: Panes) -> None:
        super().__init__(keeper)
        self._bench, self._keeper, self._panes = bench, keeper, panes
        self.lesson: Lesson | None = None
        self.name, self.index = "", 0  # the name is a built-in lesson's
        self.is_editing = False
        self.on_show: Project | None = None  # the step's, unless the user's own work is
        self._opened: Version | None = None
        self._documents: dict[Project, Document] = {}
        self._models: dict[Experiment, Experiment] = {}  # so that slow ones train once
        self._detours: list[_Place] = []  # the timelines that led here
        self._asked = 0
        self.next = action(self, "&Next Step", partial(self._turn, 1), "PgDown")
        self.back = action(self, "&Previous Step", partial(self._turn, -1), "PgUp")
        self.onward = action(self, "Finish", self._go_onward)
        self.restart = action(
            self, "&Restart This Step", self._restart, "Shift+R", glyph="ph.arrows-clockwise"
        )
        keeper.taken_back.connect(self._follow_own_work)
        self.changed.connect(self._refresh)
        self._refresh()

    @property
    def step(self) -> Step | None:
        return self.lesson.steps[self.index] if self.lesson and self.lesson.steps else None

    def fetch(self, title: str, steps: Steps[Lesson], then: Callable[[Lesson], object]) -> None:
        """Reads a lesson and sets its first formulas. Only the last one asked for arrives."""
        self._asked += 1
        asked = self._asked

        def arrive(result: tuple[Lesson, dict[str, list[Array]]]) -> None:
            for formula, outlines in result[1].items():
                self._bench.typesetter.keep(formula, outlines)
            if asked == self._asked:
                then(result[0])

        self._bench.start(title, _typeset(steps), arrive)

    def begin(
        self, lesson: Lesson, name: str = "", index: int = 0, *, detour: bool = False
    ) -> None:
        here = [(self.lesson, self.name, self.index)] if self.lesson else []
        self._detours = [*self._detours, *here] if detour else []
        self.lesson, self.name, self.is_editing = lesson, name, False
        self.go(index)

    def open_built_in(self, name: str, *, detour: bool = False) -> None:
        begin = partial(self.begin, name=name, detour=detour)
        self.fetch("Opening the lesson", course.load_lesson(name), begin)

    def revise(self, lesson: Lesson, index: int) -> None:
        """An author's change, which leaves the window's work alone."""
        self.lesson, self.name, self.index = lesson, "", max(0, min(index, len(lesson.steps) - 1))
        self.changed.emit()

    def go(self, index: int) -> None:
        self.index = index
        step = self.step
        if step and step.project:
            self._open(step, step.project)
        elif not (self.is_editing or self._keeper.is_aside):
            # A page of text hides the panes, where keys would edit the user's work unseen.
            self._keeper.set_aside()
            self._show(Project(Experiment.opening()), Document(Experiment.opening()), cold=True)
        self.changed.emit()
        for ahead in self.lesson.steps[index + 1 : index + 3] if self.lesson else ():
            for formula in _formulas(ahead):
                self._bench.typesetter.path(formula)

    def leave(self) -> None:
        self._asked += 1
        self.lesson, self.name, self.index, self.is_editing = None, "", 0, False
        self._keeper.take_back()
        self._documents, self._models, self._detours = {}, {}, []
        self.changed.emit()

    def _follow_own_work(self) -> None:
        self.on_show = self._opened = None
        if self.lesson and not self.is_editing:
            self.leave()
        self.changed.emit()

    def _turn(self, pages: int) -> None:
        self.go(self.index + pages)

    def _restart(self) -> None:
        if (step := self.step) and step.project:
            self._opened = None
            self._models.pop(step.project.experiment, None)
            self.go(self.index)

    def _open(self, step: Step, project: Project) -> None:
        bench, experiment = self._bench, project.experiment
        self._keeper.set_aside()
        last = self.on_show.experiment if self.on_show else None
        untouched = bench.document.version is self._opened
        if last and untouched and last.waits_for_train and _has_ended(bench):
            self._models[last] = bench.with_model()
        waits = step.start == "wait" and not experiment.trained
        goes_on = untouched and last is experiment and not (waits or experiment.trained)
        if experiment in self._models and bench.snapshot.progress.state == "waiting":
            goes_on = False
        if goes_on:
            experiment = bench.experiment
        elif not waits:
            experiment = self._models.get(experiment, experiment)
        if self.on_show and not untouched:
            bench.document.keep(bench.with_model())
            bench.document.version.layout = self._panes.arrangement()
            self._documents[self.on_show] = bench.document
        with bench.together():
            if document := self._documents.pop(project, None):
                document.begin(experiment, "Restart This Step", Storage(experiment))
            self._show(project, document or Document(experiment), cold=not goes_on)
        if waits:
            bench.command(methodcaller("reset"))
        elif not experiment.trained and (goes_on or experiment.waits_for_train):
            bench.command(_train_unless_done)
        if step.tool in TOOLS:
            bench.set_pen(tool=step.tool, label=0)

    def _show(self, project: Project, document: Document, *, cold: bool) -> None:
        bench = self._bench
        self.on_show, self._opened = project, document.version
        with bench.together():
            bench.use(document, cold=cold)
            self._panes.arrange(project.layout)
        bench.tell("")

    @property
    def _following(self) -> course.Entry | None:
        entries = [entry for entry in course.contents() if entry.number] if self.name else []
        names = [entry.name for entry in entries]
        return entries[names.index(self.name) + 1] if self.name in names[:-1] else None

    def _go_onward(self) -> None:
        if self._detours:
            self.lesson, self.name, index = self._detours.pop()
            self.go(index)
        elif following := self._following:
            self.open_built_in(following.name)
        else:
            self.leave()

    def _refresh(self) -> None:
        count = len(self.lesson.steps) if self.lesson else 0
        self.next.setEnabled(self.index + 1 < count)
        self.back.setEnabled(self.index > 0)
        self.restart.setEnabled(bool(self.step and self.step.project))
        self.onward.setText(
            "Back to the timeline"
            if self._detours
            else "Next lesson"
            if self._following
            else "Finish"
        )


def _has_ended(bench: Workbench) -> bool:
    return bench.answered and bench.snapshot.progress.state in ("converged", "finished")


def _train_unless_done(player: Player) -> None:
    if player.progress.state in ("waiting", "paused", "rewound"):
        player.play()


def _formulas(step: Step) -> list[str]:
    asked = (step.task.text, step.task.answer) if step.task else ()
    return formulas("\n".join((step.title, step.text, *asked)))


def _typeset(steps: Steps[Lesson]) -> Steps[tuple[Lesson, dict[str, list[Array]]]]:
    lesson, outlines = (yield from within(steps, 0, 0.8)), {}
    for formula in _formulas(lesson.steps[0]) if lesson.steps else ():
        yield 0.9
        outlines[formula] = outlines_of(formula)
    return lesson, outlines
