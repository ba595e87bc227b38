"""Choosing a few hundred points to work on, when thousands break the optimality conditions."""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled

_MANY = 1000  # points that break the conditions
_WORST, _OTHERS = 32, 64  # of those that should rise, and again of those that should fall
SIZE = 512  # of a set whose changes reach g by a fast sum


def worst_and_others(breaches: Array, worst: int, others: int) -> Array:
    """Of the points with a positive breach. The worst tend to be neighbours, so a spread joins."""
    found = np.flatnonzero(breaches > 0)
    if len(found) <= worst + others:
        return found
    first = found[np.argpartition(-breaches[found], worst)[:worst]]
    return np.union1d(first, found[:: -(-len(found) // others)])


def working_set(c: Array, slopes: Array, low: Array, high: Array, groups: Array) -> Array | None:
    """It holds each group's pair that breaks the conditions most. None if few points break them."""
    sides = []
    for members in groups:
        rising = np.where((c < high) & members, slopes, -np.inf)
        falling = np.where((c > low) & members, slopes, np.inf)
        sides += [rising - falling.min(), rising.max() - falling]
    if sum(np.count_nonzero(side > 0) for side in sides) < _MANY:
        return None
    return np.unique(np.concatenate([worst_and_others(side, _WORST, _OTHERS) for side in sides]))


def near_the_margin(
    X: Array,
    c: Array,
    g: Array,
    q: Array,
    low: Array,
    high: Array,
    groups: Array,
    levels: list[float],
) -> tuple[Array, bool]:
    """A larger set, and whether it holds all points that are on the wrong side of their level.

    It has the free points. Of those that can rise, and again of those that can fall, it has the
    worst and a spread of the others that should. If few should, the nearest to that fill it up.
    """
    pairs = zip(groups, levels, strict=True)
    sides = [side for pair in pairs for side in _breaches(c, g, q, low, high, *pair)]
    free = np.flatnonzero((c > low) & (c < high))
    if not (is_complete := len(free) <= SIZE):
        # So many are free under a narrow kernel, where only neighbours have to move together.
        places, worst = X[free % len(X)], np.max([side[free] for side in sides], axis=0).argmax()
        free = free[np.argpartition(((places - places[worst]) ** 2).sum(axis=1), SIZE)[:SIZE]]
    parts, share = [free], SIZE // len(sides)
    for side in sides:
        if np.count_nonzero(side > 0) > share:
            parts.append(worst_and_others(side, _WORST, share - _WORST))
            is_complete = False
        else:
            nearest = np.argpartition(side, -share)[-share:]
            parts.append(nearest[side[nearest] > -np.inf])
    return np.unique(np.concatenate(parts)), is_complete


@compiled()
def _breaches(
    c: Array, g: Array, q: Array, low: Array, high: Array, members: Array, level: float
) -> tuple[Array, Array]:
    """By how much each slope is above the level, and below it; −inf where c cannot follow."""
    above, below = np.empty(len(c)), np.empty(len(c))
    for start in range(0, len(c), len(g)):
        own, wanted, is_in = c[start:], q[start:], members[start:]
        least, most, rising, falling = low[start:], high[start:], above[start:], below[start:]
        for s in range(len(g)):
            offset = wanted[s] - g[s] - level
            rising[s] = offset if (own[s] < most[s]) & is_in[s] else -np.inf
            falling[s] = -offset if (own[s] > least[s]) & is_in[s] else -np.inf
    return above, below
