"""`kvis predict`."""

import io
import math
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from kvis.cli import sources
from kvis.cli.progress import say, warn, warn_of_left_out, with_progress
from kvis.core.errors import KvisError, quoted
from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.data.images.reading import is_images
from kvis.data.sources import Source
from kvis.data.tables.cells import LABEL_NAMES
from kvis.data.tables.table import Table
from kvis.engine.experiment import Experiment
from kvis.models.fitted import Fitted
from kvis.models.svm.libsvm import ModelFile
from kvis.models.svm.single import SvrModel
from kvis.plots.threshold import NO_PROBABILITIES, threshold_text
from kvis.project import Project, is_project, predicting
from kvis.project.opening import model_project, read_any
from kvis.project.predicting import Predictions


def predict(arguments: Namespace) -> list[str]:
    path: Path = arguments.model
    model = None if is_images(path) else with_progress(read_any(path), f"reading {path}")
    if not isinstance(model, Project | ModelFile):
        raise KvisError(f"{path.name} is neither a project nor a LIBSVM model. MODEL comes first.")
    if isinstance(model, Project) and not model.experiment.data.has_rows:
        raise KvisError(
            f"{path.name} holds a network that plays a game, and labels no rows. Export a .gif to "
            "watch it, or give it frames in Python with kvis.load."
        )
    warn_of_left_out(model)
    name, *more = arguments.data
    if more or sources.is_images(name, arguments.sheet):
        if not (isinstance(model, Project) and model.experiment.kind == "images"):
            given = "only one DATA" if more else f"not images such as {name}"
            raise KvisError(f"{path.name} takes rows of numbers, and {given}.")
        steps = _for_images(model, arguments.data, arguments)
    else:
        steps = _for_rows(model, name, arguments)
    predictions = with_progress(steps, "predicting")
    if isinstance(model, ModelFile):  # its classes are in the order that training met them
        rising = sorted(predictions.probabilities.items(), key=lambda column: int(column[0]))
        predictions = replace(predictions, probabilities=dict(rising))
    sources.list_skipped(predictions.skipped)
    warn(predictions.warnings)
    if predictions.probabilities:
        _describe_probabilities(predictions)
    # In a narrower encoding, such as a pipe's on Windows, two classes could both become "?".
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Paths need not be UTF-8.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    return [" ".join(line.splitlines()) for line in _lines(predictions)]


def _trained(project: Project, arguments: Namespace) -> tuple[Experiment, Fitted]:
    experiment = with_progress(project.with_model(arguments.device), "training").experiment
    if experiment.trained is None:
        raise KvisError(f"{arguments.model.name} has no model. {experiment.obstacle}")
    fitted = experiment.trained.fitted
    if arguments.probabilities and not predicting.probability_names(experiment, fitted):
        say(_in_place_of_probabilities(fitted, arguments.model))
    if fitted.threshold:
        name = experiment.data.classes[fitted.classifier.labels[1]]
        say(f"The threshold is moved: {quoted(name)} where f(x) > {threshold_text(fitted)}.")
    return experiment, fitted


def _in_place_of_probabilities(fitted: Fitted, path: Path) -> str:
    """A regression's errors, as `svm-predict -b 1` describes them. Raises for any other model."""
    model, hint = fitted.model, "" if is_project(path) else " In LIBSVM, that is svm-train -b 1."
    if isinstance(model, SvrModel) and model.laplace is not None:
        return f"The errors have about the density exp(−|error|/σ)/2σ, with σ = {model.laplace:g}."
    if model.task == "classify":
        raise KvisError(NO_PROBABILITIES + hint)
    raise KvisError(
        f"--probabilities is for classes, and {path.name} has none. An SVM for values or outliers "
        f"needs probability=on.{hint}"
    )


def _for_rows(model: Project | ModelFile, name: str, arguments: Namespace) -> Steps[Predictions]:
    source = sources.read(name, arguments.sheet, arguments)
    if arguments.sheet is None:
        warn(sources.sheet_note(source))
    if isinstance(model, ModelFile):
        model, note = _widened(model, arguments.model, source)
        if note:
            say(note)
    if isinstance(source, Project):
        return _for_data(model, source.experiment.data, arguments)
    trained = _trained(model, arguments)
    return predicting.predict(*trained, source, probabilities=arguments.probabilities)


def _for_data(model: Project, data: Dataset, arguments: Namespace) -> Steps[Predictions]:
    trained, wanted = _trained(model, arguments), arguments.probabilities
    data = with_progress(data.as_input_for(trained[0].data), "resizing")
    if isinstance(data, ImageSet):
        return predicting.predict_batch(*trained, data.batch(), probabilities=wanted)
    return predicting.predict_rows(*trained, data.X, probabilities=wanted)


def _for_images(model: Project, names: list[str], arguments: Namespace) -> Steps[Predictions]:
    if len(names) == 1 and sources.is_built_in(names[0]):
        return _for_data(model, sources.load_images(names[0]).dataset, arguments)
    trained, paths = _trained(model, arguments), list(map(Path, names))
    return predicting.predict_images(*trained, paths, probabilities=arguments.probabilities)


def _lines(predictions: Predictions) -> list[str]:
    """A label, after its image's path and before its probabilities. An unusable row has neither."""
    rows = [[label] for label in predictions.labels]
    for chances in predictions.probabilities.values():
        for row, chance in zip(rows, chances, strict=True):
            row += [] if math.isnan(chance) else [f"{chance:.6g}"]
    for row, path in zip(rows, predictions.paths, strict=False):
        row.insert(0, str(path))
    return ["\t".join(c.replace("\t", " ") for c in row) if row[1:] else row[0] for row in rows]


def _describe_probabilities(predictions: Predictions) -> None:
    by_class = predictions.probabilities
    say(f"The probabilities are those of: {', '.join(map(quoted, by_class))}.")
    best = np.max(list(by_class.values()), axis=0)
    rows = enumerate(predictions.labels)
    if count := sum(by_class[label][row] < best[row] for row, label in rows if label in by_class):
        say(
            f"The label is the model's decision, which for {count:,} of {len(best):,} is not the "
            "likeliest class."
        )


def _widened(model: ModelFile, path: Path, source: Source | Project) -> tuple[Project, str]:
    """Widen the model to the data, as its file omits features that are 0 in every vector."""
    if isinstance(source, libsvm.SparseRows):
        return model_project(model, path, source)
    if isinstance(source, Table) and source.has_header:
        named = [name for name in source.columns if name.lower() not in LABEL_NAMES]
        if len(named) < len(source.columns):
            return model_project(model, path, width=len(named))
    return model_project(model, path)
