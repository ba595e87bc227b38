"""The state of each step that has been opened, kept so that the student can return to it."""

from dataclasses import dataclass

from kvis.engine.experiment import Experiment
from kvis.engine.worker import EngineState
from kvis.lessons.lesson import Step
from kvis.project import Project
from kvis.project.document import Document, Storage, Version
from kvis.project.layout import Layout

_MOST_TRAININGS = 4  # each holds a copy of its data, so older steps keep only their model
Key = tuple[Project, bool]  # the flag is True in the editor, whose changes are kept separately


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

    def leave(self, visit: StepState, by_author: bool) -> None:
        self._left[visit.project, by_author] = visit
        for old in list(self._left.values())[:-_MOST_TRAININGS]:
            old.engine_state = None

    def forget(self, *, by_author: bool) -> None:
        self._left = {key: visit for key, visit in self._left.items() if key[1] != by_author}

    def resumed(self, project: Project, by_author: bool) -> StepState | None:
        visit = self._left.pop((project, by_author), None)
        if visit and not visit.is_live:
            visit.document.keep(visit.with_model)
            visit.engine_state = None
        return visit

    def first(self, step: Step, project: Project) -> StepState:
        """A step's first state. It reuses the training of an earlier step with the same setup."""
        experiment, engine_state = project.experiment, None
        shares = step.start == "train" and not experiment.trained
        for visit in self._left.values() if shares else ():
            if visit.project.experiment is project.experiment and visit.is_untouched:
                if visit.is_live:
                    experiment, engine_state = visit.document.experiment, visit.engine_state
                elif (model := visit.with_model.trained) and model.ending != "paused":
                    experiment, engine_state = visit.with_model, None
        document = Document(experiment)
        return StepState(
            project, document, engine_state, project.layout, document.version, experiment
        )


def restarted(visit: StepState) -> StepState:
    """The step as it first was. The restart is an edit, so it can be undone."""
    document, project = visit.document, visit.project
    document.keep(visit.with_model)
    document.version.layout = visit.layout
    document.begin(project.experiment, "Restart This Step", Storage(project.experiment))
    return StepState(project, document, None, project.layout, document.version, project.experiment)
