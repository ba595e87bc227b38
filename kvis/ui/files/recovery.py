"""Autosaving a window's unsaved work, and offering to recover it after a crash."""

import os
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Generic, Protocol
from uuid import uuid4

from PySide6.QtCore import QObject, QTimer

from kvis.core.errors import KvisError
from kvis.core.steps import Steps, at_once, finish
from kvis.plots.text import shortened
from kvis.project.archive import Content, Format
from kvis.project.saved_file import SavedFile
from kvis.ui.dialogs.base import Then, ask_to_give_up
from kvis.ui.files.autosave import Autosave, Tag, Unsaved
from kvis.ui.panels.banners import Banners
from kvis.ui.state import AppState
from kvis.ui.widgets import action

_DELAY = 2000  # milliseconds from an edit to its autosave
_CHECK = 10_000  # milliseconds between two looks at whether the autosaves are still there


class Owner(Protocol[Content]):
    def unsaved(self) -> Unsaved[Content] | None: ...

    def left_behind(self) -> list[Unsaved[Content]]:
        """Earlier work that is neither on show, nor saved, nor given up."""

    def before_discarding(self, then: Then, /) -> None: ...

    def recover(self, content: Content, file: SavedFile | None, /) -> None: ...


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
        # One autosave is for the work on show, and one for each work that was left behind.
        self._current = self._new_autosave()
        self._earlier: dict[Unsaved[Content], Autosave] = defaultdict(self._new_autosave)
        self._written: dict[Autosave, Unsaved[Content] | None] = {}
        self.path = self._current.path
        self._orphan: Autosave | None = None
        self._writing = self._has_warned = False
        self._timer = QTimer(self, singleShot=True, interval=_DELAY)
        self._timer.timeout.connect(self.autosave)
        self._checking = self.startTimer(_CHECK)
        self.recover = action(self, "Recover", partial(owner.before_discarding, self._read))
        words = "Unsaved Work", "Delete this unsaved work for good?", "&Delete"
        confirm = partial(ask_to_give_up, banners.window(), *words, self._discard)
        self.discard = action(self, "Discard…", confirm)
        self.question = banners.add_question(self.recover, self.discard)
        self._say = partial(banners.say, self.question)
        self._offer()

    def close(self, keep: bool) -> None:
        """Call once the jobs have ended. `keep` leaves the work on show for the next window.

        Work that was left behind always stays, unless the user has given it up.
        """
        self._timer.timeout.disconnect()  # `stop` is not enough: a late result could restart it
        self.killTimer(self._checking)
        with suppress(KvisError, OSError):
            finish(self._updating(self._owner.unsaved() if keep else None))
        for autosave in filter(None, (self._current, self._orphan, *self._earlier.values())):
            autosave.release()

    def timerEvent(self, event: object) -> None:
        if not self._writing:
            self._forget_lost()
            self.schedule()

    def schedule(self) -> None:
        is_busy = self._timer.isActive() or self._writing
        if not is_busy and self._wanted(self._owner.unsaved()) != self._written:
            self._timer.start()

    def autosave(self) -> None:
        self._timer.stop()
        if not self._writing:
            self._writing, steps = True, self._updating(self._owner.unsaved())
            self._app.jobs.start("", steps, self._carry_on, queue="saves", failed=self._report)

    def _new_autosave(self) -> Autosave:
        return Autosave(self._folder / f"{uuid4().hex}{self._kind.suffix}")

    def _forget_lost(self) -> None:
        there = (each for each in self._written if os.path.exists(each.path))  # noqa: PTH110
        self._written = {each: self._written[each] for each in there}

    def _wanted(self, unsaved: Unsaved[Content] | None) -> dict[Autosave, Unsaved[Content]]:
        """Written in this order, work that moves from one file to another is never in neither."""
        wanted = {self._earlier[work]: work for work in self._owner.left_behind()}
        return wanted | ({self._current: unsaved} if unsaved else {})

    def _updating(self, unsaved: Unsaved[Content] | None) -> Steps[None]:
        """The steps that bring the folder up to date. The work is taken now, on the GUI thread."""
        self._forget_lost()
        wanted, due = self._wanted(unsaved), []
        stale = [each for each in (self._current, *self._earlier.values()) if each not in wanted]
        for autosave, work in wanted.items():
            autosave.claim()
            if self._written.get(autosave) != work:
                due.append((autosave, work, work.content(), Tag.of(work)))

        def steps() -> Steps[None]:
            for autosave, work, content, tag in due:
                yield from autosave.write(self._kind, content, tag)
                self._written[autosave] = work
            for autosave in stale:
                autosave.remove()
                self._written.pop(autosave, None)

        return steps()

    def _carry_on(self, _: object) -> None:
        self._writing = self._has_warned = False
        for work in [work for work, each in self._earlier.items() if each not in self._written]:
            self._earlier.pop(work).release()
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
            if (autosave := Autosave(path)).claim():
                self._orphan = autosave
                when = f"{datetime.fromtimestamp(time):%d %B, %H:%M}".lstrip("0")
                name = shortened(autosave.tag.name, 60)
                work = f"unsaved work on “{name}”" if name else "unsaved work"
                self._say(f"kvis ended with {work} ({when}).")
                return
        self._say("")

    def _read(self) -> None:
        if orphan := self._orphan:
            steps = at_once(partial(self._kind.read, orphan.path))
            self._app.jobs.start("Recovering", steps, partial(self._adopt, orphan), queue="saves")

    def _adopt(self, orphan: Autosave, content: Content) -> None:
        if orphan is self._orphan:
            self._owner.recover(content, orphan.home)
            self._current.take_over(orphan)
            self._written[self._current] = None  # the file is there, and due to be written again
            self._discard()

    def _discard(self) -> None:
        if self._orphan:
            self._orphan.remove()
            self._orphan.release()
            self._offer()
