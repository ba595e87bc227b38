"""What a model says of some rows, for the table of points."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.models.fitted import Fitted
from kvis.tasks import TASKS

PREDICTED, SCORE, PROBABILITY = range(3)
_BLOCK = 1024  # rows that are scored at a time


@dataclass(frozen=True, eq=False)
class Verdicts:
    """They are looked up by id, so they can stay on show while the model follows an edit."""

    ids: Array = field(default_factory=lambda: np.empty(0, np.int64))  # increasing
    # (3, ids): the prediction, the score that `kvis predict` saves, and a probability. Of two
    # classes that is the second's, and of more the predicted one's. NaN where there is none.
    values: Array = field(default_factory=lambda: np.empty((3, 0)))
    labels: tuple[int, ...] = ()  # the model's classes, if it has probabilities

    @classmethod
    def of(cls, fitted: Fitted, data: Dataset, rows: Array) -> Steps[Self]:
        """The rows must increase."""
        values, model = np.full((3, len(rows)), np.nan), fitted.model
        labels = fitted.classifier.labels.tolist() if fitted.has_probabilities else []
        for block in blocks(len(rows), 1, _BLOCK):
            yield block.start / len(rows)
            scores = fitted.with_gaps().scores(fitted.inputs(data, rows[block]))
            known = np.isfinite(scores).all(axis=0)
            scores, places = scores[:, known], block.start + np.flatnonzero(known)
            values[PREDICTED, places] = predicted = fitted.predictions(scores)
            values[SCORE, places] = TASKS[data.task].strengths(model, scores)
            if labels and (chances := fitted.classifier.probabilities(scores)) is not None:
                which = 1 if len(labels) == 2 else np.searchsorted(labels, predicted)
                values[PROBABILITY, places] = chances[which, np.arange(len(places))]
        return cls(data.ids[rows], values, tuple(labels))

    def at(self, what: int, ids: Array) -> Array:
        """NaN for the points that were not scored."""
        if not len(self.ids):
            return np.full(len(ids), np.nan)
        if np.array_equal(ids, self.ids):
            return self.values[what]
        found = self.ids.searchsorted(ids).clip(max=len(self.ids) - 1)
        return np.where(self.ids[found] == ids, self.values[what, found], np.nan)
