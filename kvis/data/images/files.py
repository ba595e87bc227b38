"""A file that lies on the disk or in an archive, and the files of a zip or a tar."""

import io
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Self, cast
from zipfile import ZipFile, ZipInfo

from kvis.core.errors import KvisError
from kvis.core.files import reading
from kvis.core.steps import Steps
from kvis.data.limits import MOST_IMAGES, MOST_UNPACKED_MEGABYTES, check_limit

Parts = tuple[str, ...]
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"),
)
_TARS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_SYSTEM = ("__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini", "icon\r")
_FEW_FIGURES = 3  # so many pictures beside a table only illustrate it
_PEEKED_BYTES = 20_000_000  # of a tar, which has no index
_ENCRYPTED, _UTF_8 = 0x1, 0x800  # flags of a zip's member


@dataclass(frozen=True, eq=False)
class File:
    path: Path  # for a member of an archive, such as pets.zip/cat/1.png
    parts: Parts  # its path within the folder or archive that was chosen
    unpack: Callable[[], bytes] | None = None

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path, (path.name,))

    @property
    def name(self) -> str:
        return printable("/".join(self.parts))

    def open(self) -> IO[bytes]:
        if self.unpack:
            return io.BytesIO(self.unpack())
        if self.path.exists() and not self.path.is_file():
            raise OSError(0, "not a file")  # reading a named pipe would block for ever
        return self.path.open("rb")


def printable(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 escaped."""
    return os.fsencode(name).decode(errors="backslashreplace")


def has_image_suffix(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (pathlib's raises if access is denied)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", *_TARS))


def archive_of(path: Path) -> Path | None:
    """The archive that `path` is, or that it leads into, as pets.zip/test does."""
    places = filter(is_archive, (path, *path.parents))
    return next(filter(os.path.isfile, places), None)


def holds_images(archive: Path) -> bool:
    """Whether it is an archive of images, rather than of a table with a figure or two."""
    try:
        with _unpacking(archive):
            members = list(filter(None, map(_parts, _first_names(archive))))
    except KvisError:
        return False  # reading the file will report why
    shown = [Path(parts[-1]) for parts in members if not any(map(is_hidden, parts))]
    images = sum(map(has_image_suffix, shown))
    return images > min(len(shown) - images, _FEW_FIGURES)


def members_of(archive: Path, resources: ExitStack) -> Steps[list[File]]:
    """Its files, which can be read until `resources` is closed. No name in it reaches the disk."""
    with _unpacking(archive):
        found = yield from (_tar if _is_tar(archive) else _zip)(archive, resources)
    named = {_parts(name): unpack for name, unpack in found}
    return [File(archive.joinpath(*parts), parts, named[parts]) for parts in sorted(named) if parts]


def _is_tar(archive: Path) -> bool:
    return archive.name.lower().endswith(_TARS)


def _parts(name: str) -> Parts:
    """Empty for a folder. Some tools on Windows write backslashes."""
    parts = name.replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".")) if parts[-1] else ()


def _first_names(archive: Path) -> Iterator[str]:
    if not _is_tar(archive):
        with ZipFile(archive) as zipped:
            yield from zipped.namelist()
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            yield member.name if member.isfile() else ""
            if member.offset_data + member.size > _PEEKED_BYTES:
                return


def _check_size(archive: Path, count: int, size: int) -> None:
    check_limit(archive.name, count, MOST_IMAGES, "files")
    if size > MOST_UNPACKED_MEGABYTES * 1e6:
        raise KvisError(
            f"{archive.name} is too large: kvis reads at most {MOST_UNPACKED_MEGABYTES:,} MB when "
            "unpacked. Unpack it, and open the folder."
        )


def _zip(archive: Path, resources: ExitStack) -> Steps[list[tuple[str, Callable[[], bytes]]]]:
    def unpack(member: ZipInfo) -> bytes:
        try:
            with zipped.open(member) as stream:
                return stream.read(member.file_size)  # no more, even if that size is false
        except MemoryError:
            raise
        except Exception:  # each method of compression has errors of its own
            raise OSError(0, "cannot be unpacked") from None

    yield None
    zipped = resources.enter_context(ZipFile(archive))
    members = zipped.infolist()
    _check_size(archive, len(members), sum(member.file_size for member in members))
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise KvisError(f"{archive.name} has a password. Unpack it, and open the folder.")
    return [(_zip_name(member), partial(unpack, member)) for member in members]


def _zip_name(member: ZipInfo) -> str:
    """macOS writes names in UTF-8 without the flag that says so."""
    if not member.flag_bits & _UTF_8:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _tar(archive: Path, resources: ExitStack) -> Steps[list[tuple[str, Callable[[], bytes]]]]:
    """A compressed tar can only be read in its own order, so its files go to one temporary file."""

    def unpack(start: int, size: int) -> bytes:
        copy.seek(start)
        return copy.read(size)

    copy, found = resources.enter_context(TemporaryFile()), []  # noqa: SIM115
    with tarfile.open(archive) as tar:
        for count, member in enumerate(tar, 1):
            yield None
            _check_size(archive, count, max(member.offset_data, copy.tell()) + member.size)
            if member.isfile():
                found.append((member.name, partial(unpack, copy.tell(), member.size)))
                shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), copy)
    return list(found)


@contextmanager
def _unpacking(archive: Path) -> Iterator[None]:
    with reading(archive):
        try:
            yield
        except Exception as error:
            if isinstance(error, KvisError | MemoryError) or getattr(error, "errno", None):
                raise
            raise KvisError(f"{archive.name} is damaged, or ends too early.") from None
