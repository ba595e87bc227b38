"""Making a dataset of a table's chosen columns, with warnings on what was lost or looks wrong."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from kvis.core.errors import KvisError, first_few, listed, quoted
from kvis.data.dataset import LARGEST_VALUE, Dataset, stratified_split_keys
from kvis.data.imported import Imported, assemble, is_shortest_number
from kvis.data.leakage import leak_note
from kvis.data.schema import DataFile, Encoded, Input, Schema
from kvis.data.tables import encoding, labels, one_hot_label
from kvis.data.tables.ids import almost_numeric_note, id_remark
from kvis.data.tables.matching import matched
from kvis.data.tables.other_columns import records_of
from kvis.data.tables.selection import Selection, check_selection
from kvis.data.tables.table import Column, Table
from kvis.data.values import ValueSet

# Shares of the labelled rows. With less than the first there is a warning; the second, no result.
_LARGE_PART, _SMALL_PART = 0.8, 0.1
_NAMED = 5
_ONE_CLASS = "points"


def to_dataset(table: Table, selection: Selection, *, seed: int = 0) -> Imported:
    check_selection(table, selection)
    columns = [table.column(name) for name in selection.features]
    label = one_hot_label.label_column(table, selection.label) if selection.label else None
    plain = ("numbers",) if selection.one_hot_truth else ("numbers", "truth values")
    schema = Schema(
        tuple(Input(c.name, () if c.kind in plain else encoding.levels_of(c)) for c in columns),
        label.name if label else "",
        selection.fill_blanks,
        selection.merge_spellings,
        named=table.has_header,
        file_columns=table.columns,
    )
    if label is None:
        imported = _assembled(table, schema, columns, None, [_ONE_CLASS] * len(table), seed)
    elif selection.task == "regress":
        imported = _with_values(table, schema, columns, label, seed)
    else:
        imported = _with_classes(table, schema, columns, label, selection, seed)
    data = _without_unused_levels(imported.dataset)
    notes = [*selection.doubts, *imported.notes]
    for text in data.schema.inputs:
        remedy = f"but are separate categories of {quoted(text.name)}"
        notes.append(labels.spelling_note(text.levels, remedy))
    if label and selection.task != "novelty":
        notes += _leak_notes(table, label, columns) or [leak_note(data)]
    used = {schema.label, *selection.features}
    notes += [almost_numeric_note(c) for name, c in table.by_name.items() if name not in used]
    if isinstance(data, ValueSet) and selection.bins:
        data = data.binned(selection.bins)
        data = replace(data, split_keys=stratified_split_keys(data.y, seed))
    elif selection.task == "novelty":
        data = data.with_task("novelty")
    guesses = *table.guesses, *selection.guesses
    return Imported(data, imported.skipped, tuple(filter(None, notes)), guesses)


def _with_classes(
    table: Table,
    schema: Schema,
    columns: Sequence[Column],
    label: Column,
    selection: Selection,
    seed: int,
) -> Imported:
    labels.check_is_label(table, label)
    numbered = not selection.text_labels and labels.has_numbered_classes(label)
    kept = labels.blank_words(label) if selection.text_labels else ()
    names = _row_labels(table, label, numbered, kept)
    names = labels.merged_spellings(names) if selection.merge_spellings else names
    imported = _assembled(table, schema, columns, label, names, seed)
    classes = imported.dataset.classes
    notes = [] if selection.text_labels else [labels.misreading_note(label, numbered)]
    notes += [labels.spelling_note(classes), labels.quantity_note(label, classes)]
    return replace(imported, notes=(*imported.notes, *notes))


def _with_values(
    table: Table, schema: Schema, columns: Sequence[Column], label: Column, seed: int | None
) -> Imported:
    if not label.is_numeric:
        raise KvisError(
            f"{table.name}: column {quoted(label.name)} holds no numbers, so it has no values to "
            "predict. Choose another label (--label)."
        )
    encoding.check_unambiguous(table, label)
    is_known = np.abs(label.values) <= LARGEST_VALUE
    names = [_ONE_CLASS if known else "" for known in is_known.tolist()]
    imported = _assembled(table, schema, columns, label, names, seed)
    skipped = {row.line for row in imported.skipped}
    values = label.values[[line not in skipped for line in table.lines]]
    return replace(imported, dataset=ValueSet.over(imported.dataset, values))


def _assembled(
    table: Table,
    schema: Schema,
    columns: Sequence[Column],
    label: Column | None,
    names: list[str],
    seed: int | None,
) -> Imported:
    """A test set has no seed, as it is not split."""
    encoded = encoding.encode(table, schema, columns)
    encoded = _with_unlabelled(encoded, label, names) if label else encoded
    loss = _loss_note(table, schema, columns, encoded, names, is_training=seed is not None)
    members = one_hot_label.members(label.name, table.columns) if label else ()
    records, left_out = records_of(table, columns, members, encoded.usable)
    imported = assemble(table.name, schema, encoded, names, seed or 0, records)
    notes = tuple(filter(None, (*imported.notes, loss, left_out)))
    file = DataFile(table.path, table.sheet or None, table.encoding or None) if table.path else None
    data = replace(imported.dataset, file=file)
    return replace(imported, dataset=data, notes=notes, guesses=table.guesses)


def to_test_dataset(table: Table, training: Dataset) -> Imported:
    schema, known = training.schema, training.classes
    if training.task == "novelty" and schema.label not in table.columns:
        table, columns = matched(table, schema, known)
        return _assembled(table, schema, columns, None, [_ONE_CLASS] * len(table), None)
    is_values = training.task == "regress" or bool(schema.bins)
    table, (*columns, label) = matched(table, schema, () if is_values else known, with_label=True)
    if training.task == "regress" or (schema.bins and label.is_numeric):
        imported = _with_values(table, schema, columns, label, None)
        data = imported.dataset
        assert isinstance(data, ValueSet)
        return replace(imported, dataset=data.binned(0, schema.bins)) if schema.bins else imported
    # Classes match by name, so "1.0" must become "1" exactly when it did in the training data.
    numbered = label.kind != "categories" and all(map(is_shortest_number, known))
    written = _row_labels(table, label, numbered, known)
    names = labels.merged_spellings(written, known)
    imported = _assembled(table, schema, columns, label, names, None)
    pairs = dict(zip(written, names, strict=True)).items()
    changes = [f"{quoted(old)} as {quoted(new)}" for old, new in pairs if old != new]
    said = f"Labels of {table.name} are read by their spelling: {first_few(changes, _NAMED)}."
    return replace(imported, guesses=(*imported.guesses, said)) if changes else imported


def _row_labels(table: Table, label: Column, numbered: bool, kept: Sequence[str]) -> list[str]:
    if numbered:
        encoding.check_unambiguous(table, label)
    return labels.row_labels(label, numbered, kept)


def _with_unlabelled(encoded: Encoded, label: Column, names: list[str]) -> Encoded:
    unlabelled = {row: encoding.fault(label, row) for row, name in enumerate(names) if not name}
    return replace(encoded, faults=unlabelled | dict(encoded.faults))


def _loss_note(
    table: Table,
    schema: Schema,
    columns: Sequence[Column],
    encoded: Encoded,
    names: list[str],
    *,
    is_training: bool = True,
) -> str:
    """A warning if the features cost many rows or a whole class. Raises if too little is left."""
    labelled = [row for row, name in enumerate(names) if name and row not in table.misshapen]
    lost = [row for row in labelled if row in encoded.faults]
    left = {names[row] for row in encoded.usable.tolist()}
    if not lost:
        return ""
    sizes = dict(zip(*np.unique([names[row] for row in labelled], return_counts=True), strict=True))
    # A class of one row is more likely a repeated header or a row of units.
    gone = [str(name) for name, size in sizes.items() if name not in left and size > 1]
    share = 1 - len(lost) / len(labelled)
    if not gone and (share >= _LARGE_PART or len(lost) < 3):
        return ""
    costs = {
        wanted.name: encoding.encoded_column(column, wanted)[1][lost].sum()
        for column, wanted in zip(columns, schema.inputs, strict=True)
    }
    costliest = sorted(filter(costs.__getitem__, costs), key=costs.__getitem__, reverse=True)
    causes = first_few(costliest, _NAMED, lambda name: f"{quoted(name)} ({costs[name]:,})")
    fill = "" if schema.fill_blanks else "fill the blank cells (--fill-blanks), or "
    loss = (
        f"Only {len(labelled) - len(lost):,} of the {len(labelled):,} rows of {table.name} can be "
        f"used{f', and none of class {listed(gone)}' if gone else ''}."
    )
    if not left:
        line, why = encoded.lines[lost[0]], encoded.faults[lost[0]]
        loss = f"{table.name} has no usable rows. On line {line}: {why}."
    note = (
        f"{loss} These columns lack a usable value in the most rows: {causes}. To use more rows, "
        f"{fill}leave such columns out (--columns)."
    )
    if not left or (is_training and (share < _SMALL_PART or (gone and len(left) < 2))):
        raise KvisError(" ".join((note, *encoded.notes)))
    return note


def _leak_notes(table: Table, label: Column, columns: Sequence[Column]) -> list[str]:
    notes = [
        f"The feature {quoted(column.name)} seems to hold {remark}, and may give the label away."
        for column in columns
        if (remark := id_remark(table, column))
    ]
    run = one_hot_label.run_around(table, label) if label.place else []
    if len(table) >= 2 * len(run) and (others := [c.name for c in run if c in columns]):
        notes.append(
            f"The label {quoted(label.name)} and {listed(others)} are one-hot columns, so these "
            "features give it away. Leave them out (--columns), or take all as the label "
            f'(--label "{one_hot_label.name_of([c.name for c in run])}").'
        )
    return notes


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
