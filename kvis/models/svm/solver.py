"""One two-class dual problem, kept solved while its points and settings change.

Each point lives in a slot of arrays that have spare room, and an empty slot has the box [0, 0].
So an edit touches a few slots, and the kernel cache and g = Kc outlive it.
"""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.kernels import Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.svm import smo
from kvis.models.svm.cache import RowCache
from kvis.models.svm.warm_start import carried_over

_LARGEST_KERNEL_VALUE = 1e250
_LARGEST_EXACT_TERM = 1e6  # adding and removing larger terms would leave errors in g
_ALL_ROUNDING = 1e14  # with terms this large, f is noise and "converged" would mean nothing
_WORK_PER_CALL = 1_000_000  # iterations times points: a few milliseconds


@dataclass(frozen=True, eq=False)
class Solution:
    c: Array  # yα for each point, in the order given
    bias: float
    squared_norm: float  # cᵀKc = ‖w‖², and 0 if that is lost in rounding
    objective: float
    moved: Array  # the keys of the last iteration's pair; none at the start or once solved


class Solver:
    ready: bool  # whether g has caught up with the last edit
    outcome: int
    iterations: int
    _slots: Array  # of the points, in the order given
    # By slot:
    _X: Array
    _diagonal: Array
    _low: Array
    _high: Array
    _c: Array
    _g: Array

    def __init__(
        self, kernel: Kernel, X: Array, limits: Array, keys: Array, cache_bytes: int
    ) -> None:
        """`limits` holds y·C for each point."""
        self.cache_bytes = cache_bytes
        self._pair = np.zeros(2, dtype=np.int64)
        self._lay_out(kernel, X, _diagonal(kernel, X), keys)
        self._begin(np.zeros(len(X)), limits)

    def update(self, kernel: Kernel, X: Array, limits: Array, keys: Array) -> None:
        """Go on from the current coefficients with an edited problem."""
        diagonal = _diagonal(kernel, X)
        slots = self._find(keys)
        known = slots >= 0
        old_limits = np.where(known, self._low[slots] + self._high[slots], 0.0)
        c = carried_over(self._c[slots], old_limits, limits)

        arriving = ~known | (self._X[slots] != X).any(axis=1)
        staying = np.zeros(len(self._c), dtype=bool)
        staying[slots[~arriving]] = True
        leaving = self._slots[~staying[self._slots]]
        if (
            kernel == self._kernel
            and len(self._c) // 3 - 32 <= len(X) <= len(self._c)
            and arriving.sum() + len(leaving) <= max(16, min(256, len(X) // 4))
            and self._largest_term() <= _LARGEST_EXACT_TERM
        ):
            slots[arriving] = np.flatnonzero(~staying)[: arriving.sum()]
            self._exchange(leaving, slots[arriving], X[arriving], diagonal[arriving])
            self._slots, self._keys = slots, keys
        else:
            self._lay_out(kernel, X, diagonal, keys)
        self._begin(c, limits)

    def advance(self, until: int, tol: float, deadline: float) -> None:
        """Catch up with the last edit, then iterate until solved, `until` or the deadline."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.ready or self._catch_up(deadline):
                self._iterate(until, tol, deadline)
        if not np.isfinite(self._g[self._slots]).all():
            raise KernelOverflow
        if self.outcome == smo.CONVERGED and np.abs(self._c * self._diagonal).max() > _ALL_ROUNDING:
            self.outcome = smo.STALLED

    def solution(self) -> Solution:
        c, g = self._c[self._slots], self._g[self._slots]
        free = (self._c > self._low) & (self._c < self._high)
        if free.any():
            bias = (self._g[free] - self._y[free]).mean()
        else:
            bias = -sum(smo.slope_range(self._c, self._g, self._y, self._low, self._high)) / 2
        squared_norm = float(c @ g)
        objective = squared_norm / 2 - np.abs(c).sum()
        rounding = 1e-14 * (c * self._diagonal[self._slots]) @ c
        if abs(squared_norm) <= abs(rounding):
            squared_norm = 0.0
        moved = self._keys[:0]
        if self.iterations and self.outcome not in (smo.CONVERGED, smo.STALLED):
            moved = self._keys[(self._slots == self._pair[:, None]).argmax(axis=1)]
        return Solution(c, float(bias) + 0.0, squared_norm, float(objective), moved)

    def _lay_out(self, kernel: Kernel, X: Array, diagonal: Array, keys: Array) -> None:
        spare = max(32, len(X) // 16)
        self._kernel, self._keys, self._slots = kernel, keys, np.arange(len(X))
        self._X = np.vstack([X, np.tile(X[0], (spare, 1))])
        self._diagonal = np.append(diagonal, np.zeros(spare))
        self._cache = RowCache(kernel, self._X, self.cache_bytes)
        # g is K times `_counted`, which trails the coefficients until `_catch_up` is done.
        self._counted, self._g = np.zeros((2, len(self._X)))

    def _begin(self, c: Array, limits: Array) -> None:
        self._c, self._y, self._low, self._high = np.zeros((4, len(self._X)))
        self._c[self._slots], self._y[self._slots] = c, np.sign(limits)
        self._low[self._slots], self._high[self._slots] = limits.clip(max=0), limits.clip(min=0)
        self.iterations, self.outcome, self.ready = 0, smo.PAUSED, False

    def _find(self, keys: Array) -> Array:
        """The slot of each key, or −1."""
        order = np.argsort(self._keys)
        nearest = order[np.searchsorted(self._keys[order], keys).clip(max=len(order) - 1)]
        return np.where(self._keys[nearest] == keys, self._slots[nearest], -1)

    def _largest_term(self) -> float:
        return np.abs(self._counted).max() * np.abs(self._diagonal).max()

    def _exchange(self, leaving: Array, arriving: Array, X: Array, diagonal: Array) -> None:
        counted = leaving[self._counted[leaving] != 0]
        self._g -= self._sum_over(counted, self._X)
        self._counted[leaving] = self._diagonal[leaving] = 0
        self._X[arriving], self._diagonal[arriving] = X, diagonal
        self._g[arriving] = self._sum_over(np.flatnonzero(self._counted), X)
        self._cache.refresh(arriving)

    def _sum_over(self, slots: Array, X: Array) -> Array | float:
        if not len(slots):
            return 0.0
        return self._kernel.sums(self._X[slots], self._counted[None, slots], X)[0]

    def _catch_up(self, deadline: float) -> bool:
        cache, behind = self._cache, np.flatnonzero(self._c != self._counted)
        for block in blocks(len(behind), 1, cells=min(cache.batch, 32)):
            slots = behind[block]
            cache.load(slots)
            self._g += (self._c[slots] - self._counted[slots]) @ cache.rows[cache.row_of[slots]]
            self._counted[slots] = self._c[slots]
            if block.stop < len(behind) and perf_counter() > deadline:
                return False
        # Under a new kernel, the old solution can be a worse start than 0.
        if not self._c @ self._g / 2 <= np.abs(self._c).sum():
            self._c[:] = self._g[:] = 0
        self._counted, self.ready = self._c, True
        return True

    def _iterate(self, until: int, tol: float, deadline: float) -> None:
        cache = self._cache
        while self.outcome not in (smo.CONVERGED, smo.STALLED):
            most = min(until - self.iterations, max(16, _WORK_PER_CALL // len(self._c)))
            self.outcome, done = smo.optimise(
                *(self._c, self._g, self._y, self._low, self._high, self._diagonal),
                *(cache.rows, cache.row_of, cache.last_used, cache.tick(), tol, most, self._pair),
            )
            self.iterations += done
            if self.outcome >= 0:
                cache.load(self._rows_to_load(self.outcome))
            if self.iterations >= until or perf_counter() > deadline:
                return

    def _rows_to_load(self, needed: int) -> Array:
        """The needed row, and likely next ones where a batch costs little more than one row."""
        slots, features = self._X.shape
        count = min(self._cache.batch, 32 if features > 12 else 8192 // slots) - 1
        if count < 1:
            return np.array([needed])
        shortfall = np.where(self._cache.row_of < 0, self._y * (self._y - self._g), 0.0)
        shortfall[needed] = np.inf
        likely = np.argpartition(-shortfall, count)[: count + 1]
        return np.union1d(likely[shortfall[likely] > 0][:count], needed)


def _diagonal(kernel: Kernel, X: Array) -> Array:
    diagonal = kernel.diagonal(X)
    if not np.abs(diagonal).max() < _LARGEST_KERNEL_VALUE:
        raise KernelOverflow
    return diagonal
