"""Rows as delimited text that a spreadsheet will not run, and that kvis reads back unchanged."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence

from kvis.data.dataset import Dataset
from kvis.data.imported import shortest
from kvis.data.tables.cells import escaped

Cell = str | float | None


class Verbatim(str):
    """Text that is written as it is, without escaping."""


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell if isinstance(cell, Verbatim) else escaped(cell)
    return "" if cell is None or math.isnan(cell) else shortest(float(cell))


def delimited_text(rows: Iterable[Sequence[Cell]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        map(cell_text, row) for row in rows
    )
    return text.getvalue()


def csv_bytes(rows: Iterable[Sequence[Cell]], delimiter: str = ",") -> bytes:
    """With a byte-order mark only if it is not ASCII: Excel needs one, and others dislike it."""
    text = delimited_text(rows, delimiter)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def data_rows(data: Dataset) -> Iterator[Sequence[Cell]]:
    yield [*data.features, data.schema.label]
    for row, label in zip(data.X, data.y.tolist(), strict=True):
        yield [*row.tolist(), data.classes[label]]
