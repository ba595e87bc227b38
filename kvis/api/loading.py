"""A saved project as a scikit-learn estimator."""

import warnings
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    OutlierMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from kvis.api.saved import SavedModel, SavedPolicy, batch_of, encoded_rows
from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.data.imported import shortest
from kvis.data.tables.labels import merged_spellings
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment
from kvis.models.fitted import Fitted
from kvis.models.multiclass import OneAgainstOne
from kvis.project import Project, read_project
from kvis.project.layout import Layout
from kvis.project.left_out import left_out_note


class Loaded(SavedModel, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Its parameters are the settings of the project's model, by the names of `kvis list`."""

    def __init__(self, experiment: Experiment, layout: Layout | None = None) -> None:
        super().__init__(experiment, layout)
        self._settings = experiment.as_trained().model
        self._had_probabilities = bool(experiment.trained) and self._fitted.has_probabilities

    @property
    def _fitted(self) -> Fitted:
        check_is_fitted(self)
        return super()._fitted

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return len(self._experiment.data.schema.inputs)

    @property
    def feature_names_in_(self) -> Array:
        """The file's columns that the model takes, in the order of an array's."""
        check_is_fitted(self)
        if not (schema := self._experiment.data.schema).named:
            raise AttributeError("The model's data had no header, so its columns have no names.")
        return np.array([column.name for column in schema.inputs], dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        unused = self._settings.unused(self._experiment.data.task)
        kept = (entry for entry in self._settings.entries() if entry[0] not in unused)
        return {key: value.name if isinstance(value, Settings) else value for key, _, value in kept}

    def set_params(self, **params: Any) -> Self:
        """They take effect at the next `fit`."""
        kinds, texts = self._settings.every_declaration(), {}
        for key, value in params.items():
            is_several = key in kinds and isinstance(value, tuple | list)
            texts[key] = kinds[key].kind.show(tuple(value)) if is_several else str(value)
        self._settings = self._settings.with_texts(texts)[0]
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train anew on these rows alone, with the project's columns, settings and scaling."""
        data, old = self._labelled(self._unlabelled(X), y), self._experiment
        settings, whole = (
            self._settings.with_classes(data.classes),
            replace(old.preparation, holdout=0),
        )
        new = Experiment(data, settings, whole, threshold=old.threshold)
        if new.obstacle:
            raise KvisError(new.obstacle)
        self._experiment, self._layout = finish(Project(new).with_model()).experiment, None
        return self

    def _unlabelled(self, X: Any) -> Dataset:
        like = self._experiment.data
        if isinstance(like, ImageSet):
            batch = batch_of(X, like.framing, like.levels)
            images = ImageSet.of_batch(batch, np.zeros(len(batch)), ("A",), like.framing, "arrays")
            return replace(images, levels=like.levels)
        rows = encoded_rows(X, like.schema)
        points, y = np.where(rows.blanks, 0, rows.X), np.zeros(len(rows.X))
        data = Dataset.of(points, y, ("A",), like.features, source="arrays", equal_axes=False)
        return replace(data, schema=like.schema, blanks=rows.blanks)

    def _labelled(self, data: Dataset, y: Any) -> Dataset:
        return replace(data, task="novelty")

    def _as_named(self, y: Any) -> Any:
        """A y for other rows, in the project's own terms."""
        return y

    def transform(self, X: Any) -> Array:
        """The features of each row: φ(x) if the model computes it, as a network's last layer.

        Otherwise they are what its kernel or trees take: the columns encoded, filled and scaled.
        """
        fitted = self._fitted
        parts = [fitted.model.features(fitted.scaler(block)) for block in self._inputs(X)]
        return np.concatenate(parts) if parts else np.empty((0, len(self.get_feature_names_out())))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Such as "Thal = normal"; or "feature 1" and so on, for those that the model computes."""
        fitted, data = self._fitted, self._experiment.data.take(slice(1))
        row = fitted.model.read(data.batch()) if isinstance(data, ImageSet) else data.X
        features = fitted.model.features(scaled := fitted.scaler(row))
        numbered = [f"feature {n + 1}" for n in range(features.shape[1])]
        is_own = features is scaled and data.has_coordinates
        return np.array(data.features if is_own else numbered, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._experiment.trained is not None

    def __sklearn_clone__(self) -> Self:
        """It keeps how rows are read and prepared, and leaves the rows and the model behind."""
        old = self._experiment
        clone = type(self)(replace(old, data=old.data.cleared(), model=self._settings))
        clone._had_probabilities = self._had_probabilities
        if output := getattr(self, "_sklearn_output_config", None):
            clone._sklearn_output_config = dict(output)
        return clone

    def __sklearn_tags__(self) -> Any:
        tags, data = super().__sklearn_tags__(), self._experiment.data
        has_text = any(column.levels for column in data.schema.inputs)
        tags.input_tags.allow_nan = data.schema.fill_blanks
        tags.input_tags.sparse = data.has_coordinates and not has_text
        tags.input_tags.string = tags.input_tags.categorical = has_text
        tags.input_tags.three_d_array = not data.has_coordinates
        return tags


def _has_probabilities(model: "LoadedClassifier") -> bool:
    if model.__sklearn_is_fitted__():
        return model._fitted.has_probabilities
    switch = getattr(model._settings, "probability", None)
    return switch == "on" if switch else model._had_probabilities


class LoadedClassifier(ClassifierMixin, Loaded):  # type: ignore[misc]
    @property
    def threshold_(self) -> float:
        """With two classes, `classes_[1]` is predicted where the decision function is above it."""
        return self._fitted.threshold

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train anew on these rows alone. `classes_` then holds the values of y."""
        check_classification_targets(y := column_or_1d(y, warn=True))
        super().fit(X, y)
        self.classes_ = np.unique(y)
        return self

    def _labelled(self, data: Dataset, y: Any) -> Dataset:
        check_consistent_length(data.y, y)
        values, places = np.unique(y, return_inverse=True)
        return replace(data, y=places, classes=tuple(map(_class_name, values.tolist())))

    def decision_function(self, X: Any) -> Array:
        """With two classes f, shape (n,), whatever the threshold. With more, (n, classes).

        Those are the model's score of each class, or else its votes, as `SVC` counts them.
        """
        model, count = self._fitted.classifier, len(self.classes_)
        if count == 2:
            return np.hstack([[], *(model.between(s, *model.labels) for s in self._scores(X))])
        scores = (np.require(block, float, ["C", "W"]) for block in self._scores(X))
        by_class = map(model.votes, scores) if isinstance(model, OneAgainstOne) else scores
        return np.hstack([np.empty((count, 0)), *by_class]).T

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """For each row the probability of each of `classes_`, if the model has probabilities."""
        chances: Any = map(self._fitted.classifier.probabilities, self._scores(X))
        return np.hstack([np.empty((len(self.classes_), 0)), *chances]).T

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Labels are matched as a test table's are, so True is the class TRUE."""
        predicted = [*map(_class_name, self.predict(X).tolist())]
        return accuracy_score(self._as_named(y), predicted, sample_weight=sample_weight)

    def _as_named(self, y: Any) -> list[str]:
        labels = column_or_1d(y, warn=True)
        data, known = self._experiment.data, [*map(_class_name, self.classes_.tolist())]
        if data.schema.bins and labels.dtype.kind in "iuf" and self.classes_.dtype.kind == "U":
            labels = np.array(data.classes)[np.searchsorted(data.schema.bins, labels, side="right")]
        return list(merged_spellings([*map(_class_name, labels.tolist())], known))


class LoadedRegressor(RegressorMixin, Loaded):  # type: ignore[misc]
    def _labelled(self, data: Dataset, y: Any) -> Dataset:
        check_consistent_length(data.y, values := column_or_1d(y, dtype=float, warn=True))
        return ValueSet.over(data, values)


class LoadedDetector(OutlierMixin, Loaded):  # type: ignore[misc]
    def decision_function(self, X: Any) -> Array:
        """f for each row: negative for an outlier, and the lower the odder."""
        return np.hstack([np.empty((1, 0)), *self._scores(X)])[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy, for a y of 1 and −1. Without y, the share of the rows that are usual."""
        predicted = self.predict(X)
        truth = np.ones_like(predicted) if y is None else y
        return accuracy_score(truth, predicted, sample_weight=sample_weight)


_KINDS = {"classify": LoadedClassifier, "regress": LoadedRegressor, "novelty": LoadedDetector}


def load(path: str | PathLike[str]) -> Any:
    """A project's trained model with its preparation, as a fitted scikit-learn estimator.

    It takes rows as the project's file had them, text columns included, or else images.
    """
    project = finish(read_project(Path(path)).with_model())
    if project.left_out:
        warnings.warn(left_out_note(project), stacklevel=2)
    if (experiment := project.experiment).trained is None:
        raise KvisError(f"{path} has no model. {experiment.obstacle}")
    if not experiment.data.has_rows:
        return SavedPolicy(experiment, project.layout)
    return _KINDS[experiment.data.task](experiment, project.layout)


def _class_name(value: Any) -> str:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return shortest(float(value)) if is_number else str(value)
