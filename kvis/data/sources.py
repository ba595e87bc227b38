"""Reading rows of data from a table, a workbook or a LIBSVM file."""

import re
from dataclasses import replace
from pathlib import Path

from kvis.core.errors import KvisError, listed
from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.dataset import Dataset
from kvis.data.imported import Imported
from kvis.data.limits import MOST_LINES, check_limit, read_bytes
from kvis.data.schema import Encoded, Schema
from kvis.data.tables import encoding, selection
from kvis.data.tables.delimited import parse_table
from kvis.data.tables.table import Table
from kvis.data.tables.workbook import WORKBOOK_SUFFIXES, read_workbook

Source = Table | libsvm.SparseRows
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08]")
_ARCHIVES = (".gz", ".bz2", ".xz", ".zip")  # LIBSVM's public data sets are published compressed


def read_source(path: Path, sheet: str | None = None) -> Steps[Source]:
    yield None
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return (yield from read_workbook(path, sheet))
    check_no_sheet(path.name, sheet)
    return (yield from parse_source(read_text(path), path.name))


def parse_source(text: str, name: str) -> Steps[Source]:
    lines = lines_of(text, name)
    if name.lower().endswith(libsvm.SUFFIXES) or libsvm.is_libsvm(lines):
        return (yield from libsvm.parse(lines, name))
    if any(line.lower().startswith("@relation ") for line in lines[:200]):
        raise KvisError(f"{name} is an ARFF file, which kvis does not read. Save it as CSV.")
    return (yield from parse_table(lines, name))


def full_name(source: Source) -> str:
    """The file's name, with the sheet's if the workbook has several."""
    if isinstance(source, Table) and len(source.sheets) > 1:
        return f"{source.name}, sheet {source.sheet}"
    return source.name


def encode(source: Source, schema: Schema) -> Encoded:
    """The rows as the features of a model that was trained on another file."""
    if isinstance(source, Table):
        return encoding.encode(source, schema)
    return source.encoded(schema)


def to_test_dataset(source: Source, training: Dataset) -> Imported:
    if isinstance(source, Table):
        test = selection.to_test_dataset(source, training)
    else:
        test = libsvm.to_dataset(source, training.schema)
    if new := [name for name in test.dataset.classes if name not in training.classes]:
        note = f"{source.name} has classes that the training data lacks: {listed(new)}."
        return replace(test, notes=(*test.notes, note))
    return test


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    content = read_bytes(path)
    if path.suffix.lower() in _ARCHIVES:
        raise KvisError(f"{path.name} is compressed. Unpack it first.")
    # Its statistical guesses misjudge short tables, so these options turn them off. It then follows
    # a byte-order mark, or takes the first encoding in which the whole file is valid.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None or _CONTROL_CHARACTER.search(str(match)):
        raise KvisError(
            f"{path.name} is not a text table: it is binary, like an image, "
            "or in an unknown encoding. Save it as CSV (UTF-8) or .xlsx."
        )
    return str(match)


def lines_of(text: str, name: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a").lstrip("\ufeff")
    check_limit(name, text.count("\n"), MOST_LINES, "lines")
    return text.split("\n")


def check_no_sheet(name: str, sheet: str | None) -> None:
    if sheet is not None:
        raise KvisError(f"{name} is not a workbook, so it has no sheets.")
