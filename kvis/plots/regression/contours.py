"""The contour lines of a field of values, with their numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots import regions
from kvis.plots.extent import Extent, Graph, Ticks, ticks
from kvis.plots.items import Item
from kvis.plots.shapes import tagged
from kvis.plots.text import TICK_SIZE, Label

_MOST_LEVELS = 11
_NUDGE = 1e-4  # of the range of the levels
_MOST_TRIED, _MOST_AVOIDED = 40, 200  # places for a number, and points that it keeps clear of
_INSET, _LEAST_ROOM = -18, 16  # pixels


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
        """One for each level, where it is furthest from the points and from the other numbers."""
        taken = graph.to_pixels(points[:: 1 + len(points) // _MOST_AVOIDED])
        written: list[Label] = []
        for (_, text), curve in zip(self.levels, self.curves, strict=True):
            spots = graph.to_pixels(curve[:: 1 + len(curve) // _MOST_TRIED])
            if len(spots := spots[graph.holds(spots, _INSET)]):
                across, up = (np.abs(spots[:, [axis]] - taken[:, axis]) for axis in (0, 1))
                room = np.maximum(across, up).min(axis=1, initial=np.inf)
                spot = spots[room.argmax()]
                label = Label(spot[0], spot[1], text, TICK_SIZE, "ink")
                is_covered = room.max() < _LEAST_ROOM
                if not is_covered and not any(label.collides(other, gap=6) for other in written):
                    written.append(label)
                    taken = np.vstack([taken, spot])
                    yield from tagged(spot, text, "muted", TICK_SIZE)
