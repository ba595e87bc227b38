"""Applying a trained model to new rows or images, prepared as its training data was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps, within
from kvis.data.images.batch import ImageBatch
from kvis.data.images.files import File
from kvis.data.images.imageset import ImageSet
from kvis.data.images.levels import levels_notes
from kvis.data.images.reading import holds_packed, read_unsorted
from kvis.data.images.scan import FolderScan
from kvis.data.imported import Skipped, skipped_rows, skipped_summary
from kvis.data.schema import Encoded
from kvis.data.sources import Source, encode
from kvis.engine.experiment import Experiment
from kvis.expressions.tree import FormulaError
from kvis.models.fitted import Fitted

_IMAGES_AT_ONCE = 16


@dataclass(frozen=True)
class Predictions:
    labels: list[str]  # empty for an unusable row
    scores: list[float]  # f for two classes, else the winner's lead; NaN for an unusable row
    warnings: tuple[str, ...] = ()
    paths: Sequence[Path] = ()  # one for each label, if they are of separate image files
    skipped: tuple[Skipped, ...] = ()


def complete(experiment: Experiment, encoded: Encoded) -> Array:
    """The rows with their blanks filled from the training rows."""
    if not encoded.blanks.any():
        return encoded.X
    data = experiment.data.take(~experiment.held_out)
    return data.schema.filled(encoded.X, encoded.blanks, data.X, data.blanks)


def predict(experiment: Experiment, fitted: Fitted, source: Source) -> Steps[Predictions]:
    yield None
    if isinstance(experiment.data, ImageSet):
        raise KvisError(f"The model takes images, and {source.name} holds rows of numbers.")
    encoded = encode(source, experiment.data)
    X, usable = complete(experiment, encoded), encoded.usable
    labels, scores = np.full(len(X), "", dtype=object), np.full(len(X), np.nan)
    for block in blocks(len(usable), 1, cells=1024):
        yield block.start / len(usable)
        rows = usable[block]
        with np.errstate(all="ignore"):  # an overflow in one row must not stop the others
            values = fitted.model.scores(fitted.scaler(X[rows]))
        finite = np.isfinite(values).all(axis=0)
        labels[rows[finite]], scores[rows[finite]] = _decided(experiment, fitted, values[:, finite])
    failed = usable[np.isnan(scores[usable])].tolist()
    overflows = {row: _why_no_value(fitted, X[[row]]) for row in failed}
    encoded = replace(encoded, faults={**encoded.faults, **overflows})
    warnings = filter(None, (skipped_summary(skipped_rows(encoded), source.name), *encoded.notes))
    return Predictions(labels.tolist(), scores.tolist(), tuple(warnings))


def predict_batch(experiment: Experiment, fitted: Fitted, batch: ImageBatch) -> Steps[Predictions]:
    """The batch must have the same size and colours as the experiment's images."""
    labels, scores = np.empty(len(batch), object), np.empty(len(batch))
    for rows in blocks(len(batch), 1, cells=fitted.model.images_at_once):
        yield rows.start / len(batch)
        values = fitted.scores(fitted.model.read(batch.take(rows)))
        labels[rows], scores[rows] = _decided(experiment, fitted, values)
    return Predictions(labels.tolist(), scores.tolist())


def predict_images(
    experiment: Experiment, fitted: Fitted, paths: Sequence[Path]
) -> Steps[Predictions]:
    """Every image in these files and folders, a few at a time. A damaged one gets no label."""
    yield None
    data = experiment.data
    if not isinstance(data, ImageSet):
        raise KvisError("The model takes rows of numbers, not images.")
    if holds_packed(paths):
        read = yield from within(read_unsorted(paths, data), 0, 0.1)
        found = yield from within(predict_batch(experiment, fitted, read.dataset.unsorted), 0.1, 1)
        return replace(found, warnings=(*read.notes, *found.warnings))
    with FolderScan(paths) as scan:
        files, answers = (yield from scan.images()), dict[File, tuple[str, float]]()
        for block in blocks(len(files), 1, cells=_IMAGES_AT_ONCE):
            originals, share = {}, block.start / len(files)
            for file in files[block]:
                yield share
                if original := scan.original(file, data.levels):
                    originals[file] = original
            framing = data.framing.of_originals(list(originals.values()), [""] * len(originals))
            batch = yield from within(framing, share, share)
            found = yield from within(predict_batch(experiment, fitted, batch), share, share)
            answers |= zip(originals, zip(found.labels, found.scores, strict=True), strict=True)
    if not answers:
        raise scan.nothing_read()
    labels, scores = zip(*(answers.get(file, ("", np.nan)) for file in files), strict=True)
    notes = (
        skipped_summary(scan.skipped, scan.name),
        *levels_notes(data.levels, scan.spans.values()),
    )
    named = [file.path for file in files]
    return Predictions(list(labels), list(scores), tuple(filter(None, notes)), named, scan.skipped)


def _decided(experiment: Experiment, fitted: Fitted, scores: Array) -> tuple[list[str], Array]:
    task, model = experiment.task, fitted.model
    return task.texts(experiment.data, model.predict(scores)), task.strengths(model, scores)


def _why_no_value(fitted: Fitted, row: Array) -> str:
    try:
        with np.errstate(all="ignore"):
            fitted.model.check_domain(fitted.scaler(row))
    except FormulaError:
        return "the typed formula has no value there"
    return "the model's values overflow"
