"""The zip file that holds a project or a lesson: a JSON manifest and .npy arrays."""

import io
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Generic, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from kvis import __version__
from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.core.steps import Steps
from kvis.data.limits import MOST_UNPACKED_MEGABYTES, check_limit

LESSON_SUFFIX, ANSWERS_SUFFIX = ".kvislesson", ".kvisanswers"
Content = TypeVar("Content")
_MOST_MANIFEST_MEGABYTES = 50
_ARRAY_HEADER = 128  # bytes


class _Refused(Exception):
    """The file is not damaged, but cannot be opened: it is too new, too large or misnamed."""


@dataclass(frozen=True)
class Format(Generic[Content]):
    noun: str
    suffix: str
    version: int
    encode: Callable[[Content], tuple[dict[str, Any], dict[str, Array]]]
    decode: Callable[[dict[str, Any], Mapping[str, Array]], Content]
    # Raises KvisError if this content must not replace the file that is there.
    check_replacing: Callable[[Content, Path], None] = lambda content, path: None

    @property
    def title(self) -> str:
        return f"kvis {self.noun}"

    @property
    def _manifest(self) -> str:
        return f"{self.noun}.json"

    @property
    def _wrong_value(self) -> str:
        return f"{self._manifest} holds a wrong value"

    def names(self, path: Path) -> bool:
        return path.suffix.lower() == self.suffix

    def write(self, content: Content, path: Path) -> Steps[Path]:
        packed = yield from self.packed(content, path.name)
        self.check_replacing(content, path)
        write_atomically(path, packed)
        return path

    def packed(self, content: Content, file_name: str) -> Steps[bytes]:
        manifest, arrays = self.encode(content)
        head = {"format": self.title, "version": self.version, "written_by": f"kvis {__version__}"}
        text = json.dumps(head | manifest, indent=1, allow_nan=False, default=np.generic.item)
        # Check that the file would open, before it replaces one that does.
        sizes = {name: array.nbytes + _ARRAY_HEADER for name, array in arrays.items()}
        self._check_sizes(file_name, sizes | {self._manifest: len(text)})
        try:
            with _reported_as(self._wrong_value):
                self.decode(json.loads(text), arrays)
        except KvisError as error:
            raise KvisError(f"{file_name} was not saved, as it would not open ({error}).") from None
        zipped = io.BytesIO()
        with ZipFile(zipped, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(self._manifest, text)
            done, total = 0, sum(sizes.values())
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    for size in _write_array(member, np.asarray(array, order="C")):
                        done += size
                        yield done / total
        return zipped.getvalue()

    def read(self, path: Path) -> Content:
        try:
            file = path.open("rb")
        except OSError as error:
            raise KvisError(f"{path} cannot be read: {error.strerror}.") from None
        try:
            with file, _reported_as("it is no zip, or not a whole one"), ZipFile(file) as archive:
                return self._read(archive, path.name)
        except _Refused as refusal:
            raise KvisError(str(refusal)) from None
        except KvisError as error:
            why = " ".join(str(error).split())[:120].rstrip(".")
            raise KvisError(f"{path.name} is damaged, or is not a {self.title} ({why}).") from None

    def _check_sizes(self, name: str, sizes: dict[str, int]) -> None:
        manifest = self._manifest
        check_limit(name, sum(sizes.values()) / 1e6, MOST_UNPACKED_MEGABYTES, "MB unpacked")
        check_limit(name, sizes[manifest] / 1e6, _MOST_MANIFEST_MEGABYTES, f"MB in {manifest}")

    def _read(self, archive: ZipFile, name: str) -> Content:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        for other in {"project", "lesson"} - {self.noun}:
            if f"{other}.json" in sizes:
                raise _Refused(
                    f"{name} holds a {other}, not a {self.noun}. Give it back its suffix."
                )
        try:
            self._check_sizes(name, sizes)
        except KvisError as error:
            raise _Refused(error) from None
        with _reported_as(f"{self._manifest} is garbled"):
            manifest = json.loads(archive.read(self._manifest))
        with _reported_as(self._wrong_value):
            if manifest["format"] != self.title or manifest["version"] < 1:
                raise KvisError("its format is another")
            if manifest["version"] > self.version:
                raise _Refused(
                    f"{name} is from a newer kvis (format {manifest['version']}; this one reads up "
                    f"to {self.version}). Update kvis to open it."
                )
            arrays = {}
            for member in (member for member in sizes if member.endswith(".npy")):
                with _reported_as(f"{member} is garbled"):
                    arrays[member.removesuffix(".npy")] = _array(archive.read(member))
            return self.decode(manifest, arrays)


@contextmanager
def _reported_as(cause: str) -> Iterator[None]:
    """Report any error that a damaged file causes as `cause`, not as a Python exception."""
    try:
        yield
    except (KvisError, _Refused, MemoryError):
        raise
    except Exception as error:
        raise KvisError(f"{error} is missing" if type(error) is KeyError else cause) from None


def _write_array(member: IO[bytes], array: Array) -> Iterator[int]:
    """Like `np.save`, but in pieces. Yields the bytes written of each."""
    np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(array))
    values = array.ravel()
    for piece in blocks(array.size, array.itemsize, cells=1 << 20):
        yield member.write(values[piece].tobytes())


def _array(content: bytes) -> Array:
    """Unlike `np.load`, this allocates no more than the file holds, whatever its header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, by_column, kind = np.lib.format.read_array_header_1_0(stream)
    if kind.kind not in "biuf":
        raise KvisError("an array does not hold numbers")
    values = np.frombuffer(content, kind, math.prod(shape), stream.tell())
    values = values.reshape(shape, order="F" if by_column else "C")
    return values.astype(kind.newbyteorder("="), order="C")
