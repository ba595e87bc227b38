"""One position of a page's sliders, with its trained model, its results and its task's verdict."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter

from kvis.core.errors import KvisError
from kvis.core.steps import Result, Steps, relayed
from kvis.engine.experiment import Experiment
from kvis.engine.messages import Progress, Snapshot
from kvis.engine.results import game_rows, result_rows
from kvis.engine.training import Training
from kvis.export.web.panes import NO_MODEL
from kvis.export.wording import restyled
from kvis.lessons.measures import Situation
from kvis.lessons.tasks import Task
from kvis.models.dqn.policy import Policy
from kvis.plots.context import PlotContext
from kvis.plots.readings import Curves
from kvis.project import Project


@dataclass(frozen=True, eq=False)
class State:
    project: Project
    curves: Curves | None = None  # with the timeline, if the model was trained here
    trouble: str = ""  # why there is no model, such as that no hard margin exists

    @cached_property
    def context(self) -> PlotContext:
        layout = self.project.layout
        context = restyled(self.project.context(), layout.figure.style)
        context = replace(context, views=tuple(layout.boxes(layout.size)))
        hint = context.hint or ("" if context.fitted else self.trouble or NO_MODEL)
        return replace(context, curves=self.curves or context.curves, hint=hint)

    @cached_property
    def snapshot(self) -> Snapshot:
        """What the window's engine would publish."""
        experiment, context = self.project.experiment, self.context
        if not (experiment.trained and (fitted := context.fitted)):
            return Snapshot(0, experiment, context=context)
        progress, facts = (
            Progress(experiment.trained.ending, experiment.trained.step),
            (*fitted.model.facts(), *fitted.remarks),
        )
        snapshot = Snapshot(0, experiment, progress, facts=facts, fitted=fitted, context=context)
        if isinstance(fitted.model, Policy):
            return replace(snapshot, rows=tuple(game_rows(fitted.model)))
        training, held_out = context.score(~context.held_out), context.score(context.held_out)
        if not training:
            return replace(snapshot, held_out=held_out)
        rows = result_rows(fitted, training, held_out, experiment.shown_baseline, facts)
        return replace(snapshot, training=training, held_out=held_out, rows=tuple(rows))

    def solves(self, task: Task, start: Experiment, lifts: list[float]) -> list[bool]:
        """At each of these positions of the lift's slider."""
        found = task.measured(Situation(start, self.snapshot, self.project.layout))
        return [task.mark({**found, "lifted": lifted}) == "solved" for lifted in lifts]


def untrained(project: Project) -> Steps[State]:
    return State((yield from _with_findings(project)))


def _with_findings(project: Project) -> Steps[Project]:
    return relayed(project.with_findings(project.layout.boxes(project.layout.size)), lambda _: None)


def trained(
    project: Project,
    device: str,
    curves: Curves | None = None,
    *,
    pause_after: float = math.inf,
) -> Steps[State]:
    """With its model, its pinned model and its studies. `curves` are a model's that it has."""
    try:
        experiment = yield from project.experiment.at_trained_size()
        if not (experiment.trained or experiment.obstacle):
            training = Training(experiment, device)
            is_late = timer(pause_after)
            yield from unless(lambda: is_late() and training.has_model, training.to_the_end())
            if not training.run.finished:
                training.retire("paused")
            experiment, curves = experiment.with_trained(training.trained()), training.curves
        project = yield from replace(project, experiment=experiment).with_model(device)
        project = yield from _with_findings(project)
    except KvisError as error:  # which a step may be there to show
        return State(project, trouble=str(error))
    return State(project, curves)


def timer(seconds: float) -> Callable[[], bool]:
    """Tells whether that time has passed."""
    end = perf_counter() + seconds
    return lambda: perf_counter() > end


def unless(is_late: Callable[[], bool], steps: Steps[Result]) -> Steps[Result | None]:
    """The result of the steps; or None, if it gets late before they end."""
    with closing(steps):
        while not is_late():
            try:
                next(steps)
            except StopIteration as stop:
                return stop.value
            yield None
    return None
