"""A file's bytes, unpacked if it is a .gz, .bz2, .xz or .zip. Nothing is written to the disk."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from kvis.core.errors import KvisError, listed, quoted
from kvis.core.steps import Steps
from kvis.data.limits import MOST_MEGABYTES, check_limit, read_bytes

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
COMPRESSED_SUFFIXES = (*_OPENERS, ".zip")
# RuntimeError is what a zip raises for a password, or for a method that Python lacks.
_DAMAGE = (OSError, EOFError, BadZipFile, lzma.LZMAError, zlib.error, RuntimeError, ValueError)


@dataclass(eq=False)
class Content:
    data: bytes
    suffix: str  # of the file inside, in lower case
    members: tuple[str, ...] = ()  # a zip's files of data, if it has several
    member: str = ""
    question: str = ""  # if nothing says which of them is meant

    def taken(self) -> bytes:
        """Its data, which it lets go of: as text, a large file would otherwise be held twice."""
        data, self.data = self.data, b""
        return data


def read_content(path: Path, member: str | None, known: Collection[str]) -> Steps[Content]:
    """In a zip, files with a `known` suffix are preferred, so that a README is passed over."""
    data, suffix = read_bytes(path), path.suffix.lower()
    inner = Path(path.stem).suffix.lower()
    if suffix in (".tar", ".tgz", ".7z", ".rar") or (suffix in _OPENERS and inner == ".tar"):
        raise KvisError(f"{path.name} is an archive that kvis does not read. Unpack it first.")
    try:
        if suffix == ".zip":
            return (yield from _from_zip(data, path, member, known))
        if suffix in _OPENERS:
            with _OPENERS[suffix](BytesIO(data)) as stream:
                return Content((yield from _unpacked(stream, path.name)), inner)
    except KvisError:
        raise
    except _DAMAGE:
        raise KvisError(
            f"{path.name} cannot be unpacked: it is damaged, has a password, or is not a "
            f"{suffix} file."
        ) from None
    return Content(data, suffix)


def _unpacked(stream: IO[bytes], name: str) -> Steps[bytes]:
    pieces = list[bytes]()
    while piece := stream.read(10**6):
        pieces.append(piece)
        check_limit(name, len(pieces), MOST_MEGABYTES, "MB when unpacked")
        yield None
    return b"".join(pieces)


def _from_zip(
    data: bytes, path: Path, member: str | None, known: Collection[str]
) -> Steps[Content]:
    with ZipFile(BytesIO(data)) as archive:
        files = {
            i.filename: PurePosixPath(i.filename) for i in archive.infolist() if not i.is_dir()
        }
        names = [
            name
            for name, inside in files.items()
            if not any(part.startswith((".", "__MACOSX")) for part in inside.parts)
        ]
        names = [
            name for name in names if not files[name].stem.lower().startswith(("readme", "licen"))
        ]
        names = [name for name in names if files[name].suffix.lower() in known] or names
        if not names:
            raise KvisError(f"{path.name} holds no data.")
        question = ""
        if len(names) == 1:
            chosen = names
        elif member is not None:
            chosen = [name for name in files if member in (name, files[name].name)]
            if len(chosen) != 1:
                raise KvisError(
                    f"{path.name} has no one file {quoted(member)}. It has {listed(names)}."
                )
        else:
            chosen = [name for name in names if "train" in files[name].name.lower()]
            chosen = chosen or [name for name in names if files[name].stem == path.stem]
            if len(chosen) != 1:
                question = (
                    f"{path.name} holds several files: {listed(names)}. Choose one (--sheet)."
                )
        name = (chosen or names)[0]
        check_limit(
            path.name, archive.getinfo(name).file_size / 1e6, MOST_MEGABYTES, "MB when unpacked"
        )
        with archive.open(name) as stream:
            content = yield from _unpacked(stream, path.name)
    members = tuple(names) if len(names) > 1 else ()
    return Content(content, files[name].suffix.lower(), members, name, question)
