"""The columns of the table of points: the file's own, decoded again, and the model's verdicts.

A column computes only the rows that it is asked for, so a million rows cost nothing until they
are sorted or filtered.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.data.records import OtherColumn
from kvis.data.tables.cells import guarded_row
from kvis.data.tables.delimited import Cell, Verbatim
from kvis.data.tables.table import unique_names
from kvis.data.texts import Texts
from kvis.plots.rows.verdicts import PREDICTED, PROBABILITY, SCORE, Verdicts

Rows = Array | slice
ALL = slice(None)
Role = Literal["feature", "other", "label", "verdict", "split"]
_SCORES = {
    "classify": "f(x) for two classes. Of more, how far the predicted class is ahead.",
    "novelty": "f(x), which is negative outside the boundary.",
}


@dataclass(frozen=True, eq=False)
class Column:
    key: str  # in project files: "predicted", or "column:Age" for one of the file's
    title: str
    role: Role
    values: Callable[[Rows], Array]  # numbers, or indices into `levels`; NaN for a blank
    levels: tuple[str, ...] = ()
    span: slice | None = None  # its features
    help: str = ""
    decimals: int | None = None  # as shown; by default six digits

    @property
    def is_numeric(self) -> bool:
        return not self.levels

    def value(self, row: int) -> float:
        return float(self.values(slice(row, row + 1))[0])

    def text(self, row: int) -> str:
        if np.isnan(value := self.value(row)):
            return ""
        if self.levels:
            return self.levels[int(value)]
        if self.decimals is not None and abs(value) < 1e9:
            return f"{value:.{self.decimals}f}"
        return f"{value + 0:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"

    def cells(self, rows: Array) -> Sequence[Cell]:
        """For a file: numbers in full."""
        values = self.values(rows)
        if not self.levels:
            return values.tolist()
        names = [*map(Verbatim, guarded_row(self.levels)), ""]
        return [names[at] for at in np.nan_to_num(values, nan=-1).astype(int).tolist()]

    def sort_keys(self) -> Array:
        """NaN for a blank."""
        return self._by_level(Texts.of(self.levels).ranks, np.nan) if self.levels else self.all()

    def all(self) -> Array:
        return self.values(ALL)

    def is_blank(self) -> Array:
        return np.isnan(self.all())

    def containing(self, part: str, *, whole: bool = False) -> Array | None:
        """Which rows hold this text, in any case; None if the column has no texts."""
        if not self.levels:
            return None
        return self._by_level(Texts.of(self.levels).containing(part, whole=whole), False)

    def _by_level(self, each: Array, blank: float) -> Array:
        return np.append(each, blank)[np.nan_to_num(self.all(), nan=-1).astype(int)]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Other(Column):
    """One of the data's records. Its `values` are its numbers, if it has any."""

    other: OtherColumn
    places: Callable[[Rows], Array]  # in the records; −1 for a point that has none

    @property
    def is_numeric(self) -> bool:
        return self.other.numbers is not None

    def text(self, row: int) -> str:
        place = int(self.places(slice(row, row + 1))[0])
        return "" if place < 0 else self.other.cell(place)

    def cells(self, rows: Array) -> Sequence[Cell]:
        texts = ["" if at < 0 else self.other.cell(at) for at in self.places(rows).tolist()]
        return list(map(Verbatim, guarded_row(texts)))

    def sort_keys(self) -> Array:
        if self.is_numeric:
            return self.all()
        return np.where(self.is_blank(), np.nan, self._spread(self.other.as_texts.ranks, np.nan))

    def is_blank(self) -> Array:
        if self.is_numeric:
            return np.isnan(self.all())
        return self._spread(self.other.as_texts.lengths == 0, True)

    def containing(self, part: str, *, whole: bool = False) -> Array | None:
        texts = self.other.texts
        return None if texts is None else self._spread(texts.containing(part, whole=whole), False)

    def _spread(self, each: Array, missing: float) -> Array:
        return np.append(each, missing)[self.places(ALL)]


def table_columns(data: Dataset, held_out: Array, verdicts: Verdicts) -> list[Column]:
    """What names a row comes first. In a wide table the label and verdicts follow, to be seen."""
    name, own = name_column(data), original_columns(data)
    judged = [*_label(data), *_verdicts(data, verdicts)]
    if held_out.any():
        split = partial(_taken, held_out)
        help = "Whether the row is kept out of training, to test the model."
        judged.append(Column("held out", "held out", "split", split, ("no", "yes"), help=help))
    rest = [*own, *judged] if data.equal_axes or len(own) <= 2 else [*judged, *own]
    columns = [name, *rest] if name else rest
    by_right = sorted(columns, key=lambda column: not column.key.startswith("column:"))
    titles = dict(zip(by_right, unique_names([c.title for c in by_right]), strict=True))
    return [c if titles[c] == c.title else replace(c, title=titles[c]) for c in columns]


def name_column(data: Dataset) -> Column | None:
    """The one that `Dataset.row_name` reads first. Drawn points have none."""
    records = data.records
    if records.naming and (best := records.column(records.naming[0])):
        return _of_other(data, best)
    if not len(records):
        return None
    lines = OtherColumn(records.unit, None, records.lines)
    return replace(_of_other(data, lines), key="line", help="Where the row stands in its file.")


def id_columns(data: Dataset) -> list[Column]:
    """All that name the rows, or else the lines in the file."""
    named = [_of_other(data, other) for other in data.records.id_columns]
    return named or list(filter(None, [name_column(data)]))


def original_columns(data: Dataset) -> list[Column]:
    """In the file's order, but for the label and the `name_column`."""
    records, columns = data.records, []
    for column, span in data.schema.spans():
        levels = column.levels or (("False", "True") if column.name in records.truths else ())
        values = partial(_decoded, data, span, bool(column.levels), bool(levels))
        columns.append(
            Column(f"column:{column.name}", column.name, "feature", values, levels, span)
        )
    others = (other for other in records.columns if other.name not in records.naming[:1])
    columns += [_of_other(data, other) for other in others]
    places = {name: place for place, name in enumerate(data.schema.file_columns)}
    return sorted(columns, key=lambda column: places.get(column.title, len(places)))


def _decoded(data: Dataset, span: slice, is_one_hot: bool, has_levels: bool, rows: Rows) -> Array:
    values = data.X[rows, span].argmax(axis=1) if is_one_hot else data.X[rows, span.start]
    if has_levels and not is_one_hot:
        values = values >= 0.5
    return np.where(data.blanks[rows, span.start], np.nan, values)


def _of_other(data: Dataset, other: OtherColumn) -> Column:
    def places(rows: Rows) -> Array:
        return data.records.places(data.ids[rows])

    def numbers(rows: Rows) -> Array:
        found = places(rows)
        return np.where(
            found < 0, np.nan, np.nan if other.numbers is None else other.numbers[found]
        )

    key, help = f"column:{other.name}", "The model does not use this column."
    return _Other(key, other.name, "other", numbers, help=help, other=other, places=places)


def _taken(values: Array, rows: Rows) -> Array:
    return values[rows].astype(float)


def _label(data: Dataset) -> Iterator[Column]:
    targets = partial(_taken, data.targets)
    if data.task == "regress":
        yield Column(
            "label", data.schema.label or "value", "label", targets, help="The true value."
        )
    elif data.task == "classify" or len(data.classes) > 1:
        title = data.schema.label or "class"
        yield Column("label", title, "label", targets, data.classes, help="The label.")


def _verdicts(data: Dataset, verdicts: Verdicts) -> Iterator[Column]:
    def said(what: int, rows: Rows) -> Array:
        return verdicts.at(what, data.ids[rows])

    predicted = partial(said, PREDICTED)
    if data.task == "regress":
        number = partial(Column, role="verdict", decimals=_decimals(data.targets))
        yield number("predicted", "predicted", values=predicted)
        help = "The true value minus the prediction."
        yield number(
            "residual", "residual", values=lambda r: data.targets[r] - predicted(r), help=help
        )
        return
    if data.task == "novelty":
        sides = "outside", "inside"
        yield Column("predicted", "predicted", "verdict", lambda r: (predicted(r) + 1) / 2, sides)
    else:
        yield Column("predicted", "predicted", "verdict", predicted, data.classes)
    number = partial(Column, role="verdict", decimals=3)
    yield number("score", "score", values=partial(said, SCORE), help=_SCORES[data.task])
    if labels := verdicts.labels:
        title = f"P({data.classes[labels[1]] if len(labels) == 2 else 'predicted'})"
        help = "The model's probability of that class."
        yield number("probability", title, values=partial(said, PROBABILITY), help=help)


def _decimals(values: Array) -> int | None:
    """Enough for four digits of their range, unless that is tiny."""
    size = float(np.ptp(values[:: 1 + len(values) // 1000])) if len(values) else 0
    return max(0, 3 - int(np.floor(np.log10(size)))) if size > 1e-5 else None


def file_rows(columns: Sequence[Column], rows: Array) -> Iterator[Sequence[Cell]]:
    """The header and these rows, to be written as a table."""
    yield [column.title for column in columns]
    for start in range(0, len(rows), 10_000):
        yield from zip(*(c.cells(rows[start : start + 10_000]) for c in columns), strict=True)
