"""Whatever a user may open: rows of data, a project, or a LIBSVM model."""

from pathlib import Path

from kvis.core.steps import Steps
from kvis.data import tables
from kvis.data.sources import Source, parse_source, read_source
from kvis.data.text import lines_of, read_text
from kvis.lab.projects import Project, is_project, read_project
from kvis.models.svm.libsvm import ModelFile, is_model, parse_model_in_steps


def read_any(path: Path, sheet: str | None = None) -> Steps[Source | Project | ModelFile]:
    yield None
    if is_project(path) and sheet is None:
        return read_project(path)
    if sheet is not None or path.suffix.lower() in tables.WORKBOOK_SUFFIXES:
        return (yield from read_source(path, sheet))
    text = read_text(path)
    if is_model(text):
        return (yield from parse_model_in_steps(lines_of(text, path.name), path.name))
    return (yield from parse_source(text, path.name))


def range_note(model: Path) -> str:
    """A LIBSVM model knows nothing of scaling. As with svm-predict, its data must come scaled."""
    ranges = model.with_suffix(".range")
    if not ranges.is_file():
        return ""
    return f"{ranges.name} is not applied: scale the data first, with svm-scale -r {ranges.name}."
