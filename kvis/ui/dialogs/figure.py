"""The export dialog. Its preview is drawn by the code that draws the file."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QImage, QKeyEvent
from PySide6.QtWidgets import QAbstractSpinBox, QLineEdit, QProgressBar, QTabWidget, QWidget

from kvis.core.errors import KvisError
from kvis.core.steps import Steps, within
from kvis.engine.messages import Snapshot
from kvis.export.files import FIGURES, animation_formats
from kvis.export.page import Page
from kvis.export.storyboard import Storyboard, plan
from kvis.export.variants import Cell, Version, trained_cells, versions
from kvis.project.layout import Layout
from kvis.ui.dialogs.base import Dialog, ask_where_to_save
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.dialogs.figure_form import ExportOptions, PageTab
from kvis.ui.dialogs.figure_marks import MarksTab
from kvis.ui.dialogs.figure_motion import MotionTab
from kvis.ui.dialogs.figure_notes import NoteBar
from kvis.ui.dialogs.figure_panels import PanelsTab
from kvis.ui.dialogs.figure_preview import PreviewView
from kvis.ui.dialogs.figure_rendering import Renderer
from kvis.ui.dialogs.figure_styles import StylePicker
from kvis.ui.dialogs.figure_text import TextTab
from kvis.ui.state import AppState
from kvis.ui.style import apply_icons
from kvis.ui.widgets import action, button, column, holding, label, row

_SIZE, _TABS_WIDTH = (1200, 640), 340  # pixels; it fits a screen of 1280 × 720


class FigureDialog(Dialog):
    """It starts from `layout.figure`, whose view, shape and theme must be filled in."""

    exported = Signal()

    def __init__(
        self,
        parent: QWidget,
        app: AppState,
        snapshot: Snapshot,
        layout: Layout,
        options: ExportOptions,
        stem: str,
        styles: Path,
    ) -> None:
        super().__init__(parent, app, "Export a Figure", close_text="Close")
        assert snapshot.context
        self._snapshot, self._layout, self._stem = snapshot, layout, stem
        self._context, self._refusal = snapshot.context, ""
        experiment = snapshot.experiment
        draft = self.draft = Draft(self, layout.figure)
        self.renderer, self.notes = Renderer(self, app), NoteBar(draft)
        self.preview = PreviewView(app, self.renderer, self.notes)
        self.styles = StylePicker(draft, styles, self.fault.setText)
        self.form = PageTab(draft, experiment.data, layout, options, self.styles)
        self.text, self.marks = (
            TextTab(draft, experiment.data),
            MarksTab(draft, layout.viewpoint.hidden),
        )
        self.panels = PanelsTab(draft, experiment, layout)
        self.motion = MotionTab(draft, experiment, layout)
        self.copy = self.add_button("Copy", self._copy)
        self.save = self.add_button("Save…", self._ask_for_path, default=True)
        self._lay_out()
        self.addActions([self.notes.undo, self.notes.redo])
        apply_icons(app.appearance.theme, self)
        for tab in (self.text, self.marks):
            self.renderer.drawn.connect(tab.follow)
        self.renderer.changed.connect(self._show_state)
        self.form.view.activated.connect(lambda: self.notes.select(None))
        self.form.view.setFocus()
        app.jobs.progressed.connect(self._show_progress)
        for signal in (draft.changed, self.preview.resized):
            signal.connect(self._refresh)

    def _lay_out(self) -> None:
        self.tabs = QTabWidget()
        tabs = self.form, self.text, self.marks, self.panels, self.motion
        for tab, title in zip(tabs, ("Page", "Text", "Marks", "Panels", "Animation"), strict=True):
            self.tabs.addTab(tab, title)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 6px 11px; }")
        self._bar, self._doing = QProgressBar(textVisible=False, maximum=100), label(role="muted")
        self._bar.setFixedHeight(6)
        self.stop = action(self, "Stop", self._stop_or_train)
        self._training = holding(row(self._doing, self._bar, button(self.stop, "link"), gap=8))
        self._note = label(role="note", wrap=True)
        side = holding(column(self.tabs, self._training, self._note, self.fault, gap=8))
        side.setFixedWidth(max(_TABS_WIDTH, self.tabs.tabBar().sizeHint().width()))
        picture = column(self.notes, self.preview, gap=8)
        picture.setStretch(1, 1)
        body = row(picture, side, gap=16)
        body.setStretch(0, 1)
        self.set_body(body)
        room = self.screen().availableGeometry().size()
        self.resize(min(_SIZE[0], room.width() - 40), min(_SIZE[1], room.height() - 60))

    def page(self) -> Page:
        """Without its panels' models."""
        edits = self.draft.in_force
        style = replace(edits.style, transparent=edits.style.transparent and self.form.can_be_clear)
        return Page.of(self._context.afresh(), self._layout, replace(edits, style=style))

    def _versions(self) -> list[Version]:
        panels = self.draft.in_force.panels
        return versions(self._snapshot.experiment, panels) if panels else []

    def _plan(self, page: Page) -> Steps[Storyboard] | None:
        """None for a figure that is not animated."""
        motion, snapshot = self.draft.edits.motion, self._snapshot
        if motion == "still":
            return None
        if not snapshot.fitted:
            raise KvisError("There is no model to animate.")
        wanted = self.motion.sweep() if motion == "sweep" else motion
        return plan(
            page, snapshot.experiment, wanted, snapshot.frames, self.app.engine.request.device
        )

    def _refresh(self) -> None:
        try:
            page, wanted = self.page(), self._versions()
            self._plan(page)
        except KvisError as error:
            self._refusal = str(error)
            self.renderer.drop()
            self._show_state()
            return
        self._refusal = ""
        width = self.preview.area_for(page.size.pixels).width() * self.devicePixelRatioF()
        self.renderer.show(page, wanted, max(16, round(width)))

    def _show_state(self) -> None:
        renderer = self.renderer
        formula = renderer.layer.fault if renderer.layer and renderer.is_page_current else ""
        self.complain(fault := self._refusal or renderer.fault or formula)
        self.save.setEnabled(not fault)
        self.copy.setEnabled(not fault and self.draft.edits.motion == "still")
        self._note.setText(renderer.preview.text_note if renderer.preview else "")
        self._note.setVisible(bool(self._note.text()) and not fault)
        self._training.setVisible(bool(renderer.training) or renderer.is_stopped)
        self._doing.setText("Training stopped" if renderer.is_stopped else "Training the panels")
        self.stop.setText("Go On" if renderer.is_stopped else "Stop")
        self.preview.update()

    def _show_progress(self) -> None:
        if job := self.renderer.training:
            self._bar.setValue(round(100 * (job.share or 0)))

    def _stop_or_train(self) -> None:
        (self.renderer.train if self.renderer.is_stopped else self.renderer.stop)()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter ends what is being typed, and Escape what is being placed, not the dialog."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and isinstance(self.focusWidget(), QLineEdit | QAbstractSpinBox):
            if self.notes.text.hasFocus():
                self.preview.setFocus()
        elif event.key() == Qt.Key.Key_Escape and (self.notes.tool or self.notes.note):
            self.preview.setFocus()
            self.notes.choose(None)
        else:
            super().keyPressEvent(event)

    def done(self, result: int) -> None:
        self.notes.select(None)
        self.renderer.drop()
        super().done(result)

    def _with_cells(self) -> Steps[Page]:
        page, device = self.page(), self.app.engine.request.device
        training = trained_cells(self._versions(), page.context, device, dict(self.renderer.known))
        return _with_cells(page, training)

    def _copy(self) -> None:
        app = self.app

        def put(png: bytes) -> None:
            QGuiApplication.clipboard().setImage(QImage.fromData(png))
            app.notices.tell("Copied the figure.")

        app.jobs.start("Copying the figure", _png(self._with_cells()), put, queue="figures")
        self._finish()

    def _ask_for_path(self) -> None:
        edits, suffix = self.draft.in_force, self.form.format.currentData()
        parts = [self._stem, edits.view, *(variation.key for variation in edits.panels)]
        parts += [] if edits.motion == "still" else [edits.motion]
        formats = FIGURES if edits.motion == "still" else animation_formats()
        kinds = {suffix: formats[suffix], **formats}
        ask_where_to_save(self, "Export", "-".join(dict.fromkeys(parts)), kinds, self._save)

    def _save(self, path: Path) -> None:
        steps = _saved(self._with_cells(), self._plan(self.page()), path)
        self.app.jobs.start(f"Exporting {path.name}", steps, self.app.notices.tell, queue="figures")
        self._finish()

    def _finish(self) -> None:
        self.exported.emit()
        self.accept()


def _with_cells(page: Page, training: Steps[tuple[Cell, ...]]) -> Steps[Page]:
    return replace(page, cells=(yield from training))


# These two import matplotlib only when they run, on a job's thread, so the window does not stall.
def _png(making: Steps[Page]) -> Steps[bytes]:
    from kvis.export.figure import figure_bytes

    page = yield from within(making, 0, 0.5)
    return (yield from within(figure_bytes(page, ".png"), 0.5 * bool(page.cells), 1))


def _saved(making: Steps[Page], planning: Steps[Storyboard] | None, path: Path) -> Steps[str]:
    from kvis.export.animation import save_animation
    from kvis.export.figure import save_figure

    page = yield from within(making, 0, 0.5)
    steps = save_animation(page, planning, path) if planning else save_figure(page, path)
    return (yield from within(steps, 0.5 * bool(page.cells), 1))
