"""One two-class dual problem, kept solved while its points and settings change.

Each point lives in a slot of arrays that have spare room, and an empty slot has the box [0, 0].
So an edit touches a few slots, and the kernel cache and g = Kc outlive it.
"""

from time import perf_counter

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.steps import Steps, finish
from kvis.kernels import Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.svm import smo
from kvis.models.svm.active_set import settling
from kvis.models.svm.cache import RowCache
from kvis.models.svm.duals import Solution
from kvis.models.svm.separation import widest_margin
from kvis.models.svm.warm_start import carried_over
from kvis.models.svm.working_set import working_set

_LARGEST_KERNEL_VALUE = 1e250
_LARGEST_EXACT_TERM = 1e6  # adding and removing larger terms would leave errors in g
_ALL_ROUNDING = 1e14  # with terms this large, f is noise and "converged" would mean nothing
_WORK_PER_CALL = 1_000_000  # iterations times points: a few milliseconds
_ROWS_AT_ONCE = 32
_SLOW_KERNEL = BLOCK_WORK // 200**2  # the cost from which a few hundred points' Gram matrix is slow
_PATIENCE = 1000  # iterations at a hard margin, before the search for the hulls' gap joins in
_EXACT = 1e-10  # a breach of the optimality conditions that is not worth polishing
_SMALL = 2000  # points; a larger problem takes working sets, and ends at the tolerance like LIBSVM
_POLISHED_FREE = 256
_POLISH_ROUNDS, _NEAREST = 4, 32  # a round takes in the bound points nearest to being free


class Solver:
    ready: bool  # whether g has caught up with the last edit
    outcome: int
    iterations: int
    inseparable: bool  # whether a hard margin has been shown not to exist
    _rounding: float  # in the slopes of a narrow hard margin, below which no tolerance can go
    _search: Steps[tuple[Array, Array] | None] | None
    _quick_rows: int  # how many rows of K take about 0.05 s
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

        arriving = ~known | _differ(self._X.take(slots, axis=0), X)
        staying = np.zeros(len(self._c), dtype=bool)
        staying[slots[~arriving]] = True
        leaving = self._slots[~staying[self._slots]]
        if (
            kernel == self._kernel
            and len(self._c) // 3 - 32 <= len(X) <= len(self._c)
            and arriving.sum() + len(leaving) <= min(max(16, len(X) // 4), 256, self._quick_rows)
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
            while self._catch_up(deadline) and not self.finished:
                self._iterate(until, tol)
                if self.is_at(until) or perf_counter() > deadline:
                    break
        if not np.isfinite(self._g[self._slots]).all():
            raise KernelOverflow

    @property
    def finished(self) -> bool:
        return self.outcome in (smo.CONVERGED, smo.STALLED)

    def is_at(self, iteration: int) -> bool:
        """Whether it has done that many iterations, and g is up to date with them."""
        return self._counted is self._c and self.iterations >= iteration

    def solution(self) -> Solution:
        """b is the mean of g − y over the free points, or else the middle of its allowed range."""
        c, g = self._counted[self._slots], self._g[self._slots]
        free = (self._counted > self._low) & (self._counted < self._high)
        if free.any():
            bias = (self._g[free] - self._y[free]).mean()
        else:
            bias = -sum(self._slope_range(self._counted, self._g)) / 2
        squared_norm = float(c @ g)
        rounding = 1e-14 * (c * self._diagonal[self._slots]) @ c
        if abs(squared_norm) <= abs(rounding):
            squared_norm = 0.0
        moved = self._keys[:0]
        if self.iterations and not self.finished:
            moved = self._keys[(self._slots == self._pair[:, None]).argmax(axis=1)]
        return Solution(c, float(bias) + 0.0, squared_norm, _objective(c, g), moved)

    def _lay_out(self, kernel: Kernel, X: Array, diagonal: Array, keys: Array) -> None:
        spare = spare_slots(len(X))
        self._kernel, self._keys, self._slots = kernel, keys, np.arange(len(X))
        self._X = np.vstack([X, np.tile(X[0], (spare, 1))])
        self._diagonal = np.append(diagonal, np.zeros(spare))
        self._cache, self._cost = self._new_cache(), kernel.cost(X.shape[1])
        self._quick_rows = max(1, BLOCK_WORK // (self._cost * len(X)))
        # g is K times `_counted`, which trails the coefficients until `_catch_up` is done.
        self._counted, self._g = np.zeros((2, len(self._X)))

    def _new_cache(self) -> RowCache:
        return RowCache(self._kernel, self._X, self.cache_bytes)

    def _begin(self, c: Array, limits: Array) -> None:
        self._c, self._y, self._low, self._high = np.zeros((4, len(self._X)))
        self._c[self._slots], self._y[self._slots] = c, np.sign(limits)
        self._low[self._slots], self._high[self._slots] = limits.clip(max=0), limits.clip(min=0)
        self.iterations, self.outcome, self.ready = 0, smo.PAUSED, False
        self.inseparable, self._search, self._rounding = False, None, 0.0
        if np.isinf(limits).all():
            self._search = widest_margin(self._kernel, self._X[self._slots], np.sign(limits))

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
        return self._kernel.sums(self._X.take(slots, axis=0), self._counted[None, slots], X)[0]

    def _catch_up(self, deadline: float) -> bool:
        """Bring g up to date with c. False if the deadline came first."""
        if self._counted is self._c:
            return True
        behind = np.flatnonzero(self._c != self._counted)
        for block in blocks(len(behind), 1, cells=min(_ROWS_AT_ONCE, self._quick_rows)):
            self._change(self._g, self._counted, behind[block], self._c[behind[block]])
            if block.stop < len(behind) and perf_counter() > deadline:
                return False
        # Under a new kernel, the old solution can be a worse start than 0.
        if not (self.ready or _objective(self._c, self._g) <= 0):
            self._c[:] = self._g[:] = 0
        self._counted, self.ready = self._c, True
        return True

    def _change(self, g: Array, c: Array, slots: Array, values: Array) -> None:
        """Set c[slots] to these values, and keep g = Kc."""
        changed = np.flatnonzero(values != c[slots])
        for block in blocks(len(changed), 1, cells=min(self._cache.batch, _ROWS_AT_ONCE)):
            some, new = slots[changed[block]], values[changed[block]]
            # A coefficient on a bound tends to stay there, so its row is not needed again.
            free = (new > self._low[some]) & (new < self._high[some])
            self._cache.add(g, some, new - c[some], keep=free)
            c[some] = new

    def _iterate(self, until: int, tol: float) -> None:
        """A few milliseconds of SMO, and then whatever it stopped for."""
        if self.iterations >= _PATIENCE:
            self._continue_search()
            if self.finished:
                return
        cache, tol = self._cache, max(tol, self._rounding)
        most = min(until - self.iterations, max(16, _WORK_PER_CALL // len(self._c)))
        whole = self._subproblem(slice(None))
        rows = cache.rows, cache.row_of, cache.last_used, cache.tick()
        self.outcome, done = smo.optimise(*whole, *rows, self._pair, tol, most)
        self.iterations += done
        if self.outcome >= 0:
            if not self._solve_working_set(most - done, tol):
                cache.load(self._rows_to_load(self.outcome))
        elif self.outcome == smo.CONVERGED:
            self._conclude()
        if self.outcome == smo.STALLED:
            self._continue_search()

    def _solve_working_set(self, most: int, tol: float) -> bool:
        """Iterate on a working set, with its own small Gram matrix. False if that would not pay.

        Early in a large problem, nearly every iteration would wait for a whole row.
        """
        if len(self._slots) <= _SMALL or self._cost > _SLOW_KERNEL:
            return False
        chosen = working_set(self._c, self._y - self._g, self._low, self._high)
        if chosen is None:
            return False
        X, own, pair = self._X[chosen], np.arange(len(chosen)), self._pair.copy()
        posed = self._subproblem(chosen)
        top, bottom = self._slope_range(self._c, self._g)
        rough = max(tol, (top - bottom) / 2)  # the other points would undo finer work
        _, done = smo.optimise(*posed, self._kernel(X, X), own, own.copy(), 0, pair, rough, most)
        if (posed[0] == self._c[chosen]).all():
            return False
        self._counted = self._c.copy()  # `_catch_up` brings g along
        self._c[chosen] = posed[0]
        self._pair, self.iterations = chosen[pair], self.iterations + done
        return True

    def _subproblem(self, slots: Array | slice) -> tuple[Array, Array, Array, Array, Array, Array]:
        """These slots' problem, as SMO takes it."""
        c, g, y = self._c[slots], self._g[slots], self._y[slots]
        return c, g, y, self._low[slots], self._high[slots], self._diagonal[slots]

    def _continue_search(self) -> None:
        """A hard margin's search takes turns with SMO, as either may be far the faster."""
        if self._search is None:
            return
        self.outcome = smo.PAUSED
        try:
            next(self._search)
        except StopIteration as stop:
            self._search = None
            if stop.value is None:
                self.inseparable, self.outcome = True, smo.STALLED
                return
            c, g = stop.value
            is_better = _objective(self._c, self._g) < _objective(c, g)
            if is_better and _is_sound(self._c, self._diagonal):
                return
            self._c[self._slots], self._g[self._slots] = c, g
            self._rounding = 2e-15 * float(np.abs(self._c) @ self._diagonal)

    def _conclude(self) -> None:
        if not _is_sound(self._c, self._diagonal):
            self.outcome = smo.STALLED
        elif self._kernel.definite and len(self._slots) <= _SMALL and self._cost <= _SLOW_KERNEL:
            self._polish()

    def _polish(self) -> None:
        """SMO has all but found which points are free. Solve for their coefficients exactly."""
        c, g, low, high = self._c.copy(), self._g.copy(), self._low, self._high
        top, bottom = self._slope_range(c, g)
        least = top - bottom
        for _ in range(_POLISH_ROUNDS):
            free = (c > low) & (c < high)
            if least <= _EXACT or free.sum() > _POLISHED_FREE:
                return
            slopes, count = self._y - g, min(len(self._slots), free.sum() + _NEAREST)
            offness = np.where(c < high, 1, -1) * ((top + bottom) / 2 - slopes)
            offness[free], offness[low == high] = -np.inf, np.inf
            chosen = np.argpartition(offness, count - 1)[:count]
            X, part, one_group = self._X[chosen], c[chosen], np.zeros(count, dtype=np.int64)
            posed = part, slopes[chosen], low[chosen], high[chosen], one_group
            finish(settling(self._kernel(X, X), *posed, _EXACT / 4, 2 * _NEAREST))
            self._change(g, c, chosen, part)
            top, bottom = self._slope_range(c, g)
            if top - bottom < least:
                self._c[:], self._g[:], least = c, g, top - bottom

    def _slope_range(self, c: Array, g: Array) -> tuple[float, float]:
        return smo.slope_range(c, g, self._y, self._low, self._high)

    def _batch(self) -> int:
        slots, features = self._X.shape
        return min(self._cache.batch, _ROWS_AT_ONCE if features > 12 else 8192 // slots)

    def _rows_to_load(self, needed: int) -> Array:
        """The needed row, and likely next ones where a batch costs little more than one row."""
        count = min(self._batch(), self._quick_rows)
        if count < 2:
            return np.array([needed])
        shortfall = np.where(self._cache.row_of < 0, self._y * (self._y - self._g), 0.0)
        shortfall[needed] = np.inf
        likely = np.flatnonzero(shortfall > 0)
        if len(likely) <= count:
            return likely
        return likely[np.argpartition(-shortfall[likely], count - 1)[:count]]


def spare_slots(points: int) -> int:
    return max(32, points // 16)


def _differ(A: Array, B: Array) -> Array:
    """Row by row. NumPy's `any` is slow along short rows."""
    different = np.zeros(len(A), dtype=bool)
    different[np.flatnonzero(A != B) // A.shape[1]] = True
    return different


def _objective(c: Array, g: Array) -> float:
    return float(c @ g / 2 - np.abs(c).sum())


def _is_sound(c: Array, diagonal: Array) -> bool:
    return bool(np.abs(c * diagonal).max() <= _ALL_ROUNDING)


def _diagonal(kernel: Kernel, X: Array) -> Array:
    diagonal = kernel.diagonal(X)
    if not np.abs(diagonal).max() < _LARGEST_KERNEL_VALUE:
        raise KernelOverflow
    return diagonal
