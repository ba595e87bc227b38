"""Problems with values to predict, and edits of any problem."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import SavedArrays
from kvis.data.presets import Recipe
from kvis.models.contracts import Problem


def values_of(X, z, seed=0):
    X = np.array(X, dtype=float).reshape(len(z), -1)
    return Problem(
        X, np.array(z, dtype=float), np.arange(len(z)), ("points",), seed, task="regress"
    )


def value_preset(name, count=60):
    data = Recipe(name, count).generate()
    return values_of(data.X, data.values)


def wavy(count, features, seed):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (count, features))
    return values_of(X, 5 + 3 * np.sin(X.sum(axis=1)) + random.normal(0, 0.3, count))


def edits(problem, seed=0):
    """The problem, and then after moving, removing and adding a point."""
    random = np.random.default_rng(seed)
    yield problem
    X = problem.X.copy()
    X[random.integers(len(X))] += random.normal(0, 0.5, X.shape[1])
    yield (problem := replace(problem, X=X))
    yield (problem := replace(problem, X=X[1:], y=problem.y[1:], keys=problem.keys[1:]))
    X, y = np.vstack([problem.X, random.normal(size=X.shape[1])]), np.r_[problem.y, problem.y[0]]
    yield replace(problem, X=X, y=y, keys=np.r_[problem.keys, problem.keys.max() + 1])


def thawed(settings, model, features, **changes):
    return settings.thaw(SavedArrays(model.arrays() | changes), features)


# The worked example of six points, with γ = 0.5.
SIX = values_of(range(6), [0, 0.8, 0.9, 0.1, -0.8, -1])
