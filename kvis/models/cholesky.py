"""Solving with K + λI, as ridge regression, Gaussian processes and Newton's method all do.

Slow work is a generator of short steps, so that a training can pause between them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Pieces
from kvis.kernels import Kernel
from kvis.kernels.base import KernelOverflow

_PANEL = 96  # rows of a Cholesky factor that are made together
_LEFT_OUT = 1e-8  # the most that a low-rank factor may leave out of K's trace, as a share of λ
_ROUNDING = 1e-15  # of K's trace
_MOST_RANK = 1024
_MOST_CARRIED = 64  # new or moved points, for which a low-rank factor is updated
_CANDIDATES = 128  # for a group of pivots
_LEAST_PIVOT = 0.03  # as a share of the largest; much smaller ones would magnify rounding


class Singular(KvisError):
    """λ is lost in the rounding of K. The model's settings know the remedy."""


class Factor(ABC):
    """A symmetric, positive definite matrix M of shape (n, n), ready to solve with."""

    log_determinant: float
    cost: int  # multiplications for each column of `squares`

    @abstractmethod
    def solve(self, B: Array) -> Array:
        """M⁻¹B, for B of shape (n, m)."""

    @abstractmethod
    def squares(self, B: Array) -> Array:
        """bᵀM⁻¹b for each column b of B, shape (m,)."""


class FullFactor(Factor):
    """M = LLᵀ. L is kept as panels of a few rows, each up to the diagonal."""

    def __init__(self) -> None:
        # For each panel: its rows, its part left of the diagonal block, and that block's inverse.
        self._panels: list[tuple[slice, Array, Array]] = []
        self._blocks: list[Array] = []
        self.log_determinant, self.cost = 0.0, 0

    @classmethod
    def of(cls, M: Array) -> Pieces[Self]:
        """Of a matrix that is written out."""
        factor = cls()
        for rows in blocks(len(M), 1, _PANEL):
            yield from factor.extending(M[: rows.stop, rows].copy())
            yield None
        return factor

    def extending(self, columns: Array) -> Pieces[None]:
        """Add a panel, given M's next columns from the top down to the diagonal. Overwrites them.

        The bordered form of Cholesky's method: with L for the rows so far, the new rows are
        (L⁻¹M₁₂)ᵀ, and beside them the factor of M₂₂ − M₂₁M₁₁⁻¹M₁₂.
        """
        end, count = columns.shape
        work = 0
        for (rows, left, inverse), block in zip(self._panels, self._blocks, strict=True):
            rest = columns[rows] - left @ columns[: rows.start]
            first = inverse @ rest
            columns[rows] = first + inverse @ (rest - block @ first)  # as exact as substitution
            if (work := work + left.size * count) > BLOCK_WORK // 4:
                work = 0
                yield None
        above = columns[: end - count]
        try:
            block = np.linalg.cholesky(columns[end - count :] - above.T @ above)
        except np.linalg.LinAlgError:
            raise Singular from None
        self._panels.append((slice(end - count, end), above.T, np.linalg.inv(block)))
        self._blocks.append(block)
        self.log_determinant += 2 * float(np.log(block.diagonal()).sum())
        self.cost = end * end // 2

    def _forward(self, B: Array) -> Array:
        """L⁻¹B."""
        result = np.empty(B.shape)
        for rows, left, inverse in self._panels:
            result[rows] = inverse @ (B[rows] - left @ result[: rows.start])
        return result

    def solve(self, B: Array) -> Array:
        result = self._forward(B)
        for rows, left, inverse in reversed(self._panels):
            result[rows] = inverse.T @ result[rows]
            result[: rows.start] -= left.T @ result[rows]
        return result

    def squares(self, B: Array) -> Array:
        return _column_squares(self._forward(B))


class LowRankFactor(Factor):
    """M = RᵀR + λI, for R of shape (rank, n).

    By Woodbury's identity M⁻¹ = (I − HᵀH)/λ, where H = T⁻¹R and TTᵀ = RRᵀ + λI.
    """

    def __init__(self, R: Array, shift: float) -> None:
        from scipy.linalg.lapack import dtrtri

        rank, count = R.shape
        T = np.linalg.cholesky(R @ R.T / shift + np.eye(rank))
        self._R, self._shift, self.cost = R, shift, R.size
        self._whitening = (dtrtri(T, lower=1)[0] if rank else T) / shift**0.5
        self.log_determinant = float(2 * np.log(T.diagonal()).sum() + count * np.log(shift))

    def _once(self, B: Array) -> Array:
        weights = self._whitening.T @ (self._whitening @ (self._R @ B))
        return (B - self._R.T @ weights) / self._shift

    def solve(self, B: Array) -> Array:
        """The difference in Woodbury's identity loses digits, which a second pass restores."""
        first = self._once(B)
        return first + self._once(B - self._R.T @ (self._R @ first) - self._shift * first)

    def squares(self, B: Array) -> Array:
        explained = _column_squares(self._whitening @ (self._R @ B))
        return (_column_squares(B) - explained) / self._shift


def _column_squares(A: Array) -> Array:
    return np.einsum("ij,ij->j", A, A)


@dataclass(frozen=True, eq=False)
class LowRank:
    """K ≈ RᵀR, with R = L⁻¹k(pivots, X) and LLᵀ = k(pivots, pivots)."""

    R: Array  # (rank, n)
    pivots: Array  # (rank, features); after an edit they need not be among the points
    L: Array


@dataclass(frozen=True, eq=False)
class Gram:
    """The Gram matrix K of a definite kernel. Its values are computed as needed, and not kept.

    A smooth kernel on points of few features has K = RᵀR + E, with few rows in R and E so small
    that leaving it out changes (K + λI)⁻¹z by less than 10⁻⁸ of its length. Solving then takes
    n·rank² multiplications in place of n³/6.
    """

    kernel: Kernel
    X: Array
    low_rank: LowRank | None

    @classmethod
    def of(
        cls, kernel: Kernel, X: Array, shift: float, earlier: Self | None = None
    ) -> Pieces[Self]:
        """For solving with a λ of at least `shift`. Few changes since `earlier` make it fast."""
        allowed, found = _LEFT_OUT * shift, None
        if earlier and (start := earlier._carried_to(kernel, X)):
            found = yield from _pivoted_cholesky(kernel, X, allowed, start)
        if not found:
            nothing = LowRank(np.empty((0, len(X))), X[:0], np.empty((0, 0)))
            found = yield from _pivoted_cholesky(kernel, X, allowed, nothing)
        return cls(kernel, X, found)

    def _carried_to(self, kernel: Kernel, X: Array) -> LowRank | None:
        """With the same pivots, only the columns of new and moved points change."""
        from scipy.linalg import solve_triangular

        old, common = self.low_rank, min(len(X), len(self.X))
        if not old or kernel != self.kernel or X.shape[1] != self.X.shape[1]:
            return None
        is_new = np.ones(len(X), dtype=bool)
        is_new[:common] = (X[:common] != self.X[:common]).any(axis=1)
        if is_new.sum() > _MOST_CARRIED or not 0 < len(old.R) <= len(X) // 3:
            return None
        R = np.empty((len(old.R), len(X)))
        R[:, :common] = old.R[:, :common]
        if is_new.any():
            K = _finite(kernel(old.pivots, X[is_new]))
            R[:, is_new] = solve_triangular(old.L, K, lower=True, check_finite=False)
        return LowRank(R, old.pivots, old.L)

    @property
    def R(self) -> Array | None:
        return self.low_rank.R if self.low_rank else None

    def times(self, C: Array) -> Pieces[Array]:
        """KC, for C of shape (n, m)."""
        if self.R is not None:
            return self.R.T @ (self.R @ C)
        X, result = self.X, np.empty(C.shape)
        cost = len(X) * (self.kernel.cost(X.shape[1]) + C.shape[1])
        for rows in blocks(len(X), cost, BLOCK_WORK // 4):
            result[rows] = self.kernel.sums(X, C.T, X[rows]).T
            yield None
        return result

    def factored(self, shift: float, scales: Array | None = None) -> Pieces[Factor]:
        """Of SKS + λI. S is the diagonal matrix of `scales`, or else I."""
        if self.R is not None:
            return LowRankFactor(self.R if scales is None else self.R * scales, shift)
        X, factor = self.X, FullFactor()
        for rows in blocks(len(X), 1, _PANEL):
            columns = np.empty((rows.stop, rows.stop - rows.start))
            for some in blocks(rows.stop, _PANEL * self.kernel.cost(X.shape[1]), BLOCK_WORK):
                columns[some] = _finite(self.kernel(X[some], X[rows]))
                yield None
            if scales is not None:
                columns *= np.outer(scales[: rows.stop], scales[rows])
            columns[rows] += shift * np.eye(columns.shape[1])
            yield from factor.extending(columns)
        return factor


def _pivoted_cholesky(
    kernel: Kernel, X: Array, allowed: float, start: LowRank
) -> Pieces[LowRank | None]:
    """`start` with more rows, until trace(K − RᵀR) ≤ `allowed`. None if it would save no time.

    Each row is K's row for a point that is poorly explained so far, less what is explained of it
    (Harbrecht, Peters and Schneider, 2012). K − RᵀR stays definite, so its trace bounds its norm.
    The rows are made in groups, as one product of matrices is much faster than many of vectors.
    """
    rest = _finite(np.array(kernel.diagonal(X), dtype=float))
    whole, most = float(rest.sum()), min(len(X) // 3, _MOST_RANK)
    if allowed < _ROUNDING * whole:
        return None
    rest -= _column_squares(start.R)
    if not rest.min() >= -allowed:
        return None
    if rest.sum() <= allowed:
        return start
    rank, places, random = len(start.R), [start.pivots], np.random.default_rng(0)
    R, whole_L = np.empty((most, len(X))), np.zeros((most, most))
    R[:rank], whole_L[:rank, :rank] = start.R, start.L
    at_once = max(1, BLOCK_WORK // (len(X) * (kernel.cost(X.shape[1]) + most)))
    while (left := float(rest.sum())) > allowed:
        is_slow = rank >= most // 2 and (left / whole) ** 2 > allowed / whole  # half of the digits
        if is_slow or rank == most:
            return None
        pivots, L = _next_pivots(kernel, X, R[:rank], rest, random, min(at_once, most - rank))
        unexplained = kernel(X[pivots], X) - R[:rank, pivots].T @ R[:rank]
        rows = np.matmul(np.linalg.inv(L), unexplained, out=R[rank : rank + len(pivots)])
        rest -= _column_squares(rows)
        whole_L[rank : rank + len(pivots), : rank + len(pivots)] = np.hstack(
            [R[:rank, pivots].T, L]
        )
        places.append(X[pivots])
        rank += len(pivots)
        # A typed formula may only have seemed to be definite.
        if not len(pivots) or not rest.min() >= -allowed:
            return None
        yield None
    return LowRank(R[:rank].copy(), np.vstack(places), whole_L[:rank, :rank].copy())


def _next_pivots(
    kernel: Kernel, X: Array, R: Array, rest: Array, random: np.random.Generator, most: int
) -> tuple[Array, Array]:
    """Points that R explains poorly even given one another, and the factor of their K − RᵀR.

    `rest` is the diagonal of K − RᵀR. Its largest entries lie together, so the candidates are
    drawn at random in proportion to it.
    """
    from scipy.linalg.lapack import dpstrf

    keys = rest / random.exponential(size=len(rest))
    keys[rest.argmax()] = np.inf
    some = np.argsort(-keys)[:_CANDIDATES]
    explained = R[:, some]
    block = kernel(X[some], X[some]) - explained.T @ explained
    L, order, count, _ = dpstrf(block, tol=_LEAST_PIVOT * rest.max(), lower=1)
    count = min(count, most)
    return some[order[:count] - 1], np.tril(L[:count, :count])


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise KernelOverflow
    return values
