"""A model that has been tried, and its scores on the folds that all models share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import explain
from kvis.data.dataset import TaskName
from kvis.models.settings import ModelSettings
from kvis.studies.base import StudyInput, settings_text


@dataclass(frozen=True)
class Measure:
    title: str
    task: TaskName
    is_share: bool = False  # then it is shown as a percentage
    best: int = 1  # 1 if more is better, and −1 if less is


# In the order of the columns of `Scores.values`, which projects rely on.
MEASURES = {
    "accuracy": Measure("Accuracy", "classify", is_share=True),
    "balanced_accuracy": Measure("Balanced accuracy", "classify", is_share=True),
    "f1_macro": Measure("F1, mean of classes", "classify", is_share=True),
    "roc_auc": Measure("ROC AUC", "classify"),
    "rmse": Measure("RMSE", "regress", best=-1),
    "mae": Measure("Mean absolute error", "regress", best=-1),
    "r2": Measure("R²", "regress"),
}
LARGEST_SCORE = 1e150  # so that its square is finite
FoldResult = tuple[list[float], float] | str  # MEASURES and the seconds, or why there are none


@dataclass(frozen=True, eq=False)
class Scores:
    basis: str  # a hash of the rows and folds that they were measured on
    values: Array  # (folds, MEASURES); NaN where one does not apply
    seconds: Array  # (folds,) that each fit took; NaN for a fold that is still to do
    failure: str = ""

    @classmethod
    def blank(cls, basis: str, folds: int) -> Self:
        return cls(basis, np.full((folds, len(MEASURES)), np.nan), np.full(folds, np.nan))

    @property
    def folds_left(self) -> list[int]:
        return [] if self.failure else np.flatnonzero(np.isnan(self.seconds)).tolist()

    def with_fold(self, fold: int, result: FoldResult) -> Self:
        if isinstance(result, str):
            return replace(self, failure=self.failure or result)
        values, seconds = self.values.copy(), self.seconds.copy()
        values[fold], seconds[fold] = result
        return replace(self, values=values.clip(-LARGEST_SCORE, LARGEST_SCORE), seconds=seconds)

    def of(self, measure: str) -> Array:
        """On each fold that has it."""
        values = self.values[:, list(MEASURES).index(measure)]
        return values[~np.isnan(values)]


@dataclass(frozen=True, eq=False)
class Trial:
    """Everything that brings a model back. A project holds only the `words` of a foreign one."""

    model: ModelSettings | None
    scale: str = "none"
    seed: int = 0
    threshold: float = 0.0
    scores: Scores | None = None
    words: tuple[str, str] = "", ""  # in place of the model: its title and its settings

    @classmethod
    def of(cls, given: StudyInput) -> Self:
        trial = cls(given.model, given.scale, given.seed, given.threshold)
        return trial if trial.is_scaled else replace(trial, scale="none")

    @property
    def is_scaled(self) -> bool:
        """Whether the choice of scaling plays a part."""
        return bool(self.model and self.model.reads_pixels and not self.model.is_foreign)

    @property
    def can_be_scored(self) -> bool:
        """Not if only its words are left."""
        return bool(self.model) or self.key == BASELINE.key

    @property
    def is_given(self) -> bool:
        """Then every fold scores the model as it came, which may have seen the fold's rows."""
        return bool(self.model and self.model.is_given)

    @cached_property
    def key(self) -> str:
        """The same for the same model, whatever its scores."""
        model = (self.model.title, settings_text(self.model)) if self.model else self.words
        return repr((model, self.scale, self.seed, self.threshold))

    def applied_to(self, given: StudyInput) -> StudyInput:
        assert self.model
        model = self.model.with_classes(given.data.classes)
        return replace(given, model=model, scale=self.scale, seed=self.seed)


BASELINE = Trial(None, words=("Baseline", ""))


def score_fold(estimator: Any, X: Array, y: Array, split: tuple[Array, Array]) -> FoldResult:
    """One fold of scikit-learn's `cross_validate`. It may run in another process."""
    from sklearn.model_selection import cross_validate

    try:
        options = {"scoring": _measured, "n_jobs": 1, "error_score": "raise"}
        found = cross_validate(estimator, X, y, cv=[split], **options)
    except Exception as error:  # one model's failure must not cost the others their scores
        return explain(error)
    values = [float(found.get(f"test_{key}", [np.nan])[0]) for key in MEASURES]
    return values, float(found["fit_time"][0])


def _measured(estimator: Any, X: Array, y: Array) -> dict[str, float]:
    """As scikit-learn's scorers of these names. The area under the ROC curve needs two classes."""
    from sklearn import metrics
    from sklearn.base import is_classifier

    predicted = estimator.predict(X)
    if not is_classifier(estimator):
        with np.errstate(all="ignore"):  # the squares of huge values overflow
            return {
                "rmse": metrics.root_mean_squared_error(y, predicted),
                "mae": metrics.mean_absolute_error(y, predicted),
                "r2": metrics.r2_score(y, predicted),
            }
    present = np.unique(y)
    found = {
        "accuracy": metrics.accuracy_score(y, predicted),
        # balanced_accuracy_score is this, but warns if a fold lacks a class that is predicted.
        "balanced_accuracy": metrics.recall_score(y, predicted, labels=present, average="macro"),
        "f1_macro": metrics.f1_score(y, predicted, average="macro", zero_division=0),
    }
    if len(present) == 2 and np.array_equal(present, estimator.classes_):
        has_f = hasattr(estimator, "decision_function")  # the baseline has none
        f = estimator.decision_function(X) if has_f else estimator.predict_proba(X)[:, 1]
        found["roc_auc"] = metrics.roc_auc_score(y, f)
    return found
