"""Training and drawing every position of one step's sliders, as far as time and size allow.

A position has a value for each control. The controls are moved one at a time from the start, and
also from the task's solution if that changes several of them.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.settings import Number
from kvis.core.steps import Steps
from kvis.export.web.controls import TRAINING, Control
from kvis.export.web.panes import Pane
from kvis.export.web.scenes import LIFT_STEPS, LIFTS
from kvis.export.web.states import State, timer, trained, unless
from kvis.export.web.store import Json, Store
from kvis.lessons.measures import SETTING
from kvis.lessons.tasks import Task
from kvis.plots.description import default_caption

Position = tuple[Any, ...]


@dataclass(frozen=True)
class Limits:
    slider: float = 10  # seconds for the values of one slider
    search: float = 10  # seconds to find a value that solves a task
    stated: float = 60  # seconds for a value that a task names, and for a model that waits
    step_megabytes: float = 8
    page_megabytes: float = 60  # past it, a step gets no more than its first frame


LIMITS = Limits()


class Frames:
    def __init__(
        self,
        base: State,
        controls: Sequence[Control],
        store: Store,
        device: str,
        task: Task | None = None,
    ) -> None:
        self._base, self._controls, self._store, self._device = base, controls, store, device
        self._task = task if task and task.conditions else None
        self._start = tuple(control.start for control in controls)
        self._most_megabytes = min(store.megabytes + LIMITS.step_megabytes, LIMITS.page_megabytes)
        self._frames: dict[Position, Json] = {}
        self._tried: set[Position] = set()
        self._named: list[Position] = []  # solutions that the task itself names
        self.panes = Pane.all_of(base.project.layout)
        self.shortened: list[str] = []  # the labels of the controls that lack some values

    def compute(self) -> Steps[None]:
        yield from self._draw(self._start, self._base)
        stated = self._stated()
        if stated != self._start:
            yield from self._add(stated, timer(LIMITS.stated))
        if (task := self._task) and not self._solving():
            yield from self._search(lambda control: control.named_in(task))
        self._named = self._solving()
        count = len(self._controls)
        for index in range(count):
            yield index / count
            yield from self._sweep(self._start, index)
        changed = [index for index in range(count) if stated[index] != self._start[index]]
        for index in changed if changed[1:] and stated in self._frames else ():
            yield from self._sweep(stated, index)
        if self._task and not self._solving():
            yield from self._search(Control.fine_grid)

    def _stated(self) -> Position:
        """With the values that the task's conditions name, where the start does not meet them."""
        values = list(self._start)
        for condition in self._task.conditions if self._task else ():
            for index, control in enumerate(self._controls):
                kind, value = control.kind, condition.value
                if SETTING + control.key != condition.measure or condition.accepts(values[index]):
                    continue
                if isinstance(kind, Number) and kind.slider and not isinstance(value, str):
                    value = math.inf if kind.infinite and value > kind.slider[1] else value
                    with suppress(ValueError):
                        values[index] = kind.check(value)
                elif value in control.values:
                    values[index] = value
        return tuple(values)

    def _sweep(self, anchor: Position, index: int) -> Steps[None]:
        control, is_late = self._controls[index], timer(LIMITS.slider)
        values = control.nearest_first() if control.kind else _spread(control.values)
        deadline, cost = perf_counter() + LIMITS.slider, 0.0
        for value in values:
            began = perf_counter()
            is_full = self._store.megabytes > self._most_megabytes
            position = (*anchor[:index], value, *anchor[index + 1 :])
            if is_full or began + cost > deadline or not (yield from self._add(position, is_late)):
                self.shortened.append(control.label)
                return
            cost = perf_counter() - began

    def _search(self, candidates: Callable[[Control], list[Any]]) -> Steps[None]:
        """Adds the first of these values that solves the task."""
        is_late = timer(LIMITS.search)
        for index, control in enumerate(self._controls):
            for value in candidates(control):
                position = (*self._start[:index], value, *self._start[index + 1 :])
                if position in self._tried:
                    continue
                self._tried.add(position)
                state = yield from unless(is_late, self._state(position))
                if state and any(self._solves(state)):
                    yield from self._draw(position, state)
                    return

    def _add(self, position: Position, is_late: Callable[[], bool]) -> Steps[bool]:
        """False if it took too long. A value that the data or the model refuses is left out."""
        if position not in self._frames:
            self._tried.add(position)
            state = yield from unless(is_late, self._state(position))
            if state is None:
                return not is_late()
            yield from self._draw(position, state)
        return True

    def _state(self, position: Position) -> Steps[State | None]:
        project, curves = self._base.project, self._base.curves
        try:
            for control, value in zip(self._controls, position, strict=True):
                if value != control.start:
                    project = control.applied(project, value)
                    curves = (
                        replace(curves, now=value) if curves and control.key == TRAINING else curves
                    )
        except KvisError:
            return None
        state = yield from trained(project, self._device, curves)
        # Otherwise the lift's axes could flip from one frame to the next.
        if alignment := self._base.context.memory.get("lift"):
            state.context.memory["lift"] = alignment
        return state

    def _solves(self, state: State) -> list[bool]:
        start = self._base.project.experiment
        return state.solves(self._task, start, LIFTS) if self._task else []

    def _draw(self, position: Position, state: State) -> Steps[None]:
        layout, context, panes = state.project.layout, state.context, []
        for pane in self.panes:
            yield None
            panes.append(pane.drawn(context, layout, self._store, is_first=not self._frames))
        rows = (row for row in state.snapshot.rows if row.kind not in context.viewpoint.hidden)
        model = state.project.experiment.trained
        self._frames[position] = {
            "moment": f"{context.curves.step_name} {model.step:,}" if model else "",
            "panes": panes,
            "model": default_caption(context).replace(" = ", "\u00a0=\u00a0"),  # on one line
            "rows": [(row.label, row.text, row.help) for row in rows],
            "solved": [at for at, is_solved in enumerate(self._solves(state)) if is_solved],
        }

    def _solving(self) -> list[Position]:
        return [position for position, frame in self._frames.items() if frame["solved"]]

    def data(self, *, from_untrained: bool = False) -> Json:
        """For resources/web/step.js. A frame's `at` has an index into each control's values."""
        positions, controls = list(self._frames), list[Json]()
        frames: list[Json] = [frame | {"at": []} for frame in self._frames.values()]
        opening = list(self._start)
        for index, control in enumerate(self._controls):
            if len(values := control.ordered({position[index] for position in positions})) == 1:
                continue
            texts = [control.text(value) for value in values]
            kind = "list" if control.is_list else TRAINING if control.key == TRAINING else "slider"
            controls.append({"label": control.label, "texts": texts, "kind": kind})
            for frame, position in zip(frames, positions, strict=True):
                frame["at"].append(values.index(position[index]))
            if from_untrained and control.key == TRAINING:
                opening[index] = values[0]
        first, lifted = positions.index(tuple(opening)), self._base.project.layout.lifted
        data: Json = {"controls": controls, "frames": frames, "first": first}
        data |= {"lifted": round(lifted * LIFT_STEPS)}
        return data | {"solution": self._solution(data)}

    def _solution(self, data: Json) -> Json | None:
        """The one that the task names, or else the nearest. None if it takes no move at all."""
        frames, positions, lifted = data["frames"], list(self._frames), data["lifted"]
        first = frames[data["first"]]
        if not self._solving() or lifted in first["solved"]:
            return None
        solving = [positions.index(position) for position in self._named or self._solving()]
        moves = {at: np.abs(np.subtract(frames[at]["at"], first["at"])) for at in solving}
        best = min(solving, key=lambda at: moves[at].sum())
        moved = [one["label"] for one, by in zip(data["controls"], moves[best], strict=True) if by]
        lifts = frames[best]["solved"]
        return {"frame": best, "lifted": lifted if lifted in lifts else lifts[-1], "moved": moved}


def _spread(values: Iterable[Any]) -> list[Any]:
    """Every eighth first, then every fourth, and so on: any first part of it spans the range."""
    numbered = sorted(enumerate(values), key=lambda pair: -math.gcd(pair[0], 8))
    return [value for _, value in numbered]
