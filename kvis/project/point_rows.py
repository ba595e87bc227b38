"""Tables of numbers with a row for each point."""

from collections.abc import Iterable, Mapping, Sequence

from kvis.core.arrays import Array
from kvis.data.tables.delimited import Cell
from kvis.plots.context import PlotContext
from kvis.plots.rows.columns import file_rows, id_columns

Rows = list[Sequence[Cell]]  # the first is the header


def by_point(context: PlotContext, rows: Array, titles: Iterable[str], values: Array) -> Rows:
    """Points are numbered as in the table of points."""
    target, cells = context.task.target_column(context.data, rows)
    columns = (rows + 1).tolist(), cells, *values.T.tolist()
    return [["point", target, *titles], *zip(*columns, strict=True)]


def with_ids(context: PlotContext, rows: Array, table: Rows) -> Rows:
    """With each row's ids and names after its number, or else with its line in the file."""
    data, place = context.data, list(table[0]).index("point") + 1
    columns = id_columns(data)
    added = file_rows(columns, rows) if columns else [()] * len(table)
    return [[*row[:place], *ids, *row[place:]] for row, ids in zip(table, added, strict=True)]


def of_columns(columns: Mapping[str, Array]) -> Rows:
    return [[*columns], *zip(*(values.tolist() for values in columns.values()), strict=True)]
