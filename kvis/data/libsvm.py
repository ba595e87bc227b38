"""LIBSVM's data files (a label, then index:value pairs, on each line), and its range files."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError, listed, quoted
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps
from kvis.data.dataset import LARGEST_VALUE, Dataset, TaskName
from kvis.data.imported import Imported, assemble, is_shortest_number, shortest
from kvis.data.leakage import leak_note
from kvis.data.limits import MOST_INDEX, MOST_SPARSE_CELLS, check_limit
from kvis.data.scaling import Scaler
from kvis.data.schema import DataFile, Encoded, Input, Schema
from kvis.data.tables.labels import AS_VALUES, MANY
from kvis.data.values import ValueSet, are_measurements, could_be_classes

SUFFIXES = (".libsvm", ".svm", ".svmlight")
_LABEL, _PAIR = r"[-+−]?[\d.,]+(?:e[-+]?\d+)?", r"(?:qid|cost|\d+): *[^\s:,;#]+(?:,\d+)?"
# Loose on purpose: a file with word labels or decimal commas gets LIBSVM's errors, not a table's.
_START = re.compile(
    rf"(?:{_LABEL}\s+)?{_PAIR}\s*(?:#|$)|(?:\S+\s+)?{_PAIR}\s+{_PAIR}(?:\s|#|$)", re.I
)
_LABEL_ALONE = re.compile(rf"{_LABEL}\s*(?:#|$)", re.I)
_PLAIN_LINE = re.compile(r"[-+.0-9eE]++(?: [0-9]{1,6}+:[-+.0-9eE]++)*+ *")
_Line = tuple[tuple[float, ...], dict[int, float]]  # the numbers before the pairs, and the pairs
_STEP = 200_000  # characters between two reports of progress
_LARGEST_LABEL = 2**31 - 1  # LIBSVM casts labels to int
# svm-scale turns a feature that the file omits into 0. Dividing by this spread does the same.
_HUGE_SPREAD = 1e300


@dataclass(frozen=True, eq=False)
class SparseRows:
    name: str
    lines: Sequence[int]
    leads: Sequence[tuple[float, ...]]  # the numbers before each line's pairs
    rows: Array  # with `indices` and `values`: one entry for each index:value pair
    indices: Array
    values: Array
    path: Path | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def dense(self, first: int, width: int) -> Array:
        _check_cells(self.name, len(self) * width)
        X, kept = np.zeros((len(self), width)), self._within(first, width)
        for some in blocks(len(kept), 1):  # in blocks, to limit the temporary arrays
            rows, indices, values = (
                a[some][kept[some]] for a in (self.rows, self.indices, self.values)
            )
            X[rows, indices - first] = values
        return X

    def encoded(self, schema: Schema) -> Encoded:
        first, width = schema.first_index, len(schema.features)
        X = self.dense(first, width)
        unknown = np.unique(self.indices[~self._within(first, width) & (self.values != 0)])
        note = (
            f"{self.name} has features outside the training data's {first} to "
            f"{first + width - 1}, which are ignored: {listed(list(map(str, unknown)))}."
        )
        notes = (note,) if len(unknown) else ()
        return Encoded(X, np.zeros(X.shape, dtype=bool), self.lines, notes=notes)

    def _within(self, first: int, width: int) -> Array:
        return (self.indices >= first) & (self.indices < first + width)


def _check_cells(name: str, cells: int) -> None:
    remedy = " In Python, kvis.KernelSVC takes larger data as a sparse matrix."
    check_limit(name, cells, MOST_SPARSE_CELLS, "cells, zeros included", remedy)


def is_libsvm(lines: Iterable[str]) -> bool:
    """By a majority of the first lines, so a file with one bad line still counts as LIBSVM."""
    starts = (line.lstrip()[:200] for line in lines)
    sample = list(islice((start for start in starts if start and start[0] != "#"), 100))
    with_pairs = sum(bool(_START.match(start)) for start in sample)
    alone = sum(bool(_LABEL_ALONE.match(start)) for start in sample)
    return with_pairs > 0 and 2 * (with_pairs + alone) >= len(sample)


def parse(lines: Sequence[str], name: str, first_line: int = 1) -> Steps[SparseRows]:
    numbers, leads, counts, indices, values = [], [], [], array("i"), array("d")
    unreported, highest, known = _STEP, 0, _Indices()
    for offset, line in enumerate(lines):
        if (unreported := unreported + len(line) + 1) > _STEP:
            unreported = 0
            yield offset / len(lines)
        plain = _read_plain_line(line, known)
        if plain or (words := line.partition("#")[0].replace(": ", ":").split()):
            try:
                lead, pairs = plain or _read_line(words)
            except KvisError as error:
                raise KvisError(f"{name}, line {first_line + offset}: {error}") from None
            numbers.append(first_line + offset)
            leads.append(lead)
            counts.append(len(pairs))
            indices.fromlist([*pairs])
            values.fromlist([*pairs.values()])
            highest = max(highest, max(pairs, default=0))
            _check_cells(name, len(counts) * highest)
    rows = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return SparseRows(name, numbers, leads, rows, np.asarray(indices), np.asarray(values))


class _Indices(dict[str, int]):
    """Looking an index up is quicker than converting it again."""

    def __missing__(self, key: str) -> int:
        if (index := int(key)) > MOST_INDEX:
            raise ValueError(key)
        return self.setdefault(key, index)


def _read_plain_line(line: str, known: _Indices) -> _Line | None:
    """As `_read_line`, but several times faster. None unless it is a faultless label and pairs."""
    if not _PLAIN_LINE.fullmatch(line):
        return None
    words = line.replace(":", " ").split()
    try:
        label, *values = numbers = list(map(float, words[::2]))
        pairs = dict(zip(map(known.__getitem__, words[1::2]), values, strict=True))
    except ValueError:
        return None
    is_sound = len(pairs) == len(values) and math.hypot(*numbers) < LARGEST_VALUE
    return ((label,), pairs) if is_sound else None


def _read_line(words: list[str]) -> _Line:
    lead: list[float] = []
    pairs: dict[int, float] = {}
    for word in words:
        key, colon, text = word.partition(":")
        if key in ("qid", "cost"):
            continue
        if not colon and not pairs:
            lead.append(_number(word, word))
        elif not (colon and key.isdecimal()):
            raise KvisError(f"{quoted(word)} is not of the form index:value.")
        elif len(key) > 18 or (index := int(key)) > MOST_INDEX:
            raise KvisError(f"{quoted(key)} is past the highest feature index, {MOST_INDEX:,}.")
        elif index in pairs:
            raise KvisError(f"index {index} is repeated.")
        else:
            pairs[index] = _number(text, word)
    return tuple(lead), pairs


def _number(text: str, word: str) -> float:
    try:
        value = math.nan if "_" in text else float(text)
    except ValueError:
        value = math.nan
    if not abs(value) <= LARGEST_VALUE:
        hint = " The format takes a decimal point, and one label to a row." if "," in text else ""
        raise KvisError(f"{quoted(word)} does not hold one number within ±{LARGEST_VALUE:g}.{hint}")
    return value


def schema_of(*parts: SparseRows, width: int = 0) -> Schema:
    """A schema wide enough for all the parts. Indices start at 1, unless a part uses 0."""
    first = min((int(part.indices.min(initial=1)) for part in parts), default=1)
    last = max((int(part.indices.max(initial=first)) for part in parts), default=first)
    last = max(last, first + width - 1)
    inputs = tuple(Input(f"feature {index}") for index in range(first, last + 1))
    return Schema(inputs, "label", first_index=first)


def to_dataset(
    sparse: SparseRows, schema: Schema | None = None, seed: int = 0, *, task: TaskName | None = None
) -> Imported:
    """For a test set, pass the training set's schema. Without a task, the labels decide it."""
    if not len(sparse):
        raise KvisError(f"{sparse.name} has no rows of data.")
    labels = np.zeros(0) if task == "novelty" and not any(sparse.leads) else _labels(sparse)
    count, has_fractions = len(np.unique(labels)), bool((labels % 1).any())
    said = f"{sparse.name} has {count:,} different labels{', with fractions' * has_fractions}"
    are_classes, guess = count > 0 and could_be_classes(labels), ""
    if task == "classify" and not are_classes:
        limit = f" (at most {MOST_CLASSES} classes are read)" * (count > MOST_CLASSES)
        raise KvisError(f"{said}, too many for classes{limit}. {AS_VALUES}")
    if task is None and are_measurements(labels):
        task, guess = "regress", f"{said}, so they are values to predict."
    elif task is None and count > MANY:
        guess = f"{said}, and each is a class. {AS_VALUES}"
    has_classes = are_classes and task != "regress"
    names = list(map(shortest, labels.tolist())) if has_classes else ["points"] * len(sparse)
    used = schema or schema_of(sparse)
    imported = assemble(sparse.name, used, sparse.encoded(used), names, seed)
    data = replace(imported.dataset, file=DataFile(sparse.path) if sparse.path else None)
    data = ValueSet.over(data, labels) if task == "regress" else data.with_task(task or "classify")
    leak = "" if schema or task == "novelty" else leak_note(data, can_choose=False)
    notes = tuple(filter(None, (*imported.notes, leak)))
    return Imported(data, imported.skipped, notes, (guess,) if guess else ())


def _labels(sparse: SparseRows) -> Array:
    for line, lead in zip(sparse.lines, sparse.leads, strict=True):
        if len(lead) != 1:
            raise KvisError(f"{sparse.name}, line {line}: a row needs one label, not {len(lead)}.")
    return np.ravel(sparse.leads)


def class_numbers(classes: Sequence[str]) -> tuple[list[int], str]:
    """The classes as LIBSVM's whole-number labels, and a key to them if the names differ."""
    are_whole = all(is_shortest_number(n) and re.fullmatch(r"-?\d+", n) for n in classes)
    if are_whole and all(abs(int(name)) <= _LARGEST_LABEL for name in classes):
        return [int(name) for name in classes], ""
    numbers = [-1, 1] if len(classes) == 2 else list(range(1, len(classes) + 1))
    key = ", ".join(f"{n} is {quoted(name)}" for n, name in zip(numbers, classes, strict=True))
    return numbers, f"The format holds no class names, so they are numbered: {key}."


def lines_of(leads: Iterable[Iterable[float]], X: Array, first: int) -> Iterator[str]:
    """Zeros are omitted, but the first row has the last feature and any feature 0, for readers."""
    for place, (lead, row) in enumerate(zip(leads, X, strict=True)):
        written = row != 0
        written[-1] |= place == 0
        written[0] |= place == 0 and first == 0
        columns = np.flatnonzero(written)
        pairs = zip((columns + first).tolist(), row[columns].tolist(), strict=True)
        words = [*(shortest(float(n)) for n in lead), *(f"{i}:{shortest(v)}" for i, v in pairs)]
        yield " ".join(words) + "\n"


def data_text(data: Dataset) -> tuple[str, str]:
    """The file's text, and a note for the user."""
    numbers, note = class_numbers(data.classes)
    labels = np.array(numbers)[data.y]
    if data.task == "regress":
        labels, note = data.targets, ""
    elif data.task == "novelty" and len(numbers) == 1 and note:
        note = "The format needs a label, so each row has 1."
    return "".join(lines_of(labels[:, None], data.X, data.schema.first_index)), note


@dataclass(frozen=True, eq=False)
class Ranges:
    """A range file, as `svm-scale -s` writes it."""

    name: str
    indices: Array  # the features that have a range, counted from 1
    centres: Array
    spreads: Array
    values: tuple[float, float] | None = None  # the centre and spread of the labels, after -y

    @classmethod
    def parse(cls, lines: list[str], name: str) -> Self:
        rows = [words for line in lines if (words := line.split())]
        values = None
        if rows[:1] == [["y"]]:
            values, rows = _value_range(rows[1:3], name), rows[3:]
        try:
            [mark], ends, *features = rows
            lower, upper = map(float, ends)
            numbers = np.array([(int(i), float(a), float(b)) for i, a, b in features], dtype=float)
        except (ValueError, OverflowError):
            raise _damaged(name) from None
        indices, low, high = numbers.reshape(-1, 3).T
        with np.errstate(all="ignore"):
            spreads = (high - low) / (upper - lower)
            centres = low - lower * spreads
        sound = (indices >= 1) & (indices <= MOST_INDEX) & (low <= high) & np.isfinite(centres)
        if mark != "x" or not (lower < upper and sound.all()):
            raise _damaged(name)
        varies = spreads > 0
        return cls(name, indices[varies].astype(int), centres[varies], spreads[varies], values)

    @property
    def width(self) -> int:
        return int(self.indices.max(initial=0))

    def scaler(self, scaled: Array, first_index: int) -> Scaler:
        """The scaler for `scaled`, (n, features), which are rows that svm-scale has scaled."""
        centre, spread = np.zeros(scaled.shape[1]), np.full(scaled.shape[1], _HUGE_SPREAD)
        columns = self.indices - first_index
        centre[columns], spread[columns] = self.centres, self.spreads
        if len(missing := np.flatnonzero(scaled.any(axis=0) & (spread == _HUGE_SPREAD))):
            raise KvisError(
                f"{self.name} has no range for feature {missing[0] + first_index}, which the model "
                "uses. If it is for another model, move it away."
            )
        return Scaler(centre, spread)


def _value_range(rows: list[list[str]], name: str) -> tuple[float, float]:
    try:
        (lower, upper), (low, high) = ([_number(word, word) for word in row] for row in rows)
    except ValueError:
        raise _damaged(name) from None
    if not (lower < upper and low <= high and high - low <= LARGEST_VALUE * (upper - lower)):
        raise _damaged(name)
    spread = (high - low) / (upper - lower)
    return low - lower * spread, spread


def _damaged(name: str) -> KvisError:
    return KvisError(f"{name} is not a range file of svm-scale. Mend it, or move it away.")
