"""The table of points as a file."""

from pathlib import Path

import numpy as np

from kvis.core.errors import counted
from kvis.core.files import save
from kvis.core.steps import Steps
from kvis.data.tables.delimited import csv_bytes
from kvis.engine.experiment import Experiment
from kvis.export.files import suffix_among, trained_of
from kvis.plots.rows.columns import file_rows, table_columns
from kvis.plots.rows.query import RowQuery, listed_rows
from kvis.plots.rows.verdicts import Verdicts

ROWS = {".csv": "CSV table"}


def save_rows(
    experiment: Experiment, query: RowQuery, cell: tuple[int, int] | None, path: Path
) -> Steps[str]:
    """The rows that the query lists, with the file's own columns and the model's verdicts."""
    suffix_among(ROWS, path)
    data, held_out = experiment.data, experiment.held_out
    verdicts = yield from Verdicts.of(trained_of(experiment).fitted, data, np.arange(len(data)))
    columns = table_columns(data, held_out, verdicts)
    rows = listed_rows(query, columns, data, held_out, cell)
    note = f"It holds {counted(len(rows), 'row')}."
    return (yield from save(path, csv_bytes(file_rows(columns, rows)), note))
