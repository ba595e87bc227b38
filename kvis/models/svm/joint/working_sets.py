"""Choosing the working sets of a round. The machines' state is described in `rounds`."""

from typing import NamedTuple

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled_inner, compiled_outer
from kvis.models.svm.joint.rounds import BEHIND, INNER_SHARE, MOST_CHOSEN, State

_BUCKETS = 128
_FEWEST_KNOWN = 256  # places in a working set for points with rows, besides the free ones
_REACH = 1.5  # gaps from the worst slope, within which a point may soon break the conditions
_LISTED = -2  # in `where`, while `choose` runs: the row is among the missing
_TINY = 64  # points of a machine that is always solved whole


class Quota(NamedTuple):
    """What a round may take."""

    fewest_new: int  # points of a working set that need rows: this many, or more as support grows
    most_new: int
    values: int  # kernel values to compute, for all machines
    room: int  # kernel values that the machines can expect to keep
    sampled: float = 0.0  # the share of the new points that are a sample, and not the worst


@compiled_outer
def choose(
    state: State,
    waiting: Array,
    where: Array,
    horizon: int,
    quota: Quota,
    until: int,
    chosen: Array,
    ends: Array,
    missing: Array,
) -> tuple[int, int]:
    """Working sets for as many of the waiting machines as the quota allows, and at least one.

    The k-th is chosen[ends[k]:ends[k + 1]]. `where` and `horizon` are the row store's; with an
    empty `where` there is none. `missing` receives label × points + point for each row that is
    needed. Returns the numbers of machines and of those rows.
    """
    values = room = lacking = taken = 0
    points = len(state.diagonal)
    for k, machine in enumerate(waiting):
        own, parts = state.machines[machine], state.parts[machine]
        size = parts[0]["size"] + parts[1]["size"]
        new = min(max(quota.fewest_new, own["support"] // 2), quota.most_new)
        is_whole = size <= min(max(_TINY, 2 * own["support"]), quota.most_new)
        if own["status"] == BEHIND or is_whole:
            new = quota.most_new
        elif until - own["iterations"] < new:
            new = min(new, 2 * (until - own["iterations"]))
        room += size * max(size // 4, own["support"])
        is_full = values + (min(new, size) + 4) * size > quota.values or room > quota.room
        if k and (is_full or ends[k] + MOST_CHOSEN > len(chosen)):
            break
        mine = chosen[ends[k] :]
        if own["status"] == BEHIND:
            count = _behind(state, parts, where, horizon, new, mine)
        elif is_whole:
            count, first = size, parts[0]["size"]
            for s in range(size):
                mine[s] = parts[0]["offset"] + s if s < first else parts[1]["offset"] + s - first
        else:
            known = min(_FEWEST_KNOWN + 2 * own["free"], MOST_CHOSEN - quota.most_new - 4)
            places = known, new, int(new * quota.sampled)
            count = _breaking(state, parts, own["gap"], where, horizon, places, mine)
        ends[k + 1], taken = ends[k] + count, k + 1
        for side in range(0 if not len(where) else 1 + (parts[0]["label"] != parts[1]["label"])):
            label = parts[side]["label"]
            for t in mine[:count]:
                point = t % points
                if _LISTED < where[label, point] < horizon:
                    missing[lacking], where[label, point] = label * points + point, _LISTED
                    lacking, values = lacking + 1, values + parts[side]["size"]
    for row in missing[:lacking]:
        where[row // points, row % points] = -1
    return taken, lacking


@compiled_inner
def _behind(state: State, parts: Array, where: Array, horizon: int, new: int, out: Array) -> int:
    count = 0
    for part in parts:
        for s in range(part["size"]):
            t, point = part["offset"] + s, part["first"] + s
            if state.c[t] != state.counted[t] and count < MOST_CHOSEN:
                is_new = not len(where) or horizon > min(
                    where[parts[0]["label"], point], where[parts[1]["label"], point]
                )
                if new or not is_new:
                    out[count], count, new = t, count + 1, new - is_new
    return count


@compiled_inner
def _breaking(
    state: State,
    parts: Array,
    gap: float,
    where: Array,
    horizon: int,
    places: tuple[int, int, int],
    out: Array,
) -> int:
    """The points that break the conditions most, half to rise and half to fall.

    A new point costs a row, so it has to break them against the level of the free points. Points
    are ranked in buckets, and those of the last bucket taken are spread evenly over it. Without a
    store, the free points count as known: they are likely to move again. There are `places` for
    known points, for new ones, and among those for an even sample of the less bad.
    """
    known, new, sampled = places
    # A list for each group, direction, and new or known.
    counts = np.zeros((8 if state.is_split else 4, _BUCKETS), np.int32)
    marks, done = np.empty(parts[0]["size"] + parts[1]["size"], np.int32), 0
    for side in range(2):
        part = parts[side]
        offset, first, level = part["offset"], part["first"], part["level"]
        top, bottom, group = part["top"], part["bottom"], 4 * side * state.is_split
        c, g, q, limits = (
            state.c[offset:],
            state.g[offset:],
            state.q[offset:],
            state.limits[offset:],
        )
        for s in range(part["size"]):
            slope, rises, falls = q[s] - g[s], c[s] < max(limits[s], 0), c[s] > min(limits[s], 0)
            is_up = rises & ((not falls) | (slope >= level))
            depth = (top - slope if is_up else slope - bottom) / (_REACH * gap)
            marks[done + s] = -1
            if not ((rises | falls) and 0 <= depth < 1):
                continue
            is_known = rises & falls
            if len(where):
                is_known = horizon <= min(
                    where[parts[0]["label"], first + s], where[parts[1]["label"], first + s]
                )
            if is_known or (slope - level if is_up else level - slope) >= INNER_SHARE * gap / 2:
                kind, bucket = group + 2 * is_up + is_known, int(depth * _BUCKETS)
                counts[kind, bucket] += 1
                marks[done + s] = kind * _BUCKETS + bucket
        done += part["size"]

    cuts, lefts, shares, rests, turns = np.zeros((5, len(counts)), np.int64)
    for kind in range(len(counts)):
        left, cut = (known if kind % 2 else new - sampled) // (len(counts) // 2), 0
        while cut < _BUCKETS and counts[kind, cut] <= left:
            left, cut = left - counts[kind, cut], cut + 1
        cuts[kind], lefts[kind] = cut, left
        if kind % 2 and cut < cuts[kind - 1]:  # no new point goes before a worse one with a row
            cuts[kind - 1], lefts[kind - 1] = cut, 0
    for kind in range(0, len(counts), 2):
        for bucket in range(cuts[kind], _BUCKETS):
            rests[kind] += counts[kind, bucket]

    count = done = 0
    for part in parts:
        for s in range(part["size"]):
            t, mark = part["offset"] + s, marks[done + s]
            is_taken = t == part["riser"] or t == part["faller"]
            if mark >= 0:
                kind, bucket = mark // _BUCKETS, mark % _BUCKETS
                if bucket == cuts[kind]:
                    shares[kind] += lefts[kind]
                    if shares[kind] >= counts[kind, bucket]:
                        shares[kind] -= counts[kind, bucket]
                        is_taken = True
                if bucket < cuts[kind]:
                    is_taken = True
                elif rests[kind]:
                    turns[kind] += sampled // (len(counts) // 2)
                    if turns[kind] >= rests[kind]:
                        turns[kind] -= rests[kind]
                        is_taken = True
            if is_taken:
                out[count], count = t, count + 1
        done += part["size"]
    return count
