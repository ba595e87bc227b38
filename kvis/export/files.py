"""The data, the model and the script as files. Each writer returns what to tell the user."""

from pathlib import Path

from kvis.core.errors import KvisError
from kvis.core.files import save, write_together
from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.tables.writing import csv_bytes, data_rows
from kvis.engine.experiment import Experiment
from kvis.engine.trained import Trained
from kvis.export.formats import DATA, suffix_among
from kvis.export.script import script_text
from kvis.models.svm.libsvm import model_text, range_text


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


def save_libsvm_model(experiment: Experiment, path: Path) -> Steps[str]:
    yield None
    check_format(experiment, path, "model")
    fitted, first = trained_of(experiment).fitted, experiment.data.schema.first_index
    numbers, note = libsvm.class_numbers(experiment.data.classes)
    text, ranges = model_text(fitted.model, numbers, first), path.with_suffix(".range")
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


def save_script(experiment: Experiment, path: Path) -> Steps[str]:
    yield None
    check_format(experiment, path, "script")
    return (yield from save(path, script_text(experiment, trained_of(experiment).step).encode()))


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
