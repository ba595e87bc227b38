"""A table's columns as the features of a schema."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import LARGEST_VALUE
from kvis.data.limits import MOST_TABLE_CELLS, check_limit
from kvis.data.schema import Encoded, Input, Schema
from kvis.data.tables.cells import LABEL_NAMES, folded, is_blank, is_gap, unescaped
from kvis.data.tables.table import Column, Table
from kvis.data.wording import listed, quoted


def encode(table: Table, schema: Schema) -> Encoded:
    width = len(schema.features)
    check_limit(table.name, len(table) * width, MOST_TABLE_CELLS, "cells, one-hot columns included")
    columns = matching_columns(table, schema, [column.name for column in schema.inputs])
    X, blanks = np.zeros((len(table), width)), np.zeros((len(table), width), dtype=bool)
    faults = dict(table.misshapen)
    for column, (wanted, span) in zip(columns, schema.spans(), strict=True):
        if wanted.levels:
            X[:, span] = one_hot(column.cells, wanted)
            unread = ~X[:, span].any(axis=1)
        else:
            check_unambiguous(table, column)
            unread = ~(np.abs(column.values) <= LARGEST_VALUE)
            X[~unread, span.start] = column.values[~unread]
        is_missing = is_blank if wanted.levels else is_gap
        for row in np.flatnonzero(unread).tolist():
            if schema.fill_blanks and is_missing(column.cells[row]):
                blanks[row, span] = True
            elif row not in faults:
                faults[row] = fault(column, row, is_level=bool(wanted.levels))
    return Encoded(X, blanks, table.lines, faults, table.notes)


def matching_columns(table: Table, schema: Schema, names: list[str]) -> list[Column]:
    """The table's columns for these names; matched by position if either side has no header."""
    found = [_named(table, name) for name in names] if table.has_header else [None] * len(names)
    missing = [name for name, column in zip(names, found, strict=True) if column is None]
    if not missing:
        return [column for column in found if column]
    if table.has_header and schema.named:
        raise KvisError(
            f"{table.name} has no column {listed(missing)}, which the model needs. "
            f"Its columns are {listed(table.columns)}."
        )
    inputs = [column.name for column in schema.inputs]
    whole = list(schema.file_columns or (*inputs, schema.label))
    present = list(table.by_name.values())
    if not schema.file_columns:  # a column named like a label may be anywhere: move it last
        present.sort(key=lambda column: column.name.lower() in LABEL_NAMES)
    for layout in (whole, [name for name in whole if name != schema.label], inputs):
        if len(layout) == len(present) and set(names) <= set(layout):
            in_place = dict(zip(layout, present, strict=True))
            return [in_place[name] for name in names]
    raise KvisError(
        f"{table.name} has {len(present)} columns and the training data has {len(whole)}, with "
        "the label. Give both a header, or the same columns."
    )


def _named(table: Table, name: str) -> Column | None:
    """The column of that name, or else the only similar one: x1 and X1 both match x₁."""
    if name in table.by_name:
        return table.by_name[name]
    alike = [column for column in table.by_name.values() if folded(column.name) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def levels_of(column: Column) -> tuple[str, ...]:
    texts = sorted({unescaped(cell) for cell in set(column.cells) if not is_blank(cell)})
    return tuple({normalize("NFC", text): text for text in texts}.values())


def one_hot(cells: Sequence[str], wanted: Input) -> Array:
    """(cells, levels) booleans. TRUE matches True too, as spreadsheets change case on saving."""
    index = {normalize("NFC", level): place for place, level in enumerate(wanted.levels)}
    counts = Counter(map(folded, index))
    alike = {folded(level): place for level, place in index.items() if counts[folded(level)] == 1}
    codes = dict.fromkeys(cells, -1)
    for cell in codes:
        if not is_blank(cell):
            text = normalize("NFC", unescaped(cell))
            codes[cell] = index.get(text, alike.get(folded(text), -1))
    places = np.array([codes[cell] for cell in cells])
    return places[:, None] == np.arange(len(wanted.levels))


def check_unambiguous(table: Table, column: Column) -> None:
    if (row := column.ambiguous_row) is not None:
        raise KvisError(
            f"{table.name}, line {table.lines[row]}: {quoted(column.cells[row])} in column "
            f"{quoted(column.name)} is ambiguous, as its mark may be decimal or group thousands. "
            "Save without thousands separators, or with another number of decimals."
        )


def fault(column: Column, row: int, *, is_level: bool = False) -> str:
    """Why this cell makes its row unusable."""
    name, cell = quoted(column.name), column.cells[row]
    if not cell:
        return f"{name} is blank"
    if is_level and not is_blank(cell):
        return f"{name} is {quoted(cell)}, which the training data never has"
    too_large = ", which is too large" if abs(column.values[row]) > LARGEST_VALUE else ""
    return f"{name} is {quoted(cell)}{too_large}"
