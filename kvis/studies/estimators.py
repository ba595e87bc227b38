"""kvis's models as scikit-learn estimators, for its cross-validation and inspection tools.

This imports scikit-learn, so import it within a function. X is what `inputs_of` gives, or else
plain rows in the data's own units. y is as `Dataset.targets`: classes' indices, or values.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Steps, check_cancelled
from kvis.data.dataset import Dataset, TaskName
from kvis.data.images.batch import ImageBatch, Shape
from kvis.data.images.imageset import ImageSet
from kvis.data.scaling import Scaler
from kvis.data.schema import Schema
from kvis.models.contracts import Classifier, Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.settings import ModelSettings
from kvis.studies.base import StudyInput, solving
from kvis.tasks import TASKS


def inputs_of(data: Dataset, rows: Array) -> Array:
    """These rows as an X. A table's blanks are NaN again, so that each fit fills in its own.

    An image is a record of its pixels and its original, which a pretrained network reads.
    """
    if not isinstance(data, ImageSet):
        return np.where(data.blanks[rows], np.nan, data.X[rows])
    records = np.empty(len(rows), [("pixels", np.uint8, data.X.shape[1:]), ("original", object)])
    records["pixels"], records["original"] = data.X[rows], data.originals[rows]
    return records


@dataclass(frozen=True, eq=False)
class DataFormat:
    """What a model needs to know of the data, besides its rows."""

    task: TaskName
    classes: tuple[str, ...]
    schema: Schema | None  # of a table
    shape: Shape | None  # of images

    @classmethod
    def of(cls, data: Dataset) -> Self:
        if isinstance(data, ImageSet):
            return cls(data.task, data.classes, None, data.shape)
        return cls(data.task, data.classes, data.schema, None)

    def batch(self, X: Array) -> ImageBatch:
        assert self.shape
        pixels = np.ascontiguousarray(X["pixels"] if X.dtype.names else X, np.uint8)
        batch = ImageBatch.of(pixels.reshape(len(X), *self.shape))
        return replace(batch, originals=X["original"]) if X.dtype.names else batch

    def fillers(self, X: Array) -> Array:
        """For each feature, what takes the place of a blank, going by these rows."""
        assert self.schema
        blank = np.full((1, X.shape[1]), np.nan)
        return self.schema.filled(blank, np.isnan(blank), X, np.isnan(X))[0]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """All that it asks of its model goes by blocks of rows, between which it can be cancelled."""

    fitted_: Fitted
    format: DataFormat
    fillers_: Array | None = None

    def __sklearn_clone__(self) -> Self:
        """The parameters are frozen, so clones share them."""
        return type(self)(**self.get_params(deep=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        if self.format.task == "classify":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif self.format.task == "regress":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type = "outlier_detector"
        return tags

    @property
    def classes_(self) -> Array:
        if not isinstance(model := self.fitted_.model, Classifier):
            raise AttributeError("Only a classifier has classes.")
        return model.labels

    def predict(self, X: Any) -> Array:
        """At the threshold."""
        return self._by_blocks(X, self.fitted_.predictions)

    @available_if(lambda self: self.format.task != "regress")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """With two classes f(x), whatever the threshold. With more it is `class_scores`."""
        model = self.fitted_.model
        if not isinstance(model, Classifier):
            return self._by_blocks(X, lambda scores: scores[0])
        if len(model.labels) == 2:
            return self._by_blocks(X, lambda scores: model.between(scores, *model.labels))
        return self.class_scores(X)

    def class_scores(self, X: Any) -> Array:
        """(rows, `classes_`): each class's least lead over another, min over k of f(k, class)."""
        return self._by_blocks(X, lambda scores: self.fitted_.classifier.leads(scores).T)

    @available_if(lambda self: self.fitted_.has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        model = self.fitted_.classifier
        return self._by_blocks(X, lambda scores: np.asarray(model.probabilities(scores)).T)

    def score(self, X: Any, y: Any) -> float:
        """The accuracy or R², as in scikit-learn."""
        score = TASKS[self.format.task].score(self.predict(X), np.asarray(y), None)
        return (score.r2 or 0.0) if self.format.task == "regress" else score.metric

    def _by_blocks(self, X: Any, of_scores: Callable[[Array], Array]) -> Array:
        fitted, X = self.fitted_, np.asarray(X)
        if self.format.shape:
            batch, parts = self.format.batch(X), blocks(len(X), 1, fitted.model.images_at_once)
            inputs = (fitted.model.read(batch.take(rows)) for rows in parts)
        else:
            filled = self._filled(X)
            inputs = (filled[rows] for rows in blocks(len(X), 1, cells=1024))
        return np.concatenate([of_scores(fitted.scores(block)) for block in inputs])

    def _filled(self, X: Array) -> Array:
        X = np.asarray(X, float)
        return X if self.fillers_ is None else np.where(np.isnan(X), self.fillers_, X)


class FittedEstimator(_Estimator):
    """A model that is trained already, as `permutation_importance` takes it. It fills no blanks."""

    def __init__(self, fitted: Fitted, format: DataFormat) -> None:
        self.fitted, self.format = fitted, format

    @classmethod
    def of(cls, fitted: Fitted, data: Dataset) -> Self:
        return cls(fitted, DataFormat.of(data))

    @property
    def fitted_(self) -> Fitted:  # type: ignore[override]
        return self.fitted

    def fit(self, X: Any, y: Any = None) -> Self:
        """It does nothing, as with scikit-learn's `FrozenEstimator`."""
        return self


class SettingsEstimator(_Estimator):
    """Any model's settings. Each fit fills in blanks and scales by its own rows alone.

    `earlier` is a model whose work a fit may reuse, such as the features of images that a
    pretrained network has read. It changes no result.
    """

    def __init__(
        self,
        model: ModelSettings,
        format: DataFormat,
        scale: str = "none",
        seed: int = 0,
        threshold: float = 0.0,
        earlier: Model | None = None,
    ) -> None:
        self.model, self.format, self.scale = model, format, scale
        self.seed, self.threshold, self.earlier = seed, threshold, earlier

    @classmethod
    def of(
        cls, study_input: StudyInput, threshold: float = 0.0, earlier: Model | None = None
    ) -> Self:
        model, format = study_input.model, DataFormat.of(study_input.data)
        earlier = None if model.reads_pixels else earlier  # or it would only be pickled in vain
        return cls(model, format, study_input.scale, study_input.seed, threshold, earlier)

    def fit(self, X: Any, y: Any) -> Self:
        for _ in self.fitting(X, y):
            check_cancelled()
        return self

    def fitting(self, X: Any, y: Any) -> Steps[None]:
        """`fit`, in short steps."""
        X, format, batch = np.asarray(X), self.format, None
        if format.shape:
            batch = format.batch(X)
            X = batch.pixels
        elif not self.model.takes_blanks:
            self.fillers_ = format.fillers(np.asarray(X, float))
            X = self._filled(X)
        if batch is None or self.model.reads_pixels:
            scaler = self.model.scaler(self.scale, X)
            X = scaler(X)
        else:
            scaler = Scaler.identity()
        rows = X, np.asarray(y), np.arange(len(X))
        problem = Problem(*rows, format.classes, self.seed, batch, task=format.task)
        run = self.model.start_after(self.earlier, problem, "cpu")
        yield from solving(run)
        self.fitted_ = Fitted.of(run, scaler).at_threshold(self.threshold)
        self.converged_ = run.converged
