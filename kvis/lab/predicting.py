"""Applying a trained model to new rows, by the steps that its training rows went through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Steps
from kvis.data.imported import shortest, skipped_rows, skipped_summary
from kvis.data.schema import Encoded
from kvis.data.sources import Source, encode
from kvis.data.tables import Table
from kvis.data.tables.cells import guarded_row
from kvis.data.tables.writing import Cell, Verbatim, csv_bytes
from kvis.expressions import FormulaError
from kvis.lab.experiment import Experiment
from kvis.models.fitted import Fitted


@dataclass(frozen=True)
class Predictions:
    labels: list[str]  # empty for an unusable row
    scores: list[float]  # f for two classes, else the winner's lead; NaN for an unusable row
    warnings: tuple[str, ...]


def complete(experiment: Experiment, encoded: Encoded) -> Array:
    """The rows with their blanks filled from the training rows."""
    if not encoded.blanks.any():
        return encoded.X
    data = experiment.data.take(~experiment.held_out)
    return data.schema.filled(encoded.X, encoded.blanks, data.X, data.blanks)


def predict(experiment: Experiment, fitted: Fitted, source: Source) -> Steps[Predictions]:
    yield None
    encoded = encode(source, experiment.data.schema)
    X, usable = complete(experiment, encoded), encoded.usable
    winners, scores = np.full(len(X), -1), np.full(len(X), np.nan)
    for block in blocks(len(usable), 1, cells=1024):
        yield block.start / len(usable)
        rows = usable[block]
        with np.errstate(all="ignore"):  # one wild row must not cost the others their answers
            values = fitted.model.scores(fitted.scaler(X[rows]))
        finite = np.isfinite(values).all(axis=0)
        winners[rows[finite]], scores[rows[finite]] = fitted.model.decide(values[:, finite])
    overflows = {
        row: _why_no_value(fitted, X[[row]]) for row in usable[winners[usable] < 0].tolist()
    }
    encoded = replace(encoded, faults={**encoded.faults, **overflows})
    if len(fitted.model.labels) == 2:
        scores[winners == fitted.model.labels[0]] *= -1
    names = (*experiment.data.classes, "")
    warnings = filter(None, (skipped_summary(skipped_rows(encoded), source.name), *encoded.notes))
    return Predictions([names[w] for w in winners.tolist()], scores.tolist(), tuple(warnings))


def with_predictions(source: Source, predictions: Predictions, experiment: Experiment) -> bytes:
    """The source's rows as they were, in its own delimiter, with a label and a score added."""
    delimiter = source.delimiter if isinstance(source, Table) else ","
    delimiter = "," if delimiter == " " else delimiter
    mark = source.decimal_mark if isinstance(source, Table) else "."
    header, *rows = _original_rows(source, experiment)
    width = max(map(len, (header, *rows)))

    def padded(cells: Sequence[Cell]) -> list[Cell]:
        return [*cells, *[""] * (width - len(cells))]

    titles = [f"predicted {experiment.data.schema.label}", "score"]
    titles = [_unused(title, header) for title in titles]
    scores = (
        "" if np.isnan(s) else f"{s + 0.0:.6g}".replace(".", mark) for s in predictions.scores
    )
    added = zip(rows, predictions.labels, scores, strict=True)
    lines = ([*padded(row), label, Verbatim(score)] for row, label, score in added)
    return csv_bytes([[*padded(header), *titles], *lines], delimiter)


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


def _why_no_value(fitted: Fitted, row: Array) -> str:
    try:
        with np.errstate(all="ignore"):
            fitted.model.check_domain(fitted.scaler(row))
    except FormulaError:
        return "the typed formula has no value there"
    return "the model's values overflow"
