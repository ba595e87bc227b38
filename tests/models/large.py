"""Problems for EigenPro and Falkon."""

import numpy as np

from tests.models.training import problem_of, values_problem


def ringnorm(count, features=20, seed=0):
    """Breiman's two Gaussians, wide and narrow. In 20 dimensions the best error is 1.5%."""
    random = np.random.default_rng(seed)
    y, X = random.integers(2, size=count), random.normal(size=(count, features))
    return np.where(y[:, None], X + features**-0.5, 2 * X), y


def large_problem(task, count, features=8, seed=0):
    """`task` is "values", or the number of classes."""
    X = np.random.default_rng(seed).normal(size=(count, features))
    z = np.sin(2 * X[:, 0]) + X[:, -1] + 0.2 * np.random.default_rng(seed + 1).normal(size=count)
    if task == "values":
        return values_problem(X, 50 + 10 * z)
    return problem_of(X, np.argsort(np.argsort(z)) * task // count)


def flat_problem(count, features=240, rank=12):
    """Two classes of long rows that lie near a subspace."""
    small, random = large_problem(2, count, rank), np.random.default_rng(2)
    X = small.X @ np.linalg.qr(random.normal(size=(features, rank)))[0].T
    return problem_of(3 + X + 0.02 * random.normal(size=X.shape), small.y)
