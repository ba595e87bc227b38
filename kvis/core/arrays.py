"""The array type, work in pieces of bounded size, and checks on arrays from a file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kvis.core.errors import KvisError
from kvis.core.steps import check_cancelled

Array = NDArray[Any]

BLOCK_CELLS = 1 << 18  # 2 MB of float64, which stays in the processor's cache
BLOCK_WORK = 1 << 30  # multiplications of a matrix product that take about 0.05 s on one core


def blocks(rows: int, cells_per_row: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices of `rows` rows, with about `cells` numbers in each. The loop can be cancelled."""
    step = max(1, cells // max(1, cells_per_row))
    for start in range(0, rows, step):
        check_cancelled()
        yield slice(start, min(start + step, rows))


def grid_points(xs: Array, ys: Array) -> Array:
    """The nodes of a grid as rows (x, y), with x changing fastest."""
    return np.column_stack([np.tile(xs, len(ys)), np.repeat(ys, len(xs))])


def is_among(ids: Array, others: Array) -> Array:
    """`np.isin` for increasing ids. It is far quicker if none is missing between their ends."""
    if not len(ids) or ids[-1] - ids[0] >= len(ids):
        return np.isin(ids, others)
    found = np.zeros(len(ids) + 2, dtype=bool)
    found[(np.asarray(others, int) - (ids[0] - 1)).clip(0, len(ids) + 1)] = True
    return found[1:-1]


def require(condition: object, what: str) -> None:
    if not condition:
        raise KvisError(f"wrong values in {what}")


@dataclass(frozen=True)
class SavedArrays:
    """Saved arrays, each checked as it is taken."""

    arrays: Mapping[str, Array]
    prefix: str = ""

    def has(self, name: str) -> bool:
        return self.prefix + name in self.arrays

    def take(self, name: str, kind: type, *shape: int | None, gaps: bool = False) -> Array:
        """A size of None is free. With `gaps`, NaN stands for no value."""
        array = self.arrays[self.prefix + name]
        sizes = zip(array.shape, shape, strict=False)
        fits = array.ndim == len(shape) and all(wanted in (size, None) for size, wanted in sizes)
        sound = array.dtype.kind == np.dtype(kind).kind and not np.isinf(array).any()
        require(fits and sound and (gaps or not np.isnan(array).any()), self.prefix + name)
        return array.astype(kind)
