"""The kinds of file that can be exported, and writing the data, models and predictions."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.files import save, write_together
from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.images.files import printable
from kvis.data.images.imageset import ImageSet
from kvis.data.imported import shortest
from kvis.data.sources import Source
from kvis.data.tables.cells import guarded_row
from kvis.data.tables.delimited import Cell, Verbatim, csv_bytes, data_rows
from kvis.data.tables.rows import Rows
from kvis.data.tables.table import Table
from kvis.engine.experiment import Experiment
from kvis.engine.trained import Trained
from kvis.models.fitted import Fitted
from kvis.models.svm.libsvm import check_fits_file, model_text, range_text
from kvis.models.svm.single import OneClassModel
from kvis.plots.text import figure
from kvis.project.predicting import Predictions

FIGURES = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document"}
MAC_PROGRAMS = "/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin"
ANIMATIONS = {".gif": "GIF animation", ".webp": "WebP animation", ".mp4": "MP4 video"}
DATA = {".csv": "CSV table", ".libsvm": "LIBSVM data"}
LABELS = {".csv": "CSV table"}
MODELS = {".model": "LIBSVM model"}
NETWORKS = {".onnx": "ONNX network"}
WEB_PAGES = {".html": "Web page"}
SCRIPTS = {".py": "Python script"}
MOST_ANIMATION_PIXELS = 1920 * 1200


def animation_formats() -> dict[str, str]:
    """The animation formats that this computer can write: MP4 needs ffmpeg."""
    return {s: title for s, title in ANIMATIONS.items() if s != ".mp4" or find_ffmpeg()}


def find_ffmpeg() -> str | None:
    """An app that the Finder starts lacks the shell's path, and so Homebrew's and MacPorts'."""
    folders = [*os.get_exec_path(), *(MAC_PROGRAMS if sys.platform == "darwin" else ())]
    return shutil.which("ffmpeg", path=os.pathsep.join(folders))


def suffix_among(formats: dict[str, str], path: Path) -> str:
    if path.suffix.lower() not in formats:
        raise KvisError(f"Cannot export {path.name}: end its name in {', '.join(formats)}.")
    return path.suffix.lower()


def save_data(experiment: Experiment, path: Path) -> Steps[str]:
    """Write all the points, held out or not, in their own units."""
    yield None
    check_format(experiment, path, "data")
    if suffix_among(DATA, path) == ".csv":
        content, note = csv_bytes(data_rows(experiment.data)), ""
    else:
        text, note = libsvm.data_text(experiment.data)
        content = text.encode()
    return (yield from save(path, content, note))


def save_labels(experiment: Experiment, path: Path) -> Steps[str]:
    """Each image's path within its folder, or else its number, and its class if it has one."""
    yield None
    data = experiment.data
    assert isinstance(data, ImageSet)
    names = [name or row + 1 for row, name in enumerate((*data.names, *data.unsorted.names))]
    labels = [data.classes[label] for label in data.y] + [""] * len(data.unsorted)
    header = "file" if any(data.names) or any(data.unsorted.names) else "image", "label"
    return (yield from save(path, csv_bytes([header, *zip(names, labels, strict=True)])))


def save_libsvm_model(experiment: Experiment, path: Path) -> Steps[str]:
    yield None
    check_format(experiment, path, "model")
    check_fits_file(experiment.model)
    fitted, first = trained_of(experiment).fitted, experiment.data.schema.first_index
    numbers, key = libsvm.class_numbers(experiment.data.classes)
    text = model_text(fitted.model, numbers, first, threshold=fitted.threshold)
    note, ranges = " ".join(filter(None, _model_notes(fitted, key))), path.with_suffix(".range")
    scaled = experiment.preparation.scale != "none"
    if scaled and first == 0:
        raise KvisError("A range file cannot hold feature 0: svm-scale counts from 1.")
    if not scaled and ranges.is_file():  # not deleted, as it may be the user's own
        raise KvisError(
            f"This model takes unscaled data, but {ranges.name} would be applied to it when it is "
            "opened. Choose another name, or move that file."
        )
    if not scaled:
        return (yield from save(path, text.encode(), note))
    yield None
    write_together({path: text.encode(), ranges: range_text(fitted.scaler, first).encode()})
    return f"Saved {path}. Scale data for it with: svm-scale -r {ranges.name}. {note}".strip()


def _model_notes(fitted: Fitted, key: str) -> Iterator[str]:
    if fitted.model.task == "classify":
        yield key
    if fitted.threshold:
        yield f"Its rho includes the threshold, {figure(fitted.threshold)}."
    if fitted.threshold and fitted.has_probabilities:
        yield "With -b 1, svm-predict ignores that, and names the likelier class."
    if isinstance(fitted.model, OneClassModel) and fitted.model.marks is not None:
        yield "Old versions of LIBSVM, such as 3.24, read it only with probability=off."


def check_format(experiment: Experiment, path: Path, what: str) -> None:
    if what not in (data := experiment.data).exports:
        raise KvisError(
            f"Cannot export {path.name}: that format is for points, not {data.kind}. "
            + data.export_advice
        )


def trained_of(experiment: Experiment) -> Trained:
    if experiment.trained is None:
        raise KvisError(f"There is no trained model to export. {experiment.obstacle}".strip())
    return experiment.trained


def image_predictions_csv(predictions: Predictions, title: str = "predicted class") -> bytes:
    """Each file, or each packed image's number, with a label, a score and any probabilities."""
    files = [printable(str(path)) for path in predictions.paths]
    names: Sequence[Cell] = files or range(1, len(predictions.labels) + 1)
    numbers = _number_columns(predictions, ".")
    header = "file" if files else "image", title, *numbers
    return csv_bytes([header, *zip(names, predictions.labels, *numbers.values(), strict=True)])


def with_predictions(source: Source, predictions: Predictions, experiment: Experiment) -> bytes:
    """The source's own rows and delimiter as CSV, with a predicted label and its numbers added."""
    delimiter = source.delimiter if isinstance(source, Table) else ","
    delimiter = "," if delimiter in ("", " ") else delimiter
    mark = source.decimal_mark if isinstance(source, Table) else "."
    header, *rows = _original_rows(source, experiment)
    width = max(map(len, (header, *rows)))

    def padded(cells: Sequence[Cell]) -> list[Cell]:
        return [*cells, *[""] * (width - len(cells))]

    numbers = _number_columns(predictions, mark)
    titles = [experiment.task.prediction_title(experiment.data.schema.label), *numbers]
    titles = [_unused(title, header) for title in titles]
    added = zip(rows, predictions.labels, *numbers.values(), strict=True)
    lines = ([*padded(row), *cells] for row, *cells in added)
    if not experiment.task.has_strengths:  # the predictions are numbers, and the only scores
        values = zip(rows, predictions.labels, strict=True)
        lines = ([*padded(row), Verbatim(value.replace(".", mark))] for row, value in values)
        titles = titles[:1]
    return csv_bytes([[*padded(header), *titles], *lines], delimiter)


def _number_columns(predictions: Predictions, decimal_mark: str) -> dict[str, list[Verbatim]]:
    chances = {f"P({name})": values for name, values in predictions.probabilities.items()}
    return {
        title: [Verbatim(_score_text(value).replace(".", decimal_mark)) for value in values]
        for title, values in ({"score": predictions.scores} | chances).items()
    }


def _score_text(score: float) -> str:
    return "" if np.isnan(score) else f"{score + 0.0:.6g}"


def _unused(title: str, taken: Sequence[Cell]) -> str:
    names = chain([title], (f"{title} ({copy})" for copy in count(2)))
    return next(name for name in names if name not in taken)


def _original_rows(source: Source, experiment: Experiment) -> Iterator[Sequence[Cell]]:
    if isinstance(source, Table):
        layout = source.layout
        header = layout.header or [f"column {n + 1}" for n in range(layout.width)]
        lines: Iterable[list[str]] = chain([header], (row.cells for row in layout.body))
        if (index := source.index) and not isinstance(layout.body, Rows):  # it has no place there
            names = chain([index.name], index.cells)
            lines = ([name, *cells] for name, cells in zip(names, lines, strict=True))
        for cells in lines:
            yield list(map(Verbatim, guarded_row(cells)))
        return
    schema = experiment.data.schema
    yield [schema.label, *schema.features]
    for lead, row in zip(source.leads, source.encoded(schema).X, strict=True):
        yield [" ".join(map(shortest, lead)), *row.tolist()]
