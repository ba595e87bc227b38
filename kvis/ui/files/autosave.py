"""One autosave: a project or a lesson, with a lock and a tag beside it.

The window that writes it holds the lock. An unlocked autosave is an orphan: its window has ended.
The tag is a small JSON file with the work's name and the file that the work belongs to.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Generic

from PySide6.QtCore import QLockFile

from kvis.core.files import write_atomically
from kvis.core.steps import Steps
from kvis.project.archive import Content, Format
from kvis.project.saved_file import SavedFile


@dataclass(frozen=True)
class Unsaved(Generic[Content]):
    # Compared with the last autosave's, to tell whether another is needed. It may hold dicts.
    state: object = field(hash=False)
    name: str
    file: SavedFile | None  # if it has been saved before
    content: Callable[[], Content] = field(compare=False)


@dataclass(frozen=True)
class Tag:
    name: str = ""
    project: str = ""  # its path, if the work has been saved before
    fingerprint: str = ""  # of that file, as the work knew it

    @classmethod
    def of(cls, unsaved: Unsaved[Content]) -> "Tag":
        if file := unsaved.file:
            return cls(unsaved.name, str(file.path.absolute()), file.fingerprint)
        return cls(unsaved.name)


class Autosave:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._tag_path, self._lock_path = path.with_suffix(".json"), path.with_suffix(".lock")
        self._lock = QLockFile(str(self._lock_path))
        self._lock.setStaleLockTime(0)  # a lock goes stale when its process ends, never by age

    def claim(self) -> bool:
        """Take the lock. If the folder was removed, this makes it and the lock again."""
        with suppress(OSError):  # if this fails, writing reports it
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self._lock_path.exists():
                self._lock.unlock()
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    @property
    def tag(self) -> Tag:
        """A missing or damaged tag must not prevent recovery."""
        try:
            return Tag(*map(str, json.loads(self._tag_path.read_bytes())))
        except (OSError, ValueError, TypeError):
            return Tag()

    @property
    def home(self) -> SavedFile | None:
        """The work's file; None if that was saved since, so that Ctrl+S cannot overwrite it."""
        tag = self.tag
        with suppress(OSError):
            if tag.project and Path(tag.project).stat().st_mtime <= self.path.stat().st_mtime:
                file = SavedFile(Path(tag.project))
                return file if tag.fingerprint in ("", file.fingerprint) else None
        return None

    def write(self, kind: Format[Content], content: Content, tag: Tag) -> Steps[None]:
        packed = yield from kind.packed(content, self.path.name)
        if tag != self.tag:
            self.remove()  # first, so that a crash cannot leave old work under the new name
            write_atomically(self._tag_path, json.dumps(astuple(tag)).encode())
        write_atomically(self.path, packed)

    def take_over(self, other: "Autosave") -> None:
        """Make the other's work its own by renaming, so that a copy always exists."""
        self.claim()
        self.remove()
        for theirs, own in ((other._tag_path, self._tag_path), (other.path, self.path)):
            with suppress(FileNotFoundError):
                theirs.replace(own)

    def remove(self) -> None:
        for path in (self.path, self._tag_path):
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
