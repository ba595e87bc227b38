"""The plane through the data that the flat views show. With two columns it is the whole space.

Every place on it is a row that the table could hold. Along an axis, the category with index i
takes the band from i − ½ to i + ½.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self
from weakref import ref

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset, Target
from kvis.data.scaling import Scaler
from kvis.data.values import ValueSet
from kvis.plots.categories import Categories, columns_of
from kvis.plots.extent import Extent
from kvis.plots.text import shortened

_CELLS_FOR_COMPONENTS = 400_000  # a larger table is sampled
_MANY_ROWS = 100_000
_FEW_COLUMNS = 12  # two of more columns would show too little of a table
_MOST_NAMED = 3  # of the columns that a slice holds fixed
_NEAREST = "each place shows the nearest possible row"
_CLASS_GAP, _ALL_GAPS = 0.24, 0.7  # as shares of a category's band


@dataclass(frozen=True, eq=False)
class Plane:
    """The place p stands for `centre + p @ directions`, but for its categories."""

    centre: Array  # (features,)
    directions: Array  # (2, features)
    projector: Array  # (features, 2), with directions @ projector = I
    columns: tuple[int, ...]  # the first feature of each axis; none for principal components
    axes: tuple[str, ...]
    equal_axes: bool
    note: str
    categories: Categories = field(default_factory=Categories)
    has_heights: bool = False  # whether it is a line, with the values to predict going up
    row: int | None = None  # the id of the point that it was put through

    @classmethod
    def of(cls, data: Dataset, scale: str = "none", columns: tuple[int, ...] | None = None) -> Self:
        """Through those columns, or with () along the principal components of the scaled data."""
        categories, firsts = Categories.of(data), tuple(columns_of(data))
        numbers = ~categories.mask(len(data.features))
        if columns or len(firsts) <= 2 or len(data) < 2:
            return cls._slice(data, categories, columns or firsts[:2])
        if columns is None and numbers.sum() < 2 and len(firsts) <= _FEW_COLUMNS:
            return cls._slice(data, categories, _most_telling(data, categories, firsts))
        return cls.along_components(data, categories, scale)

    @classmethod
    def along_components(cls, data: Dataset, categories: Categories, scale: str) -> Self:
        """Of the numbers alone if there are two columns of them, so that the plane has no steps."""
        count = len(data.features)
        X = data.X[data.sample(max(100, _CELLS_FOR_COMPONENTS // count))]
        numbers = ~categories.mask(count)
        used = numbers if numbers.sum() >= 2 else np.ones(count, dtype=bool)
        mean, spread = X.mean(axis=0), Scaler.fit(scale, X).spread
        _, sizes, components = np.linalg.svd(((X - mean) / spread)[:, used], full_matrices=False)
        top = np.zeros((2, count))
        top[:, used] = components[:2]
        top *= np.sign(top[(0, 1), np.abs(top).argmax(axis=1)])[:, None]
        shares = sizes[:2] ** 2 / ((sizes**2).sum() or 1)
        axes = tuple(f"component {n} ({share:.0%})" for n, share in enumerate(shares, 1))
        note = f"slice along the first two principal components of {used.sum():,} "
        if not used.all():
            note += "numeric columns, the others at their commonest categories"
        else:
            note += f"features; {_NEAREST}" if categories else "features"
        centre = np.where(used, mean, categories.nearest_rows(mean))
        return cls(centre, top * spread, (top / spread).T, (), axes, True, note, categories)

    @classmethod
    def _slice(cls, data: Dataset, categories: Categories, wanted: tuple[int, ...]) -> Self:
        count, names = len(data.features), columns_of(data)
        # Two features of one text column are one axis, so another column takes the second.
        columns = tuple(dict.fromkeys([*map(categories.first_of, wanted), *names]))[: len(wanted)]
        centre, rest = held_row(data, categories, columns)
        centre[list(columns)] = 0
        directions = np.zeros((2, count))
        directions[range(len(columns)), columns] = 1
        axes = (*(names[column] for column in columns), "")[:2]
        note = (
            f"slice {'through these two columns' if columns[1:] else 'along this column'}, {rest}"
            if rest
            else ""
        )
        plane = cls(
            centre, directions, directions.T, columns, axes, data.equal_axes, note, categories
        )
        return plane.suited_to(data)

    def through(self, data: Dataset, row: int) -> Self:
        """The parallel plane that holds this row. Every point keeps its place in the picture."""
        if not self.note:  # it is the whole space
            return self
        x = data.X[row]
        centre = x.copy() if self.columns else x - self.flatten(x) @ self.directions
        centre[list(self.columns)] = 0
        along = "the first two principal components", "this column", "these two columns"
        name = shortened(data.row_name(row), 24)
        note = f"slice through {name}, along {along[len(self.columns)]}"
        note += f"; {_NEAREST}" * (self.has_steps and not self.columns)
        return replace(self, centre=centre, note=note, row=int(data.ids[row]))

    def suited_to(self, data: Dataset) -> Self:
        if not (self.is_line and isinstance(data, ValueSet)):
            return self
        axes = self.axes[0], data.schema.label
        return replace(self, axes=axes, equal_axes=False, has_heights=True)

    def with_categories(self, data: Dataset) -> Self:
        """A plane from a file that took each one-hot feature for a number."""
        categories = Categories.of(data)
        if not categories:
            return self
        centre = categories.nearest_rows(self.centre) if self.columns else self.centre
        kept = replace(self, centre=centre, categories=categories)
        if not self.columns:
            return replace(kept, note=f"{self.note}; {_NEAREST}")
        return self._slice(data, categories, self.columns) if kept.has_steps else kept

    @property
    def is_whole(self) -> bool:
        """Whether a place is the point itself."""
        return self.columns == (0, 1) and len(self.centre) == 2 and not self.categories

    @property
    def is_line(self) -> bool:
        return len(self.columns) == 1

    @cached_property
    def levels(self) -> tuple[tuple[str, ...], ...]:
        """The categories along each axis; none along numbers."""
        return (*map(self.categories.names, self.columns), (), ())[:2]

    @cached_property
    def has_steps(self) -> bool:
        """Whether the row jumps from one category to another as the place moves."""
        return bool(self.directions[:, self.categories.mask(len(self.centre))].any())

    def flatten(self, X: Array) -> Array:
        if self.is_whole:
            return X
        if not self.columns:
            return X @ self.projector - self.centre @ self.projector
        places = np.zeros((*X.shape[:-1], 2))
        for axis, column in enumerate(self.columns):
            places[..., axis] = self.categories.values(X, column)
        return places

    def unspread(self, data: Dataset, rows: Array | slice = slice(None)) -> Array:
        """The points' exact places, with their heights if it has them."""
        if not self.columns and len(data) > _MANY_ROWS:
            return self._all_places(data.X)[rows].copy()
        places = self.flatten(data.X[rows])
        if self.has_heights:
            places[:, 1] = data.targets[rows]
        return places

    def _all_places(self, X: Array) -> Array:
        """Kept for the last X, as every view asks for them at each step of a training."""
        known = vars(self).get("_last_places")
        if not known or known[0]() is not X:
            known = vars(self)["_last_places"] = ref(X), self.flatten(X)
        return known[1]

    def places_of(self, data: Dataset, rows: Array | slice = slice(None)) -> Array:
        """Where the points are drawn. Within a category's band the classes stand side by side."""
        places = self.unspread(data, rows)
        if any(self.levels):
            places[:, 0 if self.levels[0] else 1] += beside_one_another(data, rows)
        return places

    def points_at(self, places: Array) -> Array:
        if self.is_whole:
            return places
        if not self.columns:
            return self.categories.nearest_rows(self.centre + places @ self.directions)
        return self.moved(
            np.broadcast_to(self.centre, (*places.shape[:-1], len(self.centre))), places
        )

    def moved(self, X: Array, places: Array) -> Array:
        """X, slid along the plane to these places."""
        if not self.columns:
            return self.categories.nearest_rows(X + (places - self.flatten(X)) @ self.directions)
        moved = X.copy()
        for axis, column in enumerate(self.columns):
            self.categories.put(moved, column, places[..., axis])
        return moved

    def with_points(self, data: Dataset, places: Array, target: Target) -> Dataset:
        """The data with new points at these places, whose heights may stand in for `target`."""
        return data.added(self.points_at(places), places[:, 1] if self.has_heights else target)

    def with_moved(self, data: Dataset, rows: Array, places: Array) -> Dataset:
        """The data with these rows slid along the plane to these places."""
        moved = data.moved(rows, self.moved(data.X[rows], places))
        return moved.relabelled(rows, places[:, 1]) if self.has_heights else moved

    def holds(self, point: Array) -> bool:
        """Whether the point lies on the plane, so that the colour at its place is its own."""
        slack = 1e-9 * (np.abs(point) + np.abs(self.centre))
        return bool((np.abs(self.points_at(self.flatten(point)) - point) <= slack).all())

    def whose(self, data: Dataset, row: int | None) -> str:
        """Whose a value of f is, where a point's own may differ from the slice's at its place."""
        if not self.note:
            return ""
        return "on the slice" if row is None else shortened(data.row_name(row))

    def around(self, data: Dataset, padding: float) -> Extent:
        """Points on a line need no height, which in a low pane would leave its ends empty."""
        extent = self.around_places(self.unspread(data), padding, data)
        is_flat = self.is_line and self.equal_axes and not self.has_heights
        return Extent.centred(extent.middle, extent.size / (2, 16)) if is_flat else extent

    def around_places(self, places: Array, padding: float, data: Dataset) -> Extent:
        # Heights that are drawn by hand need room, however level the points are so far.
        is_roomy = self.equal_axes or (self.has_heights and data.equal_axes)
        ends = np.reshape(Extent.around(places, padding, equal_axes=is_roomy), (2, 2))
        for axis, names in enumerate(self.levels):
            if names:
                ends[axis] = -0.5, len(names) - 0.5
        return Extent(*ends.ravel().tolist())


def beside_one_another(data: Dataset, rows: Array | slice) -> Array:
    """How far from the middle of a category's band each of these points stands, by its class."""
    last = len(data.classes) - 1
    return min(_CLASS_GAP, _ALL_GAPS / max(1, last)) * (data.y[rows] - last / 2)


def held_row(data: Dataset, categories: Categories, columns: tuple[int, ...]) -> tuple[Array, str]:
    """The row at which a slice through these columns holds the others, and that in words."""
    others = {first: name for first, name in columns_of(data).items() if first not in columns}
    centre = np.zeros(len(data.features))
    if others and len(data):
        centre = np.median(data.X, axis=0)
        centre = np.where(categories.mask(len(centre)), data.X.mean(axis=0), centre)
    centre = categories.nearest_rows(centre)
    return centre, _held(categories, centre, others) if others else ""


def _held(categories: Categories, centre: Array, others: dict[int, str]) -> str:
    """Says at which values a slice holds the other columns."""
    has_categories = categories.mask(len(centre))[list(others)]
    if not has_categories.any():
        return (
            "other features at their medians"
            if len(others) > 1
            else "the other feature at its median"
        )
    if not has_categories.all():
        return "the others at their medians or commonest categories"
    if len(others) > _MOST_NAMED:
        return "the others at their commonest categories"
    held = (
        (name, categories.names(c)[int(categories.values(centre, c))]) for c, name in others.items()
    )
    return "at " + ", ".join(f"{shortened(name, 16)} = {shortened(at, 16)}" for name, at in held)


def _most_telling(
    data: Dataset, categories: Categories, columns: tuple[int, ...]
) -> tuple[int, ...]:
    """A column of numbers if there is one, and those whose categories are purest (by Gini).

    The one with more categories goes up, where there is room for their names.
    """

    def purity(column: int) -> float:
        if not (names := categories.names(column)):
            return np.inf
        counts = np.zeros((len(names), len(data.classes)))
        np.add.at(counts, (categories.values(data.X, column).astype(int), data.y), 1)
        return float(((counts**2).sum(axis=1) / counts.sum(axis=1).clip(min=1)).sum())

    best = sorted(columns, key=purity, reverse=True)[:2]
    return tuple(sorted(best, key=lambda column: len(categories.names(column))))
