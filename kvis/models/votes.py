"""Compiled loops over the pairs of many classes. Importing this module loads numba."""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled


@compiled()
def add_to_rows(scores: Array, rows: Array, parts: Array) -> None:
    """scores[rows] += parts, with no copy between."""
    for a in range(len(rows)):
        target, part = scores[rows[a]], parts[a]
        for s in range(len(target)):
            target[s] += part[s]


@compiled()
def count_votes(scores: Array, classes: int) -> tuple[Array, Array]:
    """For each class and point, its votes and its least f against another class."""
    votes = np.zeros((classes, scores.shape[1]), np.int64)
    worst, pair = np.full(votes.shape, np.inf), 0
    for i in range(classes):
        for j in range(i + 1, classes):
            f, earlier, later, first, second = scores[pair], votes[i], votes[j], worst[i], worst[j]
            for s in range(len(f)):
                earlier[s] += f[s] <= 0
                later[s] += f[s] > 0
            for s in range(len(f)):  # a NaN, for no value, stays
                first[s] = -f[s] if (-f[s] < first[s]) | (f[s] != f[s]) else first[s]
                second[s] = f[s] if (f[s] < second[s]) | (f[s] != f[s]) else second[s]
            pair += 1
    return votes, worst
