"""Folders and files of images as a data set. A bad file is skipped and listed."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps, within
from kvis.data.images.batch import ImageBatch
from kvis.data.images.folders import Entry, FolderScan, is_folder, printable
from kvis.data.images.framing import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.images.originals import Unreadable, has_image_suffix, read_original
from kvis.data.images.packed import is_packed, read_packed
from kvis.data.imported import Imported, Skipped, numbered
from kvis.data.limits import MOST_ORIGINAL_MEGABYTES, check_limit
from kvis.data.wording import listed

_DECODING = 0.9  # the fraction of the progress bar that decoding the files takes


def is_images(path: Path) -> bool:
    """Whether `read_images` is the reader for this path. It is for every folder."""
    return is_folder(path) or has_image_suffix(path) or is_packed(path)


def holds_packed(paths: Sequence[Path]) -> bool:
    return len(paths) == 1 and is_packed(paths[0])


def read_images(
    paths: Sequence[Path], framing: Framing | None = None, seed: int = 0, limit: int | None = None
) -> Steps[Imported]:
    """`limit` caps the training images: the first of a packed file, or a folder's random sample."""
    yield None
    if holds_packed(paths):
        return Imported((yield from read_packed(paths[0], framing, seed, limit)), ())
    scan = FolderScan(paths)
    entries = yield from scan.entries()
    classes = {entry.label for entry in entries} - {None}
    check_limit(scan.name, len(classes), MOST_CLASSES, "classes")
    read = yield from within(_originals(scan, entries, seed, limit), 0, _DECODING)
    if not read:
        raise scan.nothing_read()
    framing = framing or (yield from within(_suiting(list(read.values())), _DECODING, _DECODING))
    batch = yield from within(_framed(read, framing), _DECODING, 1)
    data = _sorted(batch, list(read), framing, scan.name, seed)
    notes = scan.notes
    trained = {entry.label for entry in read if not entry.is_test}
    if data.has_test_set and (new := [name for name in data.classes if name not in trained]):
        notes += (f"The test set has classes that the training data lacks: {listed(new)}.",)
    return Imported(data, tuple(scan.skipped), notes)


def read_batch(
    paths: Sequence[Path], framing: Framing
) -> Steps[tuple[ImageBatch, tuple[Skipped, ...]]]:
    """Every image in these files and folders, whatever its class. There may be none."""
    yield None
    if holds_packed(paths):
        data = yield from read_packed(paths[0], framing)
        return data.batch().joined(data.unsorted), ()
    scan = FolderScan(paths)
    entries = list(map(Entry, (yield from scan.all_files())))
    read = yield from within(_originals(scan, entries), 0, _DECODING)
    return (yield from within(_framed(read, framing), _DECODING, 1)), tuple(scan.skipped)


def sample_order(y: Array, seed: int) -> Array:
    """A shuffle of the rows in which any first N have about the same class proportions as all."""
    random, places = np.random.default_rng(seed), np.empty(len(y))
    for label in np.unique(y):
        rows = random.permutation(np.flatnonzero(y == label))
        places[rows] = (np.arange(len(rows)) + 0.5) / len(rows)
        places[rows[0]] = 0  # one of every class comes first, so a rare class is not lost
    return np.argsort(places, kind="stable")


def _originals(
    scan: FolderScan, entries: list[Entry], seed: int = 0, limit: int | None = None
) -> Steps[dict[Entry, bytes]]:
    """Read the files, in order. With a `limit`, another file replaces one that is unreadable."""
    training = [entry for entry in entries if entry.label and not entry.is_test]
    others = [entry for entry in entries if not entry.label or entry.is_test]
    if limit is not None:
        order = sample_order(np.array([entry.label for entry in training]), seed)
        training = [training[row] for row in order]
    most = len(training) if limit is None else min(limit, len(training))
    read, size = dict[Entry, bytes](), 0
    for group, enough in ((training, most), (others, len(entries))):
        for entry in group:
            if len(read) == enough:
                break
            yield len(read) / (most + len(others))
            try:
                read[entry] = read_original(entry.path)
            except Unreadable as reason:
                scan.skip(entry.path, str(reason))
                continue
            size += len(read[entry])
            if size > MOST_ORIGINAL_MEGABYTES * 1e6:
                raise KvisError(
                    f"{scan.name} is too large: kvis keeps at most {MOST_ORIGINAL_MEGABYTES} MB "
                    f"of reduced copies, which {len(read):,} of its images fill. Use fewer."
                )
    return {entry: read[entry] for entry in entries if entry in read}


def _suiting(originals: list[bytes]) -> Steps[Framing]:
    sizes, grey = set(), True
    for original in originals:
        image = Image.open(io.BytesIO(original))
        sizes.add(image.size)
        grey = grey and image.mode == "L"
        yield None
    return Framing.suiting(sizes, len(originals), grey=grey)


def _framed(read: dict[Entry, bytes], framing: Framing) -> Steps[ImageBatch]:
    return framing.of_originals(list(read.values()), [printable(e.path.name) for e in read])


def _sorted(
    batch: ImageBatch, entries: list[Entry], framing: Framing, name: str, seed: int
) -> ImageSet:
    def labelled(rows: Array) -> ImageSet:
        y, classes = numbered([entries[row].label or "" for row in rows], name)
        return ImageSet.of_batch(batch.take(rows), y, classes, framing, name, seed)

    has_label = np.array([entry.label is not None for entry in entries])
    is_test = np.array([entry.is_test for entry in entries])
    training, test = (np.flatnonzero(has_label & part) for part in (~is_test, is_test))
    data = labelled(training) if len(training) else ImageSet.empty(framing, name)
    if len(test):
        data = (data if len(training) else replace(data, classes=())).with_test_set(labelled(test))
    return data.with_unsorted(batch.take(~has_label))
