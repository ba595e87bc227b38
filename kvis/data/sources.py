"""Reading rows of data from a table, a workbook or a LIBSVM file."""

from dataclasses import replace
from pathlib import Path

from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.data import libsvm, tables
from kvis.data.dataset import Dataset
from kvis.data.imported import Imported
from kvis.data.schema import Encoded, Schema
from kvis.data.text import lines_of, read_text
from kvis.data.wording import listed

Source = tables.Table | libsvm.SparseRows


def read_source(path: Path, sheet: str | None = None) -> Steps[Source]:
    yield None
    if path.suffix.lower() in tables.WORKBOOK_SUFFIXES:
        return (yield from tables.read_workbook(path, sheet))
    if sheet is not None:
        raise KvisError(f"{path.name} is not a workbook, so it has no sheets.")
    return (yield from parse_source(read_text(path), path.name))


def parse_source(text: str, name: str) -> Steps[Source]:
    lines = lines_of(text, name)
    if name.lower().endswith(libsvm.SUFFIXES) or libsvm.is_libsvm(lines):
        return (yield from libsvm.parse(lines, name))
    if any(line.lower().startswith("@relation ") for line in lines[:200]):
        raise KvisError(f"{name} is an ARFF file, which kvis does not read. Save it as CSV.")
    return (yield from tables.parse_table(lines, name))


def full_name(source: Source) -> str:
    """The file's name, with the sheet's if the workbook has several."""
    if isinstance(source, tables.Table) and len(source.sheets) > 1:
        return f"{source.name}, sheet {source.sheet}"
    return source.name


def encode(source: Source, schema: Schema) -> Encoded:
    """The rows as the features of a model that was trained on another file."""
    if isinstance(source, tables.Table):
        return tables.encode(source, schema)
    return source.encoded(schema)


def to_test_dataset(source: Source, training: Dataset) -> Imported:
    if isinstance(source, tables.Table):
        test = tables.to_test_dataset(source, training)
    else:
        test = libsvm.to_dataset(source, training.schema)
    if new := [name for name in test.dataset.classes if name not in training.classes]:
        note = f"{source.name} has classes that the training data lacks: {listed(new)}."
        return replace(test, notes=(*test.notes, note))
    return test
