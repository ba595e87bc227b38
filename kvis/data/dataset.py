"""Labelled points as one frozen value. An edit returns a new one and shares what is unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from string import ascii_uppercase
from typing import Any, ClassVar, Literal, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.kinds import Number
from kvis.core.palette import MOST_CLASSES, MOST_DRAWN_CLASSES
from kvis.data.limits import check_limit
from kvis.data.schema import Input, Schema

DataKind = Literal["points", "images", "games"]
LARGEST_VALUE = 1e100  # squares and their sums stay finite
COORDINATE = Number(-LARGEST_VALUE, LARGEST_VALUE)
_ALWAYS_HELD_OUT = -1.0
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Array  # (n, features), float64
    y: Array  # (n,) indices into `classes`
    ids: Array  # (n,) increasing; a point keeps its id through edits
    # (n,) A point is held out when its key is below the held-out share, so edits keep the split.
    split_keys: Array
    classes: tuple[str, ...]
    schema: Schema
    source: str  # the preset's or the file's name
    equal_axes: bool  # whether all features share one unit
    blanks: Array  # like X: the cells that a file left blank, and `refilled` gives a value

    kind: ClassVar[DataKind] = "points"
    per_row: ClassVar[tuple[str, ...]] = ("X", "y", "ids", "split_keys", "blanks")

    def __post_init__(self) -> None:
        check_coordinates(self.X)
        for name in self.per_row:
            getattr(self, name).flags.writeable = False

    @classmethod
    def of(
        cls,
        X: Array,
        y: Array,
        classes: Sequence[str] = ("A", "B"),
        features: Sequence[str] = ("x₁", "x₂"),
        *,
        source: str = "drawing",
        equal_axes: bool = True,
        seed: int = 0,
    ) -> Self:
        X = np.array(X, dtype=float, order="C").reshape(-1, len(features))
        y = np.array(y, dtype=np.int64)
        ids, split_keys = np.arange(len(y)), stratified_split_keys(y, seed)
        schema, blanks = Schema(tuple(map(Input, features))), np.zeros(X.shape, dtype=bool)
        return cls(X, y, ids, split_keys, tuple(classes), schema, source, equal_axes, blanks)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def features(self) -> tuple[str, ...]:
        return self.schema.features

    @property
    def has_test_set(self) -> bool:
        return bool((self.split_keys == _ALWAYS_HELD_OUT).any())

    @property
    def origin(self) -> tuple[str, ...]:
        """The same through all edits, and another for another preset, file or choice of columns."""
        return self.source, *self.features

    def held_out(self, share: float) -> Array:
        return self.split_keys < share

    def refilled(self, training: Array) -> Self:
        if not self.blanks.any():
            return self
        X = self.schema.filled(self.X, self.blanks, self.X[training], self.blanks[training])
        return self if np.array_equal(X, self.X) else replace(self, X=X)

    def rows_of(self, ids: Array) -> Array:
        """The rows of those ids that are still here."""
        return np.flatnonzero(np.isin(self.ids, ids))

    def sample(self, most: int, among: Array | None = None) -> Array:
        """At most `most` rows, in order, and nearly the same ones after an edit."""
        rows = np.arange(len(self)) if among is None else np.flatnonzero(among)
        if len(rows) <= most:
            return rows
        scattered = self.ids[rows] * 2**0.5 % 1
        return np.sort(rows[np.argpartition(scattered, most)[:most]])

    def take(self, rows: Array | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in self.per_row})

    def added(self, X: Array, label: int) -> Self:
        split_keys, blanks = spread_split_keys(self._new_ids(len(X))), np.zeros(X.shape, dtype=bool)
        return self._extended(X=X, y=np.full(len(X), label), split_keys=split_keys, blanks=blanks)

    def with_test_set(self, test: "Dataset") -> Self:
        """Append always held-out points, in place of earlier such. Classes match by name."""
        classes = self.classes + tuple(name for name in test.classes if name not in self.classes)
        y = np.array([classes.index(name) for name in test.classes])[test.y]
        check_limit(test.source, len(classes), MOST_CLASSES, "classes, with the training data's")
        kept = self.take(self.split_keys != _ALWAYS_HELD_OUT)
        split_keys = np.full(len(test), _ALWAYS_HELD_OUT)
        rows = {name: getattr(test, name) for name in self.per_row} | {
            "y": y,
            "split_keys": split_keys,
        }
        return replace(kept._extended(**rows), classes=classes)

    def removed(self, rows: Array) -> Self:
        return self.take(np.delete(np.arange(len(self)), rows))

    def moved(self, rows: Array, places: Array) -> Self:
        X = self.X.copy()
        X[rows] = places
        return replace(self, X=X, blanks=self.blanks & (X == self.X))

    def relabelled(self, rows: Array, label: int) -> Self:
        y = self.y.copy()
        y[rows] = label
        return replace(self, y=y)

    def with_new_class(self) -> Self:
        if len(self.classes) >= MOST_DRAWN_CLASSES:
            raise KvisError(f"A drawing has at most {MOST_DRAWN_CLASSES} classes.")
        numbered = all(name.removeprefix("-").isdecimal() for name in self.classes)
        names = map(str, count(1)) if numbered else ascii_uppercase
        name = next(name for name in names if name not in self.classes)
        return replace(self, classes=(*self.classes, name))

    def with_class_name(self, index: int, name: str) -> Self:
        others = self.classes[:index] + self.classes[index + 1 :]
        name = name.strip()  # as a table's cells are, or it would not come back from one
        if not name:
            raise KvisError("A class needs a name.")
        if name in others:
            raise KvisError(f"Another class is already named “{name}”.")
        return replace(self, classes=(*others[:index], name, *others[index:]))

    def _new_ids(self, count: int) -> Array:
        return np.arange(count) + (self.ids[-1] + 1 if len(self) else 0)

    def _extended(self, **rows: Array) -> Self:
        rows["ids"] = self._new_ids(len(rows["y"]))
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), rows[name]]) for name in self.per_row
        }
        return replace(self, **joined)


def check_coordinates(X: Array) -> None:
    if not -LARGEST_VALUE <= float(X.min(initial=0)) <= float(X.max(initial=0)) <= LARGEST_VALUE:
        raise KvisError(f"A coordinate must be a number within ±{LARGEST_VALUE:g}.")


def spread_split_keys(numbers: Array) -> Array:
    """Multiples of the golden ratio spread evenly, so any stroke is split in the asked share."""
    return 1 - numbers * _GOLDEN % 1


def stratified_split_keys(y: Array, seed: int) -> Array:
    """Lots spaced evenly within each class, so that every class is split in the same share."""
    random = np.random.default_rng(seed)
    split_keys = np.empty(len(y))
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        split_keys[rows] = (random.permutation(len(rows)) + 0.5) / len(rows)
        split_keys[rows[split_keys[rows].argmax()]] = 1.0  # a class always keeps one training point
    return split_keys
