"""Falkon (Rudi, Carratino and Rosasco, 2017): ridge with w in the span of m random centres.

With LLᵀ = K_mm, the Nyström features are Φ = K_nm·L⁻ᵀ. Conjugate gradients solve
(ΦᵀΦ + λI)W = ΦᵀZ, and C = L⁻ᵀW. The preconditioner is the same matrix as a sample estimates it.
The paper's sample is the centres alone; a larger one saves most of the passes over all rows.
"""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Pieces
from kvis.models.cholesky import FullFactor
from kvis.models.large_ridge.centres import Centres, Placed, checking_single
from kvis.models.large_ridge.system import Solution, Solving, System, check_finite

USUAL_PASSES = 30
_SAMPLE = 8  # rows for each centre
# Of the largest k(x, x). A centre that the others explain this well would only magnify rounding.
_LEAST_PIVOT, _LEAST_SINGLE_PIVOT = 1e-9, 1e-5
_TOLERANCE = 1e-3  # of the residuals' length, for the distance that is left to the solution
_ROUNDING, _SINGLE_ROUNDING = 1e-12, 1e-6


def choosing_centres(system: System, most: int) -> Pieces[tuple[Array, Array, bool]]:
    """Their rows, the factor L of their Gram matrix, and whether single precision will do.

    A smooth kernel on few features needs few centres, and then takes double precision.
    """
    from scipy.linalg.lapack import dpstrf

    rows = system.order[:most]
    X, K = np.asarray(system.X[rows], float), np.empty((len(rows), len(rows)))
    for down, across in system.kernel.tiles(X, X):
        K[down, across] = system.kernel(X[down], X[across])
        yield None
    check_finite(K)
    if not (largest := K.diagonal().max()) > 0:  # every point is lifted to 0
        return rows[:1], np.ones((1, 1)), False
    L, places, rank, _ = dpstrf(K.T, tol=_LEAST_PIVOT * largest, lower=1, overwrite_a=1)
    is_single = 2 * rank > len(rows) and (yield from checking_single(system.kernel, X))
    if is_single:
        rank = int((np.square(L.diagonal()[:rank]) > _LEAST_SINGLE_PIVOT).sum())
    return rows[places[:rank] - 1], np.tril(L[:rank, :rank]), is_single


def falkon(system: System, most_centres: int, passes: int, device: str) -> Solving:
    """The first step solves on the sample. Each later one is a pass over all rows."""
    from scipy.linalg.lapack import dtrtri

    X, Z, penalty = system.X, system.Z, system.penalty
    rows, L, is_single = yield from choosing_centres(system, most_centres)
    centres = Centres(system.kernel, X[rows], device if is_single else None)
    yield None
    whitening, sample = dtrtri(L, lower=1)[0].T, system.order[: _SAMPLE * most_centres]
    squares, products = yield from centres.moments(X[sample], Z[sample], whitening)
    check_finite(squares)
    rounding, scale = _SINGLE_ROUNDING if is_single else _ROUNDING, len(X) / len(sample)
    least = rounding * squares.diagonal().max()  # a smaller λ would be lost in `squares`

    def factoring(shift: float) -> Pieces[FullFactor]:
        return FullFactor.of(squares + max(shift, least) * np.eye(len(rows)))

    def solution(W: Array) -> Solution:
        return Solution(centres, rows, whitening @ W, W.T @ W)

    W = (yield from factoring(penalty)).solve(products)
    yield solution(W)
    preconditioner = yield from factoring(penalty / scale)
    pieces: list[tuple[slice, Placed]] = []
    for some in centres.pieces(len(X)):
        pieces.append((some, centres.rows(X[some])))
        yield None

    def gradient(V: Array, *, has_targets: bool) -> Pieces[Array]:
        """(ΦᵀΦ + λI)V, less ΦᵀZ if it has targets."""
        C, total = whitening @ V, np.zeros(V.shape)
        size = 1.0 if has_targets else float(np.abs(C).max()) or 1.0
        for some, placed in pieces:
            total += centres.gradient(placed, C / size, Z[some] if has_targets else None)
            yield None
        check_finite(total)
        return size * whitening.T @ total + penalty * V

    R = -(yield from gradient(W, has_targets=True))
    whole = sum(np.square(Z[some]).sum(axis=0) for some in blocks(len(X), W.shape[1]))
    direction, earlier = np.zeros(W.shape), np.ones(W.shape[1])
    for number in range(passes + 1):
        towards = preconditioner.solve(R) / scale
        left = (R * towards).sum(axis=0)  # about ‖f − the solution's f‖², summed over the rows
        if left.sum() <= _TOLERANCE**2 * np.sum(whole):
            return replace(solution(W), converged=True)
        if number == passes:
            break
        if number:
            yield solution(W)
        direction, earlier = towards + _ratio(left, earlier) * direction, left
        bent = yield from gradient(direction, has_targets=False)
        rate = _ratio(left, (direction * bent).sum(axis=0))
        W, R = W + rate * direction, R - rate * bent
    return solution(W)


def _ratio(above: Array, below: Array) -> Array:
    """0 for a column that is solved already."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
