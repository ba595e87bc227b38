"""A model with its scaling, so that it takes points in the data's own units, and its threshold."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.core.devices import SMALL_BYTES, one_blas_thread
from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.scaling import Scaler
from kvis.expressions.tree import FormulaError
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Classifier, Fact, FeatureSpace, Model, Regressor
from kvis.models.settings import ModelSettings, Run

NO_SPACE = "This model has no feature space, and so no plane."


@dataclass(frozen=True)
class Score:
    metric: float  # the task's: the accuracy, the RMSE, or the share of points outside
    loss: float | None  # None if the model has no loss, or knows none of the points' classes
    r2: float | None = None  # of a regression
    count: int = field(default=0, compare=False)  # of the points, for an accuracy's interval


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    scaler: Scaler
    gaps: bool = False
    # The second of two classes is predicted where f(x) is above this. The model's own is 0.
    threshold: float = 0.0
    # Of a foreign model: kvis's settings that pose the same problem, and facts about its fit.
    equivalent: ModelSettings | None = None
    remarks: tuple[Fact, ...] = ()
    is_foreign: bool = False  # whether it is the user's estimator, or a copy of it
    came_fitted: bool = False  # as the user's program fitted it, before any edit
    # Which features the user's model takes blanks in, as NaN. All other blanks stay filled.
    blank_features: Array | None = None

    @classmethod
    def of(cls, run: Run, scaler: Scaler) -> "Fitted":
        """`scaler` made the run's problem. The user's pipeline has steps of its own instead."""
        own: Callable[[], Fitted] | None = getattr(run, "fitted", None)
        return own() if own else cls(run.freeze(), scaler)

    def inputs(self, data: Dataset, rows: Array | slice = slice(None)) -> Array:
        """These rows as it takes them. Their places in a picture are those of `data.X`."""
        X = data.X[rows]
        return X if self.blank_features is None else self.with_blanks(X, data.blanks[rows])

    def with_blanks(self, X: Array, blanks: Array) -> Array:
        own = self.blank_features
        return X if own is None else np.where(blanks & own, np.nan, X)

    @property
    def is_given(self) -> bool:
        """Whether it was trained outside kvis, and so perhaps on other rows than those on show."""
        return self.came_fitted or self.model.is_given

    @property
    def classifier(self) -> Classifier:
        assert isinstance(self.model, Classifier)
        return self.model

    @property
    def regressor(self) -> Regressor:
        assert isinstance(self.model, Regressor)
        return self.model

    def suits(self, classes: tuple[str, ...]) -> bool:
        """Whether all that it predicts is among these classes."""
        return not isinstance(self.model, Classifier) or self.model.labels.max() < len(classes)

    @property
    def has_two_classes(self) -> bool:
        return isinstance(self.model, Classifier) and len(self.model.labels) == 2

    @property
    def has_probabilities(self) -> bool:
        return isinstance(self.model, Classifier) and self.model.has_probabilities

    @property
    def has_space(self) -> bool:
        classes = self.model.labels[:2] if isinstance(self.model, Classifier) else ()
        return self.model.space(*classes) is not None

    def at_threshold(self, threshold: float) -> Self:
        """Only a classifier of two classes has a threshold. Any other model ignores it."""
        threshold = threshold if self.has_two_classes else 0.0
        return self if threshold == self.threshold else replace(self, threshold=threshold)

    def is_same_model(self, other: "Fitted | None") -> bool:
        """Whether the two give the same scores, whatever their thresholds."""
        return other is not None and self.model is other.model and self.scaler is other.scaler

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
        if not self.scaler.is_affine:
            return self.scores(grid_points(xs, ys))
        with self._computing():
            scaled = self.scaler.along(0, xs), self.scaler.along(1, ys)
            scores = self.model.grid_scores(*scaled)
            return self._checked(scores, lambda _, j: grid_points(*scaled)[[j]])

    def deviations(self, X: Array) -> Array | None:
        """Of f, if the model has a distribution over it. NaN where they have no value."""
        if not isinstance(self.model, Regressor):
            return None
        with self._computing():
            return self.model.deviations(self.scaler(X))

    def grid_deviations(self, xs: Array, ys: Array) -> Array | None:
        with self._computing():
            scaled = self.scaler.along(0, xs), self.scaler.along(1, ys)
            return self.regressor.grid_deviations(*scaled)

    def predict(self, X: Array) -> Array:
        return self.predictions(self.scores(X))

    def predictions(self, scores: Array) -> Array:
        """As the model's `predict`, but at the threshold."""
        return self.decide(scores)[0] if self.threshold else self.model.predict(scores)

    def decide(self, scores: Array) -> tuple[Array, Array]:
        """As the classifier's `decide`, but at the threshold: the lead is |f − threshold|."""
        model = self.classifier
        if not self.threshold:
            return model.decide(scores)
        above = model.between(scores, *model.labels) - self.threshold
        return model.labels[(above > 0).astype(int)], np.abs(above)

    def judged(self, scores: Iterable[Array], y: Array) -> tuple[Array, float | None]:
        """The predictions and the mean loss, from the points' scores in consecutive blocks."""
        model, predicted, losses, start = self.model, [], [], 0
        for block in scores:
            own, start = y[start : start + block.shape[1]], start + block.shape[1]
            predicted.append(self.predictions(block))
            known = model.knows(own)
            with np.errstate(over="ignore"):
                scored = block if known.all() else block[:, known]
                if known.any() and (loss := model.loss(scored, own[known])) is not None:
                    losses.append((min(loss, sys.float_info.max), known.mean() * len(own) / len(y)))
        values, shares = np.reshape(losses, (-1, 2)).T
        return np.concatenate(predicted), float(
            values @ (shares / shares.sum())
        ) if losses else None

    def space(self, *classes: int) -> FeatureSpace:
        """Raises if the model has none."""
        space, scale = self.model.space(*classes), self.scaler
        if space is None:
            raise KvisError(NO_SPACE)

        def inner(A: Array, B: Array) -> Array:
            with self._computing():
                values = space.inner(scale(A), scale(B))
                return self._checked(values, lambda i, j: scale(np.array([A[i], B[j]])))

        def f(X: Array) -> Array:
            with self._computing():
                return self._checked(space.f(scale(X))[None], lambda _, j: scale(X[[j]]))[0]

        def sums(A: Array, weights: Array, B: Array) -> Array:
            assert space.sums
            with self._computing():
                values = space.sums(scale(A), weights, scale(B))
                return self._checked(values, lambda _, j: scale(np.vstack([A, B[j]])))

        return replace(space, inner=inner, f=f, sums=space.sums and sums)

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


def training_word(fitted: Fitted | None) -> str:
    """For the rows that are not held out. A given model may never have seen them."""
    return "given" if fitted and fitted.is_given else "training"


def given_label(label: str, *, has_held_out: bool) -> str:
    """Of a figure on those rows, for a given model: "Training accuracy" becomes "Accuracy"."""
    if (name := label.removeprefix("Training ")) == label:
        return label
    return name[0].upper() + name[1:] + ", other rows" * has_held_out
