"""Keeping the columns of a table that are neither features nor the label."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import listed
from kvis.data import records
from kvis.data.records import OtherColumn, Records
from kvis.data.tables.cells import unescaped
from kvis.data.tables.ids import names_rows
from kvis.data.tables.rows import Cells
from kvis.data.tables.table import Column, Table
from kvis.data.texts import Texts

_EXACT = 2**53  # a float holds the whole numbers below it


def records_of(
    table: Table, features: Sequence[Column], label: Collection[str], rows: Array
) -> tuple[Records, str]:
    """The records of these rows, and a sentence if some columns are beyond the limits."""
    used = {*label, *(column.name for column in features)}
    others = [c for name, c in table.by_name.items() if name not in used and not c.is_empty]
    naming = [column for column in others[: records.MOST_COLUMNS] if names_rows(table, column)]
    if index := table.index:  # one that only numbers the rows says less than an id
        naming.insert(len(naming) if index.is_numeric else 0, index)
        others.insert(0, index)
    wanted = {column.name: column for column in (*naming, *others)}
    kept = {c.name: c for c in records.within_limits(_kept(c, rows) for c in wanted.values())}
    found = replace(
        records.of_lines(table.lines, rows),
        unit="line" if isinstance(features[0].cells, Cells) else "row",
        columns=tuple(kept[column.name] for column in others if column.name in kept),
        naming=tuple(column.name for column in naming if column.name in kept),
        truths=tuple(column.name for column in features if column.kind == "truth values"),
    )
    lost = [name for name in wanted if name not in kept]
    note = (
        f"The table of points keeps at most {records.MOST_COLUMNS} columns that are not features, "
        f"in {records.MOST_MEGABYTES} MB. It leaves out {listed(lost)}."
    )
    return found, note if lost else ""


def _kept(column: Column, rows: Array) -> OtherColumn:
    numbers = None
    if column.kind == "numbers":
        numbers = np.where(np.isfinite(column.values), column.values, np.nan)
        if not isinstance(column.cells, Cells) and not (np.abs(numbers) >= _EXACT).any():
            return OtherColumn(column.name, None, numbers[rows])
    texts = Texts.of(column.cells)
    if (texts.content == ord("'")).any():
        texts = Texts.of(map(unescaped, column.cells))
    return OtherColumn(column.name, texts, numbers).take(rows)
