"""Which lesson is open and at which step, and the state that each step was left in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from kvis.core.arrays import Array
from kvis.core.steps import Steps, within
from kvis.engine.experiment import Experiment
from kvis.engine.messages import Command
from kvis.engine.worker import EngineState
from kvis.lessons import course
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.prose import formulas
from kvis.project import Project
from kvis.project.document import Document, Storage, Version
from kvis.project.layout import Layout
from kvis.ui.files.projects import ProjectController
from kvis.ui.lessons.progress import ProgressKeeper
from kvis.ui.state import AppState
from kvis.ui.tools import TOOLS
from kvis.ui.typesetter import outlines_of
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action

_MOST_TRAININGS = 4  # each holds a copy of its data, so older steps keep only their model
Key = tuple[Project, bool]  # the flag is True in the editor, whose changes are kept separately
_Place = tuple[Lesson, str, int]


@dataclass(eq=False)
class StepState:
    project: Project
    document: Document
    engine_state: EngineState | None
    layout: Layout
    opened: Version
    with_model: Experiment  # with its model, as of when the step was left

    @property
    def is_untouched(self) -> bool:
        return self.document.version is self.opened

    @property
    def is_live(self) -> bool:
        """Whether its training is still its own: a later step may have taken it over."""
        latest = self.engine_state and self.engine_state.latest
        return bool(latest and latest.experiment is self.document.experiment)


class StepStates:
    def __init__(self) -> None:
        self._left: dict[Key, StepState] = {}

    def leave(self, state: StepState, by_author: bool) -> None:
        self._left[state.project, by_author] = state
        for old in list(self._left.values())[:-_MOST_TRAININGS]:
            old.engine_state = None

    def forget(self, *, by_author: bool) -> None:
        self._left = {key: state for key, state in self._left.items() if key[1] != by_author}

    def resumed(self, project: Project, by_author: bool) -> StepState | None:
        state = self._left.pop((project, by_author), None)
        if state and not state.is_live:
            state.document.keep(state.with_model)
            state.engine_state = None
        return state

    def first(self, step: Step, project: Project) -> StepState:
        """A step's first state. It reuses the training of an earlier step with the same setup."""
        experiment, engine_state = project.experiment, None
        shares = step.start == "train" and not experiment.trained
        for state in self._left.values() if shares else ():
            if state.project.experiment is project.experiment and state.is_untouched:
                if state.is_live:
                    experiment, engine_state = state.document.experiment, state.engine_state
                elif (model := state.with_model.trained) and model.ending != "paused":
                    experiment, engine_state = state.with_model, None
        document = Document(experiment)
        layout, opened = project.layout, document.version
        return StepState(project, document, engine_state, layout, opened, experiment)


def restarted(state: StepState) -> StepState:
    """The step as it first was. The restart is an edit, so it can be undone."""
    document, project = state.document, state.project
    document.keep(state.with_model)
    document.version.layout = state.layout
    document.begin(project.experiment, "Restart This Step", Storage(project.experiment))
    return StepState(project, document, None, project.layout, document.version, project.experiment)


class LessonController(QObject):
    """Each step keeps the student's changes until it is restarted or the lesson is closed."""

    changed = Signal()

    def __init__(
        self, app: AppState, projects: ProjectController, panes: Panes, progress: ProgressKeeper
    ) -> None:
        super().__init__(projects)
        self._progress = progress
        self.on_trial: Lesson | None = None  # a draft that its author tries out
        self._app, self._projects, self._panes = app, projects, panes
        self.lesson: Lesson | None = None
        self.name, self.index = "", 0  # the name is set only for a built-in lesson
        self.is_editing = False
        self.states = StepStates()
        self._state: StepState | None = None  # None while the user's own work is shown
        self._by_author = False  # whether that step was opened in the editor
        self._detours: list[_Place] = []  # where to return after following a timeline's link
        self._asked = 0
        self.next = action(self, "&Next Step", partial(self._turn, 1), "PgDown", short="Next")
        self.back = action(self, "&Previous Step", partial(self._turn, -1), "PgUp", short="Back")
        self.onward = action(self, "Finish", self._go_onward)
        self.restart = action(
            self, "&Restart This Step", self._restart, "Shift+R", glyph="ph.arrows-clockwise"
        )
        projects.leaving.connect(self._leave_step)
        projects.taken_back.connect(self._follow_own_work)
        self.changed.connect(self._follow_place)
        self.changed.connect(self._refresh)
        self._refresh()

    @property
    def step(self) -> Step | None:
        return self.lesson.steps[self.index] if self.lesson and self.lesson.steps else None

    @property
    def on_show(self) -> Project | None:
        return self._state.project if self._state else None

    @property
    def is_altered(self) -> bool:
        return bool(self._state and not self._state.is_untouched)

    @property
    def _keeps_progress(self) -> bool:
        return not (self.is_editing or self.lesson is self.on_trial or self.name == course.TALK)

    def _follow_place(self) -> None:
        is_kept = self._keeps_progress
        self._progress.follow(self.lesson, self.name, self.index, is_kept=is_kept)

    def fetch(self, title: str, steps: Steps[Lesson], then: Callable[[Lesson], object]) -> None:
        """Read a lesson and typeset its first step. A later call supersedes this one."""
        self._asked += 1
        asked = self._asked

        def arrive(result: tuple[Lesson, dict[str, list[Array]]]) -> None:
            for formula, outlines in result[1].items():
                self._app.typesetter.keep(formula, outlines)
            if asked == self._asked:
                then(result[0])

        self._app.jobs.start(title, _typeset(steps), arrive)

    def begin(
        self, lesson: Lesson, name: str = "", index: int | None = None, *, detour: bool = False
    ) -> None:
        """Without an index, the student goes on from the step that they reached."""
        here = [(self.lesson, self.name, self.index)] if self.lesson else []
        self._detours = [*self._detours, *here] if detour else []
        self.lesson, self.name, self.is_editing = lesson, name, False
        if index is None:
            resumes = self._keeps_progress and not detour
            index = self._progress.start_of(lesson, name) if resumes else 0
        self.go(index)

    def open_built_in(self, name: str, *, detour: bool = False) -> None:
        begin = partial(self.begin, name=name, detour=detour)
        self.fetch("Opening the lesson", course.load_lesson(name), begin)

    def revise(self, lesson: Lesson, index: int) -> None:
        """Show an edited lesson. If the panes show the user's own work, they keep it."""
        self.lesson, self.name, self.index = lesson, "", max(0, min(index, len(lesson.steps) - 1))
        step = self.step
        if self._state and step and step.project and not self._shows(step.project):
            self.go(self.index)
        else:
            self.changed.emit()

    def _shows(self, project: Project) -> bool:
        return project is self.on_show and self.is_editing == self._by_author

    def stand_for(self, project: Project) -> None:
        """Record that the open step's state, with its changes, is now saved as `project`."""
        if state := self._state:
            self._state = replace(state, project=project, opened=state.document.version)

    def go(self, index: int) -> None:
        self.index = index
        step = self.step
        if step and step.project:
            if not self._shows(step.project):
                self._open(step, step.project)
        elif not (self.is_editing or self._projects.is_aside):
            # A text page hides the panes, where keys could otherwise edit the user's work unseen.
            self._projects.set_aside()
            with self._app.engine.together():
                self._app.use(Document(Experiment.opening()), EngineState())
                self._panes.arrange(Layout())
        self.changed.emit()
        for ahead in self.lesson.steps[index + 1 : index + 3] if self.lesson else ():
            for formula in step_formulas(ahead):
                self._app.typesetter.path(formula, is_authored=True)

    def leave(self) -> None:
        self._asked += 1
        self.lesson, self.name, self.index, self.is_editing = None, "", 0, False
        self._projects.take_back()
        self.states.forget(by_author=False)
        self._detours, self.on_trial = [], None
        self.changed.emit()

    def _follow_own_work(self) -> None:
        if self.lesson and not self.is_editing:
            self.leave()
        self.changed.emit()

    def _turn(self, pages: int) -> None:
        assert self.lesson
        if 0 <= self.index + pages < len(self.lesson.steps):
            self.go(self.index + pages)
        else:
            self._go_onward()

    def _leave_step(self) -> None:
        if state := self._state:
            state.with_model, state.layout = self._app.with_model(), self._panes.arrangement()
            self.states.leave(state, self._by_author)
        self._state = None

    def _restart(self) -> None:
        if (step := self.step) and step.project:
            self._open(step, step.project, afresh=True)
            self.changed.emit()

    def _open(self, step: Step, project: Project, *, afresh: bool = False) -> None:
        app = self._app
        self._projects.set_aside()
        self._leave_step()
        known = self.states.resumed(project, self.is_editing)
        with app.engine.together():
            state = restarted(known) if known and afresh else known
            state = self._state = state or self.states.first(step, project)
            is_new = state is not known or state.engine_state is None
            state.engine_state = state.engine_state or EngineState()
            self._by_author = self.is_editing
            app.use(state.document, state.engine_state)
            self._panes.arrange(state.layout)
            if is_new and not app.experiment.trained:
                app.engine.command(Command("reset" if step.start == "wait" else "start"))
        app.notices.tell("")
        if step.tool in TOOLS:
            app.pointer.set_pen(tool=step.tool, label=0)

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
        self.next.setEnabled(self.index + 1 < count or bool(self._detours or self._following))
        self.back.setEnabled(self.index > 0 or bool(self._detours))
        self.restart.setEnabled(bool(self.step and self.step.project))
        onward = "Next lesson" if self._following else "Finish"
        self.onward.setText("Back to the timeline" if self._detours else onward)


def step_formulas(step: Step) -> list[str]:
    asked = step.task.texts if step.task else ()
    return formulas("\n".join((step.title, step.text, step.notes, *asked)))


def _typeset(steps: Steps[Lesson]) -> Steps[tuple[Lesson, dict[str, list[Array]]]]:
    lesson, outlines = (yield from within(steps, 0, 0.8)), {}
    for formula in step_formulas(lesson.steps[0]) if lesson.steps else ():
        yield 0.9
        outlines[formula] = outlines_of(formula, is_authored=True)
    return lesson, outlines
