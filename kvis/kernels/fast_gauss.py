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
_RUN = 256  # points that read a polynomial together
# Times, in those of one kernel value.
_SET_UP, _PER_CELL, _PER_CENTRE, _PER_POINT = 100_000, 5000, 35, 10


class _Placed(NamedTuple):
    """Points on the grid."""

    cells: Array  # (2, n): each one's column and row
    offsets: Array  # (2, n)
    lines: tuple[Array, ...]  # the columns and the rows that hold any
    ranks: Array  # (2, _WIDEST): each column's and each row's place among those

    @classmethod
    def of(cls, X: Array, corner: Array, last: Array, scale: float) -> Self:
        X = np.asarray(X, float, "C").view()
        X.flags.writeable = False  # one type only, because numba compiles anew for each
        cells, offsets, is_used = _locate(X, corner, last, scale)
        return cls(cells, offsets, tuple(map(np.flatnonzero, is_used)), is_used.cumsum(axis=1) - 1)

    @property
    def size(self) -> int:
        return len(self.lines[0]) * len(self.lines[1])


def sums(gamma: float, centres: Array, weights: Array, X: Array) -> Array | None:
    """weights @ exp(−γ‖centres − X‖²), each to within ERROR·Σ|weights|; shape (len(weights), n).

    None if the plain sum would be as fast.
    """
    plain = len(centres) * len(X)
    least = _SET_UP + len(weights) * (_PER_CENTRE * len(centres) + _PER_POINT * len(X))
    if least >= plain or not (frame := _frame(gamma, centres)):
        return None
    sources, targets = _Placed.of(centres, *frame), _Placed.of(X, *frame)
    cells = max(sources.size, targets.size, len(sources.lines[1]) * len(targets.lines[0]))
    if cells > _MOST_CELLS or least + len(weights) * _PER_CELL * cells >= plain:
        return None
    by_cell = _sorted(targets.cells, targets.offsets, targets.ranks)
    result = np.empty((len(weights), len(X)))
    for own, out in zip(weights, result, strict=True):
        grid = _moments(sources.cells, sources.offsets, sources.ranks, np.array(own, float))
        for lines in zip(sources.lines, targets.lines, strict=True):
            grid = _convolved(grid, *lines).T
        _read(np.ascontiguousarray(grid), *by_cell, out)
    return result


def cost(gamma: float, X: Array) -> float:
    """Of one sum among these points, in kernel values. It is infinite if they allow no grid."""
    if not (frame := _frame(gamma, X)):
        return np.inf
    cells = _Placed.of(X, *frame).size
    return _SET_UP + _PER_POINT * len(X) + _PER_CELL * cells if cells <= _MOST_CELLS else np.inf


def _frame(gamma: float, centres: Array) -> tuple[Array, Array, float] | None:
    """The grid's corner, its last column and row, and its cells to a unit of length.

    The first and last lines are out of every centre's reach, and stand for all beyond them.
    """
    if centres.shape[1] > 2 or not gamma > 0:
        return None
    scale, ends = gamma**0.5, np.array([(x.min(), x.max()) for x in centres.T], float)
    last = np.floor((ends[:, 1] - ends[:, 0]) * scale) + 2 * _REACH
    return (ends[:, 0].copy(), last, scale) if last.max() < _WIDEST else None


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


@compiled(fastmath={"contract"})
def _moments(cells: Array, offsets: Array, ranks: Array, weights: Array) -> Array:
    """Σ w·uᵃvᵇ, at [_TERMS·column + a, _TERMS·row + b]."""
    grid = np.zeros((_TERMS * (ranks[0, -1] + 1), _TERMS * (ranks[1, -1] + 1)))
    powers = np.empty(_TERMS)
    for i in range(len(weights)):
        left, top = _TERMS * ranks[0, cells[0, i]], _TERMS * ranks[1, cells[1, i]]
        u, v, power = offsets[0, i], offsets[1, i], weights[i]
        for b in range(_TERMS):
            powers[b], power = power, power * v
        power = 1.0
        for a in range(_TERMS):
            line = grid[left + a, top : top + _TERMS]
            for b in range(len(line)):  # a length that it does not know makes it use vectors
                line[b] += power * powers[b]
            power *= u
    return grid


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
