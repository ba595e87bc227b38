"""Finding the label among a table's columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kvis.data.tables import one_hot_label
from kvis.data.tables.cells import LABEL_NAMES
from kvis.data.tables.ids import id_remark
from kvis.data.tables.labels import FEW, MANY, could_be_label, holds_classes, is_measurement
from kvis.data.tables.table import Column, Table

# These names beat the last column.
_SURE_NAME = re.compile(
    r"(?:(?:class|label|target)(?:e?s)?[\W_]*(?:class|label|name|id|variable|var)?"
    r"|outcome|survived|churn|diagnosis)",
    re.I,
)
# These only choose among several columns of classes.
_LIKELY_NAME = re.compile(r"y|type|kind|category|group|status|result|response|variety", re.I)
_VALUE_NAME = re.compile(r"[yz]|value|output|response|(?:sale.?)?price|(?:target|label).*", re.I)
_SERIES_NAME = re.compile(r"(.*?)\d+")
ONLY_CLASSES = "the only column of classes"


@dataclass(frozen=True)
class LabelGuess:
    name: str
    reason: str = ""  # a phrase; empty if nothing speaks for this column over its rivals
    rivals: tuple[str, ...] = ()  # the other columns that clearly hold classes
    is_doubtful: bool = False  # whether only its place speaks for it, in a table with no header


def guess_values(table: Table) -> LabelGuess:
    """The label of a regression."""
    numbers = [c for c in table.by_name.values() if c.kind == "numbers"]
    for column in reversed(numbers):
        if column.name in table.declared.labels:
            return LabelGuess(column.name, "as the file has it")
        if column.name.lower() in LABEL_NAMES:
            return LabelGuess(column.name, "by its name")
    usable = [column for column in numbers if not _is_aside(table, column)]
    if named := [column for column in usable if _VALUE_NAME.fullmatch(column.name)]:
        return LabelGuess(named[-1].name, "by its name")
    return LabelGuess(
        usable[-1].name if usable else table.columns[-1], "the last column of numbers"
    )


def guess_label(table: Table) -> LabelGuess:
    if declared := table.declared.labels:
        return LabelGuess(declared[0], "" if declared[1:] else "as the file has it", declared[1:])
    for known in LABEL_NAMES:
        if name := next((name for name in table.columns if name.lower() == known), None):
            return LabelGuess(name, "by its name")
    everything = list(table.by_name.values())
    columns = [c for c in everything if not _is_aside(table, c)]
    columns = columns if len(columns) > 1 else everything
    first, last = columns[0], columns[-1]
    named = [c for c in reversed(columns) if _is_surely_named(table, c) and holds_classes(c)]
    if named:
        return LabelGuess(named[0].name, "by its name")
    # Beside x, or beside a column of named classes, a last column y or z is a coordinate.
    has_words = any(not c.is_numeric and _clearly_holds_classes(c) for c in columns)
    is_coordinate = len(last.name) == 1 and (has_words or "x" in map(str.lower, table.columns))
    if is_measurement(last) and _VALUE_NAME.fullmatch(last.name) and not is_coordinate:
        return LabelGuess(last.name, "by its name")
    if run := _one_hot_ending(table, columns):
        name = one_hot_label.name_of([column.name for column in run])
        return LabelGuess(name, "one-hot columns, with one for each class")

    series = _series(table)
    clear = [c for c in columns if c is not last and _clearly_holds_classes(c)]
    clear = [column for column in clear if column.name not in series]

    if is_measurement(last):  # as in the diabetes table, whose only column of classes is sex
        clear = [c for c in clear if not (c.is_numeric and c.name.lower() in ("sex", "gender"))]

    def chosen(column: Column, reason: str, *, is_doubtful: bool = False) -> LabelGuess:
        rivals = tuple(other.name for other in clear if other is not column)
        return LabelGuess(column.name, reason, rivals, is_doubtful)

    if first in clear and (last.name in series or not table.has_header) and _differs(columns):
        return chosen(first, "the first column, as all the others are alike")
    # Beside one column of words, columns of several small numbers are counts or grades.
    worded = [c for c in clear if c.kind != "numbers" or len(c.counts) == 2]
    is_one_worded = len(worded) == 1 and worded[0].kind != "numbers"
    has_better = len(clear) == 1 or is_one_worded or (first in clear and not table.has_header)
    if could_be_label(last) and not (has_better and _looks_measured(last)):
        has_rival = first in clear and (last.is_numeric or not first.is_numeric)
        return chosen(last, "the last column", is_doubtful=has_rival and not table.has_header)
    if len(clear) == 1:
        return chosen(clear[0], ONLY_CLASSES)
    if first in clear and not table.has_header:
        return chosen(first, "the first column, as the last holds no classes", is_doubtful=True)
    if len(named := [c for c in clear if _LIKELY_NAME.fullmatch(c.name)]) == 1:
        return chosen(named[0], "by its name")
    if is_one_worded:
        return chosen(worded[0], "the only column of named classes")
    return (
        chosen(clear[0], "")
        if clear
        else chosen(last if is_measurement(last) else everything[-1], "the last column")
    )


def other_labels(table: Table, label: str) -> set[str]:
    """The other labels of a table that numbers several, as in Class1, Class2, Class3."""
    if not (series := _SERIES_NAME.fullmatch(label)) or not _SURE_NAME.fullmatch(series[1]):
        return set()
    matches = filter(None, map(_SERIES_NAME.fullmatch, table.columns))
    return {match[0] for match in matches if match[1] == series[1]} - {label}


def _is_aside(table: Table, column: Column) -> bool:
    is_mostly_blank = 2 * column.counts.sum() < len(table)
    return is_mostly_blank or column.name in table.declared.unused or bool(id_remark(table, column))


def _is_surely_named(table: Table, column: Column) -> bool:
    """`y` beside `x` is a coordinate, and beside `x1` and `x2` it is the label."""
    if column.name.lower() != "y":
        return bool(_SURE_NAME.fullmatch(column.name))
    others = (name.lower() for name in table.columns if name != column.name)
    return all(name.startswith("x") and name != "x" for name in others)


def _one_hot_ending(table: Table, columns: Sequence[Column]) -> list[Column]:
    run = one_hot_label.run_around(table, columns[-1])
    # Two columns are also what a label and a copy of it look like, so their names must agree.
    starts = {column.name[:2] for column in run}
    is_one_label = len(run) > 2 or (table.has_header and len(starts) == 1)
    return run if is_one_label and len(run) < len(columns) else []


def _series(table: Table) -> set[str]:
    """Names such as pixel1, pixel2, pixel3, which number the features."""
    by_stem: dict[str, list[str]] = {}
    for name in table.columns if table.has_header else ():
        if match := _SERIES_NAME.fullmatch(name):
            by_stem.setdefault(match[1], []).append(name)
    # A header such as V1, V2, V3 numbers the label too.
    series = (names for names in by_stem.values() if 2 < len(names) < len(table.columns))
    return {name for names in series for name in names}


def _clearly_holds_classes(column: Column) -> bool:
    counts = column.counts
    if not holds_classes(column) or 2 * (counts == 1).sum() >= len(counts):
        return False
    if not column.is_numeric:
        return True
    # A count or a percentage may take every value too, but its largest ones are rare.
    is_balanced = 4 * counts.min() >= np.median(counts)
    return column.is_whole and (len(counts) <= FEW or (is_balanced and _numbers_classes(column)))


def _numbers_classes(column: Column) -> bool:
    """Whether its values are 0, 1, 2, … or 1, 2, 3, …, with hardly any missing."""
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    return low in (0, 1) and len(column.counts) >= 0.9 * (high - low + 1)


def _looks_measured(column: Column) -> bool:
    """Of a column that could be a label: whether it is rather a count, an age or a constant."""
    counts = column.counts
    if not column.is_numeric:
        return False
    is_constant = len(counts) == 1 and counts.sum() >= FEW
    all_differ = len(counts) > 2 and counts.max() == 1
    return is_constant or all_differ or (len(counts) > MANY and not _numbers_classes(column))


def _differs(columns: Sequence[Column]) -> bool:
    """Whether all columns but the first hold much the same values, as votes or pixels do."""
    first, *others, last = columns
    if len(others) < 3 or not could_be_label(last):
        return False
    usual = set(last.cells)

    def is_alike(column: Column) -> bool:
        values = set(column.cells)
        return len(values & usual) >= 0.75 * len(values | usual)

    return not set(first.cells) & usual and all(map(is_alike, others))
