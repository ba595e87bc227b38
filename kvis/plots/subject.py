"""All that a plot may look at, with the work that several plots share done once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.data.dataset import Dataset
from kvis.models.fitted import Fitted, Score
from kvis.plots.extent import Extent
from kvis.plots.marks import Points

MOST_POINTS_DRAWN = 6000


@dataclass(frozen=True)
class Reading:
    """One moment of the learning curves."""

    step: int
    objective: float | None
    training: Score
    held_out: Score | None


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
        assert self.fitted
        return self.fitted.scores(self.data.X[self.shown])

    @cached_property
    def points(self) -> Points:
        rows = self.shown
        ids, labels = self.data.ids[rows], self.data.y[rows]
        support = wrong = nothing = np.zeros(len(rows), dtype=bool)
        if self.fitted:
            support = np.isin(ids, self.fitted.model.support_keys)
            wrong = self.fitted.model.decide(self.scores)[0] != labels
        return Points(self.data.X[rows], labels, ids, self.held_out[rows], support, wrong, nothing)

    def around_data(self, padding: float) -> Extent:
        return Extent.around(self.data.X, padding, equal_axes=self.data.equal_axes)

    def verdicts(self, extent: Extent, side: int) -> tuple[Array, Array]:
        """The winning class and its lead on a square grid, coarser than `side` in a draft."""
        assert self.fitted
        side = max(32, round(side * self.detail))
        xs, ys = extent.grid(side, side)
        winners, leads = np.empty((side, side), dtype=int), np.empty((side, side))
        for rows in blocks(side, 1, cells=16 if self.pause else side):
            if self.pause:
                self.pause()
            decided = self.fitted.model.decide(self.fitted.grid_scores(xs, ys[rows]))
            winners[rows], leads[rows] = (values.reshape(-1, side) for values in decided)
        return winners, leads
