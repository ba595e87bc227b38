"""Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, 2005).

The unknowns are the signed coefficients c = yα, each in its box [low, high], and g = Kc. The
slope v = q − g says how much raising a coefficient gains, so each iteration raises the one with
the largest slope and lowers a partner by as much, which keeps Σc. If the coefficients fall into
two groups, the partner is of the same group, which keeps the sum of each.

In regression a point has two coefficients, its twins. With n points, coefficient t belongs to
point t mod n, and g, the diagonal and the rows of K have one entry for each point.

Work goes in rounds. A round iterates only over the points that break the optimality conditions at
its start, usually a few dozen, and then brings g up to date for all. The loop knows no kernel:
when it lacks a row of K, it returns and asks for it.
"""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled

# A result of 0 or more is the index of the row that is needed.
CONVERGED, PAUSED, STALLED = -1, -2, -3

_ROUND = 400
_LEAST_CURVATURE = 1e-12  # LIBSVM's τ, for pairs on which the kernel is flat or indefinite
_ROUNDING = 1e-12


@compiled()
def slope_range(
    c: Array, g: Array, q: Array, low: Array, high: Array, members: Array
) -> tuple[float, float]:
    """In one group, the largest slope that can still rise and the smallest that can still fall."""
    top, bottom = -np.inf, np.inf
    for start in range(0, len(c), len(g)):
        own, wanted, is_in = c[start:], q[start:], members[start:]
        least, most = low[start:], high[start:]
        for s in range(len(g)):
            slope = wanted[s] - g[s]
            top = max(top, slope if (own[s] < most[s]) & is_in[s] else -np.inf)
            bottom = min(bottom, slope if (own[s] > least[s]) & is_in[s] else np.inf)
    return top, bottom


@compiled()
def add_rows(g: Array, rows: Array, places: Array, weights: Array) -> None:
    """g += weights @ rows[places], without a copy of the rows."""
    for a in range(len(places)):
        weight, row = weights[a], rows[places[a]]
        for s in range(len(g)):
            g[s] += weight * row[s]


@compiled()
def optimise(
    c: Array,
    g: Array,
    q: Array,
    low: Array,
    high: Array,
    groups: Array,
    diagonal: Array,
    rows: Array,
    row_of: Array,
    last_used: Array,
    now: int,
    pair: Array,
    tol: float,
    most: int,
) -> tuple[int, int]:
    """Do at most `most` iterations in place. Returns the outcome and how many it did.

    `groups` has a row for each group, true for its members. `pair` receives the two coefficients
    of the last iteration.
    """
    done, size = 0, len(g)
    chosen, ends = np.empty(len(c) + 1, np.int64), np.zeros(len(groups) + 1, np.int64)
    while True:
        count = 0
        for group in range(len(groups)):
            top, bottom = slope_range(c, g, q, low, high, groups[group])
            for start in range(0, len(c) if top - bottom >= tol else 0, size):
                own, wanted, is_in = c[start:], q[start:], groups[group, start:]
                least, largest = low[start:], high[start:]
                for s in range(size):
                    slope = wanted[s] - g[s]
                    rises = (own[s] < largest[s]) & (slope >= bottom)
                    falls = (own[s] > least[s]) & (slope <= top)
                    chosen[count] = start + s
                    count += (rises | falls) & is_in[s]
            ends[group + 1] = count
        if not count:
            return CONVERGED, done
        if done >= most:
            return PAUSED, done

        active, points, state = chosen[:count], np.empty(count, np.int64), np.empty((5, count))
        for a, t in enumerate(active):
            points[a] = point = t if t < size else t - size
            state[0, a], state[1, a], state[2, a] = c[t], q[t] - g[point], diagonal[point]
            state[3, a], state[4, a] = low[t], high[t]

        limit = min(most - done, _ROUND)
        needed, iterations, i, j = _round(
            points, ends, state, rows, row_of, last_used, now, tol, limit
        )
        done += iterations
        if iterations:
            pair[0], pair[1] = active[i], active[j]

        moved = False
        for a, t in enumerate(active):
            change = state[0, a] - c[t]
            if change != 0:
                moved, c[t], row = True, state[0, a], rows[row_of[points[a]]]
                for s in range(size):
                    g[s] += change * row[s]
        if needed >= 0:
            return needed, done
        if not moved:
            return STALLED, done


@compiled(error_model="numpy")
def _round(
    points: Array,
    ends: Array,
    state: Array,
    rows: Array,
    row_of: Array,
    last_used: Array,
    now: int,
    tol: float,
    limit: int,
) -> tuple[int, int, int, int]:
    """Returns the row that it needs or −1, its iterations, and the last pair that it moved."""
    c, v, diagonal, low, high = state[0], state[1], state[2], state[3], state[4]
    last_i = last_j = 0
    for iteration in range(limit):
        i, j, best, step = -1, -1, -1.0, 0.0
        for group in range(len(ends) - 1):
            # Unsigned, so that the loops need no check for negative indices.
            start, stop = np.uint64(ends[group]), np.uint64(ends[group + 1])
            leader, top, bottom = 0, -np.inf, np.inf
            for t in range(start, stop):
                rising = v[t] if c[t] < high[t] else -np.inf
                if rising >= top:
                    leader, top = int(np.int64(t)), rising
                bottom = min(bottom, v[t] if c[t] > low[t] else np.inf)
            if not top - bottom >= tol:
                continue
            if row_of[points[leader]] < 0:
                return points[leader], iteration, last_i, last_j
            row = rows[row_of[points[leader]]]
            last_used[row_of[points[leader]]] = now

            for t in range(start, stop):
                rise = top - v[t] if c[t] > low[t] else 0.0
                curvature = diagonal[leader] + diagonal[t] - 2 * row[points[t]]
                curvature = curvature if curvature > 0 else _LEAST_CURVATURE
                gain = rise * rise / curvature if rise > 0 else -2.0
                if gain >= best:
                    i, j, best, step = leader, int(np.int64(t)), gain, rise / curvature
        if i < 0:
            return -1, iteration, last_i, last_j
        if row_of[points[j]] < 0:
            return points[j], iteration, last_i, last_j
        row_i, row_j = rows[row_of[points[i]]], rows[row_of[points[j]]]
        last_used[row_of[points[j]]] = now

        last_i, last_j = i, j
        room_i, room_j = high[i] - c[i], c[j] - low[j]
        step = min(step, room_i, room_j)
        # Land exactly on a bound: a coefficient a rounding error short of it would count as free.
        slack = _ROUNDING * max(step, abs(c[i]), abs(c[j]))
        c[i] = high[i] if room_i - step <= slack else c[i] + step
        c[j] = low[j] if room_j - step <= slack else c[j] - step
        for a in range(len(c)):
            v[a] -= step * (row_i[points[a]] - row_j[points[a]])
    return -1, limit, last_i, last_j
