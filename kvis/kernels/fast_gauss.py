"""Sums of many Gaussians at many points of a plane or a line, in time that is linear in both.

This is a fast Gauss transform (Greengard and Strain, 1991). A grid has square cells of side 1/√γ,
and a point has an offset (u, v) from −1 to 1 within its cell. Between two cells, each of the
kernel's two factors is a polynomial in the points' offsets, to within rounding. So:

1. Each cell collects the moments Σ w·uᵃvᵇ of its centres.
2. A matrix product along each axis turns all moments into one polynomial for each cell.
3. Each point reads the polynomial of its cell.

Rows and columns of cells that hold no point are left out, so a far outlier costs little.
Importing this module loads numba.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.compiled import compiled

ERROR = 2e-13  # of one kernel value, at most
_TERMS = 16  # of a polynomial along one axis
_REACH = 7  # cells; so far apart, k is below e⁻³⁶
_WIDEST = 512  # cells; further from the grid's corner, rounding the offsets would add to the error
_MOST_CELLS = 8192  # which take 16 MB
_RUN = 256  # points of one cell that are worked on together
# Times, in those of one kernel value.
_SET_UP, _PER_CELL, _PER_POINT = 100_000, 5000, 8


class Frame(NamedTuple):
    """Where a grid lies. Its first and last lines are out of reach, and stand for all beyond."""

    corner: Array
    last: Array  # column and row
    scale: float  # cells to a unit of length

    @classmethod
    def around(cls, gamma: float, centres: Array) -> Self | None:
        """None if no grid can hold them."""
        if centres.shape[1] > 2 or not gamma > 0:
            return None
        scale, ends = gamma**0.5, np.array([(x.min(), x.max()) for x in centres.T], float)
        last = np.floor((ends[:, 1] - ends[:, 0]) * scale) + 2 * _REACH
        return cls(ends[:, 0].copy(), last, scale) if last.max() < _WIDEST else None

    def holds(self, centres: Array) -> bool:
        along = (centres - self.corner) * self.scale
        return bool(((along >= 0) & (along < self.last - 2 * _REACH + 1)).all())


class Placed:
    """Points sorted into the cells of a grid."""

    def __init__(self, frame: Frame, X: Array) -> None:
        X = np.asarray(X, float, "C").view()
        X.flags.writeable = False  # one type only, because numba compiles anew for each
        cells, offsets, is_used = _locate(X, *frame)
        self.frame, self.count = frame, len(X)
        self.lines = [np.flatnonzero(used) for used in is_used]  # the columns and rows with points
        self._by_cell = _sorted(cells, offsets, is_used.cumsum(axis=1) - 1)

    @property
    def cost(self) -> float:
        """Of one sum at these points, in kernel values."""
        cells = len(self.lines[0]) * len(self.lines[1])
        return _PER_POINT * self.count + _PER_CELL * cells if cells <= _MOST_CELLS else np.inf

    def sums(self, centres: Array, weights: Array) -> Array | None:
        """As `sums`, at these points. The frame has to hold the centres."""
        plain = len(centres) * self.count - _SET_UP
        if len(weights) * self.cost >= plain:
            return None
        sources = Placed(self.frame, centres)
        if len(weights) * max(sources.cost, self.cost) >= plain:
            return None
        result = np.empty((len(weights), self.count))
        for own, out in zip(weights, result, strict=True):
            grid = np.zeros([_TERMS * len(lines) for lines in sources.lines])
            _add_moments(grid, *sources._by_cell, np.array(own, float))
            for lines in zip(sources.lines, self.lines, strict=True):
                grid = _convolved(grid, *lines).T
            _read(np.ascontiguousarray(grid), *self._by_cell, out)
        return result


def sums(gamma: float, centres: Array, weights: Array, X: Array) -> Array | None:
    """weights @ exp(−γ‖centres − X‖²), each to within ERROR·Σ|weights|; shape (len(weights), n).

    None if the plain sum would be as fast.
    """
    least = _SET_UP + len(weights) * _PER_POINT * (len(centres) + len(X))
    frame = least < len(centres) * len(X) and Frame.around(gamma, centres)
    return Placed(frame, X).sums(centres, weights) if frame else None


@cache
def _factors() -> Array:
    """T[d, a, b], with exp(−(d + (u − u′)/2)²) = Σ T·uᵃu′ᵇ for cells that are d apart.

    It interpolates at Chebyshev's nodes. d runs from −_REACH to _REACH, where T is 0.
    """
    from numpy.polynomial import chebyshev

    nodes, apart = chebyshev.chebpts1(_TERMS), np.arange(-_REACH, _REACH + 1)[:, None, None]
    values = np.exp(-((apart + (nodes[:, None] - nodes) / 2) ** 2)) * (np.abs(apart) < _REACH)
    to_series, to_powers = np.linalg.inv(chebyshev.chebvander(nodes, _TERMS - 1)), np.eye(_TERMS)
    for degree in range(_TERMS):
        to_powers[: degree + 1, degree] = chebyshev.cheb2poly(to_powers[:, degree])
    # In two steps, as the high terms must have become small before their large factors come in.
    return to_powers @ (to_series @ values @ to_series.T) @ to_powers.T


def _convolved(grid: Array, sources: Array, targets: Array) -> Array:
    """Along the first axis, from the moments of these lines of cells to polynomials for those."""
    result = np.empty((_TERMS * len(targets), grid.shape[1]))
    for some in blocks(len(targets), 1, cells=8):
        lines = targets[some]
        start, stop = sources.searchsorted((lines[0] - _REACH + 1, lines[-1] + _REACH))
        apart = (lines[:, None] - sources[start:stop] + _REACH).clip(0, 2 * _REACH)
        factors = _factors()[apart].swapaxes(1, 2).reshape(_TERMS * len(lines), -1)
        near, out = grid[_TERMS * start : _TERMS * stop], result[_TERMS * some.start :]
        np.matmul(factors, near, out=out[: len(factors)])
    return result


@compiled(fastmath={"contract"})
def _locate(X: Array, corner: Array, last: Array, scale: float) -> tuple[Array, Array, Array]:
    cells, offsets = np.zeros((2, len(X)), np.uint16), np.zeros((2, len(X)))
    is_used = np.zeros((2, _WIDEST), np.bool_)
    is_used[1, 0] = X.shape[1] == 1
    for axis in range(X.shape[1]):
        start, end = corner[axis], last[axis] - _REACH + 0.5
        for i in range(len(X)):
            along = (X[i, axis] - start) * scale
            along = min(along, end) if along > -_REACH else -_REACH  # which takes NaN too
            line = np.floor(along)
            cells[axis, i], offsets[axis, i] = np.int32(line) + _REACH, 2 * (along - line) - 1
        for i in range(len(X)):
            is_used[axis, cells[axis, i]] = True
    return cells, offsets, is_used


@compiled()
def _sorted(cells: Array, offsets: Array, ranks: Array) -> tuple[Array, Array, Array]:
    """Cell by cell: where each cell's points start, their numbers, and their offsets."""
    count, rows = cells.shape[1], ranks[1, -1] + 1
    keys, starts = np.empty(count, np.uint32), np.zeros((ranks[0, -1] + 1) * rows + 1, np.uint32)
    for i in range(count):
        keys[i] = key = ranks[0, cells[0, i]] * rows + ranks[1, cells[1, i]]
        starts[key] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    order, in_order = np.empty(count, np.uint32), np.empty((2, count))
    for i in range(count):
        starts[keys[i]] -= 1
        place = starts[keys[i]]
        order[place], in_order[0, place], in_order[1, place] = i, offsets[0, i], offsets[1, i]
    return starts, order, in_order


@compiled(fastmath={"contract", "reassoc"})
def _add_moments(grid: Array, starts: Array, order: Array, offsets: Array, weights: Array) -> None:
    """Σ w·uᵃvᵇ, at [_TERMS·column + a, _TERMS·row + b]."""
    rows, terms = grid.shape[1] // _TERMS, np.empty(_RUN)
    for key in range(len(starts) - 1):
        left, top = _TERMS * (key // rows), _TERMS * (key % rows)
        for first in range(starts[key], starts[key + 1], _RUN):
            stop = min(first + _RUN, starts[key + 1])
            us, vs = offsets[0, first:stop], offsets[1, first:stop]
            for b in range(0, _TERMS, 4):
                for i, point in enumerate(order[first:stop]):
                    terms[i] = weights[point]
                for _ in range(b // 4):
                    for i in range(len(vs)):
                        terms[i] *= (vs[i] * vs[i]) * (vs[i] * vs[i])
                for a in range(_TERMS):
                    s0 = s1 = s2 = s3 = 0.0  # four powers of v in one pass
                    for i in range(len(us)):
                        term, v = terms[i], vs[i]
                        s0, s1, terms[i] = s0 + term, s1 + term * v, term * us[i]
                        s2, s3 = s2 + term * (v * v), s3 + (term * v) * (v * v)
                    for more, total in enumerate((s0, s1, s2, s3)):
                        grid[left + a, top + b + more] += total


@compiled(fastmath={"contract"})
def _read(grid: Array, starts: Array, order: Array, offsets: Array, out: Array) -> None:
    """Horner's rule in v and then in u, for a run of one cell's points at a time."""
    rows, values, own = grid.shape[1] // _TERMS, np.empty(_RUN), np.empty(_TERMS)
    for key in range(len(starts) - 1):
        left, top = _TERMS * (key // rows), _TERMS * (key % rows)
        for first in range(starts[key], starts[key + 1], _RUN):
            stop = min(first + _RUN, starts[key + 1])
            us, vs = offsets[0, first:stop], offsets[1, first:stop]
            values[:] = 0
            for a in range(_TERMS - 1, -1, -1):
                for b in range(_TERMS):
                    own[b] = grid[left + a, top + b]
                for i in range(len(us)):
                    square, odd, even = vs[i] * vs[i], own[_TERMS - 1], own[_TERMS - 2]
                    for b in range(_TERMS - 4, -1, -2):  # two short chains run faster than one
                        odd, even = odd * square + own[b + 1], even * square + own[b]
                    values[i] = values[i] * us[i] + (odd * vs[i] + even)
            for i, point in enumerate(order[first:stop]):
                out[point] = values[i]
