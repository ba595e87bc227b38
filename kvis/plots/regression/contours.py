"""The contour lines of a field of values, with their numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots import regions
from kvis.plots.extent import Extent, Graph, Ticks, ticks
from kvis.plots.items import Item
from kvis.plots.placing import Obstacles, half_size
from kvis.plots.shapes import tagged
from kvis.plots.text import TICK_SIZE

_MOST_LEVELS = 11
_NUDGE = 1e-4  # of the range of the levels
_MOST_TRIED = 40  # places for a number
_INSET, _POINT_REACH = -18, 7  # pixels


@dataclass(frozen=True, eq=False)
class Contours:
    levels: Ticks
    curves: list[Array]  # of each level

    @classmethod
    def of(cls, extent: Extent, values: Array, low: float, high: float) -> Self:
        """At round numbers from low to high."""
        levels = ticks(low, high, _MOST_LEVELS) if high - low > 1e-12 * abs(high) else []
        # Where the field is flat at a round number, its rounding would cross that level all over.
        nudged = [level + _NUDGE * (high - low) for level, _ in levels]
        return cls(levels, regions.contours(extent, values, nudged))

    @property
    def flat(self) -> Array:
        return regions.joined([curve for curve in self.curves if len(curve)])

    @property
    def raised(self) -> Array:
        """Each at the height of its level."""
        pairs = zip(self.levels, self.curves, strict=True)
        curves = [np.insert(curve, 2, level, axis=1) for (level, _), curve in pairs if len(curve)]
        return regions.joined(curves) if curves else np.empty((0, 3))

    def numbers(self, points: Array, graph: Graph) -> Iterator[Item]:
        """One for each level that has a place clear of the points and of the other numbers."""
        obstacles = Obstacles(graph.box).add(graph.to_pixels(points), _POINT_REACH)
        for (_, text), curve in zip(self.levels, self.curves, strict=True):
            spots = graph.to_pixels(curve[:: 1 + len(curve) // _MOST_TRIED])
            spots, half = spots[graph.holds(spots, _INSET)], half_size(text, TICK_SIZE) + 1
            # From the edge inwards, as the middle has the points.
            middle = np.add(graph.box[:2], np.divide(graph.box[2:], 2))
            spots = spots[np.argsort(-np.linalg.norm(spots - middle, axis=1))]
            if obstacles.room(spots, half).max(initial=-1) > 0:
                yield from tagged(obstacles.place(spots, half), text, "muted", TICK_SIZE)
