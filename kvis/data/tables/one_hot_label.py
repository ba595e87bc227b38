"""A label that is spread over adjacent columns of 0 and 1, with one column for each class."""

from collections.abc import Sequence

import numpy as np

from kvis.data.tables.table import Column, Table


def run_around(table: Table, column: Column) -> list[Column]:
    """The adjacent columns, with this one, that hold one 1 in each row; else an empty list."""
    if not _is_indicator(column):
        return []
    columns = list(table.by_name.values())
    place = columns.index(column)
    run, total = [column], column.values
    for side in (columns[:place][::-1], columns[place + 1 :]):
        for other in side:
            if not _is_indicator(other) or (total + other.values).max() > 1:
                break
            run.append(other)
            total = total + other.values
    return sorted(run, key=lambda member: member.place) if total.all() else []


def runs(table: Table) -> list[str]:
    """The name of each run of one-hot columns."""
    names, end = [], 0
    for column in table.by_name.values():
        if column.place > end and (run := run_around(table, column)):
            names.append(name_of([member.name for member in run]))
            end = run[-1].place
    return names


def _is_indicator(column: Column) -> bool:
    values = column.values
    return bool(((values == 0) | (values == 1)).all() and 0 < values.sum() < len(values))


def name_of(names: Sequence[str]) -> str:
    return f"{names[0]} to {names[-1]}"


def members(label: str, columns: Sequence[str]) -> Sequence[str]:
    """The columns that a label stands for: itself, or all from A to B if it is named "A to B"."""
    if label not in columns:
        for first, name in enumerate(columns):
            last = label.removeprefix(f"{name} to ")
            if last != label and last in columns[first + 1 :]:
                return columns[first : columns.index(last) + 1]
    return [label]


def joined(names: Sequence[str], columns: Sequence[Column]) -> Column:
    """One column, whose cells name the column that holds the row's 1. A lone column is itself."""
    if len(columns) == 1:
        return columns[0]
    values = np.column_stack([column.values for column in columns])
    is_clear = ((values == 1).sum(axis=1) == 1) & ((values == 0).sum(axis=1) == len(names) - 1)
    cells = np.where(is_clear, np.array(names, dtype=object)[values.argmax(axis=1)], "").tolist()
    return Column(name_of(names), 0, "categories", cells, np.full(len(cells), np.nan))


def label_column(table: Table, label: str) -> Column:
    names = members(label, table.columns)
    return joined(names, [table.column(name) for name in names])
