"""A table's columns as features."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, quoted
from kvis.data.dataset import LARGEST_VALUE
from kvis.data.limits import MOST_TABLE_CELLS, check_limit
from kvis.data.schema import Encoded, Input, Schema
from kvis.data.tables.cells import folded, is_blank, is_gap, unescaped
from kvis.data.tables.table import Column, Table


def encode(table: Table, schema: Schema, columns: Sequence[Column]) -> Encoded:
    """`columns` are the table's own, one for each of the schema's inputs."""
    width = len(schema.features)
    check_limit(table.name, len(table) * width, MOST_TABLE_CELLS, "cells, one-hot columns included")
    X, blanks = np.zeros((len(table), width)), np.zeros((len(table), width), dtype=bool)
    faults = dict(table.misshapen)
    for column, (wanted, span) in zip(columns, schema.spans(), strict=True):
        if not wanted.levels:
            check_unambiguous(table, column)
        X[:, span], unread = encoded_column(column, wanted)
        is_missing = is_blank if wanted.levels else is_gap
        for row in np.flatnonzero(unread).tolist():
            if schema.fill_blanks and is_missing(column.cells[row]):
                blanks[row, span] = True
            elif row not in faults:
                faults[row] = fault(column, row, is_level=bool(wanted.levels))
    return Encoded(X, blanks, table.lines, faults, table.notes)


def encoded_column(column: Column, wanted: Input) -> tuple[Array, Array]:
    """Its features, (rows, features), and which rows have no usable value."""
    if wanted.levels:
        features = one_hot(column.cells, wanted)
        return features, features.sum(axis=1) == 0
    unread = ~(np.abs(column.values) <= LARGEST_VALUE)
    return np.where(unread, 0, column.values)[:, None], unread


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
