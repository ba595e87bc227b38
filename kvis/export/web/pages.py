"""Saving a lesson or a project as a web page."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kvis.core.errors import KvisError
from kvis.core.files import save
from kvis.core.steps import Result, Steps, relayed
from kvis.engine.experiment import Experiment
from kvis.export.page import ALL
from kvis.export.web import controls, document, frames
from kvis.export.web.frames import Frames
from kvis.export.web.panes import PROJECT_ROOM, ROOM
from kvis.export.web.states import State, timer, trained, unless, untrained
from kvis.export.web.store import Store
from kvis.lessons.lesson import Lesson, Step
from kvis.lessons.measures import SETTING
from kvis.lessons.shaping import shaped
from kvis.lessons.tasks import Task
from kvis.plots.readings import Curves
from kvis.project import Project
from kvis.project.figure import FigureEdits

_REMEMBERED = 4  # models that later steps may share; each has a timeline, which is large


def save_lesson_page(
    lesson: Lesson, path: Path, device: str = "auto", theme: str = ""
) -> Steps[str]:
    """`theme` is the one that the page opens in; by default, that of the reader's system."""
    lesson.check_has_steps()
    store, sections, steps, short = Store(), [], [], []
    known: dict[Experiment, State] = {}
    for number, step in enumerate(lesson.steps, 1):
        start, end = (n / len(lesson.steps) for n in (number - 1, number))
        yield start
        made, data = None, None
        if step.project:
            made = yield from _onwards(
                _frames_of(step, step.project, known, store, device), start, end
            )
            data = made.data(from_untrained=step.waits_for_train)
            data["hasResults"] = bool({"result", "sidebar"} & set(step.controls))
            short += [f"{label} in step {number}" for label in made.shortened]
        sections.append(document.step_section(number, step, made.panes if made else [], data))
        steps.append(data and store.json(data))
    page = document.lesson_page(lesson, sections, store.finish(steps), theme)
    return (yield from save(path, page, _note(page, short)))


def _frames_of(
    step: Step, project: Project, known: dict[Experiment, State], store: Store, device: str
) -> Steps[Frames]:
    experiment, waits, may_train = project.experiment, step.waits_for_train, step.offers_train
    layout = replace(shaped(project, ROOM), figure=FigureEdits())  # as the step looks in the window
    project = Project(experiment.as_trained(), layout)
    if waits and not may_train:
        base = yield from untrained(project)
    elif earlier := known.get(experiment):
        project = replace(project, experiment=earlier.project.experiment)
        base = yield from trained(project, device, earlier.curves)
    else:
        limit = frames.LIMITS.stated if waits else float("inf")
        base = known[experiment] = yield from trained(project, device, pause_after=limit)
        if len(known) > _REMEMBERED:
            del known[next(iter(known))]
    asked = [name.removeprefix(SETTING) for name in (step.task.measures if step.task else ())]
    offered = controls.settings(base.project, step.controls, asked)
    if "sidebar" in step.controls and not offered:
        offered = controls.settings(base.project, asked) or controls.main_settings(base.project)
    return (yield from _computed(base, offered, may_train, store, device, step.task))


def save_project_page(
    project: Project,
    name: str,
    path: Path,
    device: str = "auto",
    theme: str = "",
    curves: Curves | None = None,
) -> Steps[str]:
    """`name` is the title, unless its figure has one. The window's `curves` hold the timeline."""
    experiment, store = project.experiment, Store()
    if experiment.obstacle and not experiment.trained:
        raise KvisError(f"There is no model to export. {experiment.obstacle}")
    project = replace(
        project, experiment=experiment.as_trained(), layout=shaped(project, PROJECT_ROOM)
    )
    base = yield from _onwards(trained(project, device, curves), 0, 0)
    if base.trouble:
        raise KvisError(base.trouble)
    offered = controls.main_settings(base.project)
    made = yield from _onwards(_computed(base, offered, True, store, device), 0.1, 1)
    data = store.finish([store.json(made.data() | {"hasResults": True})])
    edits = project.layout.figure
    view, has_caption = edits.view or ALL, base.context.shows("caption")
    title = edits.titles.get(view, "").strip() or name
    caption = edits.captions.get(view, "") if has_caption else ""
    page = document.project_page(title, caption, made.panes, data, theme)
    return (yield from save(path, page, _note(page, made.shortened)))


def _computed(
    base: State,
    offered: list[controls.Control],
    with_training: bool,
    store: Store,
    device: str,
    task: Task | None = None,
) -> Steps[Frames]:
    lacking: list[str] = []
    if with_training and base.context.fitted and not base.context.is_foreign:
        if not (base.curves and base.curves.frames[1:]):
            timed = yield from _with_timeline(base, device)
            base, lacking = (timed, []) if timed else (base, ["Training"])
        if base.curves and (training := controls.training(base, base.curves)):
            offered = [*offered, training]
    made = Frames(base, [*offered, *controls.of_views(base)], store, device, task)
    yield from made.compute()
    made.shortened += lacking
    return made


def _with_timeline(base: State, device: str) -> Steps[State | None]:
    """A file holds no timeline, so its model is trained again.

    None if that takes too long, or another path than a network that was edited on its way.
    """
    experiment, saved = base.project.experiment, base.project.experiment.trained
    fresh = trained(replace(base.project, experiment=replace(experiment)), device)
    again = yield from unless(timer(frames.LIMITS.slider), fresh)
    if not (
        saved and again and (curves := again.curves) and (end := again.project.experiment.trained)
    ):
        return None
    if experiment.model.is_solver and saved.ending == end.ending == "converged":
        same = replace(saved, step=end.step, readings=end.readings)
        return State(replace(base.project, experiment=experiment.with_trained(same)), curves)
    path = {reading.step: reading.training for reading in end.readings}
    is_same = all(path.get(r.step, r.training) == r.training for r in saved.readings)
    frames_so_far = [(step, fitted) for step, fitted in curves.frames if step <= saved.step]
    kept = replace(curves, readings=saved.readings, frames=frames_so_far)
    return State(base.project, kept) if is_same and saved.readings else None


def _onwards(steps: Steps[Result], start: float, end: float) -> Steps[Result]:
    """As `within`, but the progress stands still while a part does not know its share."""
    reached = start

    def relay(share: float | None) -> float:
        nonlocal reached
        reached = max(reached, start + (share or 0) * (end - start))
        return reached

    return relayed(steps, relay)


def _note(page: bytes, shortened: Iterable[str]) -> str:
    size, names = f"It is {len(page) / 1e6:.1f} MB.", ", ".join(dict.fromkeys(shortened))
    return f"{size} Some values of these sliders are left out: {names}." if names else size
