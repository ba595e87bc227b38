"""The chosen columns of a table as a dataset."""

from dataclasses import replace
from itertools import compress

import numpy as np

from kvis.data.dataset import Dataset
from kvis.data.imported import Imported, assemble, is_shortest_number
from kvis.data.schema import Input, Schema
from kvis.data.tables.encoding import (
    check_unambiguous,
    encode,
    fault,
    levels_of,
    matching_columns,
)
from kvis.data.tables.labels import (
    check_is_label,
    has_numbered_classes,
    merged_spellings,
    quantity_note,
    row_labels,
    spelling_note,
)
from kvis.data.tables.selection import Selection, almost_numeric_note, id_remark, select
from kvis.data.tables.table import Column, Table
from kvis.data.wording import quoted


def to_dataset(table: Table, selection: Selection, *, seed: int = 0) -> Imported:
    names = select(table, selection.label, selection.features)
    label, columns = table.column(names.label), [table.column(name) for name in names.features]
    check_is_label(table, label)
    schema = Schema(
        tuple(Input(c.name, () if c.is_numeric else levels_of(c)) for c in columns),
        label.name,
        selection.fill_blanks,
        selection.merge_spellings,
        named=table.has_header,
        file_columns=table.columns,
    )
    imported = _imported(table, schema, label, has_numbered_classes(label), (), seed)
    ids = (
        f"Column {quoted(column.name)} {remark}; as a feature it may give the label away."
        for column in columns
        if (remark := id_remark(column))
    )
    data = _without_unused_levels(imported.dataset)
    notes = [*imported.notes, spelling_note(data.classes), quantity_note(label, data.classes), *ids]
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
    label = matching_columns(table, schema, wanted)[-1]
    # Classes match by name, so "1.0" must become "1" exactly when it did in the training data.
    numbered = all(map(is_shortest_number, training.classes))
    return _imported(table, schema, label, numbered, training.classes, seed=0)


def _imported(
    table: Table, schema: Schema, label: Column, numbered: bool, known: tuple[str, ...], seed: int
) -> Imported:
    encoded = encode(table, schema)
    if numbered:
        check_unambiguous(table, label)
    labels = row_labels(label, numbered)
    if schema.merge_spellings:
        labels = merged_spellings(labels, known)
    unlabelled = {row: fault(label, row) for row, name in enumerate(labels) if not name}
    encoded = replace(encoded, faults=unlabelled | dict(encoded.faults))
    return assemble(table.name, schema, encoded, labels, seed)
