"""What a file says of its rows beyond the features and the label: ids, names and other columns.

They are looked up by a point's id, so edits, deletions and undo all share one `Records`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.texts import Texts

MOST_COLUMNS = 200
MOST_MEGABYTES = 200


@dataclass(frozen=True, eq=False)
class OtherColumn:
    """It has texts, numbers or both: the id 007 is shown as written, and sorted as 7."""

    name: str
    texts: Texts | None
    numbers: Array | None = None  # NaN where a cell holds none

    @property
    def nbytes(self) -> int:
        size = 0 if self.numbers is None else self.numbers.nbytes
        return size + (0 if self.texts is None else self.texts.content.nbytes)

    def cell(self, place: int) -> str:
        if self.texts is not None:
            return self.texts[place]
        assert self.numbers is not None
        return _written(float(self.numbers[place]))

    @cached_property
    def as_texts(self) -> Texts:
        if self.texts is not None:
            return self.texts
        assert self.numbers is not None
        return Texts.of(map(_written, self.numbers.tolist()))

    def take(self, places: Array) -> Self:
        texts = None if self.texts is None else self.texts.take(places)
        numbers = None if self.numbers is None else self.numbers[places]
        return replace(self, texts=texts, numbers=numbers)

    def joined(self, other: "OtherColumn") -> Self:
        numbers = texts = None
        if self.numbers is not None and other.numbers is not None:
            numbers = np.concatenate([self.numbers, other.numbers])
        if self.texts is not None or other.texts is not None:
            texts = self.as_texts.joined(other.as_texts)
        return replace(self, texts=texts, numbers=numbers)


def _none() -> Array:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Records:
    """One for each row that was read. A point that was drawn or typed has none."""

    ids: Array = field(default_factory=_none)  # of the points, increasing
    lines: Array = field(default_factory=_none)  # in the file, from 1
    unit: str = "line"  # what `lines` counts: "row" in a format that has no lines
    columns: tuple[OtherColumn, ...] = ()
    naming: tuple[str, ...] = ()  # the columns of ids or names, the best first
    truths: tuple[str, ...] = ()  # the features whose 1 and 0 were True and False

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def next_id(self) -> int:
        """A new point must not get the id, and so the record, of a deleted one."""
        return int(self.ids[-1]) + 1 if len(self) else 0

    @property
    def id_columns(self) -> tuple[OtherColumn, ...]:
        return tuple(column for column in self.columns if column.name in self.naming)

    def column(self, name: str) -> OtherColumn | None:
        return next((column for column in self.columns if column.name == name), None)

    def places(self, ids: Array) -> Array:
        """Where these points' records are; −1 for a point that has none."""
        if not len(self):
            return np.full(len(ids), -1)
        if self.next_id == len(self):
            return np.where(ids < len(self), ids, -1)
        found = self.ids.searchsorted(ids).clip(max=len(self) - 1)
        return np.where(self.ids[found] == ids, found, -1)

    def cells(self, column: OtherColumn, ids: Array) -> list[str]:
        return ["" if at < 0 else column.cell(at) for at in self.places(ids).tolist()]

    def name(self, place: int) -> str:
        """From the first column of ids or names that is not blank here; else empty."""
        for column in filter(None, map(self.column, self.naming)):
            if cell := " ".join(column.cell(place).split()):
                return cell if column.numbers is None else f"{column.name} {cell}"
        return ""

    def only(self, ids: Array) -> Self:
        places = self.places(ids)
        if len(places := places[places >= 0]) == len(self):
            return self
        columns = tuple(column.take(places) for column in self.columns)
        return replace(self, ids=self.ids[places], lines=self.lines[places], columns=columns)

    def joined(self, other: "Records", ids: Array) -> "Records":
        """With the records of another file, whose points get these ids. Columns match by name."""
        if not (len(self) and len(other)):
            return replace(other, ids=ids) if len(other) else self
        both = {column.name: column for column in (*self.columns, *other.columns)}
        columns = (self._own(like).joined(other._own(like)) for like in both.values())
        kept = within_limits(columns)
        names = {column.name for column in kept}
        return replace(
            self,
            ids=np.concatenate([self.ids, ids]),
            lines=np.concatenate([self.lines, other.lines]),
            columns=kept,
            naming=tuple(n for n in dict.fromkeys(self.naming + other.naming) if n in names),
        )

    def _own(self, like: OtherColumn) -> OtherColumn:
        return self.column(like.name) or OtherColumn(like.name, None, np.full(len(self), np.nan))

    def saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {"records/ids": self.ids, "records/lines": self.lines}
        for place, column in enumerate(self.columns):
            if column.texts is not None:
                arrays[f"records/{place}/texts"] = column.texts.content
            if column.numbers is not None:
                arrays[f"records/{place}/numbers"] = column.numbers
        names = [column.name for column in self.columns]
        entry = {"unit": self.unit, "columns": names, "naming": self.naming, "truths": self.truths}
        return entry, arrays


NO_RECORDS = Records()


def within_limits(columns: Iterable[OtherColumn]) -> tuple[OtherColumn, ...]:
    """The first `MOST_COLUMNS` that fit in `MOST_MEGABYTES`."""
    kept, room = list[OtherColumn](), MOST_MEGABYTES * 10**6
    for column in columns:
        if column.nbytes <= room:
            kept.append(column)
            room -= column.nbytes
        if len(kept) == MOST_COLUMNS:
            break
    return tuple(kept)


def of_lines(lines: Sequence[int], rows: Array) -> Records:
    """Records that only say where in the file these rows stand."""
    return Records(np.arange(len(rows)), np.asarray(lines, np.int64)[rows])


def _written(number: float) -> str:
    return "" if np.isnan(number) else repr(number + 0.0).removesuffix(".0")
