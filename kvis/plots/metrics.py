"""How a model does on each class: the confusion matrix, scores and ROC curves, as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kvis.core.arrays import Array
from kvis.models.contracts import Classifier

CLASS_SCORES = ("precision", "recall", "F1")


@dataclass(frozen=True, eq=False)
class Metrics:
    model: Classifier
    scores: Array
    y: Array
    note: str  # which points these are

    @cached_property
    def labels(self) -> Array:
        return np.union1d(self.model.labels, self.y)

    @cached_property
    def confusion(self) -> Array:
        """Counts, with a row for each true class and a column for each predicted one."""
        size, predicted = len(self.labels), self.model.decide(self.scores)[0]
        cells = np.searchsorted(self.labels, self.y) * size + np.searchsorted(
            self.labels, predicted
        )
        return np.bincount(cells, minlength=size**2).reshape(size, size)

    @property
    def class_scores(self) -> Array:
        """A row of CLASS_SCORES for each class; NaN where there is nothing to divide by."""
        right, predicted, true = self.confusion.diagonal(), *(self.confusion.sum(a) for a in (0, 1))
        with np.errstate(invalid="ignore"):
            return np.column_stack(
                [right / predicted, right / true, 2 * right / (predicted + true)]
            )

    @cached_property
    def rocs(self) -> dict[int, Array]:
        """For each class against the rest, rows of the false and the true positive rate.

        Points are ranked by the class's least f against any other. Two classes share one curve.
        """
        labels = self.model.labels.tolist()
        return {
            label: _roc(lead_of(self.model, self.scores, label), self.y == label)
            for label in (labels[1:] if len(labels) == 2 else labels)
            if 0 < (self.y == label).sum() < len(self.y)
        }


def lead_of(model: Classifier, scores: Array, label: int) -> Array:
    """The class's least f against any other."""
    leads = (
        np.sign(label - other) * model.between(scores, *sorted((label, other)))
        for other in model.labels.tolist()
        if other != label
    )
    return np.min(list(leads), axis=0)


def _roc(ranking: Array, positive: Array) -> Array:
    order = np.argsort(-ranking)
    last_of_equals = np.append(np.diff(ranking[order]) != 0, True)
    counts = np.column_stack([~positive[order], positive[order]]).cumsum(axis=0)[last_of_equals]
    return np.vstack([(0, 0), counts / counts[-1]])


def area_under(curve: Array) -> float:
    return float(np.trapezoid(curve[:, 1], curve[:, 0]))
