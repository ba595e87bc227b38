"""Saving a project or a lesson: asking for a name, and before overwriting another window's save."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic

from PySide6.QtWidgets import QWidget

from kvis.project.archive import Content, Format
from kvis.project.saved_file import SavedFile
from kvis.ui.dialogs.base import ask_to_overwrite, ask_where_to_save
from kvis.ui.state import AppState


@dataclass(frozen=True)
class Saver(Generic[Content]):
    app: AppState
    window: QWidget
    kind: Format[Content]
    stem: str  # the name to suggest for work that has no file yet
    # Asked once the dialogs have closed: the work as it is then, and what to do when it is saved.
    take: Callable[[], tuple[Content, Callable[[SavedFile], object]]]
    title: str = ""  # of the file dialog, if not the usual one

    def save(self, file: SavedFile | None) -> None:
        if file:
            self._write(file, force=False)
        else:
            self.save_as(None)

    def save_as(self, file: SavedFile | None) -> None:
        def write(path: Path) -> None:
            self._write(SavedFile(path), force=True)  # the dialog has asked about replacing it

        name = str(file.path.with_suffix("")) if file else self.stem
        title, kinds = f"Save {self.kind.noun.title()}", {self.kind.suffix: self.kind.title}
        ask_where_to_save(self.window, self.title or title, name, kinds, write)

    def _write(self, file: SavedFile, *, force: bool) -> None:
        content, report = self.take()

        def end(is_written: bool) -> None:
            if is_written:
                report(file)
            else:
                same = replace(self, take=lambda: (content, report))  # the window may have moved on
                overwrite = partial(same._write, file, force=True)
                ask_to_overwrite(self.window, file.path, partial(same.save_as, file), overwrite)

        steps = file.write(self.kind, content, force=force)
        self.app.jobs.start(f"Saving {file.path.name}", steps, end, queue="saves")
