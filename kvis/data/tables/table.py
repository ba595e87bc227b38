"""Rows of cells as named columns, with their numbers parsed once."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, counted, listed, quoted
from kvis.core.steps import Steps
from kvis.data.limits import MOST_TABLE_CELLS, check_limit
from kvis.data.tables.cells import Numerals, Row, mostly_numbers, unescaped
from kvis.data.tables.layout import Layout, are_row_names, find_layout, trimmed

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")  # an index that pandas has read and saved again
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Sequence[str]
    values: Array  # NaN where a cell is not a number
    is_numeric: bool
    ambiguous_row: int | None  # the first with a number such as 1,234; an error if used


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    name: str
    by_name: Mapping[str, Column]
    lines: Sequence[int]  # of each row, in the file
    misshapen: Mapping[int, str]  # row → why it is skipped: a wrong width, or a total
    layout: Layout  # the rows as they stand in the file
    delimiter: str
    decimal_mark: str
    sheets: tuple[str, ...] = ()  # of its workbook
    sheet: str = ""
    notes: tuple[str, ...] = ()

    @property
    def has_header(self) -> bool:
        return self.layout.header is not None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.by_name)

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return tuple(name for name, column in self.by_name.items() if column.is_numeric)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> Column:
        """The column of that name or, if only one fits, of that name in another case."""
        if name in self.by_name:
            return self.by_name[name]
        alike = [known for known in self.by_name if known.casefold() == name.strip().casefold()]
        if len(alike) != 1:
            raise KvisError(
                f"{self.name} has no column {quoted(name)}. Its columns are {listed(self.columns)}."
            )
        return self.by_name[alike[0]]


def rows_per_step(width: int) -> int:
    """How many rows to read between two chances to cancel: fewer in a wide table."""
    return max(1, 50_000 // (width + 5))


def table_from_rows(rows: list[Row], name: str, delimiter: str = ",") -> Steps[Table]:
    if not rows:
        raise KvisError(f"{name} is empty.")
    layout = find_layout(rows, name)
    if not layout.body:
        raise KvisError(f"{name} has no rows of data below line {rows[-1].line}.")
    width = max(layout.width, len(trimmed(layout.header or [])))
    check_limit(name, width * len(layout.body), MOST_TABLE_CELLS, "cells")
    fitted = (
        cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in layout.body
    )
    yield 0
    kept = _kept_columns(layout.header, list(zip(*fitted, strict=True)))
    if not kept:
        raise KvisError(f"{name} has no columns of data.")
    names = _unique([title for title, _ in kept])
    # In a file separated by semicolons, a thousand may be written 1.000.
    columns, mark = yield from _parsed(names, [cells for _, cells in kept], delimiter == ";")
    lines = [row.line for row in layout.body]
    misshapen = _misshapen(layout, width) | _totals(layout.body)
    return Table(name, columns, lines, misshapen, layout, delimiter, mark)


def _kept_columns(
    header: list[str] | None, columns: list[tuple[str, ...]]
) -> list[tuple[str, Sequence[str]]]:
    """Drop an unnamed index column, and unnamed columns that are mostly empty."""
    if header is None:
        return [("", cells) for cells in columns if any(cells)]
    kept: list[tuple[str, Sequence[str]]] = []
    for title, cells in zip_longest(header[: len(columns)], columns, fillvalue=""):
        is_margin = not title and 2 * cells.count("") > len(cells)
        is_index = not title and not kept and are_row_names(list(cells))
        if not (is_margin or is_index or _SAVED_INDEX.fullmatch(title)):
            kept.append((unescaped(" ".join(title.split())), cells))
    return kept


def _unique(titles: list[str]) -> list[str]:
    names: dict[str, None] = {}
    given, copies = set(titles), Counter[str]()
    for place, title in enumerate(titles, 1):
        name = stem = title or f"column {place}"
        while name in names or (name != title and name in given):
            copies[stem] += 1
            name = f"{stem} ({copies[stem] + 1})"
        names[name] = None
    return list(names)


def _parsed(
    names: list[str], columns: list[Sequence[str]], points_may_group: bool
) -> Steps[tuple[dict[str, Column], str]]:
    """The columns, and the table's decimal mark."""
    all_numerals, all_marks = [], list[set[str]]()
    for cells in columns:
        yield len(all_marks) / len(columns) / 3
        all_numerals.append(Numerals(cells))
        all_marks.append(all_numerals[-1].decimal_marks())
    marks_of_table = set[str]().union(*all_marks)
    parsed: dict[str, Column] = {}
    for name, cells, numerals, own in zip(names, columns, all_numerals, all_marks, strict=True):
        yield (1 + 2 * len(parsed) / len(columns)) / 3
        marks = own or marks_of_table
        values = numerals.values("," if marks == {","} else ".")
        ambiguous = None
        if len(marks) != 1:
            ambiguous = numerals.first_ambiguous(",")
            if ambiguous is None and (points_may_group or marks):
                ambiguous = numerals.first_ambiguous(".")
        is_numeric = mostly_numbers(cells, ~np.isnan(values))
        parsed[name] = Column(name, cells, values, is_numeric, ambiguous)
    return parsed, "," if marks_of_table == {","} else "."


def _totals(body: list[Row]) -> dict[int, str]:
    """Summary rows at the end: they begin with a word such as Total that no row above has."""
    found = {}
    for row in range(len(body) - 1, 1, -1):
        place, word = next(pair for pair in enumerate(body[row].cells) if pair[1])
        above = (cells[place] for _, cells in islice(body, row) if place < len(cells))
        if not _TOTAL.fullmatch(word) or word in above:
            break
        found[row] = f"a summary row, {quoted(word)}"
    return found


def _misshapen(layout: Layout, width: int) -> dict[int, str]:
    """Rows whose cells may have slipped into the wrong columns."""
    named = len(trimmed(layout.header)) if layout.header else width
    usual = Counter(len(trimmed(cells)) for _, cells in layout.body).most_common(1)[0][0]
    fewest = min(layout.width, named if layout.header else usual)
    # Cells beyond the header's last name are taken for notes if the row has the usual length.
    most = max(named, usual) if layout.header else width
    return {
        row: f"{counted(len(cells), 'cell')} instead of {most}"
        for row, (_, cells) in enumerate(layout.body)
        if len(cells) < fewest or (len(cells) != layout.width and any(cells[most:]))
    }
