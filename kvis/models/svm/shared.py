"""One cache of kernel rows for all the one-against-one machines of an SVM on images.

A machine's "points" are row numbers, so no machine copies an image. Its kernel row has the columns
of its first class and then those of its second. The part against a point's own class is the same
in all its machines, and is computed once. If the whole Gram matrix fits in memory, rows are copied
from that instead: its few large products are faster than many small ones.
"""

from dataclasses import dataclass

import numpy as np
import torch

from kvis.core.arrays import Array, blocks
from kvis.core.compiled import compiled
from kvis.kernels import Kernel
from kvis.kernels.single import Columns
from kvis.models.svm.cache import RowCache
from kvis.models.svm.solver import Solver
from kvis.models.svm.state import spare_slots

POOL_BYTES, GRAM_BYTES = 1 << 30, 1 << 30
_WORK = 1 << 32  # multiplications in one strip of the Gram matrix
BATCH = 32  # rows: fewer take nearly as long, as the columns have to be read
_FEWEST_ROWS = 16 * BATCH


class Pool:
    """Without a device, values are in double precision, from the kernel itself."""

    def __init__(self, kernel: Kernel, X: Array, y: Array, device: str | None) -> None:
        self.kernel, self.X, self.y, self.device = kernel, X, y, device
        self.members = {label: np.flatnonzero(y == label) for label in np.unique(y).tolist()}
        self._columns: dict[int, Columns] = {}
        self._diagonal = np.full(len(y), np.nan)
        width = sum(sorted(map(len, self.members.values()))[-2:])
        width += spare_slots(width)
        kind = np.dtype(np.float32 if device else float)
        self._whole = device is not None and 4 * len(y) ** 2 <= GRAM_BYTES
        self._gram = np.empty((len(y) * self._whole,) * 2, np.float32)  # in the order of classes
        self._order = np.argsort(y, kind="stable")
        self._rank, self._strips_end = np.argsort(self._order), 0
        self._sorted: Columns | None = None
        most_bytes = POOL_BYTES // 4 if self._whole else POOL_BYTES
        machines = max(1, len(self.members) - 1)  # that a point takes part in
        size = min(len(y) * machines, most_bytes // (kind.itemsize * width))
        size = max(size, _FEWEST_ROWS)
        self.rows: Array = np.empty((size, width), kind)
        self.last_used, self.clock = np.zeros(size, dtype=np.int64), 0
        self._owners: list[tuple[Array, int] | None] = [None] * size  # a `row_of`, and its slot
        self._free = list(reversed(range(size)))
        # For each row its point, and for each point a row and a column where its own class starts.
        self._point = np.full(size, -1)
        self._holder, self._start = np.zeros((2, len(y)), dtype=np.int64)

    @property
    def prepared(self) -> float:
        """The share of the work of `prepare` that is done. `fill` needs all of it."""
        return 1 - (1 - self._strips_end / len(self._gram)) ** 2 if self._whole else 1

    def prepare(self) -> None:
        """One more strip of the Gram matrix. Left of the diagonal it mirrors the earlier ones."""
        assert self.device
        if not self._sorted:
            self._sorted = Columns(self.kernel, self.X[self._order], self.device)
        gram, start = torch.from_numpy(self._gram), self._strips_end
        rows = slice(start, min(start + min(512, max(1, _WORK // self.X.size)), len(gram)))
        gram[rows, start:] = torch.from_numpy(self._sorted.values(self.X[self._order[rows]], start))
        for some in blocks(start, 1, 512):  # squares stay in the processor's cache
            gram[rows, some] = gram[some, rows].T
        self._strips_end = rows.stop
        if rows.stop == len(gram):
            self._sorted = None

    def diagonal(self, points: Array) -> Array:
        new = points[np.isnan(self._diagonal[points])]
        for some in blocks(len(new), self.X.shape[1]):
            self._diagonal[new[some]] = self.kernel.diagonal(self.X[new[some]].astype(float))
        return self._diagonal[points]

    def exact(self, first: Array, second: Array) -> Array:
        A, values = self.X[first].astype(float), np.empty((len(first), len(second)))
        for some in blocks(len(second), self.X.shape[1]):
            values[:, some] = self.kernel(A, self.X[second[some]].astype(float))
        return values

    def fill(self, row_of: Array, slots: Array, points: Array, pair: tuple[int, ...]) -> None:
        """Give these slots of a machine their rows."""
        places, start = self._take(len(slots)), 0
        for label in pair:
            count = len(self.members[label])
            if self._whole:
                first = self._rank[self.members[label][0]]
                _copy(self._gram, self._rank[points], first, self.rows, places, start, count)
            else:
                self._fill_class(places, start, points, label)
            start += count
        self.rows[places, start:] = 0
        own_start = np.where(self.y[points] == pair[0], 0, len(self.members[pair[0]]))
        self.rows[places, slots] = self._diagonal[points]
        self._point[places], self._holder[points], self._start[points] = points, places, own_start
        row_of[slots], self.last_used[places] = places, self.clock
        for place, slot in zip(places.tolist(), slots.tolist(), strict=True):
            self._owners[place] = row_of, slot

    def _fill_class(self, places: Array, start: int, points: Array, label: int) -> None:
        count = len(self.members[label])
        known = (self._point[self._holder[points]] == points) & (self.y[points] == label)
        for place, point in zip(places[known], points[known], strict=True):
            source = self.rows[self._holder[point], self._start[point] :]
            self.rows[place, start : start + count] = source[:count]
        if not known.all():
            self.rows[places[~known], start : start + count] = self._block(points[~known], label)

    def _block(self, points: Array, label: int) -> Array:
        if self.device is None:
            return self.exact(points, self.members[label])
        if label not in self._columns:
            self._columns[label] = Columns(self.kernel, self.X[self.members[label]], self.device)
        return self._columns[label].values(self.X[points])

    def _take(self, count: int) -> Array:
        """When it runs out, the least recently used eighth goes."""
        if len(self._free) < count:
            self.last_used[self._free] = 0
            self._free = np.argsort(self.last_used, kind="stable")[: len(self.rows) // 8].tolist()
            for place in self._free:
                if owner := self._owners[place]:
                    owner[0][owner[1]] = -1
                self._owners[place], self._point[place] = None, -1
        return np.array([self._free.pop() for _ in range(count)])


@compiled()
def _copy(
    source: Array, rows: Array, first: int, target: Array, places: Array, start: int, count: int
) -> None:
    """target[places, start:][:, :count] = source[rows, first:][:, :count], with no copy between."""
    for a in range(len(rows)):
        old, new = source[rows[a], first:], target[places[a], start:]
        for s in range(count):
            new[s] = old[s]


@dataclass(frozen=True)
class Numbered(Kernel):
    """The pool's kernel, on points whose one coordinate is their row number."""

    mathtext = ""

    pool: Pool
    pair: tuple[int, ...]  # the machine's two classes, or its one

    @property
    def rows(self) -> Array:
        return np.concatenate([self.pool.members[label] for label in self.pair])

    def __call__(self, A: Array, B: Array) -> Array:
        return self.pool.exact(A[:, 0], B[:, 0])

    def diagonal(self, A: Array) -> Array:
        return self.pool.diagonal(A[:, 0])

    def cost(self, features: int) -> int:
        return self.pool.kernel.cost(self.pool.X.shape[1]) // (8 if self.pool.device else 1)

    @property
    def definite(self) -> bool:
        return self.pool.kernel.definite


class PooledRows(RowCache):
    """One machine's view of the pool."""

    batch = BATCH

    def __init__(self, kernel: Numbered, points: Array) -> None:
        self._pool, self._pair, self._points = kernel.pool, kernel.pair, points
        self.rows, self.last_used = self._pool.rows, self._pool.last_used
        self.row_of = np.full(len(points), -1)

    def tick(self) -> int:
        self._pool.clock += 1
        return self._pool.clock

    def load(self, points: Array) -> None:
        places = self.row_of[points]
        self.last_used[places[places >= 0]] = self.tick()
        if len(missing := points[places < 0]):
            self._pool.fill(self.row_of, missing, self._points[missing], self._pair)

    def add(self, total: Array, points: Array, weights: Array, keep: Array) -> None:
        super().add(total, points, weights, np.ones_like(keep))  # other machines can use them

    def refresh(self, points: Array) -> None:
        assert not len(points), "other images come with another pool"


class PooledSolver(Solver):
    polishes = False  # single precision has little more to give

    def _new_cache(self) -> RowCache:
        assert isinstance(self._kernel, Numbered)
        return PooledRows(self._kernel, self._X[:, 0])

    def _batch(self) -> int:
        return BATCH

    def _solve_working_set(self, most: int, tol: float) -> bool:
        return False  # a set's own Gram matrix would cost more than the pool's rows
