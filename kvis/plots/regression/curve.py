"""f at some places, with the band round it: an SVR's tube, or a Gaussian process's deviations."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.items import Polygon

NODES = 301  # of a curve over a line
BAND_PAINT = "accent"


@dataclass(frozen=True, eq=False)
class Band:
    """f ± `half`."""

    name: str
    half: Array
    is_tube: bool = False


def band_at(context: PlotContext, X: Array) -> Band | None:
    assert context.fitted
    if tube := context.fitted.regressor.tube:
        return Band("tube f ± ε", np.full(len(X), tube), is_tube=True)
    deviations = context.fitted.deviations(X)
    return None if deviations is None else Band("f ± 2 s.d.", 2 * deviations)


@dataclass(frozen=True, eq=False)
class Curve:
    """f over a line. It is NaN where a typed formula has no value."""

    xs: Array
    points: Array  # the rows that those places stand for
    f: Array
    band: Band | None

    @classmethod
    def of(cls, context: PlotContext, extent: Extent) -> Self:
        assert context.fitted
        xs = extent.grid(NODES // 2 if context.is_draft else NODES, 1)[0]
        if count := len(context.plane.levels[0]):  # f is level within each category's band
            xs = (np.arange(count)[:, None] + (-0.5, 0.499)).ravel()
        points = context.plane.points_at(grid_points(xs, np.zeros(1)))
        return cls(
            xs, points, context.fitted.with_gaps().scores(points)[0], band_at(context, points)
        )

    def at(self, heights: Array) -> Array:
        return np.column_stack([self.xs, heights])

    def areas(self, middle: Array | float, half: Array, opacity: float) -> list[Polygon]:
        """Between middle − half and middle + half: one for each stretch where both are known."""
        low, high = self.at(middle - half), self.at(middle + half)
        known = np.flatnonzero(np.isfinite(high[:, 1]))
        stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
        outlines = (np.vstack([low[rows], high[rows[::-1]]]) for rows in stretches if len(rows))
        return [Polygon(outline, BAND_PAINT, opacity, "margins") for outline in outlines]
