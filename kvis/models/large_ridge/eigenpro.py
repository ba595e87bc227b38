"""EigenPro (Ma and Belkin, 2019): stochastic gradient descent on (K + λI)C = Z, preconditioned.

Plain descent must take tiny steps, for the sake of K's few large eigenvalues. EigenPro finds their
eigenfunctions on a sample S, and damps each step along them.
"""

import math

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Pieces
from kvis.models.large_ridge.centres import Centres, checking_single
from kvis.models.large_ridge.reduction import top_eigenpairs
from kvis.models.large_ridge.system import Solution, Solving, System, check_finite

_SAMPLE, _DAMPED, _BATCH = 2000, 160, 512
POWER = 0.95  # 1 would level the damped eigenvalues; less allows for the sample's error
LEAST_VALUE = 1e-5  # of the largest eigenvalue; smaller ones are mostly rounding
TOLERANCE = 1e-3  # of ‖Z‖, for the residuals that a pass meets
_CELLS, _LEAST_PASSES, _MOST_PASSES = 4e9, 1.5, 20


def usual_passes(count: int) -> float:
    """A pass takes count² kernel values, so fewer points get more passes."""
    return float(np.clip(_CELLS // count**2, _LEAST_PASSES, _MOST_PASSES))


def sizes(count: int) -> tuple[int, int, int]:
    """For so many points: the sample's size, the eigenvalues to damp, and a batch's size."""
    size = min(count, _SAMPLE)
    return size, min(_DAMPED, 1 + size // 8), min(_BATCH, 1 + size // 4)


def eigenpro(system: System, start: Solution, passes: float, device: str) -> Solving:
    """A step is one batch B. With its residuals R = (K + λI)_B·C − Z_B,

        C_B −= ηR,    C_S += ηUDUᵀ(K + λI)_SB·R,

    where U holds eigenvectors of (K + λI)_SS with the values μ, and D = (1 − (μ_last/μ)^0.95)/μ.
    Each column takes the η that brings it nearest to the solution, so that no step can diverge.
    """
    order, penalty, count = system.order, system.penalty, len(system.order)
    X = np.empty_like(system.X)
    for some in blocks(count, X.shape[1], 1 << 22):
        X[some] = system.X[order[some]]
        yield None
    is_single = yield from checking_single(system.kernel, X)
    centres = Centres(system.kernel, X, device if is_single else None)
    size, _, at_once = sizes(count)
    values, U, damping = yield from _preconditioner(centres, penalty, system.seed)

    C = np.zeros((count, start.C.shape[1]))
    C[: len(start.C)] = start.C
    # CᵀKC would take a pass of its own, so it follows each step. That needs UᵀK_S·C too.
    products, along = start.products, U.T @ (yield from centres.summing(X[:size], start.C))
    random, used = np.random.default_rng(system.seed), size  # later centres still have c = 0
    for number in range(math.ceil(passes)):
        visits = random.permutation(count) if number else np.arange(count)
        visits, left, whole = visits[: int((passes - number) * count)], 0.0, 0.0
        for batch in (visits[some] for some in blocks(len(visits), 1, at_once)):
            f, Z = (yield from centres.summing(X[batch], C[:used])), system.Z[order[batch]]
            R = f + penalty * C[batch] - Z
            check_finite(R)
            left, whole = left + np.square(R).sum(), whole + np.square(Z).sum()
            KR, to_sample = np.split(_times(centres, X, batch, size, R), [len(batch)])
            seen, in_sample = U.T @ to_sample, batch < size
            shifted = seen + penalty * U[batch[in_sample]].T @ R[in_sample]
            squares = np.square(R).sum(axis=0)
            curvature = (R * KR).sum(axis=0) + penalty * squares - damping @ np.square(shifted)
            rate = np.divide(squares, curvature, out=np.zeros_like(squares), where=curvature > 0)

            step, back = -rate * R, rate * damping[:, None] * shifted
            C[batch] += step
            C[:size] += U @ back
            along = along - rate * seen
            cross = step.T @ (f - rate * KR / 2) + back.T @ (along + values[:, None] * back / 2)
            products, along = products + cross + cross.T, along + values[:, None] * back
            used = max(used, int(batch.max()) + 1)
            solution = Solution(centres, order[:used], C[:used].copy(), products)
            yield solution
        if left <= TOLERANCE**2 * whole:
            return Solution(centres, order, C, products, converged=True)
    return solution


def _preconditioner(
    centres: Centres, penalty: float, seed: int
) -> Pieces[tuple[Array, Array, Array]]:
    """The largest eigenvalues of K_SS, their vectors U, and the diagonal of D."""
    size, wanted, _ = sizes(len(centres.vectors))
    sample, parts = centres.vectors[:size], []
    for some in blocks(size, 1, _BATCH):
        parts.append(centres.between(sample[some], sample))
        yield None
    check_finite(K := np.vstack(parts))
    values, U = yield from top_eigenpairs(lambda V: K @ V.astype(K.dtype), size, wanted, seed)
    shifted = values.clip(min=LEAST_VALUE * values[0]) + penalty
    return values, U, (1 - (shifted[-1] / shifted) ** POWER) / shifted


def _times(centres: Centres, X: Array, batch: Array, size: int, R: Array) -> Array:
    """K_BB·R above K_SB·R."""
    K = centres.between(np.vstack([X[batch], X[:size]]), X[batch])
    return (K @ R.astype(K.dtype)).astype(float)
