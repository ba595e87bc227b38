"""The chosen columns of a table as a dataset, with an account of the rows left out."""

from dataclasses import dataclass

import numpy as np

from kvis.core.errors import KvisError
from kvis.data.dataset import LARGEST_VALUE, Dataset
from kvis.data.tables.labels import check_is_label, encode, has_numbered_classes, row_labels
from kvis.data.tables.limits import MOST_CLASSES, check_limit
from kvis.data.tables.selection import Selection, select
from kvis.data.tables.table import Column, Table
from kvis.data.tables.wording import quoted

_ROWS_NAMED = 3


@dataclass(frozen=True)
class Skipped:
    line: int
    reason: str


@dataclass(frozen=True)
class Imported:
    dataset: Dataset
    skipped: tuple[Skipped, ...]

    def summary(self) -> str:
        count = len(self.skipped)
        if not count:
            return ""
        named = ", ".join(f"line {row.line} ({row.reason})" for row in self.skipped[:_ROWS_NAMED])
        rest = f" and {count - _ROWS_NAMED:,} more" if count > _ROWS_NAMED else ""
        rows = "row" if count == 1 else "rows"
        return f"Skipped {count:,} {rows} of {self.dataset.source}: {named}{rest}."


def to_dataset(table: Table, selection: Selection, *, seed: int = 0) -> Imported:
    selection = select(table, selection.label, selection.features)
    columns = [table.column(name) for name in (*selection.features, selection.label)]
    check_is_label(table, columns[-1])
    return _imported(table, columns, selection, has_numbered_classes(columns[-1]), seed)


def to_test_dataset(table: Table, training: Table, selection: Selection) -> Imported:
    """`selection` names columns of `training`, whose feature names the result takes."""
    names = [training.column(name).name for name in (*selection.features, selection.label)]
    if not (table.has_header and training.has_header):
        if len(table.columns) != len(training.columns):
            raise KvisError(
                f"{table.name} has {len(table.columns)} columns and {training.name} has "
                f"{len(training.columns)}. Give both a header, or the same columns."
            )
        in_same_place = dict(zip(training.columns, table.columns, strict=True))
        names = [in_same_place[name] for name in names]
    columns = [table.column(name) for name in names]
    # Classes are matched by name, so they are spelled by the training table's rule.
    numbered = has_numbered_classes(training.column(selection.label))
    return _imported(table, columns, selection, numbered, seed=0)


def _imported(
    table: Table, columns: list[Column], selection: Selection, numbered: bool, seed: int
) -> Imported:
    *features, label = columns
    for column in columns if numbered else features:
        _check_unambiguous(table, column)
    labels = row_labels(label, numbered)
    reasons = _reasons_to_skip(table, features, label, labels)
    skipped = tuple(Skipped(table.lines[row], reasons[row]) for row in sorted(reasons))
    rows = [row for row in range(len(table)) if row not in reasons]
    if not rows:
        first = skipped[0]
        raise KvisError(f"{table.name} has no usable rows. On line {first.line}: {first.reason}.")
    classes, y = encode([labels[row] for row in rows], numbered)
    check_limit(table.name, len(classes), MOST_CLASSES, "classes")
    X = np.column_stack([column.values for column in features])[rows]
    dataset = Dataset.of(
        X, y, classes, selection.features, source=table.name, equal_axes=False, seed=seed
    )
    return Imported(dataset, skipped)


def _check_unambiguous(table: Table, column: Column) -> None:
    if (row := column.ambiguous_row) is not None:
        raise KvisError(
            f"{table.name}, line {table.lines[row]}: {quoted(column.cells[row])} in column "
            f"{quoted(column.name)} is ambiguous, as its mark may be decimal or group thousands. "
            "Save without thousands separators, or with another number of decimals."
        )


def _reasons_to_skip(
    table: Table, features: list[Column], label: Column, labels: list[str]
) -> dict[int, str]:
    faults = [(column, ~(np.abs(column.values) <= LARGEST_VALUE)) for column in features]
    faults.append((label, np.array([not name for name in labels])))
    reasons = dict(table.misshapen)
    unexplained = np.ones(len(table), dtype=bool)
    for column, faulty in faults:
        for row in np.flatnonzero(faulty & unexplained).tolist():
            reasons.setdefault(row, _reason(column, row))
        unexplained &= ~faulty
    return reasons


def _reason(column: Column, row: int) -> str:
    name, cell = quoted(column.name), column.cells[row]
    if not cell:
        return f"{name} is blank"
    too_large = ", which is too large" if abs(column.values[row]) > LARGEST_VALUE else ""
    return f"{name} is {quoted(cell)}{too_large}"
