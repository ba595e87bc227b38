"""Compiled loops over Gram matrices and sparse rows. Importing this module loads numba."""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled

_MAGNITUDE = 2**63 - 1


@compiled(fastmath={"reassoc", "contract"})
def largest_and_skew(K: Array, probe: Array) -> tuple[float, Array]:
    """The largest |K|, or NaN if it has one, and (K − Kᵀ) @ probe, in one pass along the rows.

    The bits of floats without their signs sort as whole numbers, whose maximum is vectorised.
    """
    largest, skew = np.int64(0), np.zeros(len(K))
    for i in range(len(K)):
        row, total, weight = K[i], 0.0, probe[i]
        for j in range(len(row)):
            largest = max(largest, np.float64(row[j]).view(np.int64) & _MAGNITUDE)
            total += row[j] * probe[j]
            skew[j] -= weight * row[j]
        skew[i] += total
    return np.int64(largest).view(np.float64), skew


@compiled()
def gathered(K: Array, rows: Array, columns: Array) -> Array:
    """K[rows][:, columns]."""
    result = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        source, target = K[rows[i]], result[i]
        for j in range(len(columns)):
            target[j] = source[np.uint64(columns[j])]
    return result


@compiled()
def sparse_products(
    starts: Array,
    indices: Array,
    data: Array,
    rows: Array,
    other_starts: Array,
    other_indices: Array,
    other_data: Array,
    other_rows: Array,
    width: int,
) -> Array:
    """The dot products of some rows of one CSR matrix with some of another.

    The first are indexed by column, so the time follows the columns that two rows share.
    """
    ends = np.zeros(width + 2, np.uint32)
    for row in rows:
        for column in indices[starts[row] : starts[row + 1]]:
            ends[column + 2] += 1
    for column in range(width):
        ends[column + 2] += ends[column + 1]
    owners, values = np.empty(ends[-1], np.uint32), np.empty(ends[-1])
    for i, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            place = ends[indices[entry] + 1]
            owners[place], values[place], ends[indices[entry] + 1] = i, data[entry], place + 1
    result, sums = np.empty((len(rows), len(other_rows))), np.empty((8, len(rows)))
    for first in range(0, len(other_rows), len(sums)):  # a line of the result's memory at a time
        sums[:], some = 0, other_rows[first : first + len(sums)]
        for j, row in enumerate(some):
            own = sums[j]
            for entry in range(np.uint64(other_starts[row]), np.uint64(other_starts[row + 1])):
                column, value = np.uint64(other_indices[entry]), other_data[entry]
                for place in range(np.uint64(ends[column]), np.uint64(ends[column + np.uint64(1)])):
                    own[owners[place]] += value * values[place]
        for i in range(len(rows)):
            for j in range(len(some)):
                result[i, first + j] = sums[j, i]
    return result


@compiled()
def products_to_distances(products: Array, squares: Array, other_squares: Array) -> None:
    for i in range(len(squares)):
        row = products[i]
        for j in range(len(row)):
            row[j] = max(squares[i] + other_squares[j] - 2 * row[j], 0.0)
