"""The newest model's scores at the points, so that no point is scored twice.

The solver has them after an edit, the trainer needs them for its curves, and then each view does.
"""

from collections.abc import Callable
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.models.fitted import Fitted

_MOST_KEPT = 2_000_000  # scores; many classes have very many pairs


class KnownScores:
    def __init__(self, data: Dataset) -> None:
        self._X, self._blanks = data.X, data.blanks
        self._is_known = np.zeros(len(data), dtype=bool)
        self._scores: Array | None = None  # (outputs, points)
        self._lock = Lock()  # a job may score the same model on its own thread

    @classmethod
    def of(cls, fitted: Fitted, data: Dataset) -> "KnownScores":
        """Those of any other model are dropped, or each frame of a timeline would keep its own."""
        known = _newest.get(fitted)
        if not (known and known._X is data.X and known._blanks is data.blanks):
            _newest.clear()
            known = _newest[fitted] = cls(data)
        return known

    def add(self, rows: Array, scores: Array) -> None:
        shape = len(scores), len(self._is_known)
        if shape[0] * shape[1] > _MOST_KEPT:
            return
        with self._lock:
            if self._scores is None:
                self._scores = np.empty(shape, scores.dtype)
        self._scores[:, rows] = scores
        self._is_known[rows] = True

    def at(self, rows: Array, score: Callable[[Array], Array]) -> Array:
        """Shape (outputs, len(rows)). `score` is asked for the rows that are not known yet."""
        missing = rows[~self._is_known[rows]]
        if self._scores is None or len(missing) == len(rows):
            self.add(rows, scores := score(rows))
            return scores
        if len(missing):
            self.add(missing, score(missing))
        return self._scores.take(rows, axis=1)


_newest: WeakKeyDictionary[Fitted, KnownScores] = WeakKeyDictionary()
