"""The compiled parts of a round: SMO on a working set, and taking stock of the machines.

The unknowns are as in `smo`. Points are sorted by class, and a machine has two parts, each a run of
coefficients for the points of one class. The parts are a pair's two classes, or a regression's
negative and positive twins; the one-class SVM's second is empty. A ν form keeps each part's sum.
"""

from typing import Any, NamedTuple

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled, compiled_inner, compiled_outer

BEHIND, RUNNING, CONVERGED, STALLED = range(4)  # behind: g is not yet that of c
MOST_CHOSEN = 4096  # a power of two, as an index has to fit in the low bits of a number

PART = np.dtype(
    [(name, np.int64) for name in ("offset", "first", "size", "label", "riser", "faller")]
    + [(name, float) for name in ("sum", "top", "bottom", "level")]
)
MACHINE = np.dtype(
    [(name, np.int64) for name in ("status", "iterations", "i", "j", "support", "free")]
    + [(name, float) for name in ("tol", "target", "gap", "norm", "bulk", "gain", "noise")]
)

INNER_SHARE = 0.1  # of its gap, to which a working set is solved; other points undo finer work
_INNER_WORK = 1 << 25  # iterations times points: under 0.05 s
_LEAST_WORK = 1 << 15  # additions that take as long as the smallest machine's round
_LEAST_CURVATURE, _ROUNDING = 1e-12, 1e-12  # as in `smo`
_INDEX, _MAGNITUDE = MOST_CHOSEN - 1, 2**63 - 1
_NONE = -(0x7FF << 52) - 1  # the highest rank of −inf


class State(NamedTuple):
    parts: Array  # (machines, 2) of PART
    machines: Array  # of MACHINE
    # By coefficient:
    c: Array
    counted: Array  # g is K times this
    g: Array
    q: Array
    limits: Array
    # By point:
    diagonal: Array
    errors: Array  # of its kernel values
    is_split: bool  # whether each part keeps its own sum
    finest: float  # ν-SVC's least tolerance, as its slopes will be divided by r; otherwise 0


@compiled_outer
def survey(state: State, machine: int) -> None:
    """Bring its figures and its status up to date."""
    own, is_behind = state.machines[machine], False
    norm = bulk = gain = noise = total = 0.0
    top, bottom, riser, faller, free, all_free, support = -np.inf, np.inf, -1, -1, 0, 0, 0
    for side in range(2):
        part = state.parts[machine, side]
        if state.is_split:
            top, bottom, riser, faller, free, total = -np.inf, np.inf, -1, -1, 0, 0.0
        offset, first = part["offset"], part["first"]
        c, counted, limits = state.c[offset:], state.counted[offset:], state.limits[offset:]
        g, q = state.g[offset:], state.q[offset:]
        diagonal, errors = state.diagonal[first:], state.errors[first:]
        for s in range(part["size"]):
            slope, rises, falls = q[s] - g[s], c[s] < max(limits[s], 0), c[s] > min(limits[s], 0)
            if rises & (slope > top):
                top, riser = slope, offset + s
            if falls & (slope < bottom):
                bottom, faller = slope, offset + s
            is_behind |= c[s] != counted[s]
            is_free = rises & falls
            total += slope * is_free
            free, all_free, support = free + is_free, all_free + is_free, support + (c[s] != 0)
            norm, gain = norm + c[s] * g[s], gain + c[s] * q[s]
            bulk, noise = bulk + c[s] * c[s] * diagonal[s], noise + (c[s] * errors[s]) ** 2
        # With no free point, b is the middle of what is allowed, which may have only one end.
        level = (top + bottom) / 2
        if not np.isfinite(level):
            level = top if np.isfinite(top) else bottom if np.isfinite(bottom) else 0.0
        for shared in range(side if state.is_split else 0, side + 1):
            part = state.parts[machine, shared]
            part["top"], part["bottom"], part["riser"], part["faller"] = top, bottom, riser, faller
            part["level"] = total / free if free else level
    negative, positive = state.parts[machine, 0], state.parts[machine, 1]
    own["gap"] = max(negative["top"] - negative["bottom"], positive["top"] - positive["bottom"])
    own["norm"], own["bulk"], own["gain"], own["noise"] = norm, bulk, gain, np.sqrt(noise)
    own["support"], own["free"], own["target"] = support, all_free, own["tol"]
    if state.finest:
        r = (negative["level"] - positive["level"]) / 2
        own["target"] = min(own["tol"], max(own["tol"] * r, state.finest))
    own["status"] = BEHIND if is_behind else CONVERGED if own["gap"] < own["target"] else RUNNING


@compiled_outer
def begin(state: State) -> None:
    """Give each machine its sums, as `warm_start.feasible` does, and take stock."""
    c, limits = state.c, state.limits
    for machine in range(len(state.machines)):
        parts = state.parts[machine]
        for group in range(2 if state.is_split else 1):
            last = group + 1 if state.is_split else 2
            wanted = parts[group]["sum"]
            excess, rounding = -wanted, 1e-14 * abs(wanted)
            for part in parts[group:last]:
                for t in range(part["offset"], part["offset"] + part["size"]):
                    excess, rounding = excess + c[t], rounding + 1e-14 * abs(c[t])
            grows = excess * wanted < 0
            for only_free in (True, False):
                for part in parts[group:last]:
                    for t in range(part["offset"], part["offset"] + part["size"]):
                        end = limits[t] if grows else 0.0
                        is_passed = only_free and (c[t] == 0 or c[t] == limits[t])
                        if is_passed or abs(excess) <= rounding or (c[t] - end) * excess <= 0:
                            continue
                        new = end if abs(c[t] - end) <= abs(excess) + rounding else c[t] - excess
                        excess, c[t] = excess - (c[t] - new), new
        survey(state, machine)


@compiled_inner
def _bits(value: float) -> Any:
    """Whole numbers that sort as positive floats do.

    The compiler vectorises their maximum, but not a float's, nor the search for its place.
    """
    return np.float64(value).view(np.int64)


@compiled_inner
def _ranked(value: float, index: int) -> Any:
    """The same for either sign, with the index in the low bits."""
    bits = _bits(value)
    return (bits ^ ((bits >> 63) & _MAGNITUDE)) & ~_INDEX | np.int64(index)


@compiled_outer
def iterate(
    state: State,
    machine: int,
    chosen: Array,
    values: Array,
    starts: Array,
    columns: Array,
    until: int,
    scratch: Array,
) -> tuple[Array, int, int, int]:
    """SMO on a working set. Returns its new coefficients, the iterations, and their last pair.

    k(a, b) is values[starts[a, b's part] + columns[b]]. The state is left as it is.
    """
    own, parts, count = state.machines[machine], state.parts[machine], len(chosen)
    c, v, low, high, diagonal = np.empty((5, count))
    split = 0
    for a, t in enumerate(chosen):
        is_first = parts[0]["offset"] <= t < parts[0]["offset"] + parts[0]["size"]
        c[a], low[a], high[a] = state.c[t], min(state.limits[t], 0), max(state.limits[t], 0)
        v[a] = state.q[t] - state.g[t] - parts[1 - is_first]["level"]
        diagonal[a], split = state.diagonal[t % len(state.diagonal)], split + is_first
    K, row_of, rows = scratch[: count * count].reshape(count, count), np.full(count, -1), 0
    most = 0 if own["status"] == BEHIND else min(until - own["iterations"], _INNER_WORK // count)
    is_whole = count == parts[0]["size"] + parts[1]["size"] and not state.finest
    tol = max(0.8 * own["target"], 0.0 if is_whole else INNER_SHARE * own["gap"])
    groups = 2 if state.is_split else 1
    done = idle = turn = last_i = last_j = 0
    while done < most and idle < groups:
        # Unsigned, so that the loops need no check for negative indices.
        start = np.uint64(split if turn else 0)
        stop = np.uint64(split if state.is_split and not turn else count)
        turn, idle, best = groups - 1 - turn, idle + 1, _NONE
        for a in range(start, stop):
            slope = v[a]
            best = max(best, _ranked(slope if c[a] < high[a] else -np.inf, a))
        if best == _NONE:
            continue
        i = best & _INDEX
        if row_of[i] < 0:
            _gather(values, starts, columns, split, i, K, rows)
            row_of[i], rows = rows, rows + 1
        row_i, top, own_value, best, widest = np.uint64(row_of[i]), v[i], diagonal[i], 0, 0
        for a in range(start, stop):
            rise, curvature = top - v[a], own_value + diagonal[a] - 2 * np.float64(K[row_i, a])
            rise = rise if (c[a] > low[a]) & (rise > 0) else 0.0
            gain = rise * rise / (curvature if curvature > 0 else _LEAST_CURVATURE)
            best, widest = max(best, _bits(gain) & ~_INDEX | np.int64(a)), max(widest, _bits(rise))
        if widest < _bits(tol) or best <= _INDEX:
            continue
        j = best & _INDEX
        if row_of[j] < 0:
            _gather(values, starts, columns, split, j, K, rows)
            row_of[j], rows = rows, rows + 1
        row_j = np.uint64(row_of[j])
        curvature = diagonal[i] + diagonal[j] - 2 * np.float64(K[row_i, j])
        room_i, room_j = high[i] - c[i], c[j] - low[j]
        step = (v[i] - v[j]) / (curvature if curvature > 0 else _LEAST_CURVATURE)
        step = min(step, room_i, room_j)
        # Land exactly on a bound: a coefficient a rounding error short of it would count as free.
        slack = _ROUNDING * max(step, abs(c[i]), abs(c[j]))
        c[i] = high[i] if room_i - step <= slack else c[i] + step
        c[j] = low[j] if room_j - step <= slack else c[j] - step
        for a in range(np.uint64(count)):
            v[a] -= step * (np.float64(K[row_i, a]) - K[row_j, a])
        done, idle, last_i, last_j = done + 1, 0, i, j
    return c, done, chosen[last_i], chosen[last_j]


@compiled_inner
def _gather(
    values: Array, starts: Array, columns: Array, split: int, point: int, K: Array, row: int
) -> None:
    first, second, target = np.uint64(starts[point, 0]), np.uint64(starts[point, 1]), np.uint64(row)
    for b in range(np.uint64(split)):
        K[target, b] = values[first + np.uint64(columns[b])]
    for b in range(np.uint64(split), np.uint64(len(columns))):
        K[target, b] = values[second + np.uint64(columns[b])]


@compiled_outer
def commit(
    state: State, machine: int, chosen: Array, new: Array, done: int, i: int, j: int
) -> None:
    """Take the result of `iterate`, once g has followed it."""
    own, has_moved = state.machines[machine], False
    for a, t in enumerate(chosen):
        has_moved |= state.counted[t] != new[a]
        state.c[t] = state.counted[t] = new[a]
    if done:
        own["iterations"], own["i"], own["j"] = own["iterations"] + done, i, j
    survey(state, machine)
    if own["status"] == RUNNING and not has_moved:
        own["status"] = STALLED


@compiled_outer
def solve_from_store(
    state: State,
    batch: Array,
    chosen: Array,
    ends: Array,
    values: Array,
    where: Array,
    until: int,
    scratch: Array,
    most_work: int,
) -> int:
    """The round of these machines, whose rows are all in the store. Returns how many it did."""
    work = 0
    for k, machine in enumerate(batch):
        own, parts = state.machines[machine], state.parts[machine]
        mine = chosen[ends[k] : ends[k + 1]]
        if own["status"] != BEHIND and own["iterations"] >= until:
            continue
        starts, columns = np.empty((len(mine), 2), np.int64), np.empty(len(mine), np.int64)
        for a, t in enumerate(mine):
            point = t % len(state.diagonal)
            for side in range(2):
                starts[a, side] = where[parts[side]["label"], point] % len(values)
            is_first = parts[0]["first"] <= point < parts[0]["first"] + parts[0]["size"]
            columns[a] = point - parts[1 - is_first]["first"]
        new, done, i, j = iterate(state, machine, mine, values, starts, columns, until, scratch)
        changes, moved = np.empty(len(mine)), 0
        for a, t in enumerate(mine):
            if new[a] != state.counted[t]:
                changes[moved] = new[a] - state.counted[t]
                starts[moved, 0], starts[moved, 1] = starts[a, 0], starts[a, 1]
                moved += 1
        for side in range(2):
            offset, size = parts[side]["offset"], parts[side]["size"]
            _add_rows(state.g[offset : offset + size], values, starts, side, changes[:moved])
            work += (moved + 32) * size
        commit(state, machine, mine, new, done, i, j)
        work += 4 * done * len(mine) + _LEAST_WORK
        if work > most_work:
            return k + 1
    return len(batch)


@compiled(fastmath={"contract"})
def _add_rows(g: Array, values: Array, starts: Array, side: int, weights: Array) -> None:
    """Four rows at a time, which passes over g less often."""
    whole = len(weights) // 4 * 4
    for a in range(0, whole, 4):
        r0, r1 = values[starts[a, side] :], values[starts[a + 1, side] :]
        r2, r3 = values[starts[a + 2, side] :], values[starts[a + 3, side] :]
        w0, w1, w2, w3 = weights[a], weights[a + 1], weights[a + 2], weights[a + 3]
        for s in range(len(g)):
            g[s] += w0 * r0[s] + w1 * r1[s] + w2 * r2[s] + w3 * r3[s]
    for a in range(whole, len(weights)):
        row, weight = values[starts[a, side] :], weights[a]
        for s in range(len(g)):
            g[s] += weight * row[s]
