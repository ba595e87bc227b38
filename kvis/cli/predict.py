"""`kvis predict`."""

import io
import sys
from argparse import Namespace
from pathlib import Path

from kvis.cli.progress import say, warn, with_progress
from kvis.cli.sources import points_for, read, sheet_note
from kvis.core.errors import KvisError
from kvis.data import libsvm
from kvis.data.sources import Source
from kvis.data.tables import Table
from kvis.data.tables.cells import LABEL_NAMES
from kvis.lab import predicting
from kvis.lab.opening import model_project, read_any
from kvis.lab.projects import Project
from kvis.models.svm.libsvm import ModelFile


def predict(arguments: Namespace) -> None:
    path: Path = arguments.model
    model = with_progress(read_any(path), f"reading {path}")
    if not isinstance(model, Project | ModelFile):
        raise KvisError(f"{path.name} is neither a project nor a LIBSVM model. MODEL comes first.")
    source = read(arguments.data, arguments.sheet)
    if arguments.sheet is None:
        warn(sheet_note(source))
    if isinstance(model, ModelFile):
        model, note = _widened(model, path, source)
        if note:
            say(note)
    experiment = with_progress(model.with_model(), "training").experiment
    if experiment.trained is None:
        raise KvisError(f"{path.name} has no model. {experiment.obstacle}")
    fitted = experiment.trained.fitted
    if isinstance(source, Project):
        winners = fitted.predict(points_for(source, experiment.data).X)
        labels = [experiment.data.classes[winner] for winner in winners]
    else:
        predictions = with_progress(predicting.predict(experiment, fitted, source), "predicting")
        warn(predictions.warnings)
        labels = predictions.labels
    # In a narrower encoding, such as a pipe's on Windows, two classes could both become "?".
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    for label in labels:
        print(" ".join(label.splitlines()))


def _widened(model: ModelFile, path: Path, source: Source | Project) -> tuple[Project, str]:
    """A feature that is 0 in every support vector is not in the file, but still counts."""
    if isinstance(source, libsvm.SparseRows):
        return model_project(model, path, source)
    if isinstance(source, Table) and source.has_header:
        named = [name for name in source.columns if name.lower() not in LABEL_NAMES]
        if len(named) < len(source.columns):
            return model_project(model, path, width=len(named))
    return model_project(model, path)
