"""The plane through the data that the flat views show. With two features it is the whole space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.data.scaling import Scaler
from kvis.plots.extent import Extent

_CELLS_FOR_COMPONENTS = 400_000  # a larger table is sampled


@dataclass(frozen=True, eq=False)
class Plane:
    """The place p stands for the point `centre + p @ directions`."""

    centre: Array  # (features,)
    directions: Array  # (2, features)
    projector: Array  # (features, 2), with directions @ projector = I
    columns: tuple[int, ...]  # the features along its axes; none for principal components
    axes: tuple[str, ...]
    equal_axes: bool
    note: str

    @classmethod
    def of(cls, data: Dataset, scale: str = "none", columns: tuple[int, ...] = ()) -> Self:
        """Through those columns, or by default the principal components of the scaled data."""
        count = len(data.features)
        if count <= 2 or columns or len(data) < 2:
            return cls._slice(data, columns or (0, 1)[:count])
        X = data.X[data.sample(max(100, _CELLS_FOR_COMPONENTS // count))]
        centre, spread = X.mean(axis=0), Scaler.fit(scale, X).spread
        _, sizes, components = np.linalg.svd((X - centre) / spread, full_matrices=False)
        top = components[:2]
        top = top * np.sign(top[(0, 1), np.abs(top).argmax(axis=1)])[:, None]
        shares = sizes[:2] ** 2 / ((sizes**2).sum() or 1)
        axes = tuple(f"component {n} ({share:.0%})" for n, share in enumerate(shares, 1))
        note = f"slice along the first two principal components of {count:,} features"
        return cls(centre, top * spread, (top / spread).T, (), axes, True, note)

    @classmethod
    def _slice(cls, data: Dataset, columns: tuple[int, ...]) -> Self:
        count = len(data.features)
        others = count > len(columns)
        centre = np.median(data.X, axis=0) if others and len(data) else np.zeros(count)
        centre[list(columns)] = 0
        directions = np.zeros((2, count))
        directions[range(len(columns)), columns] = 1
        axes = (*(data.features[column] for column in columns), "")[:2]
        rest = (
            "the other feature at its median" if count == 3 else "other features at their medians"
        )
        note = f"slice through these two columns, {rest}" if others else ""
        return cls(centre, directions, directions.T, columns, axes, data.equal_axes, note)

    @property
    def is_whole(self) -> bool:
        return self.columns == (0, 1) and len(self.centre) == 2

    def flatten(self, X: Array) -> Array:
        if len(self.columns) == 2:
            return X if self.is_whole else X[..., list(self.columns)].astype(float)
        return X @ self.projector - self.centre @ self.projector

    def points_at(self, places: Array) -> Array:
        return places if self.is_whole else self.centre + places @ self.directions

    def moved(self, X: Array, places: Array) -> Array:
        """X, slid along the plane to these places."""
        if not self.columns:
            return X + (places - self.flatten(X)) @ self.directions
        moved = X.copy()
        moved[:, list(self.columns)] = places[:, : len(self.columns)]
        return moved

    def around(self, X: Array, padding: float) -> Extent:
        return Extent.around(self.flatten(X), padding, equal_axes=self.equal_axes)
