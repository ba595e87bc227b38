"""Distances between all rows of two arrays, exact also far from the origin.

Importing this module loads numba, so the kernels do it on first use.
"""

import math

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled, compiled_inner

_FEW_FEATURES = 12  # up to here, differences are faster than a matrix product
_CANCELLED = 1e-5  # below this share of ‖a‖² + ‖b‖², the product has lost too many digits
_LEAST_EXPONENT = -230.0  # products of smaller values are subnormal, which many CPUs do slowly
LEAST_VALUE = math.exp(_LEAST_EXPONENT)
_LOG2_E, _LN2_HIGH, _LN2_LOW = 1 / math.log(2), 0.6931471803691238, 1.9082149292705877e-10
_SHIFT = 1.5 * 2**52 + 1023  # adding it rounds to k, and leaves 2ᵏ's exponent in the lowest bits
_TAYLOR = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


def squared_euclidean(A: Array, B: Array) -> Array:
    A, B = _plain(A), _plain(B)
    if A.shape[1] <= _FEW_FEATURES:
        return _by_coordinate(A, _plain(B.T), True)
    result = A @ B.T
    _products_to_distances(result, A, B, np.einsum("ij,ij->i", B, B))
    return result


def manhattan(A: Array, B: Array) -> Array:
    if A.shape[1] <= _FEW_FEATURES:
        return _by_coordinate(_plain(A), _plain(B.T), False)
    return _manhattan_by_row(_plain(A), _plain(B))


@compiled(fastmath={"contract"})
def decay(distances: Array, gamma: float) -> None:
    """exp(−γ·d) for each d, in place and to within 2 units in the last place.

    With x = k·ln 2 + r, exp(x) = 2ᵏ·exp(r), and |r| ≤ 0.35 needs only a short Taylor series. The
    compiler vectorises this, which NumPy's `exp` does only on processors with AVX-512.
    """
    for j in range(len(distances)):
        x = -gamma * distances[j]
        x = _LEAST_EXPONENT if x < _LEAST_EXPONENT else x
        shifted = x * _LOG2_E + _SHIFT
        k = shifted - _SHIFT
        r, series = x - k * _LN2_HIGH - k * _LN2_LOW, 0.0
        for coefficient in _TAYLOR:
            series = series * r + coefficient
        power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
        distances[j] = series * power


def radial_sums(centres: Array, weights: Array, X: Array, gamma: float, squared: bool) -> Array:
    """weights @ exp(−γ·distances(centres, X)), for few features and few rows of weights.

    It is one compiled call, so another thread has the interpreter throughout.
    """
    return _radial_sums(_plain(centres), _plain(weights), _plain(X.T), gamma, squared)


@compiled(fastmath={"contract"})
def _radial_sums(
    centres: Array, weights: Array, columns: Array, gamma: float, squared: bool
) -> Array:
    count = columns.shape[1]
    result, values = np.zeros((len(weights), count)), np.empty(count)
    for i in range(len(centres)):
        _fill_distances(values, centres[i], columns, squared)
        decay(values, gamma)
        for row in range(len(weights)):
            weight, total = weights[row, i], result[row]
            for j in range(count):
                total[j] += weight * values[j]
    return result


def _plain(A: Array) -> Array:
    """One layout only, because numba compiles anew for each."""
    A = np.ascontiguousarray(A, float)
    return A if A.flags.writeable else A.copy()


@compiled()
def _by_coordinate(A: Array, columns: Array, squared: bool) -> Array:
    result = np.empty((len(A), columns.shape[1]))
    for i in range(len(A)):
        _fill_distances(result[i], A[i], columns, squared)
    return result


@compiled_inner
def _fill_distances(row: Array, point: Array, columns: Array, squared: bool) -> None:
    for j in range(len(row)):
        row[j] = 0.0
    for k in range(len(point)):
        a, column = point[k], columns[k]
        for j in range(len(row)):
            difference = a - column[j]
            row[j] += difference * difference if squared else abs(difference)


@compiled(fastmath={"reassoc"})
def _manhattan_by_row(A: Array, B: Array) -> Array:
    result = np.empty((len(A), len(B)))
    for j in range(len(B)):
        for i in range(len(A)):
            total = 0.0
            for k in range(A.shape[1]):
                total += abs(A[i, k] - B[j, k])
            result[i, j] = total
    return result


@compiled(fastmath={"reassoc"})
def _products_to_distances(result: Array, A: Array, B: Array, b_squares: Array) -> None:
    for i in range(len(A)):
        a_square = (A[i] * A[i]).sum()
        for j in range(len(B)):
            distance = a_square + b_squares[j] - 2 * result[i, j]
            if distance < _CANCELLED * (a_square + b_squares[j]):
                distance = 0.0
                for k in range(A.shape[1]):
                    distance += (A[i, k] - B[j, k]) ** 2
            result[i, j] = distance
