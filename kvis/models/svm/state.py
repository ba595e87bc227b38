"""The coefficients of one dual problem, with g = Kc kept up to date while the problem is edited.

Each point lives in a slot of arrays that have spare room, and an empty slot has the box [0, 0].
So an edit touches a few slots, and the kernel cache and g outlive it. In regression each point
has two coefficients, and their arrays go through the slots twice.
"""

from copy import copy
from time import perf_counter
from typing import NamedTuple, Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.kernels import Gaussian, Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.svm.cache import RowCache
from kvis.models.svm.forms import Form
from kvis.models.svm.grid import GridSums
from kvis.models.svm.warm_start import carried_over, feasible

ROWS_AT_ONCE = 32
_LARGEST_KERNEL_VALUE = 1e250
_LARGEST_EXACT_TERM = 1e6  # adding and removing larger terms would leave errors in g
_MANY = 6000  # points, from which one sum on a grid is faster than a few dozen rows of K


class Start(NamedTuple):
    """An earlier solution, to start from. Only its support vectors are kept."""

    keys: Array
    c: Array  # (coefficients of a point, support vectors)
    limits: Array  # likewise


class DualState:
    ready: bool  # whether g has caught up with the last edit
    _grid: GridSums | None
    _has_grid: bool  # whether g follows many changes at once, by a fast Gauss transform
    _near: Array  # then the last working set, with the points that have moved since
    _quick_rows: int  # how many rows of K take about 0.05 s
    _keys: Array
    _slots: Array  # of the points, in the order given
    _places: Array  # of the coefficients, in the order given
    # By slot:
    _X: Array
    _diagonal: Array
    _g: Array
    # By coefficient:
    _low: Array
    _high: Array
    _q: Array
    _c: Array
    _groups: Array  # a row for each fixed sum, true for the coefficients in it

    def __init__(self, kernel: Kernel, X: Array, form: Form, keys: Array, cache_bytes: int) -> None:
        self.cache_bytes, self._sides = cache_bytes, len(form.limits) // len(X)
        self._lay_out(kernel, X, _diagonal(kernel, X), keys)
        self._begin(feasible(np.zeros(len(form.limits)), form), form)

    def update(self, kernel: Kernel, X: Array, form: Form, keys: Array) -> None:
        """Go on from the current coefficients with an edited problem of the same task."""
        diagonal = _diagonal(kernel, X)
        if self._follow_move(kernel, X, diagonal, form, keys):
            return
        found = _find(keys, self._keys)
        slots = np.where(found >= 0, self._slots[found], -1)
        known, places = slots >= 0, self._places_of(slots)
        old_limits = np.where(self._each(known), self._low[places] + self._high[places], 0.0)
        c = carried_over(self._c[places], old_limits, form)

        arriving = ~known | _differ(self._X.take(slots, axis=0), X)
        staying = np.zeros(len(self._X), dtype=bool)
        staying[slots[~arriving]] = True
        leaving = self._slots[~staying[self._slots]]
        if (
            kernel == self._kernel
            and len(self._X) // 3 - 32 <= len(X) <= len(self._X)
            and self._can_exchange(arriving.sum() + len(leaving), len(X))
        ):
            slots[arriving] = np.flatnonzero(~staying)[: arriving.sum()]
            self._exchange(leaving, slots[arriving], X[arriving], diagonal[arriving])
            self._slots, self._keys = slots, keys
        else:
            self._lay_out(kernel, X, diagonal, keys)
        self._begin(c, form)

    def _follow_move(
        self, kernel: Kernel, X: Array, diagonal: Array, form: Form, keys: Array
    ) -> bool:
        """If a few rows have moved and the form is the same, only their slots are touched.

        The keys may differ, as those of an estimator are made from the coordinates.
        """
        old, is_solved = self._form, self._counted is self._c
        if not (is_solved and kernel == self._kernel and form[2:] == old[2:]):
            return False
        if not all(map(np.array_equal, form[:2], old[:2])):
            return False
        moved = np.flatnonzero(_differ(self._X.take(self._slots, axis=0), X))
        if not self._can_exchange(2 * len(moved), len(X)):
            return False
        slots, self._keys = self._slots[moved], keys
        if self._has_grid:
            c = self._net(self._c)[slots]
            ends = np.vstack([self._X[slots], X[moved]])
            if c.any():
                self._g += self._kernel.sums(ends, np.append(-c, c)[None], self._X)[0]
            self._put(slots, X[moved], diagonal[moved])
            if len(self._near):
                self._near = np.union1d(self._near, self._places_of(slots))
        else:
            self._c = self._c.copy()  # `_counted` trails it
            self._exchange(slots, slots, X[moved], diagonal[moved])
        self._restart()
        return True

    def _can_exchange(self, changes: int, points: int) -> bool:
        most = min(max(16, points // 4), 256, self._quick_rows)
        return changes <= most and self._largest_term() <= _LARGEST_EXACT_TERM

    def fork(self, form: Form, start: Start | None = None) -> Self:
        """Another problem on the same points and cache, which is valid until the next `update`."""
        other = copy(self)
        other._counted, other._g = self._counted.copy(), self._g.copy()
        c, limits = self._c[self._places], self._form.limits
        if start and len(start.keys):
            found = _find(self._keys, start.keys)
            c, limits = (np.where(found >= 0, each[:, found], 0.0).ravel() for each in start[1:])
        other._begin(carried_over(c, limits, form), form)
        return other

    def as_start(self) -> Start:
        c, limits = (a.reshape(self._sides, -1) for a in (self._c[self._places], self._form.limits))
        used = c.any(axis=0)
        return Start(self._keys[used], c[:, used], limits[:, used])

    def _each(self, values: Array) -> Array:
        """From a value for each point to one for each coefficient."""
        return values if self._sides == 1 else np.concatenate([values, values])

    def _net(self, c: Array) -> Array:
        """From a value for each coefficient to their sum for each slot."""
        return c if self._sides == 1 else c[: len(self._X)] + c[len(self._X) :]

    def _places_of(self, slots: Array) -> Array:
        return slots if self._sides == 1 else np.concatenate([slots, slots + len(self._X)])

    def _lay_out(self, kernel: Kernel, X: Array, diagonal: Array, keys: Array) -> None:
        spare = spare_slots(len(X))
        self._kernel, self._keys, self._slots = kernel, keys, np.arange(len(X))
        self._X = np.vstack([X, np.tile(X[0], (spare, 1))])
        self._diagonal = np.append(diagonal, np.zeros(spare))
        self._cache, self._cost = self._new_cache(), kernel.cost(X.shape[1])
        self._quick_rows = max(1, BLOCK_WORK // (self._cost * len(X)))
        self._grid = None
        if len(X) > _MANY and isinstance(kernel, Gaussian) and kernel.has_fast_sums(X):
            self._grid = GridSums(kernel, self._X)
        # g is K times `_counted`, which trails the coefficients until `_catch_up` is done.
        self._counted, self._g = np.zeros(self._sides * len(self._X)), np.zeros(len(self._X))

    def _new_cache(self) -> RowCache:
        return RowCache(self._kernel, self._X, self.cache_bytes)

    def _begin(self, c: Array, form: Form) -> None:
        self._form, limits = form, form.limits
        self._places = places = self._places_of(self._slots)
        self._c, self._q, self._low, self._high = np.zeros((4, len(self._counted)))
        self._c[places], self._q[places] = c, form.q
        self._low[places], self._high[places] = limits.clip(max=0), limits.clip(min=0)
        self._groups = np.ones((len(form.sums), len(self._c)), dtype=bool)
        if len(form.sums) == 2:
            self._groups[:] = self._low < 0, self._high > 0
        self._has_grid = bool(self._grid and np.abs(limits).max() <= _LARGEST_EXACT_TERM)
        self._near = places[:0]
        self._restart()

    def _restart(self) -> None:
        self.ready = False

    def _largest_term(self) -> float:
        c = self._counted
        return max(c.max(), -c.min()) * max(self._diagonal.max(), -self._diagonal.min())

    def _exchange(self, leaving: Array, arriving: Array, X: Array, diagonal: Array) -> None:
        net = self._net(self._counted)
        self._g -= self._sum_over(leaving[net[leaving] != 0], net, self._X)
        self._counted[self._places_of(leaving)] = self._diagonal[leaving] = 0
        self._put(arriving, X, diagonal)

    def _put(self, slots: Array, X: Array, diagonal: Array) -> None:
        net = self._net(self._counted)
        self._X[slots], self._diagonal[slots] = X, diagonal
        self._g[slots] = self._sum_over(np.flatnonzero(net != 0), net, X)
        self._cache.refresh(slots)
        if self._grid:
            self._grid.refresh(slots)

    def _sum_over(self, slots: Array, net: Array, X: Array) -> Array | float:
        if not len(slots):
            return 0.0
        return self._kernel.sums(self._X.take(slots, axis=0), net[None, slots], X)[0]

    def _catch_up(self, deadline: float) -> bool:
        """Bring g up to date with c. False if the deadline came first."""
        if self._counted is self._c:
            self.ready = True
            return True
        behind = np.flatnonzero(self._net(self._c) != self._net(self._counted))
        if self._has_grid:
            self._add_to_g(behind, self._net(self._c)[behind] - self._net(self._counted)[behind])
            behind = behind[:0]
        for block in blocks(len(behind), 1, cells=min(ROWS_AT_ONCE, self._quick_rows)):
            self._change(self._g, self._counted, behind[block], self._c)
            if block.stop < len(behind) and perf_counter() > deadline:
                return False
        # Under a new kernel, the old solution can be a worse start than 0, where that is allowed.
        if not (self.ready or any(self._form.sums) or self._objective(self._c, self._g) <= 0):
            self._c[:] = self._g[:] = 0
        self._counted, self.ready = self._c, True
        return True

    def _add_to_g(self, slots: Array, changes: Array) -> None:
        assert self._grid
        self._g += self._grid.sums(slots, changes)

    def _change(self, g: Array, c: Array, slots: Array, target: Array) -> None:
        """Give c the target's values at these slots, and keep g = Kc."""
        places = self._places_of(slots)
        new, shape = target[places], (self._sides, len(slots))
        changes = (new - c[places]).reshape(shape).sum(axis=0)
        # A coefficient on a bound tends to stay there, so its row is not needed again.
        inside = (new > self._low[places]) & (new < self._high[places])
        free = np.logical_or.reduce(inside.reshape(shape))
        changed, c[places] = np.flatnonzero(changes), new
        for block in blocks(len(changed), 1, cells=min(self._cache.batch, ROWS_AT_ONCE)):
            some = changed[block]
            self._cache.add(g, slots[some], changes[some], keep=free[some])

    def _objective(self, c: Array, g: Array) -> float:
        return float(self._net(c)[self._slots] @ g[self._slots] / 2 - self._q @ c)


def spare_slots(points: int) -> int:
    return max(32, points // 16)


def _find(keys: Array, among: Array) -> Array:
    """The place of each key, or −1. Keys are unique, and those before an edit keep their places."""
    count = min(len(keys), len(among))
    start = int(np.append(keys[:count] != among[:count], True).argmax())
    found = np.arange(len(keys))
    found[start:] = -1
    if start < count:
        order = start + np.argsort(among[start:])
        nearest = order.take(np.searchsorted(among[order], keys[start:]), mode="clip")
        found[start:] = np.where(among[nearest] == keys[start:], nearest, -1)
    return found


def _differ(A: Array, B: Array) -> Array:
    """Row by row. NumPy's `any` is slow along short rows."""
    different = np.zeros(len(A), dtype=bool)
    different[np.flatnonzero(A != B) // A.shape[1]] = True
    return different


def _diagonal(kernel: Kernel, X: Array) -> Array:
    diagonal = kernel.diagonal(X)
    if not np.abs(diagonal).max() < _LARGEST_KERNEL_VALUE:
        raise KernelOverflow
    return diagonal
