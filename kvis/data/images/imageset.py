"""Labelled images as a data set whose features are their 8-bit pixels."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self
from uuid import uuid4

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import MOST_DRAWN_CLASSES
from kvis.core.steps import Steps, finish, within
from kvis.data.dataset import Dataset, TaskName, spread_split_keys, stratified_split_keys
from kvis.data.images.batch import Framing, ImageBatch, Shape
from kvis.data.images.levels import Levels
from kvis.data.images.splits import UNLABELLED
from kvis.data.limits import check_pixels
from kvis.data.schema import Input, Schema


class ChosenImage(NamedTuple):
    batch: ImageBatch
    key: int | None  # its id; a sketch has none
    name: str


@dataclass(frozen=True, eq=False)
class ImageSet(Dataset):
    """A row of X is one image, by channel, then row, then column."""

    names: Array  # as in `ImageBatch`
    originals: Array
    framing: Framing
    # Images without a label. They are not rows, and the i-th has the id −1 − i.
    unsorted: ImageBatch
    levels: Levels | None = None  # if its files had more than 8 bits; later files get the same
    # Tells it from other images of the same name, whose model must not be shown. Edits keep it.
    identity: str = field(default_factory=lambda: uuid4().hex)

    kind = "images"
    contents = "images"
    has_coordinates = False
    default_model = "cnn"
    exports = ("labels",)
    export_advice = (
        "A project holds the images with their model, a .csv their labels, and a network can be "
        "exported as .onnx."
    )
    empty_advice = "Drop images onto two classes, or open a folder with a subfolder for each."
    most_for_settings = 500
    per_row = ("X", "y", "ids", "split_keys", "names", "originals")

    def __post_init__(self) -> None:
        object.__setattr__(self, "blanks", np.broadcast_to(False, self.X.shape))
        for name in self.per_row:
            getattr(self, name).flags.writeable = False

    @classmethod
    def of_batch(
        cls,
        batch: ImageBatch,
        y: Array,
        classes: Sequence[str],
        framing: Framing,
        source: str,
        seed: int = 0,
    ) -> Self:
        y = np.array(y, np.int64)
        return cls(
            X=batch.pixels,
            y=y,
            ids=np.arange(len(y)),
            split_keys=stratified_split_keys(y, seed),
            classes=tuple(classes),
            schema=_schema(framing.shape),
            source=source,
            equal_axes=False,
            blanks=np.empty(0),
            names=batch.names,
            originals=batch.originals,
            framing=framing,
            unsorted=framing.batch([]),
        )

    @classmethod
    def empty(cls, framing: Framing, source: str = "images") -> Self:
        return cls.of_batch(framing.batch([]), np.empty(0), ("A", "B"), framing, source)

    @property
    def shape(self) -> Shape:
        return self.framing.shape

    @property
    def origin(self) -> tuple[str, ...]:
        return self.source, self.identity, self.task, repr(self.framing)

    def row_name(self, row: int) -> str:
        return str(self.names[row]) or f"image {row + 1}"

    def is_resized(self, other: Dataset) -> bool:
        """Whether `other` is the same images, give or take edits, at another framing."""
        return self.origin[:-1] == other.origin[:-1] and self.origin != other.origin

    def with_task(self, task: TaskName) -> Dataset:
        """A one-class model needs no labels, so for it the unlabelled images are rows too."""
        data = super().with_task(task)
        assert isinstance(data, ImageSet)
        if task == "novelty":
            data = data if len(data) else replace(data, classes=(UNLABELLED,))
            bare = replace(data, unsorted=data.unsorted.take(slice(0)))
            return bare.with_unsorted(data.unsorted) if len(data.unsorted) else data
        if self.task != "novelty" or UNLABELLED not in data.classes:
            return data
        label = data.classes.index(UNLABELLED)
        kept, others = data.take(data.y != label), data.classes[:label] + data.classes[label + 1 :]
        spare = tuple(name for name in ("A", "B") if name not in others)
        return replace(
            kept,
            y=kept.y - (kept.y > label),
            classes=others + spare[: max(0, 2 - len(others))],
            unsorted=data.batch(data.y == label),
        )

    def refilled(self, training: Array) -> Self:
        return self

    def obstacle(self, held_out: Array) -> str:
        if len(self.unsorted) and len(np.unique(self.y)) < 2:
            return (
                "Label images of two classes: select some, pick a class above, press Label. "
                "Or choose the task Find outliers, which needs no labels."
            )
        return super().obstacle(held_out)

    def as_input_for(self, training: Dataset) -> Steps[Self]:
        like = training if isinstance(training, ImageSet) else self
        if self.levels and like.levels and self.levels != like.levels:
            raise KvisError(
                f"The images of {self.source} were read with the range {self.levels}, and the "
                f"model's with {like.levels}. Give their folder instead."
            )
        data = yield from self.reframed(like.framing)
        return (yield from super(ImageSet, data).as_input_for(training))

    def saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        entry, arrays = self._saved_labels()
        entry["images"] = {
            "framing": asdict(self.framing),
            "names": self.names.tolist(),
            "unsorted_names": self.unsorted.names.tolist(),
            "levels": self.levels and astuple(self.levels),
        }
        return entry, arrays | self.batch().saved("data/") | self.unsorted.saved("unsorted/")

    def batch(self, rows: Array | slice = slice(None)) -> ImageBatch:
        return ImageBatch(self.shape, self.X[rows], self.names[rows], self.originals[rows])

    def image(self, key: int) -> ChosenImage | None:
        """By its id, which is negative if it has no label."""
        rows = self.rows_of(np.array(key))
        batch = self.unsorted.take(slice(-1 - key, -key)) if key < 0 else self.batch(rows)
        if not len(batch):
            return None
        name = batch.names[0] or "an unlabelled image" if key < 0 else self.row_name(rows[0])
        return ChosenImage(batch, key, name)

    def images_at(self, rows: Array) -> ImageBatch:
        """In this order. The rows of the unlabelled images count down from −1."""
        is_loose = rows < 0
        both = self.unsorted.take(-1 - rows[is_loose]).joined(self.batch(rows[~is_loose]))
        return both.take(np.argsort(np.argsort(~is_loose, kind="stable")))

    def with_images(self, batch: ImageBatch, label: int) -> Self:
        batch, start = self._admitted(batch), int((self.y == label).sum())
        return self._extended(
            X=batch.pixels,
            y=np.full(len(batch), label),
            split_keys=spread_split_keys(start + np.arange(len(batch))),
            names=batch.names,
            originals=batch.originals,
        )

    def with_unsorted(self, batch: ImageBatch) -> Self:
        if self.task == "novelty":
            classes = tuple(dict.fromkeys([*self.classes, UNLABELLED]))
            return replace(self, classes=classes).with_images(batch, classes.index(UNLABELLED))
        return replace(self, unsorted=self.unsorted.joined(self._admitted(batch)))

    def labelled(self, unsorted_rows: Array, label: int) -> Self:
        chosen = self.unsorted.take(np.unique(np.asarray(unsorted_rows, int)))
        return self.without_unsorted(unsorted_rows).with_images(chosen, label)

    def without_unsorted(self, rows: Array) -> Self:
        kept = np.delete(np.arange(len(self.unsorted)), np.asarray(rows, int))
        return replace(self, unsorted=self.unsorted.take(kept))

    def cleared(self) -> Self:
        return replace(super().cleared(), unsorted=self.unsorted.take(slice(0)), levels=None)

    def without_ids(self, ids: Array) -> Self:
        return super().without_ids(ids).without_unsorted(-1 - ids[ids < 0])

    def with_label(self, ids: Array, label: int) -> Self:
        data, unsorted = super().with_label(ids, label), -1 - ids[ids < 0]
        return data.labelled(unsorted, label) if len(unsorted) else data

    def with_test_set(self, test: Dataset) -> Self:
        if not isinstance(test, ImageSet):
            raise KvisError(f"{test.source} holds no images, so it cannot test a model of images.")
        if not len(test):
            raise KvisError(f"A test set needs a folder for each class; {test.source} has none.")
        tested = super().with_test_set(finish(test.reframed(self.framing)))
        check_pixels(*tested.X.shape)
        return tested

    def with_new_class(self) -> Self:
        if len(self.classes) >= MOST_DRAWN_CLASSES:
            raise KvisError(
                f"For more than {MOST_DRAWN_CLASSES} classes, open a folder of class folders."
            )
        return super().with_new_class()

    def reframed(self, framing: Framing) -> Steps[Self]:
        if framing == self.framing:
            return self
        check_pixels(len(self) + len(self.unsorted), int(np.prod(framing.shape)))
        share = len(self) / max(1, len(self) + len(self.unsorted))
        rows = yield from within(framing.applied(self.batch()), 0, share)
        unsorted = yield from within(framing.applied(self.unsorted), share, 1)
        return replace(
            self,
            X=rows.pixels,
            originals=rows.originals,
            schema=_schema(framing.shape),
            framing=framing,
            unsorted=unsorted,
        )

    def _admitted(self, batch: ImageBatch) -> ImageBatch:
        """The batch at this set's size, which may have changed while the batch was being read."""
        check_pixels(len(self) + len(self.unsorted) + len(batch), self.X.shape[1])
        return batch if batch.shape == self.shape else finish(self.framing.applied(batch))


@lru_cache(maxsize=4)
def _schema(shape: Shape) -> Schema:
    return Schema(tuple(Input(f"pixel {n}") for n in range(1, int(np.prod(shape)) + 1)))
