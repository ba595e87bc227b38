"""Reading rows of data from a file in any format, as a table or as LIBSVM's sparse rows."""

from dataclasses import replace
from pathlib import Path

from kvis.core.errors import KvisError, listed, quoted
from kvis.core.files import absolute
from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.array_files import ARRAY_SUFFIXES, read_arrays
from kvis.data.compressed import COMPRESSED_SUFFIXES, Content, read_content
from kvis.data.dataset import Dataset
from kvis.data.imported import Imported
from kvis.data.schema import Encoded
from kvis.data.tables import encoding, importing
from kvis.data.tables.arff import is_arff, parse_arff
from kvis.data.tables.arrays import table_of_arrays
from kvis.data.tables.delimited import parse_table
from kvis.data.tables.matching import matched
from kvis.data.tables.parquet import PARQUET_SUFFIXES, read_parquet
from kvis.data.tables.selection import Selection
from kvis.data.tables.table import Table
from kvis.data.tables.workbook import WORKBOOK_SUFFIXES, read_workbook
from kvis.data.text import Lines, Text, decoded
from kvis.data.values import ValueSet

Source = Table | libsvm.SparseRows
BINARY_SUFFIXES = (*WORKBOOK_SUFFIXES, *ARRAY_SUFFIXES, *PARQUET_SUFFIXES)
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".dat", ".data", ".arff", ".train", ".test")
_DATA_SUFFIXES = (*_TEXT_SUFFIXES, *libsvm.SUFFIXES, *BINARY_SUFFIXES)
SUFFIXES = (*_DATA_SUFFIXES, ".txt", ".t", *COMPRESSED_SUFFIXES)  # for file dialogs


def read_source(path: Path, sheet: str | None = None, encoding: str | None = None) -> Steps[Source]:
    """`sheet` names a workbook's sheet, a zip's file or the array of features."""
    yield None
    return replace((yield from _read(path, sheet, encoding)), path=absolute(path))


def _read(path: Path, sheet: str | None, encoding: str | None) -> Steps[Source]:
    content = yield from read_content(path, sheet, _DATA_SUFFIXES)
    if not content.members:
        return (yield from _parse_content(content, path.name, sheet, encoding))
    try:
        source = yield from _parse_content(content, path.name, None, encoding)
    except KvisError as error:
        raise KvisError(content.question or f"{content.member} in {error}") from None
    if isinstance(source, Table):
        declared = replace(source.declared, question=content.question or source.declared.question)
        parts = content.members, content.member
        return replace(source, sheets=parts[0], sheet=parts[1], part="file", declared=declared)
    if content.question:
        raise KvisError(content.question)
    return source


def _parse_content(
    content: Content, name: str, sheet: str | None, encoding: str | None
) -> Steps[Source]:
    if content.suffix in WORKBOOK_SUFFIXES:
        return (yield from read_workbook(content.data, name, sheet))
    if content.suffix in ARRAY_SUFFIXES:
        return table_of_arrays(read_arrays(content.data, name, content.suffix), name, sheet)
    check_no_sheet(name, None if sheet == content.member else sheet)
    if content.suffix in PARQUET_SUFFIXES:
        return (yield from read_parquet(content.data, name))
    return (yield from parse_text(decoded(content.taken(), name, encoding), name, content.suffix))


def parse_text(text: Text, name: str, suffix: str) -> Steps[Source]:
    source = yield from parse_source(text.text, name, suffix)
    if not isinstance(source, Table):
        return source
    said = (text.guess,) if text.guess else ()
    notes, guesses = (said, ()) if text.is_doubtful else ((), said)
    return replace(source, encoding=text.encoding, notes=notes, guesses=guesses + source.guesses)


def parse_source(text: str, name: str, suffix: str = "") -> Steps[Source]:
    lines = Lines(text, name)
    if is_arff(lines):
        return (yield from parse_arff(lines, name))
    if (suffix or Path(name).suffix.lower()) in libsvm.SUFFIXES or libsvm.is_libsvm(lines):
        return (yield from libsvm.parse(lines, name))
    return (yield from parse_table(lines, name))


def full_name(source: Source) -> str:
    """The file's name, with the sheet's if it has several."""
    if isinstance(source, Table) and len(source.sheets) > 1:
        return f"{source.name}, {source.part} {source.sheet}"
    return source.name


def part_note(source: Source) -> str:
    """A sentence on which of a file's several sheets, files or arrays was read; else empty."""
    if not isinstance(source, Table) or len(source.sheets) < 2:
        return ""
    return (
        f"{source.name} has the {source.part}s {listed(source.sheets)}; the rows are from "
        f"{quoted(source.sheet)}."
    )


def encode(source: Source, training: Dataset) -> Encoded:
    """The rows as the features of a model that was trained on another file."""
    if not isinstance(source, Table):
        return source.encoded(training.schema)
    is_values = training.task == "regress" or bool(training.schema.bins)
    table, columns = matched(source, training.schema, () if is_values else training.classes)
    return encoding.encode(table, training.schema, columns)


def to_dataset(table: Table, selection: Selection, *, seed: int = 0) -> Imported:
    """With the test set that its file holds, if there is one."""
    imported = importing.to_dataset(table, selection, seed=seed)
    if table.test is None:
        return imported
    test = to_test_dataset(table, imported.dataset)
    data = imported.dataset.with_test_set(test.dataset)
    notes, guesses = imported.notes + test.warnings, imported.guesses + test.guesses
    return Imported(data, imported.skipped, notes, guesses)


def to_test_dataset(source: Source, training: Dataset) -> Imported:
    """Of a file that holds a training set and a test set, only the test set is taken."""
    if isinstance(source, Table):
        test = importing.to_test_dataset(source.test or source, training)
    else:
        bins = training.schema.bins
        test = libsvm.to_dataset(source, training.schema, task="regress" if bins else training.task)
        if bins and isinstance(test.dataset, ValueSet):
            test = replace(test, dataset=test.dataset.binned(0, bins))
    if training.task != "classify":
        return test
    if new := [name for name in test.dataset.classes if name not in training.classes]:
        note = f"{source.name} has classes that the training data lacks: {listed(new)}."
        return replace(test, notes=(*test.notes, note))
    return test


def check_no_sheet(name: str, sheet: str | None) -> None:
    if sheet is not None:
        raise KvisError(f"{name} is not a workbook, so it has no sheets.")
