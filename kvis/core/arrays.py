"""The array type, and work on arrays in pieces of bounded size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BLOCK_CELLS = 1 << 18  # 2 MB of float64, which stays in the processor's cache


def blocks(rows: int, cells_per_row: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices that cover `rows` rows with about `cells` numbers in each."""
    step = max(1, cells // max(1, cells_per_row))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def grid_points(xs: Array, ys: Array) -> Array:
    """The nodes of a grid as rows (x, y), with x changing fastest."""
    return np.column_stack([np.tile(xs, len(ys)), np.repeat(ys, len(xs))])
