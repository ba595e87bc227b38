"""Rows of the data as cells in a grid, such as the gallery. It scrolls; a figure is cut to fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.items import Box, Item, Size
from kvis.plots.marks import Picture
from kvis.plots.text import caption

_OVERHANG = 5  # pixels at the foot of a cell that are empty


@dataclass(frozen=True, eq=False, kw_only=True)
class Listing(Picture):
    """A cell's `place` is its index in `rows` and `ids`."""

    rows: Array = field(default_factory=lambda: np.empty(0, int))
    ids: Array = field(default_factory=lambda: np.empty(0, int))

    @property
    def cell_size(self) -> Size:
        """The least width, and the height."""
        raise NotImplementedError

    def cell_items(self, place: int, box: Box) -> Iterator[Item]:
        raise NotImplementedError

    def describe(self, place: int) -> str:
        """For a tooltip."""
        raise NotImplementedError

    def grid(self, width: float) -> tuple[int, float, float]:
        """The number of columns, and a cell's width and height."""
        least, height = self.cell_size
        columns = max(1, int((width - 8) // least))
        return columns, (width - 8) / columns, height

    def boxes(
        self, size: Size, scrolled: float = 0, *, whole: bool = False
    ) -> Iterator[tuple[int, Box]]:
        """The place and the cell of each in sight. With `whole`, the lower edge cuts off none."""
        columns, width, height = self.grid(size[0])
        first, last = int(scrolled // height), int((scrolled + size[1]) // height)
        for place in range(first * columns, min(len(self.rows), (last + 1) * columns)):
            left, top = 4 + place % columns * width, place // columns * height - scrolled
            if not whole or top + height <= size[1] + _OVERHANG:
                yield place, (left, top, width, height)

    def count_in(self, size: Size) -> int:
        return len(list(self.boxes(size, whole=True)))

    def first(self, count: int) -> Self:
        """A figure does not scroll, so its caption says how many it shows."""
        words = caption(self.caption, f"the first {count:,} shown")
        return replace(self, rows=self.rows[:count], caption=words)

    def items(self, size: Size, scrolled: float = 0, *, whole: bool = False) -> Iterator[Item]:
        for place, box in self.boxes(size, scrolled, whole=whole):
            yield from self.cell_items(place, box)
