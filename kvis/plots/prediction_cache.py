"""What one model has said of the images so far. Asking it costs far more than any picture."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.data.images.imageset import ImageSet
from kvis.models.fitted import Fitted

Kept = TypeVar("Kept")
_MOST_KEPT = 12


class PredictionCache:
    def __init__(self, fitted: Fitted | None, pixels: Array) -> None:
        self._fitted, self._pixels = fitted, pixels
        self.known = np.zeros(len(pixels), dtype=bool)
        self._scores = np.empty((0, 0), np.float32)
        self._kept: dict[object, Any] = {}

    def is_of(self, fitted: Fitted | None, pixels: Array) -> bool:
        is_same = fitted.is_same_model(self._fitted) if fitted else self._fitted is None
        return is_same and pixels is self._pixels

    def scores(self, data: ImageSet, rows: Array) -> Array:
        assert self._fitted
        missing = rows[~self.known[rows]]
        for block in blocks(len(missing), 1, self._fitted.model.images_at_once):
            some = missing[block]
            scores = self._fitted.scores(self._fitted.model.read(data.batch(some)))
            if not self._scores.size:
                self._scores = np.zeros((len(scores), len(self.known)), np.float32)
            self._scores[:, some], self.known[some] = scores, True
        return self._scores[:, rows].astype(float)

    def has(self, key: object) -> bool:
        return key in self._kept

    def kept(self, key: object, make: Callable[[], Kept]) -> Kept:
        kept = self._kept
        value: Kept = kept[key] if key in kept else make()
        # A new dictionary, as an export may be reading the old one on its own thread.
        self._kept = dict([*kept.items()][-_MOST_KEPT:]) | {key: value}
        return value
