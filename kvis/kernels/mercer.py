"""Mercer's test: no Gram matrix of a kernel has a negative eigenvalue."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels.base import KernelOverflow

_ROUNDING = 1e-9  # as a share of the Frobenius norm; kernel values are good to about 1e-11
_FEW = 32  # the most witnesses that are worth choosing one by one


@dataclass(frozen=True, eq=False)
class Mercer:
    eigenvalues: Array  # descending
    vectors: Array  # one column for each
    fails: bool  # an eigenvalue is negative beyond rounding
    witnesses: Array  # a few rows whose own Gram matrix fails too; empty if none

    @classmethod
    def of(cls, gram: Array) -> Self:
        unit, size = _in_units(gram)
        values, vectors = np.linalg.eigh(unit)
        fails = bool(len(values) and values[0] < -_ROUNDING)
        witnesses = np.sort(_witnesses(unit, vectors[:, 0])) if fails else np.zeros(0, int)
        return cls(values[::-1] * size, vectors[:, ::-1], fails, witnesses)


def passes(gram: Array) -> bool:
    """The verdict alone, which is several times faster."""
    return _passes(_in_units(gram)[0])


def _in_units(gram: Array) -> tuple[Array, float]:
    """The symmetric part with a Frobenius norm of 1, and the norm that it had."""
    largest = float(np.abs(gram).max(initial=0)) or 1.0
    if not largest * len(gram) < np.inf:
        raise KernelOverflow
    unit = gram / largest
    unit += unit.T
    unit[np.abs(unit) < 1e-50] = 0  # their products are subnormal, which many CPUs do slowly
    norm = float(np.linalg.norm(unit)) or 1.0
    return unit / norm, largest * (norm / 2)


def _passes(unit: Array) -> bool:
    try:
        np.linalg.cholesky(unit + _ROUNDING * np.eye(len(unit)))
    except np.linalg.LinAlgError:
        return False
    return True


def _fail(unit: Array, rows: list[int]) -> bool:
    return not passes(unit[np.ix_(rows, rows)])


def _witnesses(unit: Array, worst: Array) -> list[int]:
    rows = _worst_pair(unit) or _by_pivots(unit) or _by_weight(unit, worst)
    if 2 < len(rows) <= _FEW:
        for row in rows.copy():
            if _fail(unit, others := [other for other in rows if other != row]):
                rows = others
    return rows


def _worst_pair(unit: Array) -> list[int]:
    half = np.diag(unit) / 2
    least = half[:, None] + half - np.sqrt((half[:, None] - half) ** 2 + unit**2)
    np.fill_diagonal(least, np.inf)
    pair = sorted(set(divmod(int(least.argmin()), len(unit))))
    return pair if least.min() < -_ROUNDING and _fail(unit, pair) else []


def _by_pivots(unit: Array) -> list[int]:
    """Cholesky's pivots, until some point is left a negative squared distance from their span."""
    left, factor = np.diag(unit).copy(), np.zeros((_FEW, len(unit)))
    pivots: list[int] = []
    for step in range(_FEW):
        low, high = int(left.argmin()), int(left.argmax())
        if left[low] < -_ROUNDING and _fail(unit, [*pivots, low]):
            return [*pivots, low]
        if left[high] <= _ROUNDING:
            break
        factor[step] = (unit[high] - factor[:, high] @ factor) / np.sqrt(left[high])
        left -= factor[step] ** 2
        left[high] = 0
        pivots.append(high)
    return []


def _by_weight(unit: Array, worst: Array) -> list[int]:
    """The rows that weigh most in the worst eigenvector, as many as it takes."""
    order, count = np.argsort(-np.abs(worst)).tolist(), 2
    while count < len(order) and not _fail(unit, order[:count]):
        count += count // 2
    return order[:count]
