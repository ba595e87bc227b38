"""A model's answer as a function of one column, as `partial_dependence` takes it.

This imports scikit-learn, so import it within a function.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.models.fitted import Fitted
from kvis.studies.estimators import FittedEstimator


@dataclass(frozen=True, eq=False)
class Response:
    estimator: FittedEstimator

    @classmethod
    def of(cls, fitted: Fitted, data: Dataset) -> Self:
        return cls(FittedEstimator.of(fitted, data))

    def answers(self, X: Array) -> Array:
        """As scikit-learn chooses: the probability if there is one, or else f or the value.

        The shape is (rows,), or (rows, classes) for more than two classes.
        """
        if hasattr(self.estimator, "predict_proba"):
            chances = self.estimator.predict_proba(X)
            return chances[:, 1] if chances.shape[1] == 2 else chances
        return getattr(self.estimator, "decision_function", self.estimator.predict)(X)

    def along(self, X: Array, span: slice, *, is_text: bool) -> "AlongColumn":
        return AlongColumn(self, X, span, is_text)


class AlongColumn(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """It keeps the rows, and takes one value of the column for each of them.

    A text column's value is the index of a category, which sets all its one-hot features.
    """

    def __init__(self, response: Response, rows: Array, span: slice, is_text: bool) -> None:
        self.response, self.rows, self.span, self.is_text = response, rows, span, is_text

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def predict(self, values: Array) -> Array:
        X, width = self.rows.copy(), self.span.stop - self.span.start
        X[:, self.span] = values == np.arange(width) if self.is_text else values
        return self.response.answers(X)


def individual_curves(model: AlongColumn, values: Array, grid: Array) -> Any:
    """`average` has the shape (outputs, grid), and `individual` (outputs, rows, grid)."""
    return partial_dependence(model, values[:, None], [0], custom_values={0: grid}, kind="both")
