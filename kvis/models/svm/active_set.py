"""Newton's method with an active set, which solves a small dual problem to within rounding.

As in SMO, each c lies in a box and v is its slope. The points fall into one or two groups, each of
which keeps its sum. The members of the set move together, to where their slopes are level in each
group; one that meets a bound leaves, and then the point that most breaks the conditions enters.

Steps come from the Cholesky factor of the members' Gram matrix. A constant is added within each
group, which changes no step, and a ridge, which only shortens those along which K is flat.
"""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled
from kvis.core.steps import Steps

_RIDGE = 4e-15
_ROUNDING = 1e-12
_WORK_PER_CALL = 4_000_000  # multiplications: a few milliseconds


def typical(diagonal: Array) -> float:
    """The size of the kernel's values."""
    return float(np.sort(diagonal)[len(diagonal) // 2] or diagonal.max() or 1)


def settling(
    K: Array, c: Array, v: Array, low: Array, high: Array, groups: Array, tol: float, most: int
) -> Steps[None]:
    """Change c and v in place, in about `most` steps at most. Each group needs a point."""
    size, shift = len(c), typical(np.diag(K))
    waiting = (c > low) & (c < high)
    for group in range(groups.max() + 1):
        if not waiting[groups == group].any():  # a group's level is that of its members
            waiting[np.where((groups == group) & (c < high), v, -np.inf).argmax()] = True
    members, count = np.flatnonzero(waiting), 0
    order, L = np.resize(members, size), np.zeros((size, size))
    piece = max(1, _WORK_PER_CALL // size**2)
    while count < len(members):
        _enter(K, groups, shift, order, L, count)
        count += 1
        if count % (4 * piece) == 0:
            yield None
    for _ in range(0, most, piece):
        count = _iterate(K, c, v, low, high, groups, shift, order, L, count, tol, min(piece, most))
        if not count:
            return
        yield None


@compiled(error_model="numpy")
def _iterate(
    K: Array,
    c: Array,
    v: Array,
    low: Array,
    high: Array,
    groups: Array,
    shift: float,
    order: Array,
    L: Array,
    count: int,
    tol: float,
    most: int,
) -> int:
    """The members are order[:count]. Returns their new count, or 0 once it is solved."""
    work, levels = np.empty((3, len(c))), np.empty(2)
    change, outside = work[2], np.empty(len(c))
    for _ in range(most):
        _newton(v, groups, order, L, count, work, levels)
        step, blocked = 1.0, -1
        for a in range(count):
            t = order[a]
            room = (high[t] if change[a] > 0 else low[t]) - c[t]
            if change[a] != 0 and room / change[a] < step:
                step, blocked = room / change[a], a
        for a in range(count):
            t, move = order[a], step * change[a]
            bound = high[t] if change[a] > 0 else low[t]
            # Land exactly on a bound: a rounding error short of it would count as free.
            lands = abs(bound - c[t]) - abs(move) <= _ROUNDING * max(abs(move), abs(c[t]))
            c[t] = bound if lands else c[t] + move
            for s in range(len(c)):
                v[s] -= move * K[t, s]
        if blocked >= 0:
            _leave(order, L, count, blocked)
            count -= 1
            continue

        _means(v, groups, order, count, levels, order)
        for t in range(len(c)):
            pull = v[t] - levels[groups[t]]
            outside[t] = max(pull if c[t] < high[t] else 0.0, -pull if c[t] > low[t] else 0.0)
        for a in range(count):
            outside[order[a]] = 0.0
        worst = 0
        for t in range(len(c)):
            worst = t if outside[t] > outside[worst] else worst
        if not outside[worst] > tol:
            return 0
        order[count] = worst
        _enter(K, groups, shift, order, L, count)
        count += 1
    return count


@compiled(error_model="numpy", fastmath={"reassoc", "contract"})
def _newton(
    v: Array, groups: Array, order: Array, L: Array, count: int, work: Array, levels: Array
) -> None:
    """Leave the members' step in work[2]."""
    _means(v, groups, order, count, levels, order)
    for a in range(count):
        group = groups[order[a]]
        work[0, a], work[1, a], work[2, a] = 1 - group, group, v[order[a]] - levels[group]
    for row in range(3):
        for a in range(count):
            total = work[row, a]
            for b in range(a):
                total -= L[a, b] * work[row, b]
            work[row, a] = total / L[a, a]
        # Gram-Schmidt against the groups' rows leaves a step that keeps their sums.
        for earlier in range(row):
            along = length = 0.0
            for a in range(count):
                along += work[row, a] * work[earlier, a]
                length += work[earlier, a] ** 2
            for a in range(count if length else 0):
                work[row, a] -= along / length * work[earlier, a]
    change = work[2]
    for a in range(count - 1, -1, -1):
        change[a] /= L[a, a]
        for b in range(a):
            change[b] -= L[a, b] * change[a]
    _means(change, groups, order, count, levels, np.arange(count))
    for a in range(count):
        change[a] -= levels[groups[order[a]]]


@compiled()
def _means(
    values: Array, groups: Array, order: Array, count: int, means: Array, places: Array
) -> None:
    """For each group, the mean of values[places] over its members."""
    for group in range(2):
        total, size = 0.0, 0
        for a in range(count):
            if groups[order[a]] == group:
                total, size = total + values[places[a]], size + 1
        means[group] = total / max(size, 1)


@compiled(error_model="numpy", fastmath={"reassoc", "contract"})
def _enter(K: Array, groups: Array, shift: float, order: Array, L: Array, count: int) -> None:
    """Give the factor a row for order[count]."""
    t = order[count]
    ridge = _RIDGE * (K[t, t] + shift)
    for a in range(count + 1):
        total = K[t, order[a]] + shift * (groups[t] == groups[order[a]])
        for b in range(a):
            total -= L[a, b] * L[count, b]
        L[count, a] = total / L[a, a] if a < count else np.sqrt(max(total, 0.0) + ridge)


@compiled(error_model="numpy")
def _leave(order: Array, L: Array, count: int, place: int) -> None:
    """Take a row out of the factor, and make it triangular again by Givens rotations."""
    cos, sin = np.empty(count), np.empty(count)
    for a in range(place, count - 1):
        order[a] = order[a + 1]
        for b in range(a + 2):
            L[a, b] = L[a + 1, b]
        for b in range(place, a + 1):
            left, right = L[a, b], L[a, b + 1]
            if b == a:
                length = np.sqrt(left * left + right * right)
                cos[b], sin[b] = left / length, right / length
            L[a, b], L[a, b + 1] = cos[b] * left + sin[b] * right, cos[b] * right - sin[b] * left
