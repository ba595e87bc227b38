"""Encoded rows and their labels as a dataset, with an account of the rows left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import MOST_CLASSES
from kvis.data.dataset import Dataset
from kvis.data.limits import check_limit
from kvis.data.schema import Encoded, Schema

_ROWS_NAMED = 3
FILES_NAMED = 5  # for each reason


@dataclass(frozen=True)
class Skipped:
    line: int
    reason: str
    file: str = ""  # if it is an image file, which has no line


@dataclass(frozen=True)
class Imported:
    dataset: Dataset
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        return skipped_summary(self.skipped, self.dataset.source)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.summary(), *self.notes)))


def skipped_rows(encoded: Encoded) -> tuple[Skipped, ...]:
    return tuple(Skipped(encoded.lines[row], why) for row, why in sorted(encoded.faults.items()))


def skipped_summary(skipped: Sequence[Skipped], name: str) -> str:
    count = len(skipped)
    if not count:
        return ""
    if skipped[0].file:
        return skipped_files(skipped, name)
    named = ", ".join(f"line {row.line} ({row.reason})" for row in skipped[:_ROWS_NAMED])
    rest = f" and {count - _ROWS_NAMED:,} more" if count > _ROWS_NAMED else ""
    return f"Skipped {count:,} {'row' if count == 1 else 'rows'} of {name}: {named}{rest}."


def skipped_files(skipped: Sequence[Skipped], folder: str = "") -> str:
    """A sentence, or nothing."""
    by_reason: dict[str, list[str]] = {}
    for one in skipped:
        by_reason.setdefault(one.reason, []).append(one.file)
    named = "; ".join(
        ", ".join(files[:FILES_NAMED])
        + (f" and {len(files) - FILES_NAMED:,} more" if len(files) > FILES_NAMED else "")
        + f" ({reason})"
        for reason, files in by_reason.items()
    )
    files = "1 file" if len(skipped) == 1 else f"{len(skipped):,} files"
    return named and f"Skipped {files}{folder and f' of {folder}'}: {named}."


def shortest(value: float) -> str:
    """A number as text that reads back exactly: +1 and 1.0 are both 1."""
    return repr(value + 0.0).removesuffix(".0")


def is_shortest_number(name: str) -> bool:
    try:
        return bool(np.isfinite(float(name))) and name == shortest(float(name))
    except ValueError:
        return False


def numbered(labels: Sequence[str], source: str) -> tuple[Array, list[str]]:
    """Each label's index among the classes, which are sorted, by value if all are numbers."""
    classes = sorted(set(labels))
    check_limit(source, len(classes), MOST_CLASSES, "classes")
    if all(map(is_shortest_number, classes)):
        classes.sort(key=float)
    index = {label: place for place, label in enumerate(classes)}
    return np.array([index[label] for label in labels]), classes


def assemble(
    name: str, schema: Schema, encoded: Encoded, labels: Sequence[str], seed: int = 0
) -> Imported:
    rows, skipped = encoded.usable, skipped_rows(encoded)
    if not len(rows):
        first = skipped[0]
        cause = " ".join((f"On line {first.line}: {first.reason}.", *encoded.notes))
        raise KvisError(f"{name} has no usable rows. {cause}")
    y, classes = numbered([labels[row] for row in rows.tolist()], name)
    X = encoded.X[rows] if encoded.faults else encoded.X
    plain = Dataset.of(X, y, classes, schema.features, source=name, equal_axes=False, seed=seed)
    dataset = replace(plain, schema=schema, blanks=encoded.blanks[rows])
    return Imported(dataset, skipped, encoded.notes)
