"""Finding a place for a label where it covers no point, no line and no other label. In pixels."""

from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.items import Box
from kvis.plots.text import text_width

CLEAR = 3.0  # a label with this much room round it is as good as one with more
OUTSIDE = -100.0  # one that leaves the box has less
_MOST_POINTS = 250  # of a crowd, that are avoided
_SPACING, _MOST_SAMPLES = 6.0, 130  # along a line
_RING = np.array([(0, -1), (1, 0), (-1, 0), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)])


def half_size(text: str, size: float) -> Array:
    return np.array([text_width(text, size) / 2 + 1, size * 0.6])


def around(at: Array, half: Array, gap: float) -> Array:
    """(8, 2): a label's middles on every side of a pixel. Above comes first, the corners last."""
    return at + _RING * (half + gap * np.where(_RING.all(axis=1), 0.7, 1)[:, None])


class Obstacles:
    """What is drawn in a box, as small rectangles. A line is a row of them."""

    def __init__(self, box: Box) -> None:
        self._low, self._high = np.array(box[:2]), np.add(box[:2], box[2:])
        self._middles, self._halves = np.empty((0, 2)), np.empty((0, 2))

    def add(self, middles: Array, half: Array | float) -> Self:
        """Points with their radius, or a label with its half size."""
        middles = np.reshape(middles, (-1, 2))
        middles = middles[((middles > self._low - 20) & (middles < self._high + 20)).all(axis=1)]
        middles = middles[:: 1 + len(middles) // _MOST_POINTS]
        self._middles = np.vstack([self._middles, middles])
        self._halves = np.vstack([self._halves, np.broadcast_to(half, middles.shape)])
        return self

    def add_line(self, pixels: Array) -> Self:
        """A row of NaN is a gap in it."""
        lengths = np.nan_to_num(np.linalg.norm(np.diff(pixels, axis=0), axis=1))
        if not (total := lengths.sum()):
            return self
        along = np.linspace(0, total, min(_MOST_SAMPLES, int(total / _SPACING) + 2))[:-1]
        ends = lengths.cumsum()
        piece = ends.searchsorted(along, "right")
        back = ((ends[piece] - along) / lengths[piece])[:, None]
        return self.add(pixels[piece] * back + pixels[piece + 1] * (1 - back), 1.5)

    def room(self, middles: Array, half: Array | float) -> Array:
        """For a rectangle at each of (..., 2): the gap to the nearest obstacle, at most CLEAR.

        It is negative by the depth of an overlap. Leaving the box is far worse than any overlap.
        """
        flat = middles.reshape(-1, 2).astype(np.float32)
        reach = (self._halves + half).astype(np.float32)
        x, y = (
            np.abs(flat[:, [axis]] - self._middles[:, axis].astype(np.float32)) - reach[:, axis]
            for axis in (0, 1)
        )
        room = np.maximum(x, y).min(axis=1, initial=CLEAR)
        inside = np.minimum(flat - half - self._low, self._high - half - flat).min(axis=1)
        return np.where(inside < 0, inside + OUTSIDE, room).reshape(middles.shape[:-1])

    def place(self, middles: Array, half: Array) -> Array:
        """The first of these that is clear, or else the clearest. It becomes an obstacle."""
        best = middles[self.room(middles, half).argmax()]
        self.add(best, half)
        return best
