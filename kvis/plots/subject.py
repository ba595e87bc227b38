"""All that a plot may look at, with the work that several plots share done once."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.data.dataset import Dataset
from kvis.models.fitted import Fitted, Score
from kvis.plots.exam import Exam
from kvis.plots.extent import Extent
from kvis.plots.marks import Points
from kvis.plots.plane import Plane

MOST_POINTS_DRAWN = 6000
_SLICE_SIDE = 112  # of a grid that has no fast path
_MOST_SCORES = 2_000_000  # at a time; many classes have very many pairs


@dataclass(frozen=True)
class Reading:
    """One moment of the learning curves."""

    step: int
    objective: float | None
    training: Score
    held_out: Score | None

    @property
    def numbers(self) -> tuple[float | None, ...]:
        held_out = (self.held_out.accuracy, self.held_out.loss) if self.held_out else (None, None)
        return self.step, self.objective, self.training.accuracy, self.training.loss, *held_out

    @classmethod
    def of_numbers(cls, numbers: Sequence[float]) -> Self:
        """NaN stands for None."""
        objective, _, loss, held_out, held_out_loss = (
            None if np.isnan(number) else number for number in numbers[1:]
        )
        second = None if held_out is None else Score(held_out, held_out_loss)
        return cls(int(numbers[0]), objective, Score(numbers[2], loss), second)


@dataclass(frozen=True)
class Curves:
    readings: Sequence[Reading] = ()
    step_name: str = ""
    now: int | None = None
    note: str = ""


@dataclass(frozen=True)
class Viewpoint:
    """The user's choices that change the marks."""

    extent: Extent | None = None  # of the input view; by default, round the data
    pair: tuple[int, int] | None = (0, 1)  # the classes of the lift; None for the overview
    plane: Plane | None = None


@dataclass(frozen=True, eq=False)
class Subject:
    data: Dataset
    held_out: Array
    fitted: Fitted | None
    hint: str = ""  # why there is no model
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    curves: Curves = field(default_factory=Curves)
    detail: float = 1.0  # a draft has coarser grids
    pause: Callable[[], None] | None = None  # if given, called often; it may raise to give up
    memory: dict[str, Any] = field(default_factory=dict)  # kept between frames, for steadiness
    most_examined: int = sys.maxsize  # a draft judges the model on a sample

    def afresh(self, **changes: Any) -> Self:
        """In full detail, for use beside the worker and without disturbing it."""
        fresh = replace(
            self, detail=1.0, pause=None, memory=dict(self.memory), most_examined=sys.maxsize
        )
        return replace(fresh, **changes)

    @cached_property
    def plane(self) -> Plane:
        return self.viewpoint.plane or Plane.of(self.data)

    @cached_property
    def shown(self) -> Array:
        return self.data.sample(MOST_POINTS_DRAWN)

    @property
    def sample_note(self) -> str:
        if len(self.shown) == len(self.data):
            return ""
        return f"showing {len(self.shown):,} of {len(self.data):,} points"

    @cached_property
    def scores(self) -> Array:
        """Of the points shown."""
        return self._scores(self.shown)

    def _scores(self, rows: Array) -> Array:
        assert self.fitted
        parts = []
        for block in blocks(len(rows), 1, cells=1024):
            if self.pause:
                self.pause()
            parts.append(self.fitted.scores(self.data.X[rows[block]]))
        return np.hstack(parts)

    @cached_property
    def exam(self) -> Exam:
        """On the held-out points, or else the training points."""
        assert self.fitted
        among = self.held_out if self.held_out.any() else ~self.held_out
        rows = self.data.sample(self.most_examined, among)
        which = "held-out" if self.held_out.any() else "training"
        note = f"on {'' if len(rows) == among.sum() else 'a sample of '}{len(rows):,} {which} point"
        note += "" if len(rows) == 1 else "s"
        return Exam(self.fitted.model, self._scores(rows), self.data.y[rows], note)

    @cached_property
    def points(self) -> Points:
        rows = self.shown
        ids, labels = self.data.ids[rows], self.data.y[rows]
        support = wrong = nothing = np.zeros(len(rows), dtype=bool)
        if self.fitted:
            support = np.isin(ids, self.fitted.model.support_keys)
            wrong = self.fitted.model.decide(self.scores)[0] != labels
        places = self.plane.flatten(self.data.X[rows])
        return Points(places, labels, ids, self.held_out[rows], support, wrong, nothing)

    def around_data(self, padding: float) -> Extent:
        return self.plane.around(self.data.X, padding)

    def verdicts(self, extent: Extent, side: int) -> tuple[Array, Array]:
        """The winning class and its lead on a square grid, coarser than `side` in a draft."""
        assert self.fitted
        fitted, whole = self.fitted, self.plane.is_whole
        side = max(32, round((side if whole else min(side, _SLICE_SIDE)) * self.detail))
        xs, ys = extent.grid(side, side)
        winners, leads = np.empty((side, side), dtype=int), np.empty((side, side))
        width = max(len(fitted.model.labels) ** 2 // 2, len(self.data.features))
        at_once = min(_MOST_SCORES // (side * width), (16 if whole else 4) if self.pause else side)
        for rows in blocks(side, 1, cells=at_once):
            if self.pause:
                self.pause()
            if whole:
                scores = fitted.grid_scores(xs, ys[rows])
            else:
                scores = fitted.scores(self.plane.points_at(grid_points(xs, ys[rows])))
            decided = fitted.model.decide(scores)
            winners[rows], leads[rows] = (values.reshape(-1, side) for values in decided)
        return winners, leads
