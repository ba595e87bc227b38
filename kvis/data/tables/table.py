"""Rows of cells as named columns, with their numbers parsed once."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Literal

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, counted, listed, quoted
from kvis.core.steps import Steps
from kvis.data.limits import MOST_TABLE_CELLS, check_limit
from kvis.data.tables.cells import (
    Numerals,
    is_blank,
    mostly_numbers,
    trimmed,
    truth_values,
    unescaped,
)
from kvis.data.tables.layout import Layout, are_row_names, find_layout
from kvis.data.tables.rows import Cells, Rows

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")  # an index that pandas has read and saved again
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.IGNORECASE)
# "categories" is text that the file itself declares to be such, as ARFF does.
Kind = Literal["numbers", "truth values", "text", "categories"]

_Kept = tuple[str, int, Cells]  # a column's title, place and cells


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    place: int  # in the file, from 1
    kind: Kind
    cells: Sequence[str]
    values: Array  # NaN where a cell is not a number; True is 1
    ambiguous_row: int | None = None  # the first with a number such as 1,234; an error if used

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("numbers", "truth values")

    @property
    def is_empty(self) -> bool:
        return bool(np.isnan(self.values).all()) if self.is_numeric else not len(self.counts)

    @cached_property
    def is_whole(self) -> bool:
        return not (np.floor(self.values) < self.values).any()

    @cached_property
    def counts(self) -> Array:
        """How often each different value occurs, blanks apart."""
        if self.is_numeric:
            return np.unique(self.values[~np.isnan(self.values)], return_counts=True)[1]
        return np.array([n for cell, n in Counter(self.cells).items() if not is_blank(cell)], int)


@dataclass(frozen=True)
class Declared:
    """What a file says about its own columns."""

    labels: tuple[str, ...] = ()  # if there are several, it does not say which is meant
    unused: frozenset[str] = frozenset()  # no features by default
    question: str = ""  # if it holds several tables, and nothing says which is meant


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    name: str
    by_name: Mapping[str, Column]
    lines: Sequence[int]  # of each row, in the file
    misshapen: Mapping[int, str]  # row → why it is skipped: a wrong width, or a total
    layout: Layout  # the rows as they stand in the file
    delimiter: str
    decimal_mark: str
    sheets: tuple[str, ...] = ()  # a workbook's sheets, a zip's files or a file's arrays
    sheet: str = ""
    part: str = "sheet"  # what those are called: "sheet", "file" or "array"
    notes: tuple[str, ...] = ()  # warnings
    guesses: tuple[str, ...] = ()
    declared: Declared = Declared()
    encoding: str = ""  # of a text file, unless it is certain
    test: "Table | None" = None  # the test set that its file holds too
    path: Path | None = None
    index: Column | None = None  # row names that are not among its columns, as a data frame's

    @property
    def has_header(self) -> bool:
        return self.layout.header is not None

    @property
    def is_header_guessed(self) -> bool:
        """Whether its first row could as well be read the other way."""
        layout = self.layout
        return isinstance(layout.body, Rows) and bool(layout.header_row or not self.has_header)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.by_name)

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return tuple(name for name, column in self.by_name.items() if column.is_numeric)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str, *, by_number: bool = False) -> Column:
        """The column of that name, or else of that name in another case, or else that number."""
        if name in self.by_name and not by_number:
            return self.by_name[name]
        plain = name.strip().casefold()
        alike = [] if by_number else [known for known in self.by_name if known.casefold() == plain]
        alike = alike or [c.name for c in self.by_name.values() if str(c.place) == plain]
        if len(alike) != 1:
            raise KvisError(
                f"{self.name} has no column {quoted(name)}. Its columns are {listed(self.columns)}."
            )
        return self.by_name[alike[0]]


def rows_per_step(width: int) -> int:
    """How many rows to read between two chances to cancel: fewer in a wide table."""
    return max(1, 50_000 // (width + 5))


def table_from_rows(rows: Rows, name: str, delimiter: str = ",") -> Steps[Table]:
    if not rows:
        raise KvisError(f"{name} is empty.")
    layout = find_layout(rows, name)
    table = yield from table_from_layout(layout, name, delimiter)
    start = (layout.header_row or layout.body[0]).line
    if start == rows[0].line:
        return table
    said = f"The table starts on line {start:,} of {name}. What stands above it is ignored."
    return replace(table, guesses=(said,))


def with_header(table: Table, *, has_header: bool) -> Steps[Table]:
    """The table, with its first row read as the header or as data."""
    layout = table.layout
    if has_header == table.has_header:
        return table
    if not table.is_header_guessed:
        raise KvisError(f"{table.name} is of a kind that leaves no doubt about its header.")
    body = layout.body
    assert isinstance(body, Rows)
    if layout.header_row:
        layout = Layout(None, body.with_first(layout.header_row), layout.width)
    else:
        layout = Layout(body[0].cells, body.without_first(1), layout.width, body[0])
    new = yield from table_from_layout(layout, table.name, table.delimiter)
    kept = ("sheets", "sheet", "part", "notes", "guesses", "encoding", "path")
    return replace(new, **{key: getattr(table, key) for key in kept})


def table_from_layout(layout: Layout, name: str, delimiter: str) -> Steps[Table]:
    body = layout.body
    assert isinstance(body, Rows)
    if not body:
        below = f" below line {layout.header_row.line}" if layout.header_row else ""
        raise KvisError(f"{name} has no rows of data{below}.")
    width = max(layout.width, len(trimmed(layout.header or [])))
    check_limit(name, width * len(body), MOST_TABLE_CELLS, "cells")
    yield 0
    kept = _kept_columns(layout.header, list(map(body.column, range(width))))
    if not kept:
        raise KvisError(f"{name} has no columns of data.")
    # In a file separated by semicolons, a thousand may be written 1.000.
    columns, mark = yield from _parsed(kept, delimiter == ";")
    misshapen = _misshapen(layout, body, width) | _totals(body)
    index = _index(body.column(0), list(columns)) if layout.header and kept[0][1] > 1 else None
    return Table(name, columns, body.lines, misshapen, layout, delimiter, mark, index=index)


def _index(cells: Cells, taken: Sequence[str]) -> Column | None:
    """The first column, which `_kept_columns` has dropped, unless it is only a margin."""
    if 2 * cells.count("") > len(cells):
        return None
    values = np.concatenate([Numerals(part).values(".") for *_, part in cells.runs()])
    kind: Kind = "text" if np.isnan(values).any() else "numbers"
    return Column(index_name(taken), 0, kind, cells, values)


def index_name(taken: Sequence[str]) -> str:
    """A title for row names that have none."""
    lowered = {name.lower() for name in taken}
    return unique_names([*taken, "index" if "id" in lowered else "id"])[-1]


def _kept_columns(header: list[str] | None, columns: list[Cells]) -> list[_Kept]:
    """Drop an unnamed index column, and unnamed columns that are mostly empty."""
    if header is None:
        return [("", place, cells) for place, cells in enumerate(columns, 1) if any(cells)]
    kept: list[_Kept] = []
    titled = zip(chain(header, repeat("")), columns, strict=False)
    for place, (title, cells) in enumerate(titled, 1):
        is_margin = not title and 2 * cells.count("") > len(cells)
        is_index = not title and not kept and are_row_names(list(cells))
        if not (is_margin or is_index or _SAVED_INDEX.fullmatch(title)):
            kept.append((unescaped(" ".join(title.split())), place, cells))
    return kept


def unique_names(titles: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    given, copies = set(titles), Counter[str]()
    for place, title in enumerate(titles, 1):
        name = stem = title or f"column {place}"
        while name in names or (name != title and name in given):
            copies[stem] += 1
            name = f"{stem} ({copies[stem] + 1})"
        names[name] = None
    return list(names)


def _parsed(kept: list[_Kept], points_may_group: bool) -> Steps[tuple[dict[str, Column], str]]:
    """The columns, and the table's decimal mark."""
    titles, places, columns = zip(*kept, strict=True)
    all_marks = list[set[str]]()
    for cells in columns:
        marks = set[str]()
        for numerals in (Numerals(part) for *_, part in cells.runs()):
            yield len(all_marks) / len(columns) / 3
            marks |= {mark for mark in ".," if mark not in marks and numerals.proves(mark)}
        all_marks.append(marks)
    marks_of_table = set[str]().union(*all_marks)
    parsed: dict[str, Column] = {}
    each = zip(unique_names(titles), places, columns, all_marks, strict=True)
    for name, place, cells, own in each:
        marks, values = own or marks_of_table, np.empty(len(cells))
        doubted = "" if len(marks) == 1 else ",." if points_may_group or marks else ","
        firsts: dict[str, int] = {}
        for start, end, part in cells.runs():
            yield (1 + 2 * len(parsed) / len(columns)) / 3
            numerals = Numerals(part)
            values[start:end] = numerals.values("," if marks == {","} else ".")
            for mark in doubted:
                if mark not in firsts and (row := numerals.first_ambiguous(mark)) is not None:
                    firsts[mark] = start + row
        ambiguous = firsts.get(",", firsts.get("."))
        kind: Kind = "numbers" if mostly_numbers(cells, ~np.isnan(values)) else "text"
        if kind == "text" and (truth := truth_values(cells)) is not None:
            kind, values = "truth values", truth
        parsed[name] = Column(name, place, kind, cells, values, ambiguous)
    return parsed, "," if marks_of_table == {","} else "."


def _totals(body: Rows) -> dict[int, str]:
    """Summary rows at the end: they begin with a word such as Total that no row above has."""
    found = {}
    for row in range(len(body) - 1, 1, -1):
        place, word = next(pair for pair in enumerate(body[row].cells) if pair[1])
        if not _TOTAL.fullmatch(word) or word in islice(body.column(place), row):
            break
        found[row] = f"a summary row, {quoted(word)}"
    return found


def _misshapen(layout: Layout, body: Rows, width: int) -> dict[int, str]:
    """Rows whose cells may have slipped into the wrong columns."""
    named = len(trimmed(layout.header)) if layout.header else width
    lengths, filled = body.lengths()
    usual = Counter(filled.tolist()).most_common(1)[0][0]
    fewest = min(layout.width, named if layout.header else usual)
    # Cells beyond the header's last name are taken for notes if the row has the usual length.
    most = max(named, usual) if layout.header else width
    odd = np.flatnonzero((lengths < fewest) | ((lengths != layout.width) & (filled > most)))
    return {row: f"{counted(int(lengths[row]), 'cell')} instead of {most}" for row in odd.tolist()}
