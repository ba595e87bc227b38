"""Choosing a few hundred points to work on, when thousands break the optimality conditions."""

import numpy as np

from kvis.core.arrays import Array

_MANY = 1000  # points that break the conditions
_WORST, _OTHERS = 32, 64  # of those that should rise, and again of those that should fall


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
