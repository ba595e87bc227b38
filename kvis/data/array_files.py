"""The named arrays in a NumPy or MATLAB file. Nothing in the file is ever run."""

import math
import struct
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import check_cancelled
from kvis.data.limits import MOST_TABLE_CELLS, MOST_UNPACKED_MEGABYTES, check_limit

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
_MAT_HEADER, _MAT_COMPRESSED = 128, 15
_PIECE = 1 << 14  # bytes; far more than the first eight need when packed


@dataclass(frozen=True, eq=False)
class ArrayFile:
    arrays: dict[str, Array]
    unread: dict[str, str]  # an array's name → why it was not read


def read_arrays(
    content: bytes, name: str, suffix: str, most_cells: int = MOST_TABLE_CELLS
) -> ArrayFile:
    file = ArrayFile({}, {})
    with _reading(name, "MATLAB" if suffix == ".mat" else "NumPy"):
        if suffix == ".mat":
            _add_matlab(file, _matlab_variables(content, name), name)
        elif suffix == ".npy":
            _add_numpy(file, "array", BytesIO(content), name, most_cells)
        else:
            with ZipFile(BytesIO(content)) as archive:
                megabytes = sum(member.file_size for member in archive.infolist()) / 1e6
                check_limit(name, megabytes, MOST_UNPACKED_MEGABYTES, "MB when unpacked")
                for member in archive.namelist():
                    with archive.open(member) as stream:
                        _add_numpy(file, member.removesuffix(".npy"), stream, name, most_cells)
    return file


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except KvisError:
        raise
    except Exception:  # the readers raise a dozen kinds of error for a damaged file
        raise KvisError(
            f"{name} cannot be read as a {kind} file: it is damaged, or another kind of file."
        ) from None


def stated_array(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type that a .npy stream's header states."""
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    formats: Any = np.lib.format
    read = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    shape, _, kind = read(stream)
    return shape, kind


def _add_numpy(file: ArrayFile, key: str, stream: IO[bytes], name: str, most_cells: int) -> None:
    check_cancelled()
    shape, kind = stated_array(stream)
    if kind.hasobject:
        file.unread[key] = (
            "holds Python objects, which only pickle could load, and that can run any code. "
            "Save it with .astype(float) or .astype(str)"
        )
        return
    check_limit(name, math.prod(shape), most_cells, "cells")
    check_limit(
        name, math.prod(shape) * kind.itemsize / 1e6, MOST_UNPACKED_MEGABYTES, "MB when unpacked"
    )
    stream.seek(0)
    file.arrays[key] = np.load(stream, allow_pickle=False)


def _matlab_variables(content: bytes, name: str) -> dict[str, Any]:
    from scipy.io import matlab

    version, _ = matlab.matfile_version(BytesIO(content))
    if version == 2:
        raise KvisError(
            f"{name} is in MATLAB's format 7.3, which kvis does not read. In MATLAB, save it "
            "again with save('data.mat', '-v7')."
        )
    if version == 1:
        _check_unpacked_size(content, name)
    for _, shape, _ in matlab.whosmat(BytesIO(content)):
        check_limit(name, math.prod(shape), MOST_TABLE_CELLS, "cells")
    return matlab.loadmat(BytesIO(content), simplify_cells=True)


def _check_unpacked_size(content: bytes, name: str) -> None:
    """A compressed variable begins with its own unpacked size, to which the reader keeps."""
    tag = struct.Struct("<II" if content[126:128] == b"IM" else ">II")
    start, total = _MAT_HEADER, 0
    while start < len(content):
        kind, size = tag.unpack_from(content, start)
        start += tag.size
        if kind == _MAT_COMPRESSED:
            head = zlib.decompressobj().decompress(content[start : start + _PIECE], tag.size)
            total += tag.unpack(head)[1]
            check_limit(name, total / 1e6, MOST_UNPACKED_MEGABYTES, "MB when unpacked")
        start += size


def _add_matlab(file: ArrayFile, variables: Mapping[str, Any], name: str, prefix: str = "") -> None:
    from scipy import sparse
    from scipy.io.matlab import MatlabOpaque

    for key, value in variables.items():
        if key.startswith("__"):
            continue
        if isinstance(value, dict):  # a struct
            _add_matlab(file, value, name, f"{prefix}{key}.")
        elif isinstance(value, MatlabOpaque):
            file.unread[prefix + key] = (
                "is a MATLAB table, string or categorical, which only MATLAB can read. Save it "
                "with writetable, or as a matrix or a cellstr"
            )
        elif sparse.issparse(value):
            check_limit(name, math.prod(value.shape), MOST_TABLE_CELLS, "cells")
            file.arrays[prefix + key] = value.toarray().squeeze()
        elif isinstance(value, np.ndarray) and value.dtype != object:
            file.arrays[prefix + key] = value
        elif isinstance(value, np.ndarray) and all(isinstance(cell, str) for cell in value.flat):
            file.arrays[prefix + key] = value  # a cell array of texts
