"""Images in NumPy files, such as Keras's mnist.npz with its x_train, y_train, x_test and y_test."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError, listed, quoted
from kvis.core.steps import Steps, within
from kvis.data.array_files import read_arrays, stated_array
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.data.images.labelling import Overrides
from kvis.data.images.levels import Levels, Span, levels_notes
from kvis.data.images.originals import LONG_SIDE
from kvis.data.imported import Imported, numbered, shortest
from kvis.data.limits import MOST_IMAGES, MOST_PIXEL_MEGABYTES, check_limit, read_bytes
from kvis.data.tables.arrays import Arrays, as_label, is_label_name, role_name, splits

_SUFFIXES = (".npy", ".npz")
_LEAST_SIDE, _MOST_OBLONG = 8, 4  # other shapes are more likely series of measurements
_EIGHT_BITS = Levels(0, 255)


def is_image_arrays(path: Path) -> bool:
    """By the arrays' headers alone."""
    if path.suffix.lower() in _SUFFIXES and path.is_file():
        with suppress(Exception):  # reading the file will report why
            return any(kind in "biuf" and image_axes(shape) for shape, kind in _stated(path))
    return False


def _stated(path: Path) -> Iterator[tuple[tuple[int, ...], str]]:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as stream:
            found = [stated_array(stream)]
    else:
        with ZipFile(path) as archive:
            found = [stated_array(archive.open(name)) for name in archive.namelist()]
    return ((shape, kind.kind) for shape, kind in found)


def image_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Those of the images, channels, rows and columns; empty if it is no shape of images."""
    shape = (*shape, 1) if len(shape) == 3 else shape
    for axes in ((0, 3, 1, 2), (0, 1, 2, 3)) if len(shape) == 4 else ():
        count, channels, *sides = (shape[axis] for axis in axes)
        is_picture = min(sides) >= _LEAST_SIDE and max(sides) <= _MOST_OBLONG * min(sides)
        if count and channels in (1, 3) and is_picture and max(sides) <= LONG_SIDE:
            return axes
    return ()


def read_image_arrays(
    path: Path, framing: Framing | None, seed: int, limit: int | None, overrides: Overrides
) -> Steps[Imported]:
    """Images without labels are unsorted."""
    yield None
    name, most = path.name, MOST_PIXEL_MEGABYTES * 10**6
    file = read_arrays(read_bytes(path), name, path.suffix.lower(), most)
    for key in filter(is_label_name, file.unread):
        raise KvisError(f"{name}: the array {quoted(key)} {file.unread[key]}.")
    parts = [_part(arrays, name, overrides.label) for arrays in splits(file.arrays)]
    if not (found := [part for part in parts if part]):
        raise KvisError(f"{name} has images only in arrays of a split that is not used.")
    values = [channels_first(file.arrays[key]) for key, _ in found]
    check_limit(name, sum(map(len, values)), MOST_IMAGES, "images")
    spans = [_span(part) for part in values if part.dtype != np.uint8]
    # Images for a model that exists are not stretched, as its own were not.
    guess = Levels.nominal if overrides.known else _levels
    levels = overrides.levels or (guess(spans[0]) if spans else None)
    sizes = {(part.shape[3], part.shape[2]) for part in values}
    is_grey = all(part.shape[1] == 1 for part in values)
    framing = framing or Framing.suiting(sizes, sum(map(len, values)), grey=is_grey)
    data = ImageSet.empty(framing, name)
    for place, ((_, label), part) in enumerate(zip(found, values, strict=True)):
        rows = slice(None if place else limit)
        steps = framing.applied(ImageBatch.of(_eight_bit(part[rows], levels)))
        batch = yield from within(steps, place / len(found), (place + 1) / len(found))
        labels = _texts(as_label(label, file.arrays[label]))[rows] if label else [""] * len(batch)
        data = _with_part(data, batch, labels, seed)
    levels = levels if spans and levels != _EIGHT_BITS else None
    guesses = [_sentence(found), *([levels.sentence] if levels and not overrides.levels else [])]
    return Imported(
        replace(data, levels=levels),
        (),
        levels_notes(levels, spans) if levels else (),
        tuple(guesses),
    )


def _part(arrays: Arrays, name: str, wanted: str | None) -> tuple[str, str] | None:
    """The keys of one split's images and of their labels, which is "" if there are none."""
    images = [key for key, a in arrays.items() if a.dtype.kind in "biuf" and image_axes(a.shape)]
    if len(images) > 1:
        raise KvisError(
            f"{name} has several arrays of images: {listed(images)}. Name the one to train on "
            "x_train, and the one to test on x_test."
        )
    if not images:
        return None
    count = len(arrays[images[0]])
    vectors = [key for key, array in arrays.items() if as_label(key, array).shape == (count,)]
    labels = [key for key in vectors if wanted and role_name(key) == role_name(wanted)]
    if wanted and not labels:
        raise KvisError(f"{name} has no array {quoted(wanted)} with a label for each image.")
    labels = labels or list(filter(is_label_name, vectors)) or vectors
    if len(labels) > 1:
        raise KvisError(
            f"{name} has several arrays that could be the labels: {listed(labels)}. "
            "Choose one (--label)."
        )
    if not labels and (named := list(filter(is_label_name, arrays))):
        raise KvisError(
            f"{name}: {listed(named)} has not one label for each of the {count:,} images."
        )
    return images[0], next(iter(labels), "")


def channels_first(values: Array) -> Array:
    """A view of shape (images, channels, rows, columns)."""
    return (values[..., None] if values.ndim == 3 else values).transpose(image_axes(values.shape))


def _span(values: Array) -> Span:
    """The type says little here, as NumPy's users keep 0 to 1 or 0 to 255 in any type."""
    is_finite = np.isfinite(values)
    low = float(values.min(where=is_finite, initial=values.max(where=is_finite, initial=0)))
    high = float(values.max(where=is_finite, initial=low))
    return Span(low, high, 1 if high <= 1 else 255 if high <= 255 else 65535)


def _levels(span: Span) -> Levels:
    return Levels(span.low, span.high) if span.low < min(0, span.high) else Levels.of([span])


def _eight_bit(values: Array, levels: Levels | None) -> Array:
    if values.dtype == np.uint8 or not levels:
        return np.ascontiguousarray(values)
    pixels = np.empty(values.shape, np.uint8)
    for rows in blocks(len(values), values[0].size):
        finite = np.nan_to_num(values[rows].astype(np.float32), posinf=0, neginf=0)
        pixels[rows] = levels.eight_bit(finite)
    return pixels


def _texts(labels: Array) -> list[str]:
    """With "" for NaN."""
    if labels.dtype.kind == "f":
        return [shortest(label) if np.isfinite(label) else "" for label in labels.tolist()]
    return [
        (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip()
        for label in labels.tolist()
    ]


def _with_part(data: ImageSet, batch: ImageBatch, labels: list[str], seed: int) -> ImageSet:
    """The first labelled images are for training, and the next are the test set."""
    has_label, unsorted = np.array(labels) != "", data.unsorted
    if has_label.any():
        y, classes = numbered(list(filter(None, labels)), data.source)
        part = ImageSet.of_batch(batch.take(has_label), y, classes, data.framing, data.source, seed)
        data = data.with_test_set(part) if len(data) else replace(part, unsorted=unsorted)
    return data.with_unsorted(batch.take(~has_label))


def _sentence(found: list[tuple[str, str]]) -> str:
    first, *test = (
        f"{quoted(key)} with " + (f"the labels {quoted(label)}" if label else "no labels")
        for key, label in found
    )
    more = "".join(f"; {part}{' is the test set' if found[1][1] else ''}" for part in test)
    return f"Taken as images: {first}{more}."
