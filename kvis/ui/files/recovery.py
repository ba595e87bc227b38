"""Autosaving unsaved work, and offering back what a window left behind.

Each window has a file and a lock of its own. A file whose lock is free has lost its window.
"""

from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QTimer

from kvis.core.errors import KvisError
from kvis.core.steps import Steps, at_once, finish
from kvis.lab.projects import SUFFIX, Project, read_project, write_project
from kvis.ui.files.keeping import Keeper
from kvis.ui.panels.banners import Banners
from kvis.ui.widgets import action
from kvis.ui.workbench import Workbench

_DELAY = 2000  # milliseconds from an edit to its autosave


class Recovery(QObject):
    def __init__(self, bench: Workbench, keeper: Keeper, banners: Banners, folder: Path) -> None:
        super().__init__(keeper)
        self._bench, self._keeper, self._banners, self._folder = bench, keeper, banners, folder
        with suppress(OSError):  # the first autosave reports it
            folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{uuid4().hex}{SUFFIX}"
        self._lock = _claim(self.path)
        self._orphan: tuple[Path, QLockFile] | None = None
        self._written: object = None
        self._writing = self._has_warned = False
        self._timer = QTimer(self, singleShot=True, interval=_DELAY)
        self._timer.timeout.connect(self.autosave)
        self.recover = action(self, "Recover", partial(keeper.before_discarding, self._read))
        self.discard = action(self, "Discard", self._discard)
        banners.add_choices(self.recover, self.discard)
        for signal in (bench.edited, bench.published, keeper.saved):
            signal.connect(self._schedule)
        self._offer()

    def close(self, keep: bool) -> None:
        """Call once the jobs have ended. `keep` leaves unsaved work for the next window."""
        self._timer.stop()
        with suppress(KvisError, OSError):
            if keep and self._keeper.modified:
                finish(write_project(self._keeper.project(), self.path))
            else:
                self.path.unlink(missing_ok=True)
        for lock in filter(None, (self._lock, self._orphan and self._orphan[1])):
            lock.unlock()

    @property
    def _state(self) -> object:
        """All that makes one autosave differ from the last."""
        bench = self._bench
        return (bench.experiment, bench.snapshot.progress) if self._keeper.modified else None

    def _schedule(self) -> None:
        if not (self._timer.isActive() or self._writing) and self._state != self._written:
            self._timer.start()

    def autosave(self) -> None:
        self._timer.stop()
        self._written, self._writing = self._state, True
        steps: Steps[object] = (
            write_project(self._keeper.project(), self.path)
            if self._written
            else at_once(partial(self.path.unlink, missing_ok=True))
        )
        self._bench.start("", steps, self._carry_on, lane="saves", failed=self._report)

    def _carry_on(self, _: object) -> None:
        self._writing = False
        self._schedule()

    def _report(self, failure: str) -> None:
        self._writing = False
        if not self._has_warned:
            self._has_warned = True
            self._bench.warn(f"Your work is not being autosaved. {failure}")

    def _offer(self) -> None:
        self._orphan, dated = None, []
        for path in self._folder.glob(f"*{SUFFIX}"):
            with suppress(OSError):  # another window may be removing its own
                dated.append((path.stat().st_mtime, path))
        for time, path in sorted(dated, reverse=True):
            if lock := _claim(path):
                self._orphan = path, lock
                when = f"{datetime.fromtimestamp(time):%d %B, %H:%M}".lstrip("0")
                self._banners.offer(f"kvis ended with unsaved work on {when}.")
                return
        self._banners.offer("")

    def _read(self) -> None:
        if self._orphan:
            path = self._orphan[0]
            steps = at_once(partial(read_project, path))
            self._bench.start("Recovering", steps, partial(self._adopt, path), lane="saves")

    def _adopt(self, path: Path, project: Project) -> None:
        if self._orphan and self._orphan[0] == path:
            self._keeper.restore(project, "Recover", None, on_disk=False)
            path.replace(self.path)  # so that it is never without a copy
            self._discard()

    def _discard(self) -> None:
        if self._orphan:
            path, lock = self._orphan
            path.unlink(missing_ok=True)
            lock.unlock()
            self._offer()


def _claim(path: Path) -> QLockFile | None:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # only the end of its process frees a lock, not its age
    return lock if lock.tryLock(0) else None
