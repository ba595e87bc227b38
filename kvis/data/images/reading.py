"""Folders of images as a data set, with a class for each subfolder. Bad files are skipped."""

import io
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, listed, quoted
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps, within
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.data.images.originals import Unreadable, has_image_suffix, read_original
from kvis.data.images.packed import is_packed, read_packed
from kvis.data.imported import Imported, Skipped, numbered, skipped_summary
from kvis.data.limits import MOST_IMAGES, MOST_ORIGINAL_MEGABYTES, check_limit

_DECODING = 0.9  # the fraction of the progress bar that decoding the files takes
_TRAINING = ("train", "training")
_TESTS = ("test", "testing", "val", "valid", "validation")  # if several exist, the earliest is used
_SYSTEM = ("__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini", "icon\r")


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str | None = None
    is_test: bool = False


@dataclass
class FolderScan:
    """Walks the chosen files and folders, and records what it skips on the way."""

    paths: Sequence[Path]
    skipped: list[Skipped] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _hidden: list[str] = field(default_factory=list)
    _count: int = 0

    @property
    def name(self) -> str:
        first = Path(os.path.abspath(self.paths[0]))  # noqa: PTH100 (it follows no link)
        return printable((first if len(self.paths) == 1 else first.parent).name) or "images"

    @property
    def notes(self) -> tuple[str, ...]:
        hidden = [f"Left out as hidden: {listed(self._hidden, 5)}."] if self._hidden else []
        return *self._notes, *hidden

    def skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped(0, reason, self._shown(path)))

    def nothing_read(self) -> KvisError:
        if len(self.paths) == 1 and not is_folder(self.paths[0]):
            return KvisError(f"{self.name} cannot be used ({self.skipped[0].reason}).")
        cause = skipped_summary(self.skipped, self.name)
        return KvisError(f"{self.name} holds no images that kvis can read. {cause}".strip())

    def all_files(self) -> Steps[list[Path]]:
        return (yield from self._files(self._chosen()))

    def entries(self) -> Steps[list[Entry]]:
        """If one folder was chosen, its subfolders are the classes; if several, they are."""
        members = self._chosen()
        if len(members) == 1 and is_folder(members[0]):
            members = self._unwrapped(self._members(members[0]))
        folders = {path.name.lower(): path for path in members if is_folder(path)}
        training = next((folders[name] for name in _TRAINING if name in folders), None)
        tests = [folders[name] for name in _TESTS if name in folders]
        # A folder named "train" may also be a class, beside "car", and not the training set.
        alone = len(folders) == 1 + len(tests)
        if not (training and (alone or (tests and _has_folders(training)))):
            return (yield from self._classes(members))
        if unused := [path for path in folders.values() if path not in (training, *tests[:1])]:
            names = listed([self._shown(path) for path in unused])
            self._notes.append(f"Left out beside {quoted(training.name)}: {names}.")
        entries = yield from self._classes(self._members(training))
        for test in tests[:1]:
            entries += yield from self._classes(self._members(test), is_test=True)
        return entries + [Entry(path) for path in members if not is_folder(path)]

    def _chosen(self) -> list[Path]:
        if not self.paths:
            raise KvisError("No images were chosen.")
        if len(self.paths) == 1 and not os.path.lexists(self.paths[0]):
            raise KvisError(f"{printable(str(self.paths[0]))} does not exist.")
        return list(dict.fromkeys(self.paths))

    def _unwrapped(self, members: list[Path]) -> list[Path]:
        """Step into a folder that only wraps the real one, as unpacking an archive often leaves."""
        folders = list(filter(is_folder, members))
        loose = any(has_image_suffix(path) for path in members if path not in folders)
        if len(folders) != 1 or loose or folders[0].is_symlink() or not _has_folders(folders[0]):
            return members
        return self._unwrapped(self._members(folders[0]))

    def _classes(self, members: list[Path], *, is_test: bool = False) -> Steps[list[Entry]]:
        entries = []
        for member in members:
            label = None
            if is_folder(member):
                label = unicodedata.normalize("NFC", printable(member.name)).strip() or "_"
            files = yield from self._files([member], frozenset({os.path.realpath(member.parent)}))
            entries += [Entry(file, label, is_test) for file in files]
            if not files:
                self._notes.append(f"The folder {quoted(self._shown(member))} holds no images.")
        return entries

    def _files(self, members: list[Path], above: frozenset[str] = frozenset()) -> Steps[list[Path]]:
        files = []
        for member in members:
            if not is_folder(member):
                files.append(member)
                self._count += 1
                check_limit(self.name, self._count, MOST_IMAGES, "files")
                if self._count % 1000 == 0:
                    yield None
            elif (real := os.path.realpath(member)) in above:
                self.skip(member, "a link to a folder above it")
            else:
                yield None
                files += yield from self._files(self._members(member), above | {real})
        return files

    def _members(self, folder: Path) -> list[Path]:
        try:
            members = sorted(folder.iterdir(), key=lambda path: path.name)
        except OSError as error:
            self.skip(folder, str(error.strerror).lower())
            return []
        self._hidden += [self._shown(path) for path in members if _is_hidden(path.name)]
        return [path for path in members if not _is_hidden(path.name)]

    def _shown(self, path: Path) -> str:
        root = self.paths[0] if len(self.paths) == 1 else self.paths[0].parent
        inside = path != root and path.is_relative_to(root)
        return printable(path.relative_to(root).as_posix() if inside else path.name)


def printable(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 escaped."""
    return os.fsencode(name).decode(errors="backslashreplace")


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (pathlib's raises if access is denied)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM


def _has_folders(folder: Path) -> bool:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return not all(map(_is_hidden, names))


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
