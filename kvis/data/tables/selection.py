"""Choosing a table's label and features, and making a dataset of them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from kvis.core.errors import KvisError, listed, quoted
from kvis.data.dataset import Dataset
from kvis.data.imported import Imported, assemble, is_shortest_number
from kvis.data.schema import Input, Schema
from kvis.data.tables import encoding
from kvis.data.tables.cells import LABEL_NAMES, is_blank
from kvis.data.tables.table import Column, Table

MOST_LEVELS = 100
_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|index|idx|no\.?|nr\.?|#)|row(?:.?number)?)|.*[a-z]I[dD]"
)
_REMARKS_NAME = re.compile(r"(?:remark|comment|note)s?", re.IGNORECASE)
_WITH_UNIT = re.compile(r"[-+−]?[\d.,]*\d\s?[°/²³\w]{0,4}")
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Selection:
    label: str
    features: tuple[str, ...]  # text columns among them are one-hot encoded
    fill_blanks: bool = False
    merge_spellings: bool = False


def select(
    table: Table, label: str | None = None, features: Sequence[str] | None = None
) -> Selection:
    """The label and the features, with defaults for those not given. Raises if they are unfit."""
    if len(table.columns) < 2:
        raise KvisError(
            f"{table.name} has only one column, {quoted(table.columns[0])}. A label and a feature "
            "are needed, separated by commas, semicolons or tabs."
        )
    label = _default_label(table) if label is None else table.column(label).name
    if features is None:
        features = [name for name in table.numeric_columns if name != label]
        features = [name for name in features if not _is_named_id(table.column(name))] or features
        if not features:
            raise KvisError(
                f"{table.name} has no numeric column to use as a feature with the label "
                f"{quoted(label)}. Its columns are {listed(table.columns)}. "
                "Text columns are one-hot encoded if you choose them."
            )
    names = tuple(table.column(name).name for name in features)
    _check_features(table, label, names)
    return Selection(label, names)


def first_guess(table: Table) -> Selection:
    """Like `select`, but never raises. A table without numbers gets its usable text columns."""
    with suppress(KvisError):
        return select(table)
    if len(table.columns) < 2:
        return Selection(table.columns[0], ())
    label = _default_label(table)
    features = (
        name
        for name, column in table.by_name.items()
        if name != label
        and not (id_remark(column) or _REMARKS_NAME.fullmatch(name))
        and 1 < len(encoding.levels_of(column)) <= MOST_LEVELS
    )
    return Selection(label, tuple(features))


def _default_label(table: Table) -> str:
    named = (name for known in LABEL_NAMES for name in table.columns if name.lower() == known)
    if (name := next(named, None)) is not None:
        return name
    *_, before, last = table.by_name.values()
    is_aside = _REMARKS_NAME.fullmatch(last.name) or 2 * sum(map(is_blank, last.cells)) > len(table)
    takes_before = is_aside and len(table.columns) > 2 and encoding.holds_classes(before)
    return before.name if takes_before else last.name


def _check_features(table: Table, label: str, features: tuple[str, ...]) -> None:
    if not features:
        raise KvisError(f"Choose at least one column of {table.name} as a feature.")
    for name, count in Counter(features).items():
        place, column = f"{table.name}: column {quoted(name)}", table.column(name)
        if count > 1:
            raise KvisError(f"{place} is chosen more than once.")
        if name == label:
            raise KvisError(f"{place} is the label, so it cannot also be a feature.")
        if (
            not column.is_numeric
            and not 0 < len(levels := encoding.levels_of(column)) <= MOST_LEVELS
        ):
            content = f"holds {len(levels):,} different texts" if levels else "is blank"
            limit = f" One-hot encoding takes at most {MOST_LEVELS}." if levels else ""
            raise KvisError(f"{place} {content}, so it cannot be a feature.{limit}")


def id_remark(column: Column) -> str:
    """Why the column seems to be an id and not a feature; empty if it does not."""
    count = len(column.cells)
    if _is_named_id(column) or (count >= 10 and not column.is_numeric and _all_differ(column)):
        return "looks like an id"
    counts_up = count > 50 and (np.diff(column.values) == 1).all()
    return "looks like a row number" if counts_up else ""


def almost_numeric_note(column: Column) -> str:
    """A note on a column such as "5 kg" that looks numeric but is read as text; else empty."""
    cells = column.cells[:_SAMPLE_ROWS]
    is_word = np.isnan(column.values[:_SAMPLE_ROWS])
    words = [cell for cell, word in zip(cells, is_word, strict=True) if word and not is_blank(cell)]
    numberlike = sum(bool(_WITH_UNIT.fullmatch(cell)) for cell in cells)
    if column.is_numeric or not words or 4 * numberlike < len(words) or _is_named_id(column):
        return ""
    return f"Column {quoted(column.name)} is left out, as it holds text such as {quoted(words[0])}."


def _is_named_id(column: Column) -> bool:
    is_whole = not (np.nan_to_num(column.values) % 1).any()
    return bool(_ID_NAME.fullmatch(column.name)) and is_whole and _all_differ(column)


def _all_differ(column: Column) -> bool:
    return len(set(column.cells)) == len(column.cells)


def to_dataset(table: Table, selection: Selection, *, seed: int = 0) -> Imported:
    names = select(table, selection.label, selection.features)
    label, columns = table.column(names.label), [table.column(name) for name in names.features]
    encoding.check_is_label(table, label)
    schema = Schema(
        tuple(Input(c.name, () if c.is_numeric else encoding.levels_of(c)) for c in columns),
        label.name,
        selection.fill_blanks,
        selection.merge_spellings,
        named=table.has_header,
        file_columns=table.columns,
    )
    imported = _imported(table, schema, label, encoding.has_numbered_classes(label), (), seed)
    ids = (
        f"Column {quoted(column.name)} {remark}; as a feature it may give the label away."
        for column in columns
        if (remark := id_remark(column))
    )
    data = _without_unused_levels(imported.dataset)
    notes = [*imported.notes, encoding.spelling_note(data.classes)]
    notes += [encoding.quantity_note(label, data.classes), *ids]
    left_out = set(table.columns) - {label.name, *names.features}
    notes += [almost_numeric_note(c) for name, c in table.by_name.items() if name in left_out]
    return Imported(data, imported.skipped, tuple(filter(None, notes)))


def _without_unused_levels(data: Dataset) -> Dataset:
    """Drop one-hot features that only skipped rows had, such as a repeated header's."""
    kept, inputs = np.ones(len(data.features), dtype=bool), []
    for column, span in data.schema.spans():
        if column.levels and data.X[:, span].any():
            kept[span] = data.X[:, span].any(axis=0)
        inputs.append(replace(column, levels=tuple(compress(column.levels, kept[span]))))
    if kept.all():
        return data
    X, blanks = (array.compress(kept, axis=1) for array in (data.X, data.blanks))
    return replace(data, X=X, blanks=blanks, schema=replace(data.schema, inputs=tuple(inputs)))


def to_test_dataset(table: Table, training: Dataset) -> Imported:
    schema = training.schema
    wanted = [*(column.name for column in schema.inputs), schema.label]
    label = encoding.matching_columns(table, schema, wanted)[-1]
    # Classes match by name, so "1.0" must become "1" exactly when it did in the training data.
    numbered = all(map(is_shortest_number, training.classes))
    return _imported(table, schema, label, numbered, training.classes, seed=0)


def _imported(
    table: Table, schema: Schema, label: Column, numbered: bool, known: tuple[str, ...], seed: int
) -> Imported:
    encoded = encoding.encode(table, schema)
    if numbered:
        encoding.check_unambiguous(table, label)
    labels = encoding.row_labels(label, numbered)
    if schema.merge_spellings:
        labels = encoding.merged_spellings(labels, known)
    unlabelled = {row: encoding.fault(label, row) for row, name in enumerate(labels) if not name}
    encoded = replace(encoded, faults=unlabelled | dict(encoded.faults))
    return assemble(table.name, schema, encoded, labels, seed)
