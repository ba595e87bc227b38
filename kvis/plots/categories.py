"""The columns that take only a few values: text, which is one-hot encoded, and 0 or 1."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.data.schema import Input

_EXERCISE_ROWS, _EXERCISE_REACH = 50, 10


@dataclass(frozen=True, eq=False)
class Categories:
    """A column is known by the index of its first feature."""

    texts: dict[int, Input] = field(default_factory=dict)
    binary: Array = field(default_factory=lambda: np.empty(0, dtype=int))

    @classmethod
    def of(cls, data: Dataset) -> Self:
        texts = {span.start: column for column, span in data.schema.spans() if column.levels}
        if not len(data) or data.equal_axes or not data.has_coordinates:
            return cls(texts)
        low, high = data.X.min(axis=0), data.X.max(axis=0)
        # In an exercise such as XOR, 0 and 1 are coordinates, and the boundary between them counts.
        is_small = len(data) <= _EXERCISE_ROWS and np.abs([low, high]).max() <= _EXERCISE_REACH
        if is_small and len(data.features) <= 2 and not texts:
            return cls()
        maybe = np.flatnonzero((low == 0) & (high == 1) & ~cls(texts).mask(len(low)))
        values = data.X[:, maybe]
        return cls(texts, maybe[((values == 0) | (values == 1)).all(axis=0)])

    def __bool__(self) -> bool:
        return bool(self.texts) or bool(len(self.binary))

    def mask(self, count: int) -> Array:
        """Which of so many features belong to these columns."""
        mask = np.zeros(count, dtype=bool)
        mask[self.binary] = True
        for first in self.texts:
            mask[self._span(first)] = True
        return mask

    def names(self, column: int) -> tuple[str, ...]:
        """Its categories; none for a column of numbers."""
        if column in self.texts:
            return self.texts[column].levels
        return ("0", "1") if column in self.binary else ()

    def first_of(self, feature: int) -> int:
        """The column that this feature belongs to."""
        return next((c for c in self.texts if c <= feature < self._span(c).stop), feature)

    def values(self, X: Array, column: int) -> Array:
        """Each row's number, or the index of its category."""
        return X[..., self._span(column)].argmax(-1) if column in self.texts else X[..., column]

    def put(self, X: Array, column: int, values: Array) -> None:
        """Sets the column in place, to the nearest category if it has any."""
        if count := len(self.names(column)):
            values = np.floor(values + 0.5).clip(0, count - 1)
        if column in self.texts:
            X[..., self._span(column)] = values[..., None] == np.arange(count)
        else:
            X[..., column] = values

    def nearest_rows(self, X: Array) -> Array:
        """X with exactly one category of each text column, and 0 or 1 in each binary one."""
        if not self:
            return X
        rows = X.copy()
        rows[..., self.binary] = X[..., self.binary] >= 0.5
        for column in self.texts:
            self.put(rows, column, self.values(X, column))
        return rows

    def _span(self, column: int) -> slice:
        return slice(column, column + len(self.texts[column].levels))


def columns_of(data: Dataset) -> dict[int, str]:
    """The name of each of the table's columns, by the index of its first feature."""
    return {span.start: column.name for column, span in data.schema.spans()}
