"""Finds the students' answers in a folder, as a course site downloads it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from kvis.core.errors import KvisError
from kvis.core.files import reading
from kvis.core.steps import Steps
from kvis.data.limits import MOST_UNPACKED_MEGABYTES, check_limit
from kvis.lessons.answers import FORMAT, MOST_MEGABYTES, SUFFIX, Submission, parse_submission

MOST_FILES = 20_000
_MOST_BYTES = MOST_MEGABYTES * 10**6 + 1
_HEAD = 16  # bytes, among which JSON opens its first brace
_CLUTTER = "__MACOSX", "Thumbs.db", "desktop.ini"


@dataclass
class HandedIn:
    submissions: dict[str, Submission] = field(default_factory=dict)  # by path within the folder
    left_out: list[str] = field(default_factory=list)  # a sentence for each file
    files: int = 0
    size: int = 0


def read_handed_in(folder: Path) -> Steps[HandedIn]:
    """Reads folders within folders, and zips. `folder` may itself be a zip, or a single file."""
    found = HandedIn()
    with reading(folder):
        folder.stat()
    paths = [*_files(folder, found)] if folder.is_dir() else [folder]
    for done, path in enumerate(paths):
        name = path.name if path == folder else path.relative_to(folder).as_posix()
        contents = _members(path, name) if path.suffix.lower() == ".zip" else _file(path, name)
        for inner, content in contents:
            yield done / len(paths)
            found.files, found.size = found.files + 1, found.size + len(content)
            check_limit(folder.name, found.files, MOST_FILES, "files")
            check_limit(folder.name, found.size / 1e6, MOST_UNPACKED_MEGABYTES, "MB of answers")
            _take(inner, content, found)
    return found


def _take(name: str, content: bytes | str, found: HandedIn) -> None:
    """`content` is the file's bytes, or else says why it has none to read."""
    if isinstance(content, str):
        found.left_out.append(f"{name} {content}.")
        return
    try:
        found.submissions[name] = parse_submission(content, name)
    except KvisError as error:
        found.left_out.append(str(error))


def _is_clutter(name: str) -> bool:
    return name.startswith("._") or name in (".DS_Store", *_CLUTTER)


def _files(folder: Path, found: HandedIn) -> Iterator[Path]:
    def complain(error: OSError) -> None:
        found.left_out.append(f"{error.filename} cannot be read: {error.strerror}.")

    count = 0
    for parent, folders, names in os.walk(folder, onerror=complain):
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        count += len(folders) + len(names)
        check_limit(folder.name, count, MOST_FILES, "files")
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted(names + links) if not _is_clutter(name))


def _file(path: Path, name: str) -> Iterator[tuple[str, bytes | str]]:
    try:
        if not path.is_file():
            yield name, "is a link that is not followed, or not a file"
            return
        with path.open("rb") as file:
            yield name, _content(file, name)
    except OSError as error:
        yield name, f"cannot be read: {error.strerror}"


def _members(path: Path, name: str) -> Iterator[tuple[str, bytes | str]]:
    try:
        archive = ZipFile(path) if path.is_file() else None
    except Exception:  # a damaged zip can raise almost anything
        archive = None
    if archive is None:
        yield name, "cannot be read as a zip"
        return
    with archive:
        for member in archive.infolist():
            if member.is_dir() or any(map(_is_clutter, member.filename.split("/"))):
                continue
            inner = f"{name}/{member.filename}"
            try:
                with archive.open(member) as file:
                    content = _content(file, inner)
            except Exception:
                content = "cannot be unpacked"
            yield inner, content


def _content(file: IO[bytes], name: str) -> bytes | str:
    head, is_named = file.read(_HEAD), name.lower().endswith(SUFFIX)
    if is_named or b"{" in head:  # course sites and mail programs rename files
        content = head + file.read(_MOST_BYTES - len(head))
        if is_named or FORMAT.encode() in content.replace(b"\0", b""):
            return content
    if name.lower().endswith(".zip"):
        return "is a zip within a zip. Unpack the outer one first"
    return "is not a file of kvis answers"
