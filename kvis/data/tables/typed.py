"""Tables from formats that store each column's type, so that no text has to be interpreted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.imported import shortest
from kvis.data.limits import MOST_COLUMNS, MOST_LINES, MOST_TABLE_CELLS, check_limit
from kvis.data.tables.cells import Row, escaped, is_blank, plain_number
from kvis.data.tables.layout import Layout
from kvis.data.tables.table import Column, Kind, Table, index_name, unique_names

Cells = tuple[Kind, Sequence[str], Array]  # a column without its name


class _Numbers(Sequence[str]):
    """An array as text, made only when it is looked at."""

    def __init__(self, values: Array) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, rows: Any) -> Any:
        values = self._values[rows]
        return _Numbers(values) if isinstance(rows, slice) else _text(values.item())

    def __iter__(self) -> Iterator[str]:
        return map(_text, self._values.tolist())


class _Rows(Sequence[Row]):
    def __init__(self, lines: Sequence[int], columns: Sequence[Column]) -> None:
        self._lines, self._columns = lines, columns

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, row: Any) -> Any:
        return Row(self._lines[row], [column.cells[row] for column in self._columns])


def _text(value: float) -> str:
    return str(value) if isinstance(value, int) else "" if math.isnan(value) else shortest(value)


def of_array(values: Array) -> Cells:
    if values.dtype.kind in "iuf":
        return "numbers", _Numbers(values), values.astype(float, copy=False)
    return of_objects(values.tolist())


def of_objects(values: Sequence[object], kind: Kind = "text") -> Cells:
    """Texts, truth values or dates. None and "" are blank, and a text such as NA is not."""
    texts, numbers = dict[object, str](), dict[object, float]()
    for value in set(values):
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        text = "" if value is None else text.strip()
        texts[value] = escaped(text) if is_blank(text) or text.startswith("'") else text
        numbers[value] = float(value) if isinstance(value, bool) else plain_number(text)
    if texts.keys() - {None} and all(isinstance(value, bool | None) for value in texts):
        kind = "truth values"
    return kind, [texts[value] for value in values], np.array([numbers[value] for value in values])


def check_shape(name: str, rows: int, columns: int) -> None:
    check_limit(name, rows, MOST_LINES, "rows")
    check_limit(name, columns, MOST_COLUMNS, "columns")
    check_limit(name, rows * columns, MOST_TABLE_CELLS, "cells")


def typed_table(
    name: str,
    titles: Sequence[str],
    contents: Sequence[Cells],
    lines: Sequence[int] | None = None,
    *,
    has_header: bool = True,
) -> Table:
    """An empty title becomes "column N". Without `lines`, the rows are numbered from 1."""
    if not contents or not len(contents[0][1]):
        raise KvisError(f"{name} has no rows of data.")
    names = unique_names([" ".join(title.split()) for title in titles])
    columns = [
        Column(title, place, *cells)
        for place, (title, cells) in enumerate(zip(names, contents, strict=True), 1)
    ]
    lines = lines or range(1, len(columns[0].cells) + 1)
    layout = Layout(names if has_header else None, _Rows(lines, columns), len(names))
    return Table(name, dict(zip(names, columns, strict=True)), lines, {}, layout, "", ".")


def with_index(table: Table, cells: Cells, title: str = "") -> Table:
    """With a data frame's index, which names the rows and is never a feature."""
    name = unique_names([*table.columns, title])[-1] if title else index_name(table.columns)
    return replace(table, index=Column(name, 0, *cells))
