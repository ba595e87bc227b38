"""Bringing features to comparable sizes."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.settings import Choice

SCALINGS = Choice({"none": "None", "standard": "Standardise", "range": "Range −1 to 1"})
ROUNDING = 1e-14  # relative; a spreadsheet writes 15 digits, of which the last may be wrong
_MANY = 500  # rows


@dataclass(frozen=True, eq=False)
class Scaler:
    """x ↦ (x − centre) / spread, for each feature.

    "standard" takes the mean and the standard deviation, and "range" takes (max + min)/2 and (max −
    min)/2. Both arrays have the shape (features,), or (1,) for pixels.
    """

    centre: Array
    spread: Array

    # If not, it stands for the steps of the user's pipeline, and the two arrays mean nothing.
    is_affine: ClassVar[bool] = True

    @classmethod
    def fit(cls, method: str, X: Array) -> Self:
        if X.dtype == np.uint8:
            return cls._of_pixels(method, X)
        if method == "none":
            return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))
        if X.shape[1] == 2 and len(X) > _MANY:
            X = np.asfortranarray(X)
        low, high = X.min(axis=0), X.max(axis=0)
        if method == "standard":
            centre = X.mean(axis=0)  # in blocks, as `std` would copy all of X
            squares = (np.square(X[rows] - centre).sum(axis=0) for rows in blocks(*X.shape))
            spread = np.sqrt(sum(squares) / len(X))
        else:
            centre, spread = (high + low) / 2, (high - low) / 2
        # Values such as 0.3 and 0.1 + 0.2 differ only by rounding, which scaling would magnify.
        varies = high - low > ROUNDING * np.maximum(np.abs(low), np.abs(high))
        return cls(centre, np.where(varies & (spread > 0), spread, 1.0))

    @classmethod
    def identity(cls) -> Self:
        """For any number of features."""
        return cls(np.zeros(1, np.float32), np.ones(1, np.float32))

    @classmethod
    def _of_pixels(cls, method: str, X: Array) -> Self:
        """One centre and spread for all pixels, as float32. With "none", pixels become 0 to 1."""
        centre, spread = (127.5, 127.5) if method == "range" else (0.0, 255.0)
        if method == "standard":
            counts = sum(np.bincount(X[rows].ravel(), minlength=256) for rows in blocks(*X.shape))
            centre = float(np.average(np.arange(256), weights=counts))
            spread = float(np.average((np.arange(256) - centre) ** 2, weights=counts)) ** 0.5 or 1
        return cls(np.array([centre], np.float32), np.array([spread], np.float32))

    def __call__(self, X: Array) -> Array:
        if X.ndim == 2 and X.shape[1] == len(self.centre) == 2 and len(X) > _MANY:
            if not self.centre.any() and (self.spread == 1).all():
                return X.astype(float)
            scaled = np.empty(X.shape)
            for feature in (0, 1):  # NumPy is slow along short rows
                scaled[:, feature] = self.along(feature, X[:, feature])
            return scaled
        scaled = X - self.centre
        scaled /= self.spread
        return scaled

    def along(self, feature: int, values: Array) -> Array:
        return (values - self.centre[feature]) / self.spread[feature]

    @property
    def is_identity(self) -> bool:
        return self.is_affine and not self.centre.any() and bool((self.spread == 1).all())

    def names(self, features: tuple[str, ...]) -> tuple[str, ...]:
        """Of what it makes of these features."""
        return features
