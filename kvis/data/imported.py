"""Encoded rows and their labels as a dataset, with a list of the rows that were skipped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, counted, first_few
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import Dataset, stratified_split_keys
from kvis.data.limits import check_limit
from kvis.data.records import Records, of_lines
from kvis.data.schema import Encoded, Schema

_ROWS_NAMED = 3
FILES_NAMED = 5  # the most that a warning names for each reason


@dataclass(frozen=True)
class Skipped:
    line: int
    reason: str
    file: str = ""  # set for an image file, whose `line` is 0


@dataclass(frozen=True)
class Imported:
    dataset: Dataset
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...] = ()  # warnings
    guesses: tuple[str, ...] = ()  # what the reader decided by itself, one sentence each

    def summary(self) -> str:
        return skipped_summary(self.skipped, self.dataset.source)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.summary(), *self.notes)))


def skipped_rows(encoded: Encoded) -> tuple[Skipped, ...]:
    return tuple(Skipped(encoded.lines[row], why) for row, why in sorted(encoded.faults.items()))


def skipped_summary(skipped: Sequence[Skipped], name: str) -> str:
    """A sentence on the rows or files of `name` that were skipped; empty if none were."""
    if not skipped:
        return ""
    if not skipped[0].file:
        named = first_few([f"line {row.line} ({row.reason})" for row in skipped], _ROWS_NAMED)
        return f"Skipped {counted(len(skipped), 'row')} of {name}: {named}."
    by_reason: dict[str, list[str]] = {}
    for one in skipped:
        by_reason.setdefault(one.reason, []).append(one.file)
    groups = (f"{first_few(files, FILES_NAMED)} ({why})" for why, files in by_reason.items())
    return f"Skipped {counted(len(skipped), 'file')}{name and f' of {name}'}: {'; '.join(groups)}."


def shortest(value: float) -> str:
    """A number as text that reads back exactly: +1 and 1.0 are both 1."""
    return repr(value + 0.0).removesuffix(".0")


def is_shortest_number(name: str) -> bool:
    try:
        return bool(np.isfinite(float(name))) and name == shortest(float(name))
    except ValueError:
        return False


def numbered(labels: Sequence[str], source: str) -> tuple[Array, list[str]]:
    """The sorted classes (by value if all are numbers), and each label's index among them."""
    classes = sorted(set(labels))
    check_limit(source, len(classes), MOST_CLASSES, "classes")
    if all(map(is_shortest_number, classes)):
        classes.sort(key=float)
    index = {label: place for place, label in enumerate(classes)}
    return np.array([index[label] for label in labels]), classes


def assemble(
    name: str,
    schema: Schema,
    encoded: Encoded,
    labels: Sequence[str],
    seed: int = 0,
    records: Records | None = None,
) -> Imported:
    rows, skipped = encoded.usable, skipped_rows(encoded)
    if not len(rows):
        first = skipped[0]
        cause = " ".join((f"On line {first.line}: {first.reason}.", *encoded.notes))
        raise KvisError(f"{name} has no usable rows. {cause}")
    y, classes = numbered([labels[row] for row in rows.tolist()], name)
    # `Dataset.of` would copy them, and they may be very large.
    X, blanks = (part[rows] if encoded.faults else part for part in (encoded.X, encoded.blanks))
    y, ids, split_keys = y.astype(np.int64), np.arange(len(y)), stratified_split_keys(y, seed)
    records = records or of_lines(encoded.lines, rows)
    dataset = Dataset(
        X, y, ids, split_keys, tuple(classes), schema, name, False, blanks, records=records
    )
    return Imported(dataset, skipped, encoded.notes)
