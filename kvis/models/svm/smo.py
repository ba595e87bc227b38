"""Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, 2005).

The unknowns are the signed coefficients c = yα, each in its box [low, high], and g = Kc. The
slope v = y − g says how much raising a coefficient gains, so each iteration raises the one with
the largest slope and lowers a partner by as much, which keeps Σc = 0.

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
def slope_range(c: Array, g: Array, y: Array, low: Array, high: Array) -> tuple[float, float]:
    """The largest slope that can still rise, and the smallest that can still fall."""
    top, bottom = -np.inf, np.inf
    for t in range(len(c)):
        slope = y[t] - g[t]
        top = max(top, slope if c[t] < high[t] else -np.inf)
        bottom = min(bottom, slope if c[t] > low[t] else np.inf)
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
    y: Array,
    low: Array,
    high: Array,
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

    `pair` receives the two points of the last one.
    """
    done = 0
    chosen = np.empty(len(c), np.int64)
    while True:
        top, bottom = slope_range(c, g, y, low, high)
        if not top - bottom >= tol:
            return CONVERGED, done
        if done >= most:
            return PAUSED, done

        count = 0
        for t in range(len(c)):
            slope = y[t] - g[t]
            chosen[count] = t
            count += ((c[t] < high[t]) & (slope >= bottom)) | ((c[t] > low[t]) & (slope <= top))
        active = chosen[:count]
        state = np.empty((5, count))
        for a, t in enumerate(active):
            state[0, a], state[1, a], state[2, a] = c[t], y[t] - g[t], diagonal[t]
            state[3, a], state[4, a] = low[t], high[t]

        limit = min(most - done, _ROUND)
        needed, iterations = _round(active, state, rows, row_of, last_used, now, tol, limit, pair)
        done += iterations

        moved = False
        for a, t in enumerate(active):
            change = state[0, a] - c[t]
            if change != 0:
                moved, c[t], row = True, state[0, a], rows[row_of[t]]
                for s in range(len(g)):
                    g[s] += change * row[s]
        if needed >= 0:
            return needed, done
        if not moved:
            return STALLED, done


@compiled(error_model="numpy")
def _round(
    active: Array,
    state: Array,
    rows: Array,
    row_of: Array,
    last_used: Array,
    now: int,
    tol: float,
    limit: int,
    pair: Array,
) -> tuple[int, int]:
    c, v, diagonal, low, high = state[0], state[1], state[2], state[3], state[4]
    for iteration in range(limit):
        i, top, bottom = 0, -np.inf, np.inf
        for t in range(len(c)):
            rising = v[t] if c[t] < high[t] else -np.inf
            if rising >= top:
                i, top = t, rising
            bottom = min(bottom, v[t] if c[t] > low[t] else np.inf)
        if not top - bottom >= tol:
            return -1, iteration
        if row_of[active[i]] < 0:
            return active[i], iteration
        row_i = rows[row_of[active[i]]]
        last_used[row_of[active[i]]] = now

        j, best, step = i, -1.0, 0.0
        for t in range(len(c)):
            rise = top - v[t] if c[t] > low[t] else 0.0
            curvature = diagonal[i] + diagonal[t] - 2 * row_i[active[t]]
            curvature = curvature if curvature > 0 else _LEAST_CURVATURE
            gain = rise * rise / curvature if rise > 0 else -2.0
            if gain >= best:
                j, best, step = t, gain, rise / curvature
        if row_of[active[j]] < 0:
            return active[j], iteration
        row_j = rows[row_of[active[j]]]
        last_used[row_of[active[j]]] = now

        pair[0], pair[1] = active[i], active[j]
        room_i, room_j = high[i] - c[i], c[j] - low[j]
        step = min(step, room_i, room_j)
        # Land exactly on a bound: a coefficient a rounding error short of it would count as free.
        slack = _ROUNDING * max(step, abs(c[i]), abs(c[j]))
        c[i] = high[i] if room_i - step <= slack else c[i] + step
        c[j] = low[j] if room_j - step <= slack else c[j] - step
        for t in range(len(c)):
            v[t] -= step * (row_i[active[t]] - row_j[active[t]])
    return -1, limit
