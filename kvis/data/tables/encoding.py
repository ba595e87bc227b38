"""A table's columns as features, and one as classes, with checks that it could be a label."""

import re
from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, listed, quoted
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import LARGEST_VALUE
from kvis.data.imported import shortest
from kvis.data.limits import MOST_TABLE_CELLS, check_limit
from kvis.data.schema import Encoded, Input, Schema
from kvis.data.tables.cells import LABEL_NAMES, UNITS, folded, is_blank, is_gap, unescaped
from kvis.data.tables.table import Column, Table

_FEW = 10  # with fewer rows or classes than this, their counts prove nothing
_ID_SHARE = 0.8  # a column with more distinct values per row than this is an id
_MANY = 20  # a numeric label with more classes than this is probably a measurement
_LARGEST_EXACT = 2**53
_SCOPE = "kvis classifies, and does not predict numbers."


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


def has_numbered_classes(column: Column) -> bool:
    """Whether the labels are numbers. One word among many numbers is taken for a typo."""
    is_number = ~np.isnan(column.values)
    words = sum(not is_blank(column.cells[row]) for row in np.flatnonzero(~is_number).tolist())
    if words > (1 if is_number.sum() >= _FEW else 0):
        return False
    # Read as numbers, "5%" would be renamed 0.05, and two long codes could become equal.
    text, finite = "".join(column.cells), column.values[np.isfinite(column.values)]
    return not (any(unit in text for unit in UNITS) or (np.abs(finite) > _LARGEST_EXACT).any())


def row_labels(column: Column, numbered: bool) -> list[str]:
    """Each row's class, or "" if it has none."""
    if not numbered:
        names = {c: normalize("NFC", unescaped(c)) for c in set(column.cells) if not is_blank(c)}
        return [names.get(cell, "") for cell in column.cells]
    values = column.values
    return [
        shortest(value) if finite else ""
        for value, finite in zip(values.tolist(), np.isfinite(values).tolist(), strict=True)
    ]


def merged_spellings(labels: list[str], known: Sequence[str] = ()) -> list[str]:
    """Replace each label by its spelling in `known`, or else by its commonest spelling."""
    counts, usual = Counter(labels), dict[str, str]()
    for name in (*known, *(name for name, _ in counts.most_common())):
        usual.setdefault(_plain(name), name)
    spelled = {name: name if name in known else usual[_plain(name)] for name in counts}
    return [spelled[label] for label in labels]


def spelling_note(classes: Sequence[str]) -> str:
    counts = Counter(map(_plain, classes))
    alike = sorted((name for name in classes if counts[_plain(name)] > 1), key=_plain)
    return f"{listed(alike)} differ only in spelling, and can be merged." if alike else ""


def _plain(name: str) -> str:
    """Ignoring case, a final full stop and separators between words. A+ and A- stay different."""
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=\w)|(?<=\w)\.$", "", folded(name))


def quantity_note(column: Column, classes: Sequence[str]) -> str:
    if not column.is_numeric or len(classes) <= _MANY:
        return ""
    return f"Each of the {len(classes)} numbers in {quoted(column.name)} is a class. {_SCOPE}"


def holds_classes(column: Column) -> bool:
    classes, rows = _counts(column)
    return classes > 1 and _could_be_label(column, classes, rows)


def check_is_label(table: Table, column: Column) -> None:
    classes, rows = _counts(column)
    if _could_be_label(column, classes, rows):
        return
    likelier = _likelier_labels(table)
    remedy = f"Likelier labels: {listed(likelier, 4)}." if likelier else "No column holds classes."
    limit = f" (at most {MOST_CLASSES} classes are read)" if classes > MOST_CLASSES else ""
    scope = f"{_SCOPE} " if column.is_numeric else ""
    raise KvisError(
        f"{table.name}: column {quoted(column.name)} has {classes:,} different values in {rows:,} "
        f"rows{limit}, so it looks like an id or a measurement, not a label. {scope}{remedy}"
    )


def _counts(column: Column) -> tuple[int, int]:
    """The number of different labels, and the number of rows that have one."""
    if has_numbered_classes(column):
        values = column.values[np.isfinite(column.values)]
        return len(np.unique(values)), len(values)
    labels = [label for label in row_labels(column, numbered=False) if label]
    return len(set(labels)), len(labels)


def _could_be_label(column: Column, classes: int, rows: int) -> bool:
    values = column.values[np.isfinite(column.values)]
    if column.is_numeric and (values % 1).any():
        return classes <= min(_FEW, max(3, rows / 2))
    return classes <= MOST_CLASSES and (rows < _FEW or classes <= _ID_SHARE * rows)


def _likelier_labels(table: Table) -> list[str]:
    """The columns that could be the label, those with the fewest classes first."""
    found = filter(holds_classes, table.by_name.values())
    return [column.name for column in sorted(found, key=_counts)]
