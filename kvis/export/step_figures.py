"""A step's panes, or its picture, as a figure that can be fitted to any room on a page."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.engine.results import game_rows, result_rows
from kvis.export.blocks import Block, Column, height_of, joined
from kvis.export.canvas import Canvas
from kvis.export.figure import Panel, draw_panel, make_panel
from kvis.export.page import ALL, Page, Size
from kvis.lessons.lesson import Step, opened
from kvis.lessons.measures import key_of
from kvis.lessons.shaping import Room, fitted, picture_score, proportions
from kvis.models.dqn.policy import Policy
from kvis.plots.context import PlotContext
from kvis.plots.description import setting_phrase
from kvis.plots.proportions import Proportions
from kvis.plots.text import caption
from kvis.project import Project
from kvis.project.figure import LEAST_SIDE
from kvis.project.layout import Layout

_NOTE_SIZE, _MOST_ENLARGED = 13, 2


class _Unscaled(Page):
    """Its panels are drawn in the pixels of a larger page, however small it is."""

    @property
    def scale(self) -> float:
        return 1


@dataclass(frozen=True)
class PictureFigure:
    picture: bytes

    @cached_property
    def _pixels(self) -> tuple[int, int]:
        return opened(self.picture).size

    def size_in(self, room: Room) -> Room:
        width, height = self._pixels
        times = min(room[0] / width, room[1] / height, _MOST_ENLARGED)
        return width * times, height * times

    def score(self, room: Room) -> float:
        return math.log(math.prod(self.size_in(room)))

    def block(self, room: Room) -> Block:
        width, height = self.size_in(room)

        def draw(canvas: Canvas, left: float, top: float) -> None:
            canvas.move_to(left + (room[0] - width) / 2, top)
            canvas.image((0, 0, width, height), np.asarray(opened(self.picture)), smooth=True)

        return Block(height, draw)

    def made(self, room: Room) -> Steps[Block]:
        yield 0
        return self.block(room)


@dataclass(frozen=True, eq=False)
class PanesFigure:
    project: Project  # trained
    note: str  # under it: what the app shows beside the panes
    has_failed: bool

    @cached_property
    def _layout(self) -> Layout:
        return self.project.layout.suited_to(self.project.experiment.data.form)

    @cached_property
    def _shapes(self) -> dict[str, Proportions]:
        return proportions(self.project, tuple(self._layout.boxes((1, 1))))

    @property
    def has_two_rows(self) -> bool:
        return len(self._shapes) > 2

    def _notes(self, room: Room) -> list[Block]:
        return Column(room[0] - 24, _NOTE_SIZE, math.inf).text(self.note, "italic")

    def _for_panes(self, room: Room) -> Room:
        return room[0], max(LEAST_SIDE, room[1] - height_of(self._notes(room)))

    def size_in(self, room: Room) -> Room:
        width, height = fitted(self._layout, self._shapes, self._for_panes(room)).size
        return width, height + height_of(self._notes(room))

    def score(self, room: Room) -> float:
        return picture_score(self._layout, self._shapes, self._for_panes(room))

    def made(self, room: Room) -> Steps[Block]:
        layout = fitted(self._layout, self._shapes, self._for_panes(room))
        width, height = (max(LEAST_SIDE, side) for side in layout.size)
        context = self.project.context()
        context = replace(context, hint="No model.") if self.has_failed else context
        page, panels = _Unscaled(context, layout, ALL, Size((width, height))), list[Panel]()
        for view in page.boxes:
            yield len(panels) / len(page.boxes)
            panels.append(make_panel(page, view))
        notes = self._notes(room)

        def draw(canvas: Canvas, left: float, top: float) -> None:
            inset = (room[0] - width) / 2
            for panel in panels:
                corner = left + inset + panel.corner[0], top + panel.corner[1]
                draw_panel(canvas, replace(panel, corner=corner))
            if notes:
                joined(notes).draw(canvas, left + (room[0] - notes[0].width) / 2, top + height)

        return Block(height + height_of(notes), draw)


def panes_figure(
    step: Step, trained: dict[Experiment, Experiment], device: str
) -> Steps[PanesFigure]:
    """Fully trained and lifted. `trained` keeps the models, for steps that share one."""
    assert step.project
    base, layout, has_failed = step.project.experiment, step.project.layout, False
    if step.task and "lifted" in step.task.measures:
        layout = replace(layout, lifted=1.0)
    waits = step.waits_for_train
    # Such a step shows the data alone: nothing in it asks for Train, or offers it.
    stays = waits and not (step.task or step.offers_train)
    project = Project(base if stays else trained.get(base, base), layout)
    try:
        if not stays:
            project = yield from project.with_model(device)
            trained[base] = project.experiment
        project = yield from project.with_findings(layout.boxes(layout.size))
    except KvisError:  # such as no hard margin, which the step may be there to show
        has_failed = True
    context = project.context()
    if base.data.has_coordinates and not layout.viewpoint.extent:  # as the window fits it
        viewpoint = replace(project.layout.viewpoint, extent=context.plane.around(base.data, 0.1))
        project = replace(project, layout=replace(project.layout, viewpoint=viewpoint))
    results = _results(context, project.experiment) if "result" in step.controls else []
    note = caption(*_settings(step, base), "after training" * (waits and not stays), *results)
    return PanesFigure(project, note.replace("$", "\\$").replace("*", "\\*"), has_failed)


def _settings(step: Step, experiment: Experiment) -> list[str]:
    """The values of the step's controls. Other settings may not have been taught yet."""
    groups: tuple[Settings | None, ...] = (
        experiment.recipe,
        experiment.preparation,
        experiment.model,
    )
    return [
        setting_phrase(key, declaration, value)
        for group in filter(None, groups)
        for key, declaration, value in group.entries()
        if key_of(group, key) in step.controls
    ]


def _results(context: PlotContext, experiment: Experiment) -> list[str]:
    if not context.fitted:
        return []
    if isinstance(context.fitted.model, Policy):
        rows = game_rows(context.fitted.model)
    elif training := context.score(~context.held_out):
        baseline = experiment.shown_baseline
        rows = result_rows(context.fitted, training, context.score(context.held_out), baseline)
    else:
        return []
    shown = (row for row in rows if row.kind not in context.viewpoint.hidden)
    return [f"{row.label} {row.text}".replace(" ", "\N{NO-BREAK SPACE}") for row in shown]
