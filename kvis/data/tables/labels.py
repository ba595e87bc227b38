"""A column's cells as classes, with checks that it could be a label."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from kvis.core.errors import KvisError, listed, quoted
from kvis.core.palette import MOST_CLASSES
from kvis.data.imported import shortest
from kvis.data.tables.cells import UNITS, folded, is_blank, unescaped
from kvis.data.tables.table import Column, Table

FEW = 10  # with fewer rows or classes than this, their counts prove nothing
MANY = 20  # a numeric label with more classes than this is probably a measurement
ID_SHARE = 0.8  # a column with more distinct values per row than this is an id
_LARGEST_EXACT = 2**53
AS_VALUES = "They can be predicted as values (--task regress), or binned into classes (--bins 3)."
_AS_TEXT = "read the labels as text (--text-labels)"


def has_numbered_classes(column: Column) -> bool:
    """Whether the labels are numbers. One word among many numbers is taken for a typo."""
    if column.kind in ("truth values", "categories"):
        return False
    is_number = ~np.isnan(column.values)
    words = sum(not is_blank(column.cells[row]) for row in np.flatnonzero(~is_number).tolist())
    if words > (1 if is_number.sum() >= FEW else 0):
        return False
    # Read as numbers, "5%" would be renamed 0.05, and two long codes could become equal.
    text, finite = "".join(column.cells), column.values[np.isfinite(column.values)]
    return not (any(unit in text for unit in UNITS) or (np.abs(finite) > _LARGEST_EXACT).any())


def row_labels(column: Column, numbered: bool, kept: Sequence[str] = ()) -> list[str]:
    """Each row's class, or "" if it has none. A word in `kept`, such as NA, is not a blank."""
    if not numbered:
        cells = (cell for cell in set(column.cells) if cell in kept or not is_blank(cell))
        names = {cell: normalize("NFC", unescaped(cell)) for cell in cells}
        return [names.get(cell, "") for cell in column.cells]
    values, places = np.unique(column.values, return_inverse=True)
    texts = [shortest(value) if math.isfinite(value) else "" for value in values.tolist()]
    return [texts[place] for place in places.tolist()]


def blank_words(column: Column) -> list[str]:
    """The cells such as NA and ? that stand for a blank here."""
    return sorted(cell for cell in set(column.cells) if cell and is_blank(cell))


def misreading_note(column: Column, numbered: bool) -> str:
    """A warning on labels that were merged as equal numbers, or dropped as blanks; else empty."""
    if not numbered:
        words = [word for word in blank_words(column) if word.isalpha()]
        place = f"{listed(words)} in {quoted(column.name)}"
        return f"{place} is taken for a blank. If it is a class, {_AS_TEXT}." if words else ""
    spellings = defaultdict[float, set[str]](set)
    for cell, value in dict(zip(column.cells, column.values.tolist(), strict=True)).items():
        spellings[value].add(re.sub(r"^\+|[.,]0+$", "", cell))  # nobody means +1 and 1.0 to differ
    groups = (cells for value, cells in spellings.items() if not np.isnan(value))
    if not (merged := [cell for cells in groups if len(cells) > 1 for cell in sorted(cells)]):
        return ""
    return (
        f"The labels {listed(merged)} are read as numbers, so equal ones are one class. "
        f"To keep them apart, {_AS_TEXT}."
    )


def merged_spellings(labels: list[str], known: Sequence[str] = ()) -> list[str]:
    """Replace each label by its spelling in `known`, or else by its commonest spelling."""
    counts, usual = Counter(labels), dict[str, str]()
    for name in (*known, *(name for name, _ in counts.most_common())):
        usual.setdefault(_plain(name), name)
    spelled = {name: name if name in known else usual[_plain(name)] for name in counts}
    return [spelled[label] for label in labels]


def spelling_note(
    names: Sequence[str], remedy: str = "and can be merged (--merge-spellings)"
) -> str:
    counts = Counter(map(_plain, names))
    alike = sorted((name for name in names if counts[_plain(name)] > 1), key=_plain)
    return f"{listed(alike)} differ only in spelling, {remedy}." if alike else ""


def _plain(name: str) -> str:
    """Ignoring case, a final full stop and separators between words. A+ and A- stay different."""
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=\w)|(?<=\w)\.$", "", folded(name))


def quantity_note(column: Column, classes: Sequence[str]) -> str:
    if not column.is_numeric or len(classes) <= MANY:
        return ""
    return f"Each of the {len(classes)} numbers in {quoted(column.name)} is a class. {AS_VALUES}"


def could_be_label(column: Column) -> bool:
    classes, rows = len(column.counts), int(column.counts.sum())
    if column.is_numeric and not column.is_whole:
        return classes <= min(FEW, max(3, rows / 2))
    return classes <= MOST_CLASSES and (rows < FEW or classes <= ID_SHARE * rows)


def is_measurement(column: Column) -> bool:
    return column.kind == "numbers" and not could_be_label(column)


def holds_classes(column: Column) -> bool:
    return len(column.counts) > 1 and could_be_label(column)


def check_is_label(table: Table, column: Column) -> None:
    if could_be_label(column):
        return
    classes, rows = len(column.counts), column.counts.sum()
    found = sorted(filter(holds_classes, table.by_name.values()), key=lambda c: len(c.counts))
    likelier = listed([column.name for column in found], 4)
    remedy = f"Likelier labels (--label): {likelier}." if found else "No column holds classes."
    limit = f" (at most {MOST_CLASSES} classes are read)" if classes > MOST_CLASSES else ""
    scope = f"{AS_VALUES} " if column.is_numeric else ""
    raise KvisError(
        f"{table.name}: column {quoted(column.name)} has {classes:,} different values in {rows:,} "
        f"rows{limit}, so it looks like an id or a measurement, not like classes. {scope}{remedy}"
    )
