"""Keeping the export dialog's preview up to date: training its panels, and drawing it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from kvis.core.steps import Steps, at_once
from kvis.engine.jobs import Job
from kvis.export.page import Page
from kvis.export.variants import Cell, Version, trained_cells
from kvis.project.figure import FigureEdits, Note
from kvis.ui.state import AppState

if TYPE_CHECKING:
    from kvis.export.preview import NoteLayer, Preview

_TYPING = 350  # milliseconds without a change before panels train; "100" begins as "1" and "10"


class Renderer(QObject):
    """A change redoes only what it affects: moving a note does not redraw the page under it."""

    changed = Signal()
    drawn = Signal(object)  # a new `Preview`

    def __init__(self, parent: QObject, app: AppState) -> None:
        super().__init__(parent)
        self._app, self._jobs = app, dict[str, Job]()
        self.known: dict[object, Cell] = {}  # the models that have been trained so far
        self.preview: Preview | None = None
        self.layer: NoteLayer | None = None
        self.fault, self.is_stopped = "", False
        self._page: Page | None = None
        self._versions: Sequence[Version] = ()
        self._cells: tuple[Cell, ...] | None = ()  # None until they are trained
        self._width, self._is_drawn = 0, False
        self._timer = QTimer(self, singleShot=True, interval=_TYPING)
        self._timer.timeout.connect(self.train)

    @property
    def training(self) -> Job | None:
        return self._jobs.get("panels")

    @property
    def is_page_current(self) -> bool:
        return self._is_drawn

    @property
    def is_current(self) -> bool:
        return self._is_drawn and bool(self.layer and self.layer.notes == self._notes)

    @property
    def _notes(self) -> tuple[Note, ...]:
        return _edits(self._page).notes

    def show(self, page: Page, versions: Sequence[Version], width: int) -> None:
        """`width` is the preview's, in pixels."""
        old, new = (replace(_edits(each), notes=(), timing=None) for each in (self._page, page))
        is_same = self._page is not None and (old, self._width) == (new, width)
        is_retrained = self._page is None or old.panels != new.panels
        self._page, self._width = page, width
        if is_same:
            self._draw_notes()
        elif is_retrained:
            self._cancel("panels", "page")
            self._versions, self._cells = versions, None if versions else ()
            self.fault, self.is_stopped, self._is_drawn = "", False, False
            self._draw_page()
            if versions:
                self._timer.start()
        else:
            self._draw_page()
        self.changed.emit()

    def drop(self) -> None:
        """The edits make no page, or the dialog has closed."""
        self._cancel("panels", "page", "notes")
        self._page, self._is_drawn, self.fault, self.is_stopped = None, False, "", False

    def train(self) -> None:
        assert self._page
        device, self.is_stopped = self._app.engine.request.device, False
        steps = trained_cells(self._versions, self._page.context, device, self.known)
        self._start("panels", steps, self._take_cells, queue="panels")
        self.changed.emit()

    def stop(self) -> None:
        self._cancel("panels")
        self.is_stopped = True
        self.changed.emit()

    def _take_cells(self, cells: tuple[Cell, ...]) -> None:
        self._cells = cells
        self._draw_page()

    def _draw_page(self) -> None:
        self._is_drawn = False
        if self._page and self._cells is not None:
            self.fault = ""
            page = replace(self._page, cells=self._cells)
            self._start("page", _previewed(page, self._width), self._take_preview)

    def _take_preview(self, layers: "tuple[Preview, NoteLayer]") -> None:
        self._cancel("notes")
        (self.preview, self.layer), self._is_drawn = layers, True
        self.drawn.emit(self.preview)
        self._draw_notes()

    def _draw_notes(self) -> None:
        """One at a time. If each move of a drag cancelled the last, none would be seen."""
        if self._is_drawn and not self.is_current and "notes" not in self._jobs:
            from kvis.export.preview import note_layer  # which the page's job has loaded

            under, notes = self.preview, self._notes
            assert under
            self._start("notes", at_once(lambda: note_layer(under, notes)), self._take_layer)

    def _take_layer(self, layer: "NoteLayer") -> None:
        self.layer = layer
        self._draw_notes()

    def _start(
        self, name: str, steps: Steps[Any], then: Callable[[Any], None], queue: str = "previews"
    ) -> None:
        def end(outcome: Any) -> None:
            del self._jobs[name]
            then(outcome)
            self.changed.emit()

        def fail(sentence: str) -> None:
            del self._jobs[name]
            self.fault = sentence
            self.changed.emit()

        self._cancel(name)
        self._jobs[name] = self._app.jobs.start("", steps, end, queue=queue, failed=fail)

    def _cancel(self, *names: str) -> None:
        if "panels" in names:
            self._timer.stop()
        for name in names:
            if job := self._jobs.pop(name, None):
                job.cancelled = True


def _edits(page: Page | None) -> FigureEdits:
    return page.edits if page and page.edits else FigureEdits()


def _previewed(page: Page, width: int) -> "Steps[tuple[Preview, NoteLayer]]":
    """It imports matplotlib only when it runs, on a job's thread, so the window does not stall."""
    from kvis.export.preview import note_layer, preview

    under = yield from preview(page, width)
    return under, note_layer(under, _edits(page).notes)
