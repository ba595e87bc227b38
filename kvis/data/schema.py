"""How a file's columns become features. A model keeps it, to read new rows in the same way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from kvis.core.arrays import Array


@dataclass(frozen=True)
class DataFile:
    """Where rows were read from, so that an exported script can start there too."""

    path: Path
    sheet: str | None = None  # or a zip's file, or the array of features
    encoding: str | None = None


@dataclass(frozen=True)
class Input:
    name: str
    levels: tuple[str, ...] = ()  # a text column's values; each becomes a one-hot feature

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.name} = {level}" for level in self.levels) or (self.name,)


@dataclass(frozen=True)
class Schema:
    """Its fields, and those of `Input`, are keys in project files, so they keep their names."""

    inputs: tuple[Input, ...]
    label: str = "class"
    fill_blanks: bool = False
    merge_spellings: bool = False
    named: bool = False  # whether the names are from a file's header
    file_columns: tuple[str, ...] = ()  # all the file's columns, to match a table with no header
    first_index: int = 1  # of a LIBSVM file's features
    bins: tuple[float, ...] = ()  # the edges between the classes, if they are ranges of a number

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(name for column in self.inputs for name in column.features)

    def spans(self) -> Iterator[tuple[Input, slice]]:
        start = 0
        for column in self.inputs:
            yield column, slice(start, start + len(column.features))
            start += len(column.features)

    def filled(self, X: Array, blanks: Array, known: Array, known_blanks: Array) -> Array:
        """X with each blank replaced by the known rows' median, or their commonest level."""
        X = X.copy()
        for column, span in self.spans():
            if (rows := blanks[:, span.start]).any():
                values = known[~known_blanks[:, span.start], span]
                if column.levels:
                    X[rows, span] = np.arange(len(column.levels)) == values.sum(axis=0).argmax()
                else:
                    X[rows, span] = np.median(values) if len(values) else 0
        return X


@dataclass(frozen=True, eq=False)
class Encoded:
    """Every row of a file as features. Rows listed in `faults` hold meaningless values."""

    X: Array
    blanks: Array  # the cells that are still to be filled
    lines: Sequence[int]
    faults: Mapping[int, str] = field(default_factory=dict)  # row → why it is unusable
    notes: tuple[str, ...] = ()

    @cached_property
    def usable(self) -> Array:
        return np.delete(np.arange(len(self.X)), list(self.faults))
