"""Files that hold many images: IDX, and CIFAR-10's binary batches."""

import gzip
import hashlib
import math
import re
import struct
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Self, cast

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.files import reading
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps, within
from kvis.data.images import downloads
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.data.images.originals import LONG_SIDE
from kvis.data.limits import MOST_IMAGES, MOST_PIXEL_MEGABYTES, check_limit

_IDX_IMAGES = re.compile(r"(.*)images([-._])idx3([-._]ubyte)(\.gz)?", re.IGNORECASE)
_IDX_NAME = re.compile(r".*idx\d[-._]ubyte(\.gz)?", re.IGNORECASE)
_BATCH = re.compile(r"data_batch_\d+\.bin|test_batch\.bin")
_IS_TEST = re.compile(r"t10k|test", re.IGNORECASE)
_CIFAR_ARCHIVE, _CIFAR_FOLDER = downloads.CIFAR_10.files[0].name, "cifar-10-batches-bin"
_RECORD = 1 + 3 * 32 * 32
_CHUNK = 1 << 21
_KNOWN_LABELS = {
    file.content_md5: source.classes for source in downloads.SETS for file in source.files
}


@dataclass(frozen=True, eq=False)
class _Part:
    name: str
    pixels: Array  # (n, channels, rows, columns)
    labels: Array | None
    classes: tuple[str, ...] = ()  # by label, if they are known by name

    def first(self, count: int | None) -> Self:
        labels = None if self.labels is None else self.labels[:count]
        return replace(self, pixels=self.pixels[:count], labels=labels)


def is_packed(path: Path) -> bool:
    try:
        return bool(_files_in(path)) if path.is_dir() else _is_packed_file(path)
    except (OSError, KvisError):
        return False  # reading the file will report why


def read_packed(
    path: Path, framing: Framing | None, seed: int = 0, limit: int | None = None, name: str = ""
) -> Steps[ImageSet]:
    """A folder's test files become the test set. Images without labels are unsorted."""
    parts = yield from within(_parts(path), 0, 0.8)
    tests = [part for part in parts if _IS_TEST.search(part.name)]
    others = [part for part in parts if part not in tests]
    training = _joined(others or tests).first(limit)
    name = name or path.resolve().name
    channels, *sides = training.pixels.shape[1:]
    count = sum(len(part.pixels) for part in parts)
    framing = framing or Framing.suiting({(sides[0], sides[1])}, count, grey=channels == 1)
    data = yield from within(_image_set(training, framing, name, seed), 0.8, 0.95)
    if not (others and tests):
        return data
    test = _joined(tests)
    test = replace(test, classes=training.classes)
    test_set = yield from within(_image_set(test, framing, name, seed), 0.95, 1)
    return data.with_test_set(test_set) if len(test_set) else data.with_unsorted(test_set.unsorted)


def _image_set(part: _Part, framing: Framing, name: str, seed: int) -> Steps[ImageSet]:
    batch = yield from framing.applied(ImageBatch.of(part.pixels))
    if part.labels is None:
        return ImageSet.empty(framing, name).with_unsorted(batch)
    labels, y = np.unique(part.labels, return_inverse=True)
    check_limit(name, len(labels), MOST_CLASSES, "classes")
    classes = [part.classes[n] if n < len(part.classes) else str(n) for n in labels.tolist()]
    return ImageSet.of_batch(batch, y, classes, framing, name, seed)


def _joined(parts: list[_Part]) -> _Part:
    if len(parts) == 1:
        return parts[0]
    if not all(_BATCH.fullmatch(part.name) for part in parts):
        names = ", ".join(part.name for part in parts)
        raise KvisError(f"There are several sets of images here: {names}. Open one of them.")
    pixels = np.concatenate([part.pixels for part in parts])
    labels = np.concatenate([cast(Array, part.labels) for part in parts])
    return replace(parts[0], pixels=pixels, labels=labels)


def _is_packed_file(path: Path) -> bool:
    name = path.name
    if _IDX_NAME.fullmatch(name) or _BATCH.fullmatch(name) or name == _CIFAR_ARCHIVE:
        return True
    if not path.is_file():  # peeking into a pipe would consume its data
        return False
    with _opened(path) as stream:
        return stream.read(4) == b"\0\0\x08\x03"


def _files_in(folder: Path) -> list[Path]:
    """The packed files in a folder. A .gz file is ignored if it is also there unpacked."""
    if (folder / _CIFAR_FOLDER).is_dir():
        folder = folder / _CIFAR_FOLDER
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    found = [name for name in names if _IDX_IMAGES.fullmatch(name) or _BATCH.fullmatch(name)]
    found = [name for name in found if (folder / name).is_file()]
    found = [name for name in found if not (name.endswith(".gz") and name[:-3] in found)]
    return [folder / name for name in sorted(found or names & {_CIFAR_ARCHIVE})]


def _parts(path: Path) -> Steps[list[_Part]]:
    files, parts = _files_in(path) if path.is_dir() else [path], list[_Part]()
    for index, file in enumerate(files):
        reader = _archive if file.name == _CIFAR_ARCHIVE else _idx
        reader = _batch if _BATCH.fullmatch(file.name) else reader
        parts += yield from within(reader(file), index / len(files), (index + 1) / len(files))
        _check_sizes(path.name, parts)
    return parts


def _check_sizes(name: str, parts: list[_Part]) -> None:
    check_limit(name, sum(len(part.pixels) for part in parts), MOST_IMAGES, "images")
    megabytes = sum(part.pixels.size for part in parts) / 1e6
    check_limit(name, megabytes, MOST_PIXEL_MEGABYTES, "MB of pixels")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """gzip is told by content, not by name, as browsers may unpack a file and keep its .gz."""
    with reading(path), path.open("rb") as file:
        try:
            is_gzip = file.peek(2)[:2] == b"\x1f\x8b"
            with gzip.open(file) if is_gzip else file as stream:
                yield cast(IO[bytes], stream)
        except (gzip.BadGzipFile, EOFError, zlib.error, tarfile.TarError):
            raise KvisError(f"{path.name} is damaged, or ends too early. Get it again.") from None


def _idx(path: Path) -> Steps[list[_Part]]:
    pixels, _ = yield from _idx_array(path, 3)
    if max(pixels.shape[1:]) > LONG_SIDE:
        raise KvisError(f"{path.name} has images over {LONG_SIDE:,} pixels across.")
    beside = None
    if match := _IDX_IMAGES.fullmatch(path.name):
        usual = "{}labels{}idx1{}".format(*match.groups()[:3])
        names = usual, f"{usual}.gz"
        beside = next((path.parent / n for n in names if (path.parent / n).is_file()), None)
    if beside is None:
        return [_Part(path.name, pixels[:, None], None)]
    labels, header = yield from within(_idx_array(beside, 1), 1, 1)
    if len(labels) != len(pixels):
        raise KvisError(
            f"{path.name} has {len(pixels):,} images, but {beside.name} has {len(labels):,} labels."
        )
    digest = hashlib.md5(header + labels.tobytes(), usedforsecurity=False).hexdigest()
    return [_Part(path.name, pixels[:, None], labels, _KNOWN_LABELS.get(digest, ()))]


def _idx_array(path: Path, axes: int) -> Steps[tuple[Array, bytes]]:
    """The array of an IDX file with this many axes, and the file's header."""
    with _opened(path) as stream:
        header = stream.read(4 + 4 * axes)
        if axes == 3 and header[:4] == b"\0\0\x08\x01":
            raise KvisError(f"{path.name} holds only labels. Open the images file beside it.")
        if header[:4] != bytes((0, 0, 8, axes)) or len(header) < 4 + 4 * axes:
            kind = "8-bit images" if axes == 3 else "labels"
            raise KvisError(f"{path.name} is not an IDX file of {kind}.")
        shape = struct.unpack(f">{axes}I", header[4:])
        if not (size := math.prod(shape)):
            raise KvisError(f"{path.name} is empty.")
        check_limit(path.name, shape[0], MOST_IMAGES, "images")
        check_limit(path.name, size / 1e6, MOST_PIXEL_MEGABYTES, "MB of pixels")
        content = bytearray()
        while len(content) <= size and (chunk := stream.read(_CHUNK)):
            content += chunk
            yield min(1, len(content) / size)
    if len(content) != size:
        end = "ends too early" if len(content) < size else "is longer than its header says"
        raise KvisError(f"{path.name} is damaged: it {end}.")
    return np.frombuffer(content, np.uint8).reshape(shape), header


def _batch(path: Path) -> Steps[list[_Part]]:
    with _opened(path) as stream:
        return [(yield from _records(stream, path.name))]


def _archive(path: Path) -> Steps[list[_Part]]:
    """The batches in CIFAR-10's .tar.gz, read as a stream: nothing is unpacked to the disk."""
    parts = list[_Part]()
    with _opened(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            name = member.name.rpartition("/")[2]
            if member.isfile() and _BATCH.fullmatch(name):
                steps = _records(cast(IO[bytes], archive.extractfile(member)), name)
                parts.append((yield from within(steps, *[min(1, len(parts) / 6)] * 2)))
                _check_sizes(path.name, parts)
    if not parts:
        raise KvisError(f"{path.name} holds no batches of CIFAR-10.")
    return sorted(parts, key=lambda part: part.name)


def _records(stream: IO[bytes], name: str) -> Steps[_Part]:
    """Each record is a label byte, then 3 × 32 × 32 bytes of pixels."""
    content, classes = bytearray(), downloads.CIFAR_10.classes
    while chunk := stream.read(_CHUNK):
        content += chunk
        check_limit(name, len(content) / 1e6, MOST_PIXEL_MEGABYTES, "MB of pixels")
        yield None
    if not content or len(content) % _RECORD:
        raise KvisError(f"{name} is damaged: it is not made of records of {_RECORD:,} bytes.")
    records = np.frombuffer(content, np.uint8).reshape(-1, _RECORD)
    if records[:, 0].max() >= len(classes):
        raise KvisError(f"{name} is not a batch of CIFAR-10: it has a label above 9.")
    pixels = np.ascontiguousarray(records[:, 1:]).reshape(-1, 3, 32, 32)
    return _Part(name, pixels, records[:, 0].copy(), classes)
