"""How a script is to read the user's file, and where kvis's rows differ from the file's."""

import bz2
import csv
import gzip
import lzma
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.files import absolute
from kvis.core.steps import Steps
from kvis.data.array_files import ARRAY_SUFFIXES
from kvis.data.dataset import Dataset
from kvis.data.libsvm import SparseRows
from kvis.data.schema import DataFile, Schema
from kvis.data.sources import Source, read_source
from kvis.data.tables.parquet import PARQUET_SUFFIXES
from kvis.data.tables.table import Table, with_header
from kvis.data.tables.workbook import WORKBOOK_SUFFIXES
from kvis.export.script import parts
from kvis.export.script.source import Call, Named

_OPENERS = {
    ".gz": Named("gzip.open", gzip.open),
    ".bz2": Named("bz2.open", bz2.open),
    ".xz": Named("lzma.open", lzma.open),
}
_CSV = Call(parts.text_cells, (",", "utf-8-sig"))
_PACE = 500  # rows between two chances to cancel
# What the script's plain readers raise on a file that only kvis's own can read.
_MISREADINGS = ValueError, csv.Error, KeyError, OSError


@dataclass(frozen=True)
class Reader:
    """The script's `read`: from a path to each row's line, and its cells by column."""

    cells: Call
    naming: Call
    other: "Reader | None" = None  # for a .csv, if the training file is of another kind
    decimal_mark: str = "."

    @classmethod
    def of_csv(cls, schema: Schema) -> "Reader":
        return cls(_CSV, Call(parts.by_header, (columns_of(schema),)))

    def __call__(self, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
        if self.other and path.suffix.lower() == ".csv":
            return self.other(path)
        return self.naming(self.cells(path))

    def body(self) -> str:
        own = f"    return {self.naming.text(self.cells.text('path'))}"
        if self.other is None:
            return own
        return f'    if path.suffix.lower() == ".csv":\n    {self.other.body()}\n{own}'

    @property
    def imports(self) -> list[str]:
        openers = (each for each in _OPENERS.values() if each in self.cells.arguments)
        return [f"import {opener.name.removesuffix('.open')}" for opener in openers]


def columns_of(schema: Schema) -> Named:
    return Named("COLUMNS", {column.name: list(column.levels) for column in schema.inputs})


def features_call(schema: Schema, reader: Reader) -> Call:
    fills, mark = Named("FILLS_BLANKS", schema.fill_blanks), _mark(reader)
    return Call(parts.encoded, (columns_of(schema), fills, mark))


def _mark(reader: Reader) -> Named:
    return Named("DECIMAL_MARK", reader.decimal_mark)


@dataclass(frozen=True, eq=False)
class FileRows:
    """The points that came from one file, and what turns the file's usable rows into them."""

    path: Path
    rows: Array  # of the dataset
    lines: Array
    left_out: set[int] = field(default_factory=set)
    changed: dict[int, dict[int, float]] = field(default_factory=dict)  # by line, then by place


@dataclass(frozen=True, eq=False)
class Reading:
    reader: Reader
    target: Call | None  # novelty has none
    training: FileRows
    test: FileRows | None


def example_rows(data: Dataset, rows: Array) -> Array:
    """The features with NaN for blanks, and the target, which is 0 for novelty."""
    targets = data.targets[rows] * (data.task != "novelty")
    return np.column_stack([np.where(data.blanks[rows], np.nan, data.X[rows]), targets])


def find_reading(data: Dataset, is_edited: bool, folder: Path) -> Steps[Reading | str]:
    """Or else why the script cannot start from the file. `folder` is the script's."""
    places, is_test = data.records.places(data.ids), data.held_out(0)
    file = data.file or DataFile(Path(data.source))
    if not len(own := np.flatnonzero((places >= 0) & ~is_test)):
        return ""
    if (path := _found(file, folder)) is None:
        return f"{file.path} was not found" if data.file else ""
    try:
        source = yield from _read(file, path, data.schema)
    except KvisError:
        return f"{path.name} can no longer be read"
    lines = data.records.lines
    for reader in _readers(source, path, data.schema):
        with suppress(*_MISREADINGS):
            training = FileRows(path, own, lines[places[own]])
            target = yield from _target_call(data, reader, training)
            yield from _compare(data, reader, target, training, is_edited)
            test, rows = None, np.flatnonzero((places >= 0) & is_test)
            if len(rows) and data.test_file and (found := _found(data.test_file, folder)):
                with suppress(*_MISREADINGS):
                    yield from _read(data.test_file, found, data.schema)
                    tried = FileRows(found, rows, lines[places[rows]])
                    yield from _compare(data, reader, target, tried, is_edited)
                    test = tried
            return Reading(reader, target, training, test)
    return f"a plain reading of {path.name} does not give the rows that kvis has"


def _found(file: DataFile, folder: Path) -> Path | None:
    """Where it was; or else beside the script, or in the current folder."""
    for path in (file.path, folder / file.path.name, Path(file.path.name)):
        with suppress(OSError, ValueError):
            if path.is_file():
                return absolute(path)
    return None


def _read(file: DataFile, path: Path, schema: Schema) -> Steps[Source]:
    """kvis's own reader goes first, as it refuses a file that is too large or damaged."""
    source = yield from read_source(path, file.sheet, file.encoding)
    if isinstance(source, Table) and source.is_header_guessed:
        return (yield from with_header(source, has_header=schema.named))
    return source


def _readers(source: Source, path: Path, schema: Schema) -> Iterator[Reader]:
    """Those to try, the plainest first."""
    suffix, other = path.suffix.lower(), Reader.of_csv(schema)
    opener = (_OPENERS[suffix],) if suffix in _OPENERS else ()
    if isinstance(source, SparseRows):
        cells = Call(parts.libsvm_cells, (schema.first_index, len(schema.features), *opener))
        yield Reader(cells, _by_position([schema.label, *schema.features], schema, 0), other)
        return
    encoding, mark, above = source.encoding or "utf-8-sig", source.decimal_mark, 0
    if suffix in WORKBOOK_SUFFIXES:
        ways = [Call(parts.sheet_cells, (source.sheet,))]
    elif suffix in PARQUET_SUFFIXES:
        ways = [Call(parts.parquet_cells)]
    elif suffix in ARRAY_SUFFIXES:
        vectors = [name for name in source.columns if name in source.declared.unused]
        ways = [Call(parts.array_cells, ([source.sheet, *vectors],))]
    elif source.delimiter:
        encodings = (encoding,) if source.encoding else (encoding, "utf-16")
        ways = [Call(parts.text_cells, (source.delimiter, each, *opener)) for each in encodings]
    else:
        ways = [Call(parts.arff_cells, (encoding, *opener))]
    by_place = {column.place: name for name, column in source.by_name.items()}
    width = max(source.layout.width, *by_place)
    names = [by_place.get(place, f"unnamed {place}") for place in range(1, width + 1)]
    for cells in ways:
        also = None if suffix == ".csv" else other
        if source.has_header:
            yield Reader(cells, other.naming, also, mark)
        with suppress(*_MISREADINGS):
            top = (row for row in islice(cells(path), source.lines[0]) if row[0] < source.lines[0])
            above = sum(any(map(parts.cell_text, row)) for _, row in top)
            yield Reader(cells, _by_position(names, schema, above), also, mark)


def _by_position(names: list[str], schema: Schema, above: int) -> Call:
    """New rows may lack a label that stands last."""
    least = len(names) - (names[-1] == schema.label)
    return Call(parts.by_position, (Named("FILE_COLUMNS", names), least, above))


def _target_call(data: Dataset, reader: Reader, file: FileRows) -> Steps[Call | None]:
    label = Named("LABEL", data.schema.label)
    if data.task == "novelty":
        return None
    if data.task == "regress":
        return Call(parts.label_value, (label, _mark(reader)))
    if data.schema.bins:
        return Call(parts.bin_index, (label, Named("EDGES", list(data.schema.bins)), _mark(reader)))
    # A label that names no class stands for the one that most of its rows have. That covers a
    # class that was renamed, merged spellings, and 1.0 for 1.
    classes = dict(zip(file.lines.tolist(), data.y[file.rows].tolist(), strict=True))
    counts = defaultdict[str, Counter[str]](Counter)
    for count, (line, row) in enumerate(reader(file.path)):
        if count % _PACE == 0:
            yield None
        if line in classes:
            counts[parts.cell_text(row[label.value])][data.classes[classes[line]]] += 1
    spellings = {text: own.most_common(1)[0][0] for text, own in counts.items() if text not in own}
    named = Named("CLASSES", list(data.classes)), Named("SPELLINGS", spellings)
    return Call(parts.class_index, (label, *named))


def _compare(
    data: Dataset, reader: Reader, target: Call | None, file: FileRows, is_edited: bool
) -> Steps[None]:
    """Fills in what the file's rows need. Raises if edits cannot account for that."""
    features, ours = features_call(data.schema, reader), example_rows(data, file.rows)
    places = dict(zip(file.lines.tolist(), range(len(ours)), strict=True))
    most_changed = len(ours) // 2 if is_edited and _has_unique_names(data) else 0
    for count, (line, row) in enumerate(reader(file.path)):
        if count % _PACE == 0:
            yield 1 - len(places) / len(ours)
        try:
            theirs = np.array([*features(row), target(row) if target else 0])
        except ValueError:
            continue
        if line not in places:
            file.left_out.add(line)
            continue
        own = ours[places.pop(line)]
        if (differs := (own != theirs) & ~(np.isnan(own) & np.isnan(theirs))).any():
            file.changed[line] = {at: own[at].item() for at in np.flatnonzero(differs).tolist()}
            if len(file.changed) > most_changed:
                raise ValueError("it is another table")
    if places:
        raise ValueError("rows are missing")


def _has_unique_names(data: Dataset) -> bool:
    return len({*data.features, data.schema.label}) == len(data.features) + 1
