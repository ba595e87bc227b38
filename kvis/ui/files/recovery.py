"""Autosaving unsaved work, and offering to recover it after a crash.

Each window autosaves to its own file, and holds a lock on it. An unlocked file is an orphan: its
window has ended. A small JSON tag beside each file holds the work's name and its project's path.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeVar
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QTimer

from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.core.steps import Steps, at_once, finish
from kvis.plots.text import shortened
from kvis.project.archive import Format
from kvis.ui.dialogs.base import Then, ask_to_give_up
from kvis.ui.panels.banners import Banners
from kvis.ui.state import AppState
from kvis.ui.widgets import action

_DELAY = 2000  # milliseconds from an edit to its autosave
Content = TypeVar("Content")


@dataclass(frozen=True)
class Unsaved(Generic[Content]):
    state: object  # compared with the last autosave's, to tell whether another is needed
    name: str
    path: Path | None  # if it has been saved before
    content: Callable[[], Content] = field(compare=False)


class Owner(Protocol[Content]):
    def unsaved(self) -> Unsaved[Content] | None: ...

    def before_discarding(self, then: Then, /) -> None: ...

    def recover(self, content: Content, path: Path | None, /) -> None: ...


@dataclass(frozen=True)
class _Tag:
    name: str = ""
    project: str = ""  # its path, if the work has been saved before

    @staticmethod
    def path(autosave: Path) -> Path:
        return autosave.with_suffix(".json")

    @classmethod
    def of(cls, autosave: Path) -> "_Tag":
        """Read an autosave's tag. A missing or damaged one must not prevent recovery."""
        try:
            return cls(*map(str, json.loads(cls.path(autosave).read_bytes())))
        except (OSError, ValueError, TypeError):
            return cls()

    def home(self, autosave: Path) -> Path | None:
        """The project's path; None if that file is newer, so that Ctrl+S cannot overwrite it."""
        with suppress(OSError):
            if self.project and Path(self.project).stat().st_mtime <= autosave.stat().st_mtime:
                return Path(self.project)
        return None


class Recovery(QObject, Generic[Content]):
    def __init__(
        self,
        app: AppState,
        owner: Owner[Content],
        kind: Format[Content],
        banners: Banners,
        folder: Path,
    ) -> None:
        """Call `schedule` whenever the owner's work may have changed."""
        super().__init__(banners)
        self._app, self._owner, self._kind, self._folder = app, owner, kind, folder
        with suppress(OSError):  # if this fails, the first autosave reports it
            folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{uuid4().hex}{kind.suffix}"
        self._lock = _claim(self.path)
        self._orphan: tuple[Path, QLockFile] | None = None
        self._written: Unsaved[Content] | None = None
        self._writing = self._has_warned = False
        self._timer = QTimer(self, singleShot=True, interval=_DELAY)
        self._timer.timeout.connect(self.autosave)
        self.recover = action(self, "Recover", partial(owner.before_discarding, self._read))
        words = "Unsaved Work", "Delete this unsaved work for good?", "&Delete"
        confirm = partial(ask_to_give_up, banners.window(), *words, self._discard)
        self.discard = action(self, "Discard…", confirm)
        self.question = banners.add_question(self.recover, self.discard)
        self._say = partial(banners.say, self.question)
        self._offer()

    def close(self, keep: bool) -> None:
        """Call once the jobs have ended. `keep` leaves unsaved work for the next window."""
        self._timer.timeout.disconnect()  # `stop` is not enough: a late result could restart it
        with suppress(KvisError, OSError):
            if keep and (unsaved := self._owner.unsaved()):
                finish(self._writing_steps(unsaved))
            else:
                _remove(self.path)
        for lock in filter(None, (self._lock, self._orphan and self._orphan[1])):
            lock.unlock()

    def schedule(self) -> None:
        is_busy = self._timer.isActive() or self._writing
        if not is_busy and self._owner.unsaved() != self._written:
            self._timer.start()

    def autosave(self) -> None:
        self._timer.stop()
        unsaved = self._written = self._owner.unsaved()
        self._writing = True
        steps: Steps[object] = (
            self._writing_steps(unsaved) if unsaved else at_once(partial(_remove, self.path))
        )
        self._app.jobs.start("", steps, self._carry_on, queue="saves", failed=self._report)

    def _writing_steps(self, unsaved: Unsaved[Content]) -> Steps[Path]:
        tag = _Tag(unsaved.name, str(unsaved.path.absolute()) if unsaved.path else "")
        return _write(self._kind, unsaved.content(), tag, self.path)

    def _carry_on(self, _: object) -> None:
        self._writing = False
        self.schedule()

    def _report(self, failure: str) -> None:
        self._writing = False
        if not self._has_warned:
            self._has_warned = True
            self._app.notices.warn(f"Your work is not being autosaved. {failure}")

    def _offer(self) -> None:
        self._orphan, dated = None, []
        for path in self._folder.glob(f"*{self._kind.suffix}"):
            with suppress(OSError):  # another window may be removing its own
                dated.append((path.stat().st_mtime, path))
        for time, path in sorted(dated, reverse=True):
            if lock := _claim(path):
                self._orphan = path, lock
                when = f"{datetime.fromtimestamp(time):%d %B, %H:%M}".lstrip("0")
                name = shortened(_Tag.of(path).name, 60)
                work = f"unsaved work on “{name}”" if name else "unsaved work"
                self._say(f"kvis ended with {work} ({when}).")
                return
        self._say("")

    def _read(self) -> None:
        if self._orphan:
            path = self._orphan[0]
            steps = at_once(partial(self._kind.read, path))
            self._app.jobs.start("Recovering", steps, partial(self._adopt, path), queue="saves")

    def _adopt(self, path: Path, content: Content) -> None:
        if self._orphan and self._orphan[0] == path:
            self._owner.recover(content, _Tag.of(path).home(path))
            _remove(self.path)
            with suppress(FileNotFoundError):
                _Tag.path(path).replace(_Tag.path(self.path))
            path.replace(self.path)  # it becomes this window's autosave, so a copy always exists
            self._discard()

    def _discard(self) -> None:
        if self._orphan:
            path, lock = self._orphan
            _remove(path)
            lock.unlock()
            self._offer()


def _write(kind: Format[Content], content: Content, tag: _Tag, path: Path) -> Steps[Path]:
    if tag != _Tag.of(path):
        _remove(path)  # first, so that a crash cannot leave old work under the new name
        write_atomically(_Tag.path(path), json.dumps([tag.name, tag.project]).encode())
    return (yield from kind.write(content, path))


def _remove(autosave: Path) -> None:
    for path in (autosave, _Tag.path(autosave)):
        path.unlink(missing_ok=True)


def _claim(path: Path) -> QLockFile | None:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # a lock goes stale when its process ends, never by age
    return lock if lock.tryLock(0) else None
