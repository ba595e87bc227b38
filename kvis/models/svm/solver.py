"""Solving one dual problem: SMO, working sets for a large one, and an exact finish."""

import math
from time import perf_counter

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array
from kvis.core.steps import Steps, finish
from kvis.kernels.base import KernelOverflow
from kvis.models.svm import smo
from kvis.models.svm.active_set import settling, typical
from kvis.models.svm.duals import Solution
from kvis.models.svm.separation import widest_margin
from kvis.models.svm.state import ROWS_AT_ONCE, DualState
from kvis.models.svm.working_set import near_the_margin, working_set

_ALL_ROUNDING = 1e14  # with terms this large, f is noise and "converged" would mean nothing
_WORK_PER_CALL = 1_000_000  # iterations times points: a few milliseconds
_SLOW_KERNEL = BLOCK_WORK // 200**2  # the cost from which a few hundred points' Gram matrix is slow
_PATIENCE = 1000  # iterations at a hard margin, before the search for the hulls' gap joins in
_EXACT = 1e-10  # a breach of the optimality conditions that is not worth polishing
_FINEST = 1e-6  # of the kernel's values: the least tolerance that a narrow ν margin asks for
_SMALL = 2000  # points; a larger problem takes working sets, and ends at the tolerance like LIBSVM
_ROUND = 5000  # iterations on one working set: some milliseconds
_AIM = 0.5  # of the tolerance, within a working set, so that the points outside it meet it too
_BEFORE_NEWTON = 300  # iterations on a working set; at a large C, SMO would need many thousands
_NEWTON_FREE, _NEWTON_STEPS = 400, 1000  # at most, so that a round takes some milliseconds
_POLISHED_FREE = 256
_POLISH_ROUNDS, _NEAREST = 4, 32  # a round takes in the bound points nearest to being free


class Solver(DualState):
    polishes = True  # if not, it ends at the tolerance, like LIBSVM
    outcome: int
    iterations: int
    inseparable: bool  # whether a hard margin has been shown not to exist
    _pair: Array  # the two coefficients that the last iteration moved
    _rounding: float  # in the slopes of a narrow hard margin, below which no tolerance can go
    _fine: float  # the tolerance that ν-SVC needs, as its slopes will be divided by r
    _search: Steps[tuple[Array, Array] | None] | None

    def _restart(self) -> None:
        super()._restart()
        form = self._form
        self.iterations, self.outcome, self._pair = 0, smo.PAUSED, np.zeros(2, dtype=np.int64)
        self.inseparable, self._search, self._rounding, self._fine = False, None, 0.0, np.inf
        if np.isinf(form.limits).any():
            used = form.limits != 0
            self._search = widest_margin(self._kernel, self._X[self._slots[used]], form.q[used])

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
        """With v₋ and v₊ the levels of the two groups, b = −(v₋ + v₊)/2 and r = (v₋ − v₊)/2."""
        c, g = self._net(self._counted)[self._slots], self._g[self._slots]
        levels = self._levels()
        bias, r = -(levels[0] + levels[-1]) / 2, (levels[0] - levels[-1]) / 2
        squared_norm = float(c @ g)
        objective = squared_norm / 2 - float(self._q @ self._counted)
        rounding = 1e-14 * (c * self._diagonal[self._slots]) @ c
        if abs(squared_norm) <= abs(rounding):
            squared_norm = 0.0
        moved = self._keys[:0]
        if self.iterations and not self.finished:
            moved = self._keys[(self._slots == self._pair[:, None] % len(self._X)).argmax(axis=1)]
        unit = self._form.unit
        objective, r = objective * unit * unit, r * unit
        if self._form.is_scaled:
            if self.finished and not (squared_norm and r > 10 * max(self._gap(), _EXACT)):
                r = unit = 0.0  # there is no margin to divide by
            else:
                r = r if r > 0 else 1.0  # as it can be far from the solution
                unit = 1 / r
        bias, squared_norm = bias * unit - self._form.offset + 0.0, squared_norm * unit * unit
        return Solution(c * unit, bias, squared_norm, objective, moved, r, g * unit)

    def _levels(self) -> list[float]:
        """Each group's mean slope at its free points, or else the middle of what is allowed."""
        c, levels = self._counted, []
        free = np.flatnonzero((c > self._low) & (c < self._high))
        for members in self._groups:
            if len(own := free[members[free]]):
                levels.append(float((self._q[own] - self._g[own % len(self._g)]).mean()))
            else:
                ends = smo.slope_range(c, self._g, self._q, self._low, self._high, members)
                levels.append(_middle(*ends))
        return levels

    def _iterate(self, until: int, tol: float) -> None:
        """A few milliseconds of SMO, and then whatever it stopped for."""
        if self.iterations >= _PATIENCE:
            self._continue_search()
            if self.finished:
                return
        cache, usual, tol = self._cache, tol, max(min(tol, self._fine), self._rounding)
        if self._has_grid:
            self._iterate_on_grid(min(until - self.iterations, _ROUND), tol)
            if self.outcome == smo.CONVERGED:
                self._conclude(usual)
            return
        most = min(until - self.iterations, max(16, _WORK_PER_CALL // len(self._c)))
        whole = self._c, self._g, self._q, self._low, self._high, self._groups, self._diagonal
        rows = cache.rows, cache.row_of, cache.last_used, cache.tick()
        self.outcome, done = smo.optimise(*whole, *rows, self._pair, tol, most)
        self.iterations += done
        if self.outcome >= 0:
            if not self._solve_working_set(most - done, tol):
                cache.load(self._rows_to_load(self.outcome))
        elif self.outcome == smo.CONVERGED:
            self._conclude(usual)
        if self.outcome == smo.STALLED:
            self._continue_search()

    def _solve_working_set(self, most: int, tol: float) -> bool:
        """Iterate on a working set, with its own small Gram matrix. False if that would not pay.

        Early in a large problem, nearly every iteration would wait for a whole row.
        """
        if len(self._slots) <= _SMALL or self._cost > _SLOW_KERNEL:
            return False
        c, low, high = self._c, self._low, self._high
        chosen = working_set(c, self._q - self._each(self._g), low, high, self._groups)
        if chosen is None:
            return False
        rough = max(tol, self._gap() / 2)  # the other points would undo finer work
        part = self._optimised(chosen, rough, most)
        if part is None:
            return False
        self._counted = c.copy()  # `_catch_up` brings g along
        c[chosen] = part
        return True

    def _iterate_on_grid(self, most: int, tol: float) -> None:
        """One round: SMO on a working set, and one fast sum for all the changes that it made."""
        if (gap := self._gap()) < tol or not most:
            self.outcome = smo.CONVERGED if gap < tol else smo.PAUSED
            return
        chosen, part = self._near, None
        # The other points make up for a move, so f ends nearer to what it was than to what it is.
        if len(chosen) and not self.iterations:
            part = self._optimised(chosen, _AIM * tol, most)
        if part is None:
            state = self._X, self._c, self._g, self._q, self._low, self._high
            chosen, is_complete = near_the_margin(*state, self._groups, self._levels())
            part = self._optimised(chosen, max(_AIM * tol, 0 if is_complete else gap / 10), most)
            self._near = chosen
        if part is None:
            self.outcome = smo.STALLED
            return
        changed = part != self._c[chosen]
        self._add_to_g(chosen[changed] % len(self._X), (part - self._c[chosen])[changed])
        self._c[chosen] = part
        self.outcome = smo.CONVERGED if self._gap() < tol else smo.PAUSED

    def _optimised(self, chosen: Array, tol: float, most: int) -> Array | None:
        """These coefficients, improved with only their own Gram matrix; None if none moved."""
        c, low, high = self._c, self._low, self._high
        slots, own, pair = chosen % len(self._X), np.arange(len(chosen)), self._pair.copy()
        X, part, groups = self._X[slots], c[chosen], self._groups.take(chosen, axis=1)
        K = self._kernel(X, X)
        posed = part, self._g[slots], self._q[chosen], low[chosen], high[chosen], groups
        rows = self._diagonal[slots], K, own, own.copy(), 0
        first = min(most, _BEFORE_NEWTON) if self._has_grid else most
        outcome, done = smo.optimise(*posed, *rows, pair, tol, first)
        if outcome == smo.PAUSED and done < most and not _settled(K, *posed, tol):
            done += smo.optimise(*posed, *rows, pair, tol, most - done)[1]
        if (part == c[chosen]).all():
            return None
        self._pair, self.iterations = chosen[pair], self.iterations + done
        return part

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
            (c, g), used = stop.value, self._form.limits != 0
            is_better = self._objective(self._c, self._g) < c @ g / 2 - np.abs(c).sum()
            if is_better and self._is_sound():
                return
            self._c[self._slots[used]], self._g[self._slots[used]] = c, g
            if len(idle := self._slots[~used]):
                self._g[idle] = self._sum_over(np.flatnonzero(self._c), self._c, self._X[idle])
            self._rounding = 2e-15 * float(np.abs(self._c) @ self._diagonal)

    def _conclude(self, tol: float) -> None:
        if not self._is_sound():
            self.outcome = smo.STALLED
            return
        is_small = len(self._slots) <= _SMALL and self._cost <= _SLOW_KERNEL
        if self.polishes and self._kernel.definite and is_small:
            self._polish()
        if self._form.is_scaled:
            negative, positive = self._levels()
            finest = _FINEST * typical(np.abs(self._diagonal[self._slots]))
            needed = max(tol * (negative - positive) / 2, finest)
            if (gap := self._gap()) > needed:
                self._fine, self.outcome = max(needed, gap / 30), smo.PAUSED

    def _polish(self) -> None:
        """SMO has all but found which points are free. Solve for their coefficients exactly."""
        c, g, low, high = self._c.copy(), self._g.copy(), self._low, self._high
        least, offsets = self._breaches(c, g)
        for _ in range(_POLISH_ROUNDS):
            free = (c > low) & (c < high)
            if least <= _EXACT or free.sum() > _POLISHED_FREE:
                return
            offness = np.where(c < high, -offsets, offsets)
            offness[free], offness[low == high] = -np.inf, np.inf
            count = min(np.count_nonzero(self._form.limits), free.sum() + _NEAREST)
            chosen = np.argpartition(offness, count - 1)[:count]
            X, part, target = self._X[chosen % len(g)], c[chosen], c.copy()
            group = (~self._groups[0, chosen]).astype(np.int64)
            posed = part, offsets[chosen], low[chosen], high[chosen], group
            finish(settling(self._kernel(X, X), *posed, _EXACT / 4, 2 * _NEAREST))
            target[chosen] = part
            self._change(g, c, np.unique(chosen % len(g)), target)
            gap, offsets = self._breaches(c, g)
            if gap < least:
                self._c[:], self._g[:], least = c, g, gap

    def _ranges(self, c: Array, g: Array) -> list[tuple[float, float]]:
        return [smo.slope_range(c, g, self._q, self._low, self._high, m) for m in self._groups]

    def _gap(self) -> float:
        """The largest breach of the optimality conditions."""
        return max(top - bottom for top, bottom in self._ranges(self._counted, self._g))

    def _breaches(self, c: Array, g: Array) -> tuple[float, Array]:
        """The gap, and each slope less the middle of its group's range."""
        ranges, offsets = self._ranges(c, g), self._q - self._each(g)
        first, last = _middle(*ranges[0]), _middle(*ranges[-1])
        offsets -= first if first == last else np.where(self._groups[0], first, last)
        return max(top - bottom for top, bottom in ranges), offsets

    def _is_sound(self) -> bool:
        return bool(np.abs(self._net(self._c) * self._diagonal).max() <= _ALL_ROUNDING)

    def _batch(self) -> int:
        slots, features = self._X.shape
        return min(self._cache.batch, ROWS_AT_ONCE if features > 12 else (1 << 18) // slots)

    def _rows_to_load(self, needed: int) -> Array:
        """The needed row, and likely next ones where a batch costs little more than one row."""
        count = min(self._batch(), self._quick_rows)
        if count < 2:
            return np.array([needed])
        c, offsets = self._c, self._breaches(self._c, self._g)[1]
        can_follow = np.where(offsets > 0, c < self._high, c > self._low)
        shortfall = self._net(np.abs(offsets) * can_follow) * (self._cache.row_of < 0)
        shortfall[needed] = np.inf
        likely = np.flatnonzero(shortfall > 0)
        if len(likely) <= count:
            return likely
        return likely[np.argpartition(-shortfall[likely], count - 1)[:count]]


def _settled(
    K: Array, c: Array, g: Array, q: Array, low: Array, high: Array, groups: Array, tol: float
) -> bool:
    """Change c by Newton's method. False if that would be slow, or does not lower the objective."""
    if np.count_nonzero((c > low) & (c < high)) > _NEWTON_FREE:
        return False
    target, group = c.copy(), (~groups[0]).astype(np.int64)
    finish(settling(K, target, q - g, low, high, group, tol / 2, _NEWTON_STEPS))
    change = target - c
    if not change @ (q - g - K @ change / 2) > 0:
        return False
    c[:] = target
    return True


def _middle(top: float, bottom: float) -> float:
    """If a group is all at one bound, as with ν = 1, its range has only one end."""
    ends = [end for end in (top, bottom) if math.isfinite(end)]
    return sum(ends) / max(1, len(ends))
