"""Tables as people save them: file → text → rows of cells → Table → Selection → Dataset."""

from pathlib import Path

from kvis.data.tables.delimited import split_rows
from kvis.data.tables.importing import Imported, Skipped, to_dataset, to_test_dataset
from kvis.data.tables.selection import Selection, select
from kvis.data.tables.table import Table, table_from_rows
from kvis.data.tables.text import read_text

__all__ = [
    "Imported",
    "Selection",
    "Skipped",
    "Table",
    "read_table",
    "select",
    "to_dataset",
    "to_test_dataset",
]


def read_table(path: Path) -> Table:
    rows, delimiter = split_rows(read_text(path), path.name)
    return table_from_rows(rows, path.name, points_may_group=delimiter == ";")
