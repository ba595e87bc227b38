"""Reading any file that a user may open: rows of data, images, a project, or a LIBSVM model."""

from dataclasses import replace
from pathlib import Path

from kvis.core.errors import KvisError
from kvis.core.files import absolute
from kvis.core.steps import Steps
from kvis.data.compressed import COMPRESSED_SUFFIXES
from kvis.data.images.reading import is_images, read_images
from kvis.data.imported import Imported
from kvis.data.libsvm import Ranges, SparseRows, schema_of
from kvis.data.limits import read_bytes
from kvis.data.sources import BINARY_SUFFIXES, Source, parse_text, read_source
from kvis.data.text import decoded, lines_of
from kvis.models.svm.libsvm import ModelFile, is_model, parse_model
from kvis.project import Project, is_project, read_project
from kvis.project.archive import ANSWERS_SUFFIX, LESSON_SUFFIX


def read_any(
    path: Path, sheet: str | None = None, encoding: str | None = None
) -> Steps[Source | Imported | Project | ModelFile]:
    """Images are returned as an `Imported` that holds an `ImageSet`."""
    yield None
    if path.suffix.lower() == LESSON_SUFFIX:
        raise KvisError(
            f"{path.name} is a lesson. Open it, and save one of its steps as a project."
        )
    if path.suffix.lower() == ANSWERS_SUFFIX:
        raise KvisError(
            f"{path.name} holds a student's answers. To read them, use Learn ▸ Mark a Folder of "
            "Answers, or kvis marks."
        )
    if sheet is None and is_images(path):
        return (yield from read_images([path]))
    if is_project(path) and sheet is None:
        return read_project(path)
    if sheet is not None or path.suffix.lower() in (*BINARY_SUFFIXES, *COMPRESSED_SUFFIXES):
        return (yield from read_source(path, sheet, encoding))
    text = decoded(read_bytes(path), path.name, encoding)  # read once, as it may be a pipe
    if is_model(text.text):
        return (yield from parse_model(lines_of(text.text, path.name), path.name))
    source = yield from parse_text(text, path.name, path.suffix.lower())
    return replace(source, path=absolute(path))


def model_project(
    file: ModelFile, path: Path, *data: SparseRows, width: int = 0
) -> tuple[Project, str]:
    """A LIBSVM model as a project. A .range file beside it is applied, with a note saying so."""
    beside = path.with_suffix(".range")
    if not beside.is_file():
        return Project.of_libsvm_model(file, *data, width=width), ""
    text = decoded(read_bytes(beside), beside.name).text
    ranges = Ranges.parse(lines_of(text, beside.name), beside.name)
    first, also = schema_of(file.vectors, *data).first_index, ""
    if ranges.values and file.task == "regress":
        file, also = file.in_units(*ranges.values), " and predicts unscaled values"
    project = Project.of_libsvm_model(file, *data, width=max(width, ranges.width + 1 - first))
    experiment, trained = project.experiment, project.experiment.trained
    assert trained
    scaler = ranges.scaler(experiment.data.X, first)
    experiment = replace(
        experiment,
        data=replace(experiment.data, X=experiment.data.X * scaler.spread + scaler.centre),
        preparation=replace(experiment.preparation, scale="range"),
    ).with_trained(replace(trained, fitted=replace(trained.fitted, scaler=scaler)))
    note = (
        f"{beside.name} is applied, so the model takes unscaled data{also}. For data that is "
        "scaled already, move that file away."
    )
    return replace(project, experiment=experiment), note
