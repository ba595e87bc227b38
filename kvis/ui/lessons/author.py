"""The lesson that is being written: its changes, its history and its file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kvis.core.steps import at_once
from kvis.lessons.lesson import LESSON, Lesson, Step, read_picture
from kvis.plots.text import shortened
from kvis.project import Project
from kvis.project.figure import FigureEdits
from kvis.project.saved_file import SavedFile
from kvis.ui.dialogs.base import Then, ask_to_save, ask_what_to_open
from kvis.ui.files.autosave import Unsaved
from kvis.ui.files.saving import Saver
from kvis.ui.lessons.controller import LessonController
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes

_USUAL_PARTS = "tools", "transport", "result"
_NOT_KEPT = " Your changes in the panes are not in it: press Keep in the step first."
_PICTURES = ["Pictures (*.png *.jpg *.jpeg *.webp *.gif *.bmp *.tif *.tiff)"]


class Author(QObject):
    """Holds the draft, which is kept when the editor is closed or the lesson is tried out."""

    saved = Signal(object)  # the path
    added = Signal()

    def __init__(
        self, app: AppState, window: QWidget, panes: Panes, lessons: LessonController
    ) -> None:
        super().__init__(window)
        self._app, self._window, self._panes, self._lessons = app, window, panes, lessons
        self.draft: Lesson | None = None
        self.file: SavedFile | None = None
        self._on_disk: Lesson | None = None
        self._past: list[tuple[Lesson, int]] = []
        self._gesture: object = None

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    def unsaved(self) -> Unsaved[Lesson] | None:
        draft = self.draft
        if draft is None or draft is self._on_disk:
            return None
        return Unsaved(draft, draft.title, self.file, lambda: draft)

    def left_behind(self) -> list[Unsaved[Lesson]]:
        return []  # a draft is replaced only after a question

    def before_discarding(self, then: Then) -> None:
        if unsaved := self.unsaved():
            text = f"Save the lesson “{shortened(unsaved.name, 60)}”?"
            ask_to_save(self._window, text, partial(self.save, then), then)
        else:
            then()

    def start_editing(self, lesson: Lesson, file: SavedFile | None, index: int = 0) -> None:
        self.draft, self._on_disk, self.file, self._past = lesson, lesson, file, []
        self._lessons.states.forget(by_author=True)
        self.resume(index)

    def resume(self, index: int = 0) -> None:
        assert self.draft
        self._lessons.is_editing = True
        self._lessons.revise(self.draft, index)

    def recover(self, lesson: Lesson, file: SavedFile | None) -> None:
        self.start_editing(lesson, file)
        self._on_disk = None
        self._lessons.changed.emit()

    def retitle(self, title: str) -> None:
        self._change(lambda draft: replace(draft, title=title), self._lessons.index, "title")

    def change_step(self, *, typed: bool = False, **changes: Any) -> None:
        index = self._lessons.index

        def change(draft: Lesson) -> Lesson:
            return draft.spliced(index, index + 1, replace(draft.steps[index], **changes))

        self._change(change, index, (index, *changes) if typed else None)

    def add_state(self) -> None:
        self._add(lambda: self._with_window_state(Step("New step")))

    def add_text(self) -> None:
        self._add(partial(Step, "New page"))

    def replace_state(self) -> None:
        index = self._lessons.index
        self._change(
            lambda d: d.spliced(index, index + 1, self._with_window_state(d.steps[index])), index
        )

    def set_waiting(self, waits: bool) -> None:
        """Set whether the step waits for Train. Its saved model is dropped either way."""
        step = self._lessons.step
        assert step
        assert step.project
        project = replace(step.project, experiment=replace(step.project.experiment))
        self.change_step(start="wait" if waits else "train", project=project)

    def choose_picture(self) -> None:
        def read(path: Path) -> None:
            step, steps = self._lessons.step, at_once(partial(read_picture, path))
            self._app.jobs.start(f"Reading {path.name}", steps, partial(self._illustrate, step))

        ask_what_to_open(self._window, "Choose a Picture", _PICTURES, read)

    def _illustrate(self, step: Step | None, picture: bytes) -> None:
        if self._lessons.is_editing and step is self._lessons.step:
            self.change_step(picture=picture)

    def remove(self) -> None:
        index = self._lessons.index
        self._change(lambda draft: draft.spliced(index, index + 1), index)

    def move(self, old: int, new: int) -> None:
        self._change(lambda draft: draft.reordered(old, new), new)

    def undo(self) -> None:
        self.draft, index = self._past.pop()
        self._gesture = None
        self.resume(index)

    def _with_window_state(self, step: Step) -> Step:
        """The step with the window's current state, without game scores or auto-fitted limits.

        Nor has it the figure, which no step shows, and whose notes could give an answer away.
        """
        layout, experiment = self._panes.arrangement(), self._app.with_model()
        viewpoint = replace(layout.viewpoint, extent=self._panes.input.wanted_extent, scores=())
        project = Project(experiment, replace(layout, viewpoint=viewpoint, figure=FigureEdits()))
        before = self._lessons.step
        step = replace(
            step,
            project=project,
            controls=before.controls if before and before.project else _USUAL_PARTS,
            tool=self._app.pointer.pen.tool,
            start="wait" if experiment.waits_for_train and not experiment.trained else "train",
        )
        self._lessons.stand_for(project)
        return step

    def _add(self, make: Callable[[], Step]) -> None:
        assert self.draft
        place = min(self._lessons.index + 1, len(self.draft.steps))
        before = self.draft
        self._change(lambda draft: draft.spliced(place, place, make()), place)
        if self.draft is not before:
            self.added.emit()

    def _change(
        self, change: Callable[[Lesson], Lesson], index: int, gesture: object = None
    ) -> None:
        assert self.draft
        with self._app.notices.warning():
            before, self.draft = self.draft, change(self.draft)
            if gesture is None or gesture != self._gesture:
                self._past.append((before, self._lessons.index))
            self._gesture = gesture
            self.resume(index)

    def save(self, then: Then | None = None, *, title: str = "") -> None:
        replace(self._saver(then), title=title).save(self.file)

    def save_as(self) -> None:
        self._saver(None).save_as(self.file)

    def _saver(self, then: Then | None) -> Saver[Lesson]:
        draft, past = self.draft, self._past
        assert draft

        def report(file: SavedFile) -> None:
            if past is self._past:  # otherwise another lesson was opened during the save
                self._on_disk, self.file = draft, file
            has_changes = self._lessons.is_editing and self._lessons.is_altered
            self._app.notices.tell(f"Saved {file.path}." + _NOT_KEPT * has_changes)
            self.saved.emit(file.path)
            if then:
                self.before_discarding(then)

        return Saver(self._app, self._window, LESSON, file_stem(draft), lambda: (draft, report))


def file_stem(lesson: Lesson) -> str:
    kept = "".join(c if c.isalnum() else " " for c in lesson.title)
    return " ".join(kept.split())[:60] or "lesson"
