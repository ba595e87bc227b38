"""Tables as people save them: lines or a sheet → rows of cells → Table → Selection → Dataset."""

from kvis.data.tables.delimited import parse_table
from kvis.data.tables.encoding import encode
from kvis.data.tables.selection import (
    Selection,
    first_guess,
    id_remark,
    select,
    to_dataset,
    to_test_dataset,
)
from kvis.data.tables.table import Table
from kvis.data.tables.workbook import WORKBOOK_SUFFIXES, read_workbook

__all__ = [
    "WORKBOOK_SUFFIXES",
    "Selection",
    "Table",
    "encode",
    "first_guess",
    "id_remark",
    "parse_table",
    "read_workbook",
    "select",
    "to_dataset",
    "to_test_dataset",
]
