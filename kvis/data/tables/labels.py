"""A column as classes, and whether it makes sense as such."""

import re
from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.palette import MOST_CLASSES
from kvis.data.imported import shortest
from kvis.data.tables.cells import UNITS, folded, is_blank, unescaped
from kvis.data.tables.table import Column, Table
from kvis.data.wording import listed, quoted

_FEW = 10  # with fewer rows or classes than this, their counts prove nothing
_ID_SHARE = 0.8  # a column with more distinct values per row than this is an id
_MANY = 20  # a numeric label with more classes than this is probably a measurement
_LARGEST_EXACT = 2**53
_SCOPE = "kvis classifies, and does not predict numbers."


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
