"""Any fitted estimator as a model, by calling its own methods."""

from dataclasses import dataclass, field
from inspect import signature
from time import perf_counter
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import check_cancelled
from kvis.models.baselines.base import Shares
from kvis.models.contracts import Classifier, Detector, Model, Regressor
from kvis.models.foreign.columns import Columns
from kvis.models.foreign.structure import blamed, taken_apart, title_of
from kvis.models.multiclass import HighestScore

_BLOCK_TIME = 0.1  # seconds between two chances to cancel
_FEWEST_ROWS, _MOST_ROWS = 64, 32_768


@dataclass(eq=False)
class Caller:
    """Calls the estimator on blocks of rows, whose size follows the time that it takes."""

    estimator: Any
    columns: Columns
    _rows: int = field(default=256, init=False)

    def __call__(self, method: str, X: Array, **options: Any) -> Array:
        """Shape (len(X), outputs)."""
        parts, start = [], 0
        while start < len(X):
            check_cancelled()
            block, started = X[start : start + self._rows], perf_counter()
            with blamed(self.estimator, f"in {method}", self.columns):
                result = getattr(self.estimator, method)(self.columns(block), **options)
                result = np.column_stack(result) if options else np.asarray(result)
                parts.append(result.reshape(len(block), -1))
            if len(block) == self._rows:
                rows = len(block) * min(8, _BLOCK_TIME / max(1e-6, perf_counter() - started))
                self._rows = int(np.clip(rows, _FEWEST_ROWS, _MOST_ROWS))
            start += len(block)
        return np.concatenate(parts) if parts else np.empty((0, 1))

    def numbers(self, method: str, X: Array, width: int) -> Array:
        """Shape (width, len(X))."""
        if not len(X):
            return np.empty((width, 0))
        values, name = self(method, X), f"Your {title_of(self.estimator)}"
        if values.shape[1] != width or values.dtype.kind not in "biuf":
            raise KvisError(f"{name} does not give {width} numbers for each row in {method}.")
        if not np.isfinite(values).all():
            raise KvisError(f"{name} gives NaN or infinity in {method} for some points.")
        return values.T.astype(float)


class Unsaved(Model):
    """A model that holds the user's code, or takes what only that code can make."""

    support_keys = np.empty(0, dtype=np.int64)

    def arrays(self) -> dict[str, Array]:
        raise KvisError("Your own model cannot be saved, as a file never holds code.")

    @property
    def nbytes(self) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class _Opaque(Unsaved):
    call: Caller

    def distances(self, X: Array, x: Array) -> Array | None:
        """As scikit-learn's neighbours measure them, after the pipeline's other steps."""
        from sklearn.metrics import pairwise_distances

        steps, final = taken_apart(self.call.estimator)
        if getattr(final, "effective_metric_", "precomputed") == "precomputed":
            return None
        with blamed(self.call.estimator, "while measuring distances"):
            Z = self.call.columns(np.vstack([X, x]))
            for step in steps:
                Z = step.transform(Z)
            Z = Z.tocsr() if hasattr(Z, "tocsr") else np.asarray(Z, float)
            options = {k: v for k, v in final.effective_metric_params_.items() if v is not None}
            return pairwise_distances(Z[:-1], Z[-1:], final.effective_metric_, **options)[:, 0]


@dataclass(frozen=True, eq=False)
class _Classifier(_Opaque, HighestScore):
    labels: Array
    order: Array  # for each of `labels`, its place in `values`
    values: Array  # the estimator's classes


@dataclass(frozen=True, eq=False)
class ByProbabilities(_Classifier, Shares):
    """With two classes, f = 2(p − cut), where p is the probability of the second."""

    cut: float = 0.5  # as FixedThresholdClassifier has it

    def scores(self, X: Array) -> Array:
        return self.call.numbers("predict_proba", X, len(self.labels))[self.order] + self._shift

    def probabilities(self, scores: Array) -> Array:
        return scores - self._shift

    def scores_at(self, f: Array) -> Array:
        return super().scores_at(f + 2 * self.cut - 1) + self._shift

    def loss(self, scores: Array, y: Array) -> float:
        return super().loss(self.probabilities(scores), y)

    @property
    def _shift(self) -> Array | float:
        return np.array([[1], [-1]]) * (self.cut - 0.5) if len(self.labels) == 2 else 0.0


class ByDecisions(_Classifier):
    clear_lead = 1.5

    def scores(self, X: Array) -> Array:
        if len(self.labels) > 2:
            return self.call.numbers("decision_function", X, len(self.labels))[self.order]
        f = self.call.numbers("decision_function", X, 1)[0]
        return np.array([0 * f, f])[self.order]


class ByPredictions(_Classifier):
    """The predicted class scores 1, and the others 0."""

    clear_lead = 1.5

    def scores(self, X: Array) -> Array:
        return (self.values[self.order, None] == self.call("predict", X)[:, 0]).astype(float)


def opaque_classifier(call: Caller, values: Array, labels: Array, sample: Array) -> Classifier:
    """By the most telling method whose winner is what `predict` gives on the sample.

    `values` are the estimator's classes, and `labels` their indices in kvis.
    """
    estimator, order = call.estimator, np.argsort(labels)
    parts = call, labels[order], order, values
    plain, candidates = ByPredictions(*parts), list[Classifier]()
    if hasattr(estimator, "predict_proba"):
        final = taken_apart(estimator)[1]
        cut = getattr(final, "best_threshold_", getattr(final, "threshold", 0.5))
        cuts = {0.5: None} | (dict.fromkeys([cut, 1 - cut]) if isinstance(cut, float) else {})
        candidates += [ByProbabilities(*parts, one) for one in sorted(cuts, key=(0.5).__eq__)]
    if hasattr(estimator, "decision_function"):
        candidates.append(ByDecisions(*parts))
    predicted = plain.scores(sample)
    if not predicted.any(axis=0).all():
        raise KvisError(f"Your {title_of(estimator)} predicts labels that are not its classes.")
    for model in candidates:
        try:
            scores = model.scores(sample)
        except KvisError:  # such as decision_function_shape="ovo", with a column for each pair
            continue
        if (scores[predicted.argmax(axis=0), range(len(sample))] >= scores.max(axis=0)).all():
            return model
    return plain


class OpaqueRegressor(_Opaque, Regressor):
    def scores(self, X: Array) -> Array:
        return self.call.numbers("predict", X, 1)

    def deviations(self, X: Array) -> Array | None:
        """Of a Gaussian process. BayesianRidge's include the noise, so they are not those of f."""
        final = taken_apart(self.call.estimator)[1]
        is_passed_on = self.call.estimator is final or hasattr(self.call.estimator, "steps")
        if hasattr(final, "sample_y") and "return_std" in signature(final.predict).parameters:
            return self.call("predict", X, return_std=True)[:, -1] if is_passed_on else None
        return None


class OpaqueDetector(_Opaque, Detector):
    def scores(self, X: Array) -> Array:
        has_f = hasattr(self.call.estimator, "decision_function")
        return self.call.numbers("decision_function" if has_f else "predict", X, 1)
