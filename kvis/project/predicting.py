"""Applying a trained model to new rows or images, prepared as its training data was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps, within
from kvis.data.images.batch import ImageBatch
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
from kvis.models.svm.single import OneClassModel

_IMAGES_AT_ONCE = 16


@dataclass(frozen=True)
class Predictions:
    labels: list[str]  # empty for an unusable row
    scores: list[float]  # f for two classes, else the winner's lead; NaN for an unusable row
    warnings: tuple[str, ...] = ()
    paths: Sequence[Path] = ()  # one for each label, if they are of separate image files
    skipped: tuple[Skipped, ...] = ()
    # By class, if they were asked for and the model has them; likewise NaN for an unusable row.
    probabilities: Mapping[str, list[float]] = field(default_factory=dict)


def probability_names(experiment: Experiment, fitted: Fitted) -> list[str]:
    """The labels that the model has probabilities for. Most models have none."""
    if isinstance(model := fitted.model, OneClassModel):
        return [] if model.marks is None else ["-1", "1"]
    labels = fitted.classifier.labels if fitted.has_probabilities else ()
    return [experiment.data.classes[label] for label in labels]


class _Collector:
    """Collects what a model says of some rows, a block at a time."""

    def __init__(
        self, experiment: Experiment, fitted: Fitted, count: int, with_probabilities: bool
    ) -> None:
        self._experiment, self._fitted = experiment, fitted
        self._classes = probability_names(experiment, fitted) if with_probabilities else []
        self._labels, self.scores = np.full(count, "", dtype=object), np.full(count, np.nan)
        self._chances = np.full((len(self._classes), count), np.nan)

    def add(self, rows: Array | slice, scores: Array) -> None:
        task, fitted = self._experiment.task, self._fitted
        self._labels[rows] = task.texts(self._experiment.data, fitted.predictions(scores))
        self.scores[rows] = task.strengths(fitted.model, scores)
        if self._classes and isinstance(fitted.model, OneClassModel):
            self._chances[1, rows] = fitted.model.usualness(scores)
            self._chances[0, rows] = 1 - self._chances[1, rows]
        elif self._classes:
            self._chances[:, rows] = fitted.classifier.probabilities(scores)

    def add_images(self, rows: Array, batch: ImageBatch) -> Steps[None]:
        fitted = self._fitted
        for block in blocks(len(batch), 1, cells=fitted.model.images_at_once):
            yield block.start / len(batch)
            self.add(rows[block], fitted.scores(fitted.model.read(batch.take(block))))

    def predictions(self, *warnings: str) -> Predictions:
        chances = dict(zip(self._classes, self._chances.tolist(), strict=True))
        labels, notes = self._labels.tolist(), tuple(filter(None, warnings))
        return Predictions(labels, self.scores.tolist(), notes, probabilities=chances)


def complete(experiment: Experiment, encoded: Encoded) -> Array:
    """The rows with their blanks filled from the training rows."""
    if not encoded.blanks.any():
        return encoded.X
    data = experiment.data.take(~experiment.held_out)
    return data.schema.filled(encoded.X, encoded.blanks, data.X, data.blanks)


def predict(
    experiment: Experiment, fitted: Fitted, source: Source, *, probabilities: bool = False
) -> Steps[Predictions]:
    yield None
    if isinstance(experiment.data, ImageSet):
        raise KvisError(f"The model takes images, and {source.name} holds rows of numbers.")
    encoded = encode(source, experiment.data)
    X, usable = fitted.with_blanks(complete(experiment, encoded), encoded.blanks), encoded.usable
    found = _Collector(experiment, fitted, len(X), probabilities)
    for block in blocks(len(usable), 1, cells=1024):
        yield block.start / len(usable)
        rows = usable[block]
        with np.errstate(all="ignore"):  # an overflow in one row must not stop the others
            values = fitted.model.scores(fitted.scaler(X[rows]))
        finite = np.isfinite(values).all(axis=0)
        found.add(rows[finite], values[:, finite])
    failed = usable[np.isnan(found.scores[usable])].tolist()
    overflows = {row: _why_no_value(fitted, X[[row]]) for row in failed}
    encoded = replace(encoded, faults={**encoded.faults, **overflows})
    return found.predictions(skipped_summary(skipped_rows(encoded), source.name), *encoded.notes)


def predict_rows(
    experiment: Experiment, fitted: Fitted, X: Array, *, probabilities: bool = False
) -> Steps[Predictions]:
    """X must have the experiment's features, and no blanks."""
    found = _Collector(experiment, fitted, len(X), probabilities)
    for rows in blocks(len(X), 1, cells=1024):
        yield rows.start / len(X)
        found.add(rows, fitted.scores(X[rows]))
    return found.predictions()


def predict_batch(
    experiment: Experiment, fitted: Fitted, batch: ImageBatch, *, probabilities: bool = False
) -> Steps[Predictions]:
    """The batch must have the same size and colours as the experiment's images."""
    found = _Collector(experiment, fitted, len(batch), probabilities)
    yield from found.add_images(np.arange(len(batch)), batch)
    return found.predictions()


def predict_images(
    experiment: Experiment, fitted: Fitted, paths: Sequence[Path], *, probabilities: bool = False
) -> Steps[Predictions]:
    """Every image in these files and folders, a few at a time. A damaged one gets no label."""
    yield None
    data = experiment.data
    if not isinstance(data, ImageSet):
        raise KvisError("The model takes rows of numbers, not images.")
    if holds_packed(paths):
        read = yield from within(read_unsorted(paths, data), 0, 0.1)
        batch = read.dataset.unsorted
        found = _Collector(experiment, fitted, len(batch), probabilities)
        yield from within(found.add_images(np.arange(len(batch)), batch), 0.1, 1)
        return found.predictions(*read.notes)
    with FolderScan(paths) as scan:
        files, count = (yield from scan.images()), 0
        found = _Collector(experiment, fitted, len(files), probabilities)
        for block in blocks(len(files), 1, cells=_IMAGES_AT_ONCE):
            originals, share = {}, block.start / len(files)
            for row, file in enumerate(files[block], block.start):
                yield share
                if original := scan.original(file, data.levels):
                    originals[row] = original
            framing = data.framing.of_originals(list(originals.values()), [""] * len(originals))
            batch = yield from within(framing, share, share)
            yield from within(found.add_images(np.array([*originals]), batch), share, share)
            count += len(batch)
    if not count:
        raise scan.nothing_read()
    predictions = found.predictions(
        skipped_summary(scan.skipped, scan.name), *levels_notes(data.levels, scan.spans.values())
    )
    return replace(predictions, paths=[file.path for file in files], skipped=scan.skipped)


def _why_no_value(fitted: Fitted, row: Array) -> str:
    try:
        with np.errstate(all="ignore"):
            fitted.model.check_domain(fitted.scaler(row))
    except FormulaError:
        return "the typed formula has no value there"
    return "the model's values overflow"
