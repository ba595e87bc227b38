"""Folders and archives of images as a data set. Bad files are skipped."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, listed
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps, within
from kvis.data.images.arrays import is_image_arrays, read_image_arrays
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.files import archive_of, has_image_suffix, holds_images, is_folder
from kvis.data.images.imageset import ImageSet
from kvis.data.images.labelling import Labelling, Overrides, labelling_of
from kvis.data.images.levels import Levels, levels_notes
from kvis.data.images.packed import is_packed, read_packed
from kvis.data.images.scan import FolderScan
from kvis.data.images.splits import Entry
from kvis.data.imported import Imported, numbered
from kvis.data.limits import MOST_ORIGINAL_MEGABYTES, check_limit

_DECODING = 0.9  # the fraction of the progress bar that decoding the files takes


@dataclass(frozen=True)
class ImportedImages(Imported):
    dataset: ImageSet
    labelling: Labelling = field(default_factory=Labelling)


class NoLabels(KvisError):
    """Images that are to be trained or tested on have no classes."""


def is_images(path: Path) -> bool:
    """Whether `read_images` is the reader for this path. It is for every folder."""
    if is_folder(path) or has_image_suffix(path) or holds_packed([path]):
        return True
    archive = archive_of(path)
    return archive is not None and holds_images(archive)


def holds_packed(paths: Sequence[Path]) -> bool:
    """Whether it is one file of many images that have no names, or a folder of such files."""
    return len(paths) == 1 and (is_image_arrays(paths[0]) or is_packed(paths[0]))


def read_images(
    paths: Sequence[Path],
    framing: Framing | None = None,
    seed: int = 0,
    limit: int | None = None,
    *,
    overrides: Overrides = Overrides(),  # noqa: B008 (it is frozen)
    needs_labels: bool = False,
) -> Steps[ImportedImages]:
    """`limit` caps the training images: the first of a packed file, or a folder's random sample."""
    yield None
    if holds_packed(paths) and not is_image_arrays(paths[0]):
        return ImportedImages((yield from read_packed(paths[0], framing, seed, limit)), ())
    if holds_packed(paths):
        arrays = yield from read_image_arrays(paths[0], framing, seed, limit, overrides)
        if needs_labels and not len(arrays.dataset):
            how = "Save both in one file: np.savez(name, X=images, y=labels)."
            raise KvisError(f"{paths[0].name} has images, but no labels. {how}")
        return ImportedImages(**vars(arrays))
    with FolderScan(paths) as scan:
        if not (images := (yield from scan.images())):
            raise scan.nothing_read()
        found = yield from within(labelling_of(scan, images, overrides), 0, 0)
        if needs_labels and not found.training:
            raise NoLabels(" ".join(found.notes))
        classes = {entry.label for entry in (*found.training, *found.test)}
        check_limit(scan.name, len(classes), MOST_CLASSES, "classes")
        levels = overrides.levels
        read = yield from within(_originals(scan, found, levels, seed, limit), 0, _DECODING)
        if scan.spans and not (levels or overrides.known):
            levels = yield from within(_levelled(scan, found, read), _DECODING, _DECODING)
    if not read:
        raise scan.nothing_read()
    framing = framing or (yield from within(_suiting(list(read.values())), _DECODING, _DECODING))
    names = [entry.file.name for entry in read]
    batch = yield from within(framing.of_originals(list(read.values()), names), _DECODING, 1)
    data = _sorted(batch, list(read), set(found.test), framing, scan.name, seed)
    notes = [*found.notes, *scan.notes, *levels_notes(levels, scan.spans.values())]
    trained = {entry.label for entry in found.training if entry in read}
    if data.has_test_set and (new := [name for name in data.classes if name not in trained]):
        notes.append(f"The test set has classes that the training data lacks: {listed(new)}.")
    guesses = found.guesses + ([levels.sentence] if levels and not overrides.levels else [])
    data = replace(data, levels=levels if scan.spans else None)
    return ImportedImages(data, scan.skipped, tuple(notes), tuple(guesses), found)


def survey(paths: Sequence[Path], overrides: Overrides) -> Steps[Labelling]:
    """The classes and splits that `read_images` would find, without decoding an image."""
    with FolderScan(paths) as scan:
        return (yield from labelling_of(scan, (yield from scan.images()), overrides))


def read_test_set(
    path: Path, training: ImageSet, seed: int = 0, label: str | None = None
) -> Steps[ImportedImages]:
    """Prepared as `training` was. Of images with a test set of their own, only that is used."""
    overrides = Overrides(label=label, levels=training.levels, known=training.classes)
    try:
        test = yield from read_images(
            [path],
            training.framing,
            seed,
            overrides=overrides,
            needs_labels=training.task != "novelty",
        )
    except NoLabels as cause:
        needs = "A test set needs a folder for each class, or a table of labels"
        raise KvisError(f"{needs}; {path.name} has none. {cause}".strip()) from None
    data = test.dataset.with_task(training.task)
    assert isinstance(data, ImageSet)
    data = data.take(data.held_out(0)) if data.has_test_set else data
    # The folder's name tells these files from the training images of the same names.
    names = np.array([name and f"{data.source}/{name}" for name in data.names], object)
    return replace(test, dataset=replace(data, names=names))


def read_unsorted(paths: Sequence[Path], like: ImageSet) -> Steps[ImportedImages]:
    """Every image in these files and folders, whatever its class, prepared as `like` was.

    They are the `unsorted` of an empty set. There may be none.
    """
    yield None
    empty = ImageSet.empty(like.framing, "those given")
    if holds_packed(paths):
        overrides = Overrides(levels=like.levels, known=like.classes)
        packed = yield from read_images(paths, like.framing, overrides=overrides)
        data, empty = packed.dataset, replace(empty, levels=packed.dataset.levels)
        return ImportedImages(
            empty.with_unsorted(data.batch().joined(data.unsorted)), (), packed.notes
        )
    with FolderScan(paths) as scan:
        found = Labelling(unsorted=list(map(Entry, (yield from scan.images()))))
        levels = like.levels
        read = yield from within(_originals(scan, found, levels), 0, _DECODING)
        if scan.spans and not (levels or len(like) or len(like.unsorted)):
            levels = yield from within(_levelled(scan, found, read), _DECODING, _DECODING)
    own = f"{scan.name}/" if len(paths) == 1 and not has_image_suffix(paths[0]) else ""
    names = [own + entry.file.name for entry in read]
    batch = yield from within(like.framing.of_originals(list(read.values()), names), _DECODING, 1)
    guesses = (levels.sentence,) if levels and not like.levels else ()
    data = replace(empty.with_unsorted(batch), levels=levels)
    return ImportedImages(data, scan.skipped, levels_notes(levels, scan.spans.values()), guesses)


def sample_order(y: Array, seed: int) -> Array:
    """A shuffle of the rows in which any first N have about the same class proportions as all."""
    random, places = np.random.default_rng(seed), np.empty(len(y))
    for label in np.unique(y):
        rows = random.permutation(np.flatnonzero(y == label))
        places[rows] = (np.arange(len(rows)) + 0.5) / len(rows)
        places[rows[0]] = 0  # one of every class comes first, so a rare class is not lost
    return np.argsort(places, kind="stable")


def _levelled(scan: FolderScan, found: Labelling, read: dict[Entry, bytes]) -> Steps[Levels]:
    """Read the images of more than 8 bits again, into `read`, now that their range is known."""
    training = [scan.spans[entry.file] for entry in found.training if entry.file in scan.spans]
    levels = Levels.of(training or scan.spans.values())
    deep = Labelling(unsorted=[entry for entry in read if entry.file in scan.spans])
    read |= yield from _originals(scan, deep, levels)
    return levels


def _originals(
    scan: FolderScan,
    found: Labelling,
    levels: Levels | None,
    seed: int = 0,
    limit: int | None = None,
) -> Steps[dict[Entry, bytes]]:
    """Read the files, in order. With a `limit`, another file replaces one that is unreadable."""
    training, others = found.training, found.test + found.unsorted
    if limit is not None:
        order = sample_order(np.array([entry.label for entry in training]), seed)
        training = [training[row] for row in order]
    most = len(training) if limit is None else min(limit, len(training))
    read, size = dict[Entry, bytes](), 0
    for group, enough in ((training, most), (others, len(training) + len(others))):
        for entry in group:
            if len(read) == enough:
                break
            yield len(read) / (most + len(others))
            if content := scan.original(entry.file, levels):
                read[entry], size = content, size + len(content)
            if size > MOST_ORIGINAL_MEGABYTES * 1e6:
                raise KvisError(
                    f"{scan.name} is too large: kvis keeps at most {MOST_ORIGINAL_MEGABYTES} MB "
                    f"of reduced copies, which {len(read):,} of its images fill. Use fewer."
                )
    return {entry: read[entry] for entry in found.training + others if entry in read}


def _suiting(originals: list[bytes]) -> Steps[Framing]:
    sizes, grey = set(), True
    for original in originals:
        image = Image.open(io.BytesIO(original))
        sizes.add(image.size)
        grey = grey and image.mode == "L"
        yield None
    return Framing.suiting(sizes, len(originals), grey=grey)


def _sorted(
    batch: ImageBatch,
    entries: list[Entry],
    tests: set[Entry],
    framing: Framing,
    name: str,
    seed: int,
) -> ImageSet:
    def labelled(rows: Array) -> ImageSet:
        y, classes = numbered([entries[row].label or "" for row in rows], name)
        return ImageSet.of_batch(batch.take(rows), y, classes, framing, name, seed)

    has_label = np.array([entry.label is not None for entry in entries])
    is_test = np.array([entry in tests for entry in entries])
    training, test = (np.flatnonzero(has_label & part) for part in (~is_test, is_test))
    data = labelled(training) if len(training) else ImageSet.empty(framing, name)
    if len(test):
        data = (data if len(training) else replace(data, classes=())).with_test_set(labelled(test))
    return data.with_unsorted(batch.take(~has_label))
