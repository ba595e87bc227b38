"""Recently used rows of a Gram matrix, in bounded memory."""

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import Kernel
from kvis.models.svm.smo import add_rows

_FEWEST_ROWS = 4


class RowCache:
    """Rows k(X[i], X). The owner may change rows of X in place, and then calls `refresh`."""

    def __init__(self, kernel: Kernel, X: Array, most_bytes: int) -> None:
        self._kernel, self._X = kernel, X
        size = min(len(X), max(_FEWEST_ROWS, most_bytes // (8 * len(X))))
        self.rows = np.empty((size, len(X)))
        self.row_of = np.full(len(X), -1)
        self.last_used = np.zeros(size, dtype=np.int64)
        self._owner = np.full(size, -1)
        self._clock = 0

    @property
    def batch(self) -> int:
        """The most points that one `load` takes. It leaves room for the pair in hand."""
        return len(self.rows) // 2

    def tick(self) -> int:
        self._clock += 1
        return self._clock

    def load(self, points: Array) -> None:
        """Make sure of these points' rows, at the cost of the least recently used."""
        places = self.row_of[points]
        self.last_used[places[places >= 0]] = self.tick()
        missing = points[places < 0]
        if not len(missing):
            return
        freed = np.argpartition(self.last_used, len(missing) - 1)[: len(missing)]
        evicted = self._owner[freed]
        self.row_of[evicted[evicted >= 0]] = -1
        A = self._X[missing]
        for some, columns in self._kernel.tiles(A, self._X):
            self.rows[freed[some], columns] = self._kernel(A[some], self._X[columns])
        self._owner[freed], self.row_of[missing] = missing, freed
        self.last_used[freed] = self._clock

    def add(self, total: Array, points: Array, weights: Array, keep: Array) -> None:
        """Add a weighted sum of at most a batch of rows.

        Storing a row costs as much as computing it, so only those marked `keep` are stored.
        """
        passing = ~keep & (self.row_of[points] < 0)
        if passing.any():
            total += self._kernel.sums(self._X[points[passing]], weights[None, passing], self._X)[0]
        self.load(points[~passing])
        add_rows(total, self.rows, self.row_of[points[~passing]], weights[~passing])

    def refresh(self, points: Array) -> None:
        """These points have new coordinates: drop their rows and mend their columns."""
        dropped = self.row_of[points]
        dropped = dropped[dropped >= 0]
        self._owner[dropped], self.last_used[dropped], self.row_of[points] = -1, 0, -1
        kept = np.flatnonzero(self._owner >= 0)
        owners = self._X.take(self._owner[kept], axis=0)
        self.rows[kept, points[:, None]] = self._kernel(self._X[points], owners)
