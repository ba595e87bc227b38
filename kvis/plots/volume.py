"""Three columns of a table as the axes of a box. It is to space what a slice is to the plane."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.plots.categories import Categories, columns_of
from kvis.plots.extent import Extent
from kvis.plots.plane import beside_one_another, held_row

_MOST_RANKED = 2000  # rows on which the first columns are chosen
_PADDING = 0.04
_NARROWEST = 0.6  # of the longest side of a box whose axes have one unit


def has_three_numbers(data: Dataset) -> bool:
    """Whether its columns are just three of numbers, so that a box shows all there is."""
    return data.has_coordinates and len(data.features) == 3 and not Categories.of(data)


@dataclass(frozen=True, eq=False)
class Volume:
    columns: tuple[int, ...]  # the first feature of each axis
    axes: tuple[str, ...]
    centre: Array  # (features,): where the other columns are held
    held: str  # that in words; empty if there are no others
    categories: Categories

    @classmethod
    def of(cls, data: Dataset, wanted: tuple[int, ...] = ()) -> Self:
        """Through those three columns, or else through the three that tell most by themselves."""
        categories, names = Categories.of(data), columns_of(data)
        is_valid = len(set(wanted) & set(names)) == 3
        columns = wanted if is_valid else _most_telling(data, categories, tuple(names))
        centre, held = held_row(data, categories, columns)
        return cls(columns, tuple(names[c] for c in columns), centre, held, categories)

    @property
    def levels(self) -> tuple[tuple[str, ...], ...]:
        """The categories along each axis; none along numbers."""
        return tuple(map(self.categories.names, self.columns))

    def places_of(self, data: Dataset, rows: Array) -> Array:
        """Where the points are drawn. Within a category's band the classes stand side by side."""
        X = data.X[rows]
        places = np.column_stack([self.categories.values(X, c) for c in self.columns]).astype(float)
        if stepped := [axis for axis, names in enumerate(self.levels) if names]:
            places[:, stepped[0]] += beside_one_another(data, rows)
        return places

    def points_at(self, places: Array) -> Array:
        X = np.tile(self.centre, (len(places), 1))
        for axis, column in enumerate(self.columns):
            self.categories.put(X, column, places[:, axis])
        return X

    def bounds(self, places: Array, *, equal_axes: bool) -> Array:
        """(3, 2), round these places."""
        sides = [Extent.around(places[:, [a, a]], _PADDING, equal_axes=False)[:2] for a in range(3)]
        middle, half = np.mean(sides, axis=1), np.ptp(sides, axis=1) / 2
        if equal_axes:
            half = np.maximum(half, _NARROWEST * half.max())
        bounds = np.column_stack([middle - half, middle + half])
        for axis, names in enumerate(self.levels):
            if names:
                bounds[axis] = -0.5, len(names) - 0.5
        return bounds


def _most_telling(
    data: Dataset, categories: Categories, columns: tuple[int, ...]
) -> tuple[int, ...]:
    """In the table's order. Numbers come before categories, and among each those that explain most.

    That is the share of a column's variance that lies between the classes, or its squared
    correlation with the values.
    """
    rows, shares = data.sample(_MOST_RANKED), np.zeros(len(data.features))
    if len(columns) > 3 and len(rows) > 1 and data.task != "novelty":
        X, targets = _unit_columns(data.X[rows]), data.targets[rows]
        if data.task == "regress":
            shares = (_unit_columns(targets[:, None])[:, 0] @ X) ** 2
        else:
            groups = (X[targets == label] for label in np.unique(targets))
            shares = sum((len(own) * own.mean(axis=0) ** 2 for own in groups), shares)
    has_steps = categories.mask(len(shares))
    return tuple(sorted(sorted(columns, key=lambda c: (has_steps[c], -shares[c]))[:3]))


def _unit_columns(X: Array) -> Array:
    """Each with mean 0 and length 1, or else all zeros."""
    centred = X - X.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, 1)
