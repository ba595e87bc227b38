"""The zip round a project: its manifest, its arrays, its version, and what can go wrong."""

import io
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from kvis import __version__
from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.core.steps import Steps
from kvis.data.limits import MOST_UNPACKED_MEGABYTES, check_limit
from kvis.lab.projects.decoding import decode
from kvis.lab.projects.encoding import encode
from kvis.lab.projects.project import Project

SUFFIX, VERSION = ".kvis", 1
_MANIFEST, _FORMAT = "project.json", "kvis project"
_MOST_MANIFEST_MEGABYTES = 50
_ARRAY_HEADER = 128  # bytes


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def write_project(project: Project, path: Path) -> Steps[Path]:
    manifest, arrays = encode(project)
    head = {"format": _FORMAT, "version": VERSION, "written_by": f"kvis {__version__}"}
    text = json.dumps(head | manifest, indent=1, allow_nan=False)
    # Never put what could not be read back in the place of what could.
    sizes = {name: array.nbytes + _ARRAY_HEADER for name, array in arrays.items()}
    _check_sizes(path.name, sizes | {_MANIFEST: len(text)})
    try:
        decode(json.loads(text), arrays)
    except ValueError as error:
        raise KvisError(f"{path.name} was not saved, as it would not open ({error}).") from None
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, text)
        done, total = 0, sum(sizes.values())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                for size in _write_array(member, np.asarray(array, order="C")):
                    done += size
                    yield done / total
    write_atomically(path, content.getvalue())
    return path


def _write_array(member: IO[bytes], array: Array) -> Iterator[int]:
    """As `np.save` does, in pieces, whose sizes it yields."""
    np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(array))
    values = array.ravel()
    for piece in blocks(array.size, array.itemsize, cells=1 << 20):
        yield member.write(values[piece].tobytes())


def read_project(path: Path) -> Project:
    try:
        file = path.open("rb")
    except OSError as error:
        raise KvisError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        with file, ZipFile(file) as archive:
            return _read(archive, path.name)
    except _Refused as refusal:
        raise KvisError(str(refusal)) from None
    except MemoryError:
        raise
    except Exception as error:  # whatever a wrong value trips over
        detail = f"{error} is missing" if type(error) is KeyError else str(error)
        detail = " ".join(detail.split())[:120].rstrip(".") or "it ends too early"
        raise KvisError(f"{path.name} is damaged, or is not a kvis project ({detail}).") from None


class _Refused(Exception):
    """The file is sound, but is not for this kvis."""


def _check_sizes(name: str, sizes: dict[str, int]) -> None:
    check_limit(name, sum(sizes.values()) / 1e6, MOST_UNPACKED_MEGABYTES, "MB unpacked")
    check_limit(name, sizes[_MANIFEST] / 1e6, _MOST_MANIFEST_MEGABYTES, f"MB in {_MANIFEST}")


def _read(archive: ZipFile, name: str) -> Project:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    try:
        _check_sizes(name, sizes)
    except KvisError as error:
        raise _Refused(error) from None
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] != _FORMAT or manifest["version"] < 1:
        raise ValueError("its format is another")
    if manifest["version"] > VERSION:
        raise _Refused(
            f"{name} is from a newer kvis (format {manifest['version']}; this one reads up to "
            f"{VERSION}). Update kvis to open it."
        )
    arrays = {
        member.removesuffix(".npy"): _array(archive.read(member))
        for member in sizes
        if member.endswith(".npy")
    }
    return decode(manifest, arrays)


def _array(content: bytes) -> Array:
    """Unlike `np.load`, this allocates no more than the file holds, whatever its header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, by_column, kind = np.lib.format.read_array_header_1_0(stream)
    if kind.kind not in "biuf":
        raise ValueError("an array does not hold numbers")
    values = np.frombuffer(content, kind, math.prod(shape), stream.tell())
    values = values.reshape(shape, order="F" if by_column else "C")
    return values.astype(kind.newbyteorder("="), order="C")
