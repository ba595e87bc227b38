"""Which column is the label and which are the features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kvis.core.errors import KvisError
from kvis.data.tables.cells import LABEL_NAMES, is_blank
from kvis.data.tables.table import Column, Table
from kvis.data.tables.wording import listed, quoted


@dataclass(frozen=True)
class Selection:
    label: str
    features: tuple[str, ...]


def select(
    table: Table, label: str | None = None, features: Sequence[str] | None = None
) -> Selection:
    """Fill in what is not given and check what is."""
    if len(table.columns) < 2:
        raise KvisError(
            f"{table.name} has only one column, {quoted(table.columns[0])}. A label and a feature "
            "are needed, separated by commas, semicolons or tabs."
        )
    label = _default_label(table) if label is None else table.column(label).name
    if features is None:
        features = [name for name in table.numeric_columns if name != label]
        if not features:
            raise KvisError(
                f"{table.name} has no numeric column to use as a feature with the label "
                f"{quoted(label)}. Its columns are {listed(table.columns)}."
            )
    names = tuple(table.column(name).name for name in features)
    _check_features(table, label, names)
    return Selection(label, names)


def _default_label(table: Table) -> str:
    named = (name for known in LABEL_NAMES for name in table.columns if name.lower() == known)
    return next(named, table.columns[-1])


def _check_features(table: Table, label: str, features: tuple[str, ...]) -> None:
    if not features:
        raise KvisError(f"Choose at least one column of {table.name} as a feature.")
    for name, count in Counter(features).items():
        place, column = f"{table.name}: column {quoted(name)}", table.column(name)
        if count > 1:
            raise KvisError(f"{place} is chosen more than once.")
        if name == label:
            raise KvisError(f"{place} is the label, so it cannot also be a feature.")
        if not column.is_numeric:
            raise KvisError(f"{place} {_content(column)}, so it cannot be a feature.")


def _content(column: Column) -> str:
    others = (column.cells[row] for row in np.flatnonzero(np.isnan(column.values)).tolist())
    word = next((cell for cell in others if not is_blank(cell)), None)
    return "is blank" if word is None else f"holds text such as {quoted(word)}"
