"""From the scores of pairs of classes to a probability for each class, as LIBSVM has them."""

import numpy as np

from kvis.core.arrays import Array, blocks

_MOST_ITERATIONS, _RIDGE, _GRADIENT, _SHORTEST_STEP = 100, 1e-12, 1e-5, 1e-10
_LEAST_PROBABILITY = 1e-7


def sigmoid(f: Array, A: Array | float, B: Array | float) -> Array:
    """Platt's P(positive | f) = 1/(1 + exp(Af + B)). A is negative if f tells the classes apart."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(A * f + B))


def fit_sigmoid(f: Array, is_positive: Array, weights: Array | None = None) -> tuple[float, float]:
    """The A and B of `sigmoid` with the least cross-entropy. All arrays have the shape (n,).

    The targets are (n₊ + 1)/(n₊ + 2) and 1/(n₋ + 2), which keeps A finite. The method is Newton's,
    with halved steps (Lin, Lin and Weng, 2007). A weight counts as that many copies of its point.
    """
    weights = np.ones(len(f)) if weights is None else weights
    positives, negatives = weights[is_positive].sum(), weights[~is_positive].sum()
    targets = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    size = max(1.0, float(np.abs(f).max()))  # so that huge scores do not overflow the Hessian
    inputs = np.stack([f / size, np.ones(len(f))])

    def entropy(AB: Array) -> float:
        z = AB @ inputs
        return float(weights @ (np.logaddexp(0, z) - (1 - targets) * z))

    AB = np.array([0.0, np.log((negatives + 1) / (positives + 1))])
    least = entropy(AB)
    for _ in range(_MOST_ITERATIONS):
        p = sigmoid(inputs[0], *AB)
        gradient = inputs @ (weights * (targets - p))
        if np.abs(gradient * (size, 1)).max() < _GRADIENT:
            break
        (a, b), (_, d) = (inputs * (weights * p * (1 - p))) @ inputs.T + _RIDGE * np.eye(2)
        if not a * d > b * b:  # all scores are equal, to within rounding
            b = 0.0
        direction, step = np.array([[-d, b], [b, -a]]) @ gradient / (a * d - b * b), 1.0
        while not (new := entropy(AB + step * direction)) < (
            least + 1e-4 * step * (gradient @ direction)
        ):
            if (step := step / 2) < _SHORTEST_STEP:
                return float(AB[0] / size), float(AB[1])
        AB, least = AB + step * direction, new
    return float(AB[0] / size), float(AB[1])


def couple(later: Array) -> Array:
    """Each class's probability, (classes, n), from those within each pair of classes, (pairs, n).

    `later` is P(j, given i or j) for the pairs i < j in the order (0, 1), (0, 2), …, (1, 2), ….
    With rᵢⱼ = P(i, given i or j), p minimises Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² = 2pᵀQp subject to Σp = 1: the
    second method of Wu, Lin and Weng (2004). Where `later` is NaN, so is p.
    """
    later = later.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if len(later) == 1:
        return np.vstack([1 - later, later])
    count = round((1 + (1 + 8 * len(later)) ** 0.5) / 2)
    (i, j), own = np.triu_indices(count, 1), np.arange(count)
    p = np.empty((count, later.shape[1]))
    for points in blocks(later.shape[1], count * count):
        r = np.zeros((points.stop - points.start, count, count))
        r[:, i, j], r[:, j, i] = 1 - later[:, points].T, later[:, points].T
        Q = -r * r.swapaxes(1, 2)
        Q[:, own, own] = np.square(r).sum(axis=1)
        # Adding (Σp)² = 1 moves no minimum, and makes Q definite: p is then a multiple of Q⁻¹1.
        p[:, points] = np.linalg.solve(Q + 1, np.ones((len(Q), count, 1)))[..., 0].T.clip(min=0)
    return p / p.sum(axis=0)
