"""A loop that is drawn round points of a picture to select them."""

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.items import Item, Polygon
from kvis.plots.marks import SKETCH, Line
from kvis.ui.shared import Pointer
from kvis.ui.tools import crossings

_CLICK = 4  # pixels; a smaller loop is a click


class Lasso:
    def __init__(self, pointer: Pointer, at: Array, *, adding: bool) -> None:
        """`adding` keeps what is selected already."""
        self._pointer, self._path = pointer, [at]
        self._kept = pointer.selection if adding else pointer.selection[:0]

    @property
    def is_click(self) -> bool:
        return bool(np.ptp(self._path, axis=0).max() < _CLICK)

    @property
    def items(self) -> list[Item]:
        outline = np.array([*self._path, self._path[0]])
        return [Polygon(outline, "accent", 0.1), Line(outline, "accent", 1.2)]

    def reach(self, at: Array) -> None:
        self._path.append(at)

    def select(self, ids: Array, pixels: Array) -> None:
        """A point is inside if a ray from it meets an odd number of the loop's edges."""
        is_inside = np.zeros(len(ids), dtype=bool)
        for start, end in zip(self._path, [*self._path[1:], self._path[0]], strict=True):
            is_inside ^= crossings(pixels, start, end)
        self._pointer.select(np.union1d(self._kept, ids[is_inside & (ids != SKETCH)]))
