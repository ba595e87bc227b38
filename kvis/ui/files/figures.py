"""Opening the export dialog on the project's figure, and keeping what is edited there."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kvis.engine.messages import Snapshot
from kvis.export.page import ALL
from kvis.plots import PLOTS
from kvis.project.document import Storage
from kvis.project.figure import SCREEN, FigureEdits, FigureStyle
from kvis.project.layout import POINTS_VIEW
from kvis.ui.dialogs.figure_form import ExportOptions
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes


class Figures(QObject):
    edited = Signal()

    def __init__(
        self,
        app: AppState,
        window: QWidget,
        panes: Panes,
        projects: ProjectController,
        styles: Path,
    ) -> None:
        super().__init__(window)
        self._app, self._window, self._panes, self._projects = app, window, panes, projects
        self._styles, self._options = styles, ExportOptions()
        # The work and its active view, when the dialog was last open.
        self._last: tuple[Storage, str] | None = None

    def edit(self, snapshot: Snapshot) -> None:
        from kvis.ui.dialogs.figure import FigureDialog  # its many parts would slow the launch

        storage, options = self._app.document.storage, self._options
        before, start = storage.figure, self._first_draft(storage)
        layout, stem = replace(self._panes.arrangement(), figure=start), self._projects.stem
        dialog = FigureDialog(
            self._window, self._app, snapshot, layout, options, stem, self._styles
        )
        draft = dialog.draft

        def keep() -> None:
            """At once, so that neither closing the dialog nor a crash loses an edit."""
            storage.figure = before if draft.edits == start else draft.edits
            style = draft.style
            theme = options.style.theme if style.theme == start.style.theme else style.theme
            options.style = FigureStyle(style.shape, style.pixels, theme, style.transparent)
            self.edited.emit()

        def keep_exported() -> None:
            """An untouched figure is kept for `kvis export`, but is not unsaved work."""
            if draft.edits == start and storage.figure == storage.saved_figure:
                storage.saved_figure = start
            storage.figure = draft.edits

        draft.changed.connect(keep)
        dialog.exported.connect(keep_exported)
        dialog.open()

    def _first_draft(self, storage: Storage) -> FigureEdits:
        """The project's figure; but of the active pane, if the user has since moved to another."""
        edits, active = storage.figure, self._panes.active.view.name
        has_moved = bool(self._last and self._last[0] is storage and self._last[1] != active)
        self._last = storage, active
        offered = (ALL, *(plot.name for plot in PLOTS if plot.suits(self._app.data)))
        view = ALL if active == POINTS_VIEW else active
        if edits.view in offered and (not has_moved or (view == ALL and edits.panels)):
            view = edits.view
        style = edits.style if edits.view else self._options.style
        theme = style.theme or self._app.appearance.theme.name
        style = replace(style, shape=style.shape or SCREEN, theme=theme)
        motion = edits.motion if view == edits.view else "still"
        return replace(edits, view=view, style=style, motion=motion)
