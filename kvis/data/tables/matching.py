"""Finding the training table's columns in a table to test or to predict."""

from collections.abc import Sequence
from dataclasses import replace

from kvis.core.errors import KvisError, listed, quoted
from kvis.core.steps import finish
from kvis.data.imported import is_shortest_number
from kvis.data.schema import Schema
from kvis.data.tables import one_hot_label
from kvis.data.tables.cells import LABEL_NAMES, folded
from kvis.data.tables.encoding import one_hot
from kvis.data.tables.ids import counts_rows
from kvis.data.tables.labels import merged_spellings, row_labels
from kvis.data.tables.table import Column, Table, with_header


def matched(
    table: Table, schema: Schema, classes: Sequence[str], *, with_label: bool = False
) -> tuple[Table, list[Column]]:
    """The table's column for each of the schema's inputs, and last its label if that is asked for.

    They are matched by position if either side has no header. The table comes back too, with a
    note added or with a supposed header read as data.
    """
    if table.declared.question:
        raise KvisError(table.declared.question)
    label = one_hot_label.members(schema.label, schema.file_columns)
    names = [column.name for column in schema.inputs] + (list(label) if with_label else [])
    if _header_is_data(table, schema):
        table = finish(with_header(table, has_header=False))
    found = [_named(table, name) for name in names] if table.has_header else [None] * len(names)
    columns = [column for column in found if column]
    if len(columns) < len(names):
        if table.has_header and schema.named:
            missing = [name for name, column in zip(names, found, strict=True) if column is None]
            raise KvisError(
                f"{table.name} has no column {listed(missing)}, which the model needs. "
                f"Its columns are {listed(table.columns)}."
            )
        table, in_place = _by_position(table, schema, classes, label, names)
        columns = [in_place[name] for name in names]
    if with_label:
        columns[-len(label) :] = [one_hot_label.joined(label, columns[-len(label) :])]
    return table, columns


def _named(table: Table, name: str) -> Column | None:
    """The column of that name, or else the only similar one: x1 and X1 both match x₁."""
    if name in table.by_name:
        return table.by_name[name]
    alike = [column for column in table.by_name.values() if folded(column.name) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def _header_is_data(table: Table, schema: Schema) -> bool:
    """In a short table of words, only the training data can tell a first row from a header."""
    header = table.layout.header
    if not header or table.layout.header_row is None or not all(c.levels for c in schema.inputs):
        return False
    return all(one_hot(header, column).any() for column in schema.inputs)


def _by_position(
    table: Table, schema: Schema, classes: Sequence[str], label: Sequence[str], names: list[str]
) -> tuple[Table, dict[str, Column]]:
    inputs = [column.name for column in schema.inputs]
    whole = list(schema.file_columns or (*inputs, schema.label))
    present = list(table.by_name.values())
    if not schema.file_columns:  # a column named like a label may be anywhere: move it last
        present.sort(key=lambda column: column.name.lower() in LABEL_NAMES)
    layouts = [whole, [name for name in whole if name not in label], inputs]
    starts = (0, 1) if len(table) > 1 and counts_rows(present[0]) else (0,)
    readings = [
        (start, dict(zip(layout, present[start:], strict=True)))
        for start in starts
        for layout in layouts
        if len(layout) == len(present) - start and set(names) <= set(layout)
    ]
    if not readings:
        raise KvisError(
            f"{table.name} has {len(present)} columns and the training data has {len(whole)}, with "
            "the label. Give both a header, or the same columns."
        )
    if not classes:  # so take a first column that counts the rows for what it seems
        readings.sort(key=lambda reading: -reading[0])
    fitting = [pair for pair in readings if _fits(pair[1].get(schema.label), classes)]
    start, in_place = (fitting or readings)[0]
    note = f"The first column of {table.name} is taken for row numbers." if start else ""
    if not fitting and schema.label not in names:
        note = (
            f"{quoted(in_place[schema.label].name)} of {table.name} stands in the label's place, "
            "but holds no known class. If the columns are not the training table's, add a header."
        )
    return replace(table, notes=(*table.notes, note) if note else table.notes), in_place


def _fits(label: Column | None, classes: Sequence[str]) -> bool:
    """Whether a supposed label column is blank, or mostly holds known classes."""
    if label is None or not len(label.counts):
        return True
    if not classes:  # the label holds values, and a column of them cannot be told from a feature
        return label.is_numeric
    cells = row_labels(label, label.is_numeric and all(map(is_shortest_number, classes)))
    known = sum(name in classes for name in merged_spellings(cells, classes))
    return 2 * known > label.counts.sum()
