"""A classifier with its scaling, so that it takes points in the data's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.data.scaling import Scaler
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Classifier, FeatureSpace


@dataclass(frozen=True)
class Score:
    accuracy: float
    loss: float | None  # None if the model knows none of the points' classes


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Classifier
    scaler: Scaler

    def scores(self, X: Array) -> Array:
        with np.errstate(all="ignore"):
            return _finite(self.model.scores(self.scaler(X)))

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        with np.errstate(all="ignore"):
            scaled = self.scaler.along(0, xs), self.scaler.along(1, ys)
            return _finite(self.model.grid_scores(*scaled))

    def predict(self, X: Array) -> Array:
        return self.model.decide(self.scores(X))[0]

    def score(self, X: Array, y: Array, pause: Callable[[], None] | None = None) -> Score | None:
        """None for no points. `pause` is called between blocks, and may raise to give up."""
        if not len(y):
            return None
        right, loss = 0, 0.0
        known = np.isin(y, self.model.labels)
        for rows in blocks(len(y), 1, cells=1024):
            if pause:
                pause()
            scores, counted = self.scores(X[rows]), known[rows]
            right += int((self.model.decide(scores)[0] == y[rows]).sum())
            if counted.any():
                loss += self.model.loss(scores[:, counted], y[rows][counted]) * counted.sum()
        return Score(right / len(y), float(loss / known.sum()) if known.any() else None)

    def space(self, first: int, second: int) -> FeatureSpace:
        space, scale = self.model.space(first, second), self.scaler

        def inner(A: Array, B: Array) -> Array:
            with np.errstate(all="ignore"):
                return _finite(space.inner(scale(A), scale(B)))

        def f(X: Array) -> Array:
            with np.errstate(all="ignore"):
                return _finite(space.f(scale(X)))

        return replace(space, inner=inner, f=f)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise KernelOverflow(
            "The model's values overflow this far from its training points. "
            "Zoom in, or scale the data."
        )
    return values
