"""Bringing features to comparable sizes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.kinds import Choice

SCALINGS = Choice({"none": "None", "standard": "Standardise", "range": "Range −1 to 1"})


@dataclass(frozen=True, eq=False)
class Scaler:
    centre: Array
    spread: Array

    @classmethod
    def fit(cls, method: str, X: Array) -> Self:
        if method == "none":
            return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))
        low, high = X.min(axis=0), X.max(axis=0)
        if method == "standard":
            centre, spread = X.mean(axis=0), X.std(axis=0)
        else:
            centre, spread = (high + low) / 2, (high - low) / 2
        # Rounding leaves a constant column a tiny deviation, so look at its range too.
        return cls(centre, np.where((high > low) & (spread > 0), spread, 1.0))

    def __call__(self, X: Array) -> Array:
        return (X - self.centre) / self.spread

    def along(self, feature: int, values: Array) -> Array:
        return (values - self.centre[feature]) / self.spread[feature]
