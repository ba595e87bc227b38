"""Points that each have a value to predict, in place of a class."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import Dataset, Form, Target, TaskName, check_coordinates
from kvis.data.imported import is_shortest_number, shortest


@dataclass(frozen=True, eq=False)
class ValueSet(Dataset):
    """All its points are in one class, so what only splits or lists points needs no change."""

    values: Array  # (n,) float64

    per_row = (*Dataset.per_row, "values")

    def __post_init__(self) -> None:
        check_coordinates(self.values)
        object.__setattr__(self, "task", "regress")
        super().__post_init__()

    @classmethod
    def over(cls, points: Dataset, values: Array) -> Self:
        """These points, with values in place of their classes."""
        parts = {field.name: getattr(points, field.name) for field in fields(Dataset)}
        parts |= {"y": np.zeros(len(points), np.int64), "classes": ("points",)}
        return cls(**parts, values=np.array(values, dtype=float))

    @classmethod
    def of_classes(cls, data: Dataset) -> Self:
        """Classes that are numbers, such as grades, as values."""
        if not data.has_coordinates:
            raise KvisError("kvis predicts values from tables and points, but not from images.")
        if not all(map(is_shortest_number, data.classes)):
            raise KvisError(
                f"The labels of {data.source} are not numbers that could be predicted. Open the "
                "table again, with a column of numbers as its label."
            )
        return cls.over(data, np.array([float(name) for name in data.classes])[data.y])

    @property
    def form(self) -> Form:
        return "values"

    @property
    def targets(self) -> Array:
        return self.values

    @property
    def value_range(self) -> tuple[float, float]:
        """The ends of the colour scale. A drawing's stay put for values from −1 to 1."""
        if self.equal_axes or not len(self):
            reach = float(np.abs(self.values).max(initial=1))
            return -reach, reach
        low, high = float(self.values.min()), float(self.values.max())
        room = 0 if low < high else max(1, abs(low))
        return low - room, high + room

    def shares(self, values: Array) -> Array:
        """How far along the colour scale these values are, from 0 to 1."""
        low, high = self.value_range
        return ((values - low) / (high - low)).clip(0, 1)

    def has_rows_of(self, other: Dataset) -> bool:
        """Whether the two differ at most in their labels, and in what fills their blanks."""
        return (
            (self.source, self.schema) == (other.source, replace(other.schema, bins=()))
            and np.array_equal(self.ids, other.ids)
            and bool(((self.X == other.X) | self.blanks).all())
        )

    def saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        entry, arrays = super().saved()
        return entry, arrays | {"data/values": self.values}

    def _target_rows(self, count: int, target: Target) -> dict[str, Array]:
        return {"y": np.zeros(count, np.int64), "values": np.full(count, target, dtype=float)}

    def relabelled(self, rows: Array, target: Target) -> Self:
        values = self.values.copy()
        values[rows] = target
        return replace(self, values=values)

    def with_task(self, task: TaskName) -> Dataset:
        """For classification the values are binned, unless they are few, as grades are.

        For novelty they are dropped.
        """
        if task == "regress":
            return self
        if task == "classify":
            found, y = np.unique(self.values, return_inverse=True)
            if 2 <= len(found) <= min(_MOST_FRACTIONS, len(self) / 2):
                return self._with_classes(y, tuple(map(shortest, found.tolist())))
            return self.binned(USUAL_BINS)
        return replace(self._with_classes(self.y, self.classes), task=task)

    def binned(self, count: int, edges: Sequence[float] = ()) -> Dataset:
        """Classes of about equal size, named by their ranges. A value on an edge goes up."""
        edges = edges or bin_edges(self.values[~self.held_out(0)], count)
        texts = [f"{edge:.15g}".replace("-", "−") for edge in edges]
        between = (f"{low} to {high}" for low, high in pairwise(texts))
        names = f"under {texts[0]}", *between, f"{texts[-1]} or more"
        data = self._with_classes(np.searchsorted(edges, self.values, side="right"), names)
        return replace(data, schema=replace(self.schema, bins=tuple(edges)))

    def _with_classes(self, y: Array, classes: tuple[str, ...]) -> Dataset:
        parts = {field.name: getattr(self, field.name) for field in fields(Dataset)}
        return replace(Dataset(**parts), y=y, classes=classes, task="classify")


USUAL_BINS = 3
_MOST_FRACTIONS = 10  # classes such as the grades 1, 1.5, 2


def could_be_classes(labels: Array) -> bool:
    return len(np.unique(labels)) <= (_MOST_FRACTIONS if (labels % 1).any() else MOST_CLASSES)


def are_measurements(labels: Array) -> bool:
    """Whether labels that are numbers are to be predicted as values, if nobody says which."""
    mostly_differ = len(np.unique(labels)) > max(3, len(labels) / 2)
    return not could_be_classes(labels) or bool(mostly_differ and (labels % 1).any())


def bin_edges(values: Array, count: int) -> list[float]:
    """The quantiles that cut the values into `count` parts, to within 1% of their spread."""
    if not len(values) or not np.ptp(values):
        raise KvisError("The values are all the same, so they cannot be binned into classes.")
    spread = float(np.subtract(*np.quantile(values, (0.9, 0.1))) or np.ptp(values))
    digits = 2 - int(np.floor(np.log10(spread)))
    quantiles = np.quantile(values, np.arange(1, count) / count, method="higher").tolist()
    edges = sorted({round(edge, digits) for edge in quantiles})
    inside = [edge for edge in edges if values.min() < edge <= values.max()]
    return inside or [float(values[values > values.min()].min())]
