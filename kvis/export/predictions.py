"""Predictions as CSV files, beside the rows or the names of the images that they are for."""

from collections.abc import Iterator, Sequence
from itertools import chain, count

import numpy as np

from kvis.data.images.folders import printable
from kvis.data.imported import shortest
from kvis.data.sources import Source
from kvis.data.tables import Table
from kvis.data.tables.cells import guarded_row
from kvis.data.tables.writing import Cell, Verbatim, csv_bytes
from kvis.engine.experiment import Experiment
from kvis.project.predicting import ImagePredictions, Predictions


def image_predictions_csv(predictions: ImagePredictions) -> bytes:
    """Each file, or each packed image's number, with a label and a score."""
    files = [printable(str(path)) for path in predictions.paths]
    names: Sequence[Cell] = files or range(1, len(predictions.labels) + 1)
    scores = (Verbatim(_score_text(score)) for score in predictions.scores)
    header = "file" if files else "image", "predicted class", "score"
    return csv_bytes([header, *zip(names, predictions.labels, scores, strict=True)])


def with_predictions(source: Source, predictions: Predictions, experiment: Experiment) -> bytes:
    """The source's own rows and delimiter as CSV, with a predicted label and a score added."""
    delimiter = source.delimiter if isinstance(source, Table) else ","
    delimiter = "," if delimiter == " " else delimiter
    mark = source.decimal_mark if isinstance(source, Table) else "."
    header, *rows = _original_rows(source, experiment)
    width = max(map(len, (header, *rows)))

    def padded(cells: Sequence[Cell]) -> list[Cell]:
        return [*cells, *[""] * (width - len(cells))]

    titles = [f"predicted {experiment.data.schema.label}", "score"]
    titles = [_unused(title, header) for title in titles]
    scores = (_score_text(score).replace(".", mark) for score in predictions.scores)
    added = zip(rows, predictions.labels, scores, strict=True)
    lines = ([*padded(row), label, Verbatim(score)] for row, label, score in added)
    return csv_bytes([[*padded(header), *titles], *lines], delimiter)


def _score_text(score: float) -> str:
    return "" if np.isnan(score) else f"{score + 0.0:.6g}"


def _unused(title: str, taken: Sequence[Cell]) -> str:
    names = chain([title], (f"{title} ({copy})" for copy in count(2)))
    return next(name for name in names if name not in taken)


def _original_rows(source: Source, experiment: Experiment) -> Iterator[Sequence[Cell]]:
    if isinstance(source, Table):
        layout = source.layout
        header = layout.header or [f"column {n + 1}" for n in range(layout.width)]
        for cells in (header, *(row.cells for row in layout.body)):
            yield list(map(Verbatim, guarded_row(cells)))
        return
    schema = experiment.data.schema
    yield [schema.label, *schema.features]
    for lead, row in zip(source.leads, source.encoded(schema).X, strict=True):
        yield [" ".join(map(shortest, lead)), *row.tolist()]
