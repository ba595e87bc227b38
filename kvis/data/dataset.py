"""Labelled points as one frozen value. An edit returns a new one and shares what is unchanged.

Whatever differs between points, images and games is an attribute or a method of `Dataset`, which
`ValueSet`, `ImageSet` and `GameData` override.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from string import ascii_uppercase
from typing import Any, ClassVar, Literal, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, listed
from kvis.core.palette import MOST_CLASSES, MOST_DRAWN_CLASSES
from kvis.core.settings import Number
from kvis.core.steps import Steps
from kvis.data.limits import check_limit
from kvis.data.records import NO_RECORDS, Records
from kvis.data.schema import DataFile, Input, Schema

DataKind = Literal["points", "images", "games"]
TaskName = Literal["classify", "regress", "novelty"]
# A kind of data with its task. It decides which models and views are offered.
Form = Literal["points", "images", "games", "values", "unlabelled points", "unlabelled images"]
POINT_FORMS: tuple[Form, ...] = "points", "values", "unlabelled points"
Target = float | Array  # a class's index, or else a value or one for each row
LARGEST_VALUE = 1e100  # so that squares and their sums stay finite
COORDINATE = Number(-LARGEST_VALUE, LARGEST_VALUE)
_ALWAYS_HELD_OUT = -1.0
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Array  # (n, features), float64
    y: Array  # (n,) indices into `classes`
    ids: Array  # (n,) increasing; a point keeps its id through edits
    # (n,) A point is held out when its key is below the held-out share, so edits keep the split.
    split_keys: Array
    classes: tuple[str, ...]
    schema: Schema
    source: str  # the preset's or the file's name
    equal_axes: bool  # whether all features share one unit
    blanks: Array  # like X: True where the file's cell was blank; `refilled` fills those in
    task: TaskName = field(default="classify", kw_only=True)
    records: Records = field(default=NO_RECORDS, kw_only=True)  # the file's other columns
    file: DataFile | None = field(default=None, kw_only=True)
    test_file: DataFile | None = field(default=None, kw_only=True)

    kind: ClassVar[DataKind] = "points"
    contents: ClassVar[str] = "rows of numbers"  # for messages: "iris.csv holds rows of numbers"
    has_rows: ClassVar[bool] = True  # whether there are samples to select, label and hold out
    has_coordinates: ClassVar[bool] = True  # whether a sample can be plotted by its features
    default_model: ClassVar[str] = "svm"
    exports: ClassVar[tuple[str, ...]] = ("data", "model", "script")  # the text formats
    export_advice: ClassVar[str] = ""  # what to do in place of the others
    empty_advice: ClassVar[str] = "Draw points of two classes, or pick a preset."
    most_for_settings: ClassVar[int] = 100_000  # how many rows a setting such as γ is chosen on
    per_row: ClassVar[tuple[str, ...]] = ("X", "y", "ids", "split_keys", "blanks")

    def __post_init__(self) -> None:
        check_coordinates(self.X)
        for name in self.per_row:
            getattr(self, name).flags.writeable = False

    @classmethod
    def of(
        cls,
        X: Array,
        y: Array,
        classes: Sequence[str] = ("A", "B"),
        features: Sequence[str] = ("x₁", "x₂"),
        *,
        source: str = "drawing",
        equal_axes: bool = True,
        seed: int = 0,
    ) -> Self:
        X = np.array(X, dtype=float, order="C").reshape(-1, len(features))
        y = np.array(y, dtype=np.int64)
        ids, split_keys = np.arange(len(y)), stratified_split_keys(y, seed)
        schema, blanks = Schema(tuple(map(Input, features))), np.zeros(X.shape, dtype=bool)
        return cls(X, y, ids, split_keys, tuple(classes), schema, source, equal_axes, blanks)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def features(self) -> tuple[str, ...]:
        return self.schema.features

    @property
    def form(self) -> Form:
        if self.task == "classify":
            return self.kind
        return "unlabelled points" if self.has_coordinates else "unlabelled images"

    @property
    def targets(self) -> Array:
        """What a model is to predict."""
        return self.y

    def with_task(self, task: TaskName) -> "Dataset":
        """Its classes stay through novelty detection, which ignores them."""
        if task == "regress":
            from kvis.data.values import ValueSet

            return ValueSet.of_classes(self)
        return replace(self, task=task)

    @property
    def has_test_set(self) -> bool:
        return bool((self.split_keys == _ALWAYS_HELD_OUT).any())

    @property
    def origin(self) -> tuple[str, ...]:
        """Stays the same through edits, and differs for other data, columns or another task."""
        return self.source, self.task, *self.features

    def row_name(self, row: int) -> str:
        """For the user: "Mazda RX4", "PassengerId 17", else "line 18", or "point 3" if drawn."""
        records, (place,) = self.records, self.records.places(self.ids[[row]]).tolist()
        if place < 0:
            return f"point {row + 1}"
        line = f"{records.unit} {records.lines[place]}"
        is_test = self.split_keys[row] == _ALWAYS_HELD_OUT
        name = records.name(place) or line
        return f"{name} (test set)" if is_test else name

    def held_out(self, share: float) -> Array:
        return self.split_keys < share

    def obstacle(self, held_out: Array) -> str:
        """Why nothing can be trained on the other rows; empty if something can."""
        if self.task != "classify":
            if (~held_out).sum() >= 2:
                return ""
            if len(self) < 2 and self.equal_axes:
                return "Draw another point." if len(self) else "Draw some points, or pick a preset."
            return f"Training needs two {self.kind}{' that are not held out' * (len(self) >= 2)}."
        if not len(self):
            return self.empty_advice
        first = self.y[held_out.argmin()]  # the class of a training point
        if ((self.y != first) & ~held_out).any():
            return ""
        if len(np.unique(self.y)) >= 2:
            return f"Too many {self.kind} are held out: training needs two classes."
        only = self.classes[self.y[0]]
        return f"All {self.kind} are in class {only}. Add some of a second class."

    def check_holds(self, contents: str, name: str) -> None:
        """Refuse the input called `name` unless it holds what a model of this data takes."""
        if contents != self.contents:
            raise KvisError(f"{name} holds {contents}, and the model takes {self.contents}.")

    def as_input_for(self, training: "Dataset") -> Steps[Self]:
        """This data in the form that a model of `training` takes. Raises if there is none."""
        yield None
        training.check_holds(self.contents, self.source)
        if self.features != training.features:
            raise KvisError(
                f"{self.source} has the features {listed(self.features)}, "
                f"and the model needs {listed(training.features)}."
            )
        if not len(self):
            raise KvisError(f"{self.source} has no points.")
        return self

    def saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Its JSON entry and its arrays in a project file. See docs/formats.md."""
        entry, arrays = self._saved_labels()
        entry |= {"equal_axes": self.equal_axes} | asdict(self.schema)
        if len(records := self.records.only(self.ids)):  # a deleted row's name is not saved
            entry["records"], more = records.saved()
            arrays |= more
        return entry, arrays | {"data/X": self.X, "data/blanks": self.blanks}

    def _saved_labels(self) -> tuple[dict[str, Any], dict[str, Array]]:
        source = self.source.encode(errors="replace").decode()  # a file's name need not be UTF-8
        arrays = {"data/y": self.y, "data/ids": self.ids, "data/lots": self.split_keys}
        return {"source": source, "classes": self.classes, "task": self.task}, arrays

    def refilled(self, training: Array) -> Self:
        """With its blank cells filled in from the rows that `training` marks."""
        if not self.blanks.any():
            return self
        X = self.schema.filled(self.X, self.blanks, self.X[training], self.blanks[training])
        return self if np.array_equal(X, self.X) else replace(self, X=X)

    def rows_of(self, ids: Array) -> Array:
        """The row numbers of these ids. Ids of removed points are ignored."""
        return np.flatnonzero(np.isin(self.ids, ids))

    def sample(self, most: int, among: Array | None = None) -> Array:
        """At most `most` rows, in order. They are chosen by id, so an edit changes few of them."""
        rows = np.arange(len(self)) if among is None else np.flatnonzero(among)
        if len(rows) <= most:
            return rows
        scattered = (self.ids if among is None else self.ids[rows]) * 2**0.5
        scattered -= np.floor(scattered)
        if len(low := np.flatnonzero(scattered < 1.5 * most / len(rows))) > most:  # as is usual
            rows, scattered = rows[low], scattered[low]
        return np.sort(rows[np.argpartition(scattered, most)[:most]])

    def take(self, rows: Array | slice) -> Self:
        return replace(self, **{name: _rows(getattr(self, name), rows) for name in self.per_row})

    def added(self, X: Array, target: Target) -> Self:
        split_keys, blanks = spread_split_keys(self._new_ids(len(X))), np.zeros(X.shape, dtype=bool)
        targets = self._target_rows(len(X), target)
        return self._extended(X=X, split_keys=split_keys, blanks=blanks, **targets)

    def _target_rows(self, count: int, target: Target) -> dict[str, Array]:
        return {"y": np.full(count, target)}

    def with_test_set(self, test: "Dataset") -> Self:
        """Append `test` as held-out rows, replacing an earlier test set. Classes match by name."""
        if self.task == "novelty":
            test = test.with_task(self.task)
        if (self.task == "regress") != (test.task == "regress"):
            has, lacks = (self, test) if self.task == "regress" else (test, self)
            raise KvisError(f"{has.source} has values to predict, but {lacks.source} has none.")
        classes = self.classes + tuple(name for name in test.classes if name not in self.classes)
        y = np.array([classes.index(name) for name in test.classes])[test.y]
        check_limit(test.source, len(classes), MOST_CLASSES, "classes, with the training data's")
        kept = self.take(self.split_keys != _ALWAYS_HELD_OUT)
        split_keys = np.full(len(test), _ALWAYS_HELD_OUT)
        rows = {name: getattr(test, name) for name in self.per_row}
        rows |= {"y": y, "split_keys": split_keys}
        kept = replace(kept, records=kept.records.only(kept.ids), test_file=test.file)
        both, theirs = kept._extended(**rows), test.records.only(test.ids)
        ids = both.ids[len(kept) :][theirs.places(test.ids) >= 0]
        return replace(both, classes=classes, records=kept.records.joined(theirs, ids))

    def with_last_tested(self, count: int) -> Self:
        """With its last rows as the test set."""
        is_tested = np.arange(len(self)) >= len(self) - count
        return replace(self, split_keys=np.where(is_tested, _ALWAYS_HELD_OUT, self.split_keys))

    def removed(self, rows: Array) -> Self:
        return self.take(np.delete(np.arange(len(self)), rows))

    def cleared(self) -> Self:
        return self.take(slice(0))

    def without_ids(self, ids: Array) -> Self:
        return self.removed(self.rows_of(ids))

    def with_label(self, ids: Array, label: int) -> Self:
        return self.relabelled(self.rows_of(ids), label)

    def moved(self, rows: Array, places: Array) -> Self:
        """It holds only the change until its X is read, which most moves of a drag never are."""
        old, new = self.X[rows], copy(self)
        places = np.array(np.broadcast_to(places, old.shape), self.X.dtype)
        check_coordinates(places)
        vars(new)["_move"] = vars(new).pop("X"), np.array(rows), places
        if (is_filled := self.blanks[rows] & (places != old)).any():
            for _, span in self.schema.spans():  # a text column's cell is all of its features
                is_filled[:, span] = is_filled[:, span].any(axis=1, keepdims=True)
            vars(new)["blanks"] = blanks = self.blanks.copy()
            blanks[rows] &= ~is_filled
            blanks.flags.writeable = False
        return new

    def with_cell(self, row: int, span: slice, value: float) -> Self:
        """With a number in the column of these features, or a text column's level by its index."""
        X, blanks = self.X.copy(), self.blanks.copy()
        levels = next(column.levels for column, own in self.schema.spans() if own == span)
        X[row, span] = np.arange(len(levels)) == value if levels else value
        blanks[row, span] = False
        return replace(self, X=X, blanks=blanks)

    def is_moved_from(self, other: "Dataset") -> bool:
        """Whether it has the same points and classes, but other coordinates."""
        if self is other or self.ids is not other.ids or self.y is not other.y:
            return False
        return "_move" in vars(self) or self.X is not other.X

    def relabelled(self, rows: Array, target: Target) -> Self:
        y = self.y.copy()
        y[rows] = target
        return replace(self, y=y)

    def with_new_class(self) -> Self:
        if len(self.classes) >= MOST_DRAWN_CLASSES:
            raise KvisError(f"A drawing has at most {MOST_DRAWN_CLASSES} classes.")
        numbered = all(name.removeprefix("-").isdecimal() for name in self.classes)
        names = map(str, count(1)) if numbered else ascii_uppercase
        name = next(name for name in names if name not in self.classes)
        return replace(self, classes=(*self.classes, name))

    def with_class_name(self, index: int, name: str) -> Self:
        others = self.classes[:index] + self.classes[index + 1 :]
        name = name.strip()  # tables are read without such spaces, and the name must survive export
        if not name:
            raise KvisError("A class needs a name.")
        if name in others:
            raise KvisError(f"Another class is already named “{name}”.")
        return replace(self, classes=(*others[:index], name, *others[index:]))

    def without_class(self, index: int) -> Self:
        """Its rows go too, and the later classes move up by one."""
        if len(self.classes) <= 2:
            raise KvisError("Two classes are needed, so neither can be deleted.")
        kept, classes = self.take(self.y != index), self.classes[:index] + self.classes[index + 1 :]
        return replace(kept, y=kept.y - (kept.y > index), classes=classes)

    def _new_ids(self, count: int) -> Array:
        return np.arange(count) + max(self.ids[-1] + 1 if len(self) else 0, self.records.next_id)

    def _extended(self, **rows: Array) -> Self:
        rows["ids"] = self._new_ids(len(rows["y"]))
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), rows[name]]) for name in self.per_row
        }
        return replace(self, **joined)


class _MovedX:
    """Makes the X that `Dataset.moved` left out. Two threads may ask at once."""

    def __get__(self, data: Dataset | None, _: type) -> Array | Self:
        if data is None:
            return self
        if move := vars(data).get("_move"):
            base, rows, places = move
            X = base.copy()
            X[rows] = places
            X.flags.writeable = False
            vars(data).setdefault("X", X)
            vars(data).pop("_move", None)
        return vars(data)["X"]


Dataset.X = _MovedX()  # type: ignore[assignment]  # in the class, it would be the field's default


def _rows(array: Array, rows: Array | slice) -> Any:
    """NumPy's `take` is several times as fast as its indexing, on short rows."""
    if isinstance(rows, np.ndarray) and array.ndim == 2 and array.flags.c_contiguous:
        return array.compress(rows, axis=0) if rows.dtype == bool else array.take(rows, axis=0)
    return array[rows]


def check_coordinates(X: Array) -> None:
    if not -LARGEST_VALUE <= float(X.min(initial=0)) <= float(X.max(initial=0)) <= LARGEST_VALUE:
        raise KvisError(f"A coordinate must be a number within ±{LARGEST_VALUE:g}.")


def spread_split_keys(numbers: Array) -> Array:
    """key = 1 − frac(n·φ), φ = (√5 − 1)/2. Any run of consecutive n spreads evenly over (0, 1]."""
    return 1 - numbers * _GOLDEN % 1


def stratified_split_keys(y: Array, seed: int) -> Array:
    """Shuffled keys (i + ½)/n in each class of n rows, so all classes hold out the same share."""
    random = np.random.default_rng(seed)
    split_keys = np.empty(len(y))
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        split_keys[rows] = (random.permutation(len(rows)) + 0.5) / len(rows)
        split_keys[rows[split_keys[rows].argmax()]] = 1.0  # so one of the class is never held out
    return split_keys


def conflict_note(X: Array, y: Array) -> str:
    """A phrase that counts the positions shared by different classes; empty if there are none."""
    if X.dtype == np.uint8:  # sorting images pixel by pixel is slow, so sort their hashes
        X = np.array([[hash(row.tobytes())] for row in X]).reshape(-1, 1)
    if not len(X) or np.diff(np.sort(X[:, 0])).all():  # a quick way out, for every frame of a drag
        return ""
    mixed = np.zeros(len(X))  # equal for equal rows, so that only those are sorted by every column
    for place, column in enumerate(X.T):
        mixed += column * (2 + place) ** 0.5
    _, groups, sizes = np.unique(mixed, return_inverse=True, return_counts=True)
    X, y = X[sizes[groups] > 1], y[sizes[groups] > 1]
    order = np.lexsort(X.T)
    X, y = X[order], y[order]
    same_place = (X[1:] == X[:-1]).all(axis=1)
    count = len(np.unique(np.cumsum(~same_place)[same_place & (y[1:] != y[:-1])]))
    if not count:
        return ""
    places = "1 place holds" if count == 1 else f"{count:,} places hold"
    return f"{places} points of different classes, which no model can separate"
