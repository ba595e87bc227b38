"""A classifier with its scaling, so that it takes points in the data's own units."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.core.devices import SMALL_BYTES, one_blas_thread
from kvis.data.scaling import Scaler
from kvis.expressions.tree import FormulaError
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
    gaps: bool = False

    def with_gaps(self) -> Self:
        """For pictures: where a typed formula has no value, scores are NaN and nothing is raised.

        The lead from `decide` is then NaN too, and the winner means nothing.
        """
        return replace(self, gaps=True)

    def scores(self, X: Array) -> Array:
        with self._computing():
            scaled = self.scaler(X)
            return self._checked(self.model.scores(scaled), lambda _, j: scaled[[j]])

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        with self._computing():
            scaled = self.scaler.along(0, xs), self.scaler.along(1, ys)
            scores = self.model.grid_scores(*scaled)
            return self._checked(scores, lambda _, j: grid_points(*scaled)[[j]])

    def predict(self, X: Array) -> Array:
        return self.model.decide(self.scores(X))[0]

    def score(self, X: Array, y: Array) -> Score | None:
        """None for no points."""
        if not len(y):
            return None
        right, loss = 0, 0.0
        known = np.isin(y, self.model.labels)
        for rows in blocks(len(y), 1, cells=1024):
            scores, counted = self.scores(X[rows]), known[rows]
            right += int((self.model.decide(scores)[0] == y[rows]).sum())
            if counted.any():
                loss += self.model.loss(scores[:, counted], y[rows][counted]) * counted.sum()
        return Score(right / len(y), float(loss / known.sum()) if known.any() else None)

    def space(self, first: int, second: int) -> FeatureSpace:
        space, scale = self.model.space(first, second), self.scaler

        def inner(A: Array, B: Array) -> Array:
            with self._computing():
                values = space.inner(scale(A), scale(B))
                return self._checked(values, lambda i, j: scale(np.array([A[i], B[j]])))

        def f(X: Array) -> Array:
            with self._computing():
                return self._checked(space.f(scale(X))[None], lambda _, j: scale(X[[j]]))[0]

        return replace(space, inner=inner, f=f)

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """Overflows are reported by `_checked`, not by NumPy's warnings."""
        with np.errstate(all="ignore"), one_blas_thread(self.model.nbytes <= SMALL_BYTES):
            yield

    def _checked(self, values: Array, points: Callable[[int, int], Array]) -> Array:
        """`points` gives the scaled points that the value in a row and column comes from."""
        finite = np.isfinite(values)
        if finite.all():
            return values
        try:
            self.model.check_domain(points(*divmod(int(finite.argmin()), values.shape[1])))
        except FormulaError as error:
            if self.gaps:
                return np.where(finite, values, np.nan)
            scaled = self.scaler.centre.any() or (self.scaler.spread != 1).any()
            cause = f"{'After scaling, a' if scaled else 'A'} point is outside the formula's domain"
            raise FormulaError(f"{cause}. {error}", error.start, error.end) from None
        raise KernelOverflow(
            "The model's values overflow this far from its training points. "
            "Zoom in, or scale the data."
        )
