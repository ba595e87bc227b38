"""`kvis predict`."""

import io
import sys
from argparse import Namespace
from pathlib import Path

from kvis.cli import sources
from kvis.cli.progress import say, warn, with_progress
from kvis.core.errors import KvisError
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
from kvis.project import Project, predicting
from kvis.project.opening import model_project, read_any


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
    name, *more = arguments.data
    if more or sources.is_images(name, arguments.sheet):
        if not (isinstance(model, Project) and model.experiment.kind == "images"):
            given = "only one DATA" if more else f"not images such as {name}"
            raise KvisError(f"{path.name} takes rows of numbers, and {given}.")
        lines = _for_images(*_trained(model, path, arguments.device), arguments.data)
    else:
        lines = _for_rows(model, path, name, arguments)
    # In a narrower encoding, such as a pipe's on Windows, two classes could both become "?".
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Paths need not be UTF-8.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    return [" ".join(line.splitlines()) for line in lines]


def _trained(project: Project, path: Path, device: str) -> tuple[Experiment, Fitted]:
    experiment = with_progress(project.with_model(device), "training").experiment
    if experiment.trained is None:
        raise KvisError(f"{path.name} has no model. {experiment.obstacle}")
    return experiment, experiment.trained.fitted


def _for_rows(model: Project | ModelFile, path: Path, name: str, arguments: Namespace) -> list[str]:
    source = sources.read(name, arguments.sheet, arguments)
    if arguments.sheet is None:
        warn(sources.sheet_note(source))
    if isinstance(model, ModelFile):
        model, note = _widened(model, path, source)
        if note:
            say(note)
    experiment, fitted = _trained(model, path, arguments.device)
    if isinstance(source, Project):
        return _for_data(experiment, fitted, source.experiment.data)
    predictions = with_progress(predicting.predict(experiment, fitted, source), "predicting")
    warn(predictions.warnings)
    return predictions.labels


def _for_data(experiment: Experiment, fitted: Fitted, data: Dataset) -> list[str]:
    data = with_progress(data.as_input_for(experiment.data), "resizing")
    if isinstance(data, ImageSet):
        steps = predicting.predict_batch(experiment, fitted, data.batch())
        return with_progress(steps, "predicting").labels
    return experiment.task.texts(experiment.data, fitted.predict(data.X))


def _for_images(experiment: Experiment, fitted: Fitted, names: list[str]) -> list[str]:
    if len(names) == 1 and sources.is_built_in(names[0]):
        return _for_data(experiment, fitted, sources.load_images(names[0]).dataset)
    steps = predicting.predict_images(experiment, fitted, list(map(Path, names)))
    predictions = with_progress(steps, "predicting")
    sources.list_skipped(predictions.skipped)
    warn(predictions.warnings)
    if not predictions.paths:
        return predictions.labels
    pairs = zip(map(str, predictions.paths), predictions.labels, strict=True)
    return ["\t".join(cell.replace("\t", " ") for cell in pair) for pair in pairs]


def _widened(model: ModelFile, path: Path, source: Source | Project) -> tuple[Project, str]:
    """Widen the model to the data, as its file omits features that are 0 in every vector."""
    if isinstance(source, libsvm.SparseRows):
        return model_project(model, path, source)
    if isinstance(source, Table) and source.has_header:
        named = [name for name in source.columns if name.lower() not in LABEL_NAMES]
        if len(named) < len(source.columns):
            return model_project(model, path, width=len(named))
    return model_project(model, path)
