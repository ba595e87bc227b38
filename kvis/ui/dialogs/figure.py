"""The export dialog. Its preview is drawn by the code that draws the file."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QGuiApplication, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.engine.messages import Snapshot
from kvis.export.files import FIGURES, animation_formats
from kvis.export.page import LEAST_SIDE, Page
from kvis.export.storyboard import Storyboard, plan
from kvis.project.layout import Layout
from kvis.ui.dialogs.base import Dialog, ask_where_to_save
from kvis.ui.dialogs.figure_form import ExportOptions, FigureForm, rescaled
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import STRETCH, column, holding, row

_PREVIEW = 720, 500
_CHEQUER = 10  # pixels


class _Preview(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self.image, self.is_current, self.behind = QImage(), False, ("#fff", "#eee")
        self.setMinimumSize(360, 260)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        size = self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        area = QRectF(0, 0, size.width(), size.height())
        area.translate((self.width() - size.width()) // 2, (self.height() - size.height()) // 2)
        with QPainter(self) as painter:
            painter.setClipRect(area)
            for y in range(self.height() // _CHEQUER + 1):
                for x in range(self.width() // _CHEQUER + 1):
                    colour = QColor(self.behind[(x + y) % 2])
                    painter.fillRect(x * _CHEQUER, y * _CHEQUER, _CHEQUER, _CHEQUER, colour)
            painting.smooth(painter).setOpacity(1 if self.is_current else 0.5)
            painter.drawImage(area, self.image)
            painter.setPen(painting.pen(self._app.appearance.theme.rule, 2))
            painter.drawRect(area)


class FigureDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        app: AppState,
        snapshot: Snapshot,
        layout: Layout,
        options: ExportOptions,
        stem: str,
    ) -> None:
        super().__init__(parent, app, "Export a Figure")
        self._snapshot, self._layout, self._stem = snapshot, layout, stem
        self.form = FigureForm(snapshot.experiment, layout, options, app.appearance.theme)
        self.preview = _Preview(app)
        self.copy = self.add_button("Copy", self._copy)
        self.save = self.add_button("Save…", self._ask_for_path, default=True)
        choices = holding(column(self.form, self.fault, STRETCH, gap=10))
        choices.setFixedWidth(290)
        body = row(self.preview, choices, gap=20)
        body.setStretch(0, 1)
        self.set_body(body)
        self.resize(_PREVIEW[0] + 342, _PREVIEW[1] + 76)
        self.form.changed.connect(self._refresh)
        self._refresh()

    def _page(self) -> Page:
        form, context = self.form, self._snapshot.context
        assert context
        view, size, clear = form.view.currentData(), form.page_size(), form.transparent.isChecked()
        return Page(context.afresh(), self._layout, view, size, form.theme, clear)

    def _plan(self, page: Page) -> Steps[Storyboard] | None:
        """None for a figure that is not animated."""
        motion, snapshot = self.form.motion.currentData(), self._snapshot
        if motion == "still":
            return None
        if not snapshot.fitted:
            raise KvisError("There is no model to animate.")
        wanted = self.form.sweep() if motion == "sweep" else motion
        return plan(
            page, snapshot.experiment, wanted, snapshot.frames, self.app.engine.request.device
        )

    def _refresh(self) -> None:
        self.preview.is_current = False
        self.preview.update()
        try:
            page = self._page()
            is_animation = self._plan(page) is not None
        except KvisError as error:
            self.complain(str(error))
            return
        self.complain("")
        self.copy.setEnabled(not is_animation)
        width, height = page.size.pixels
        fitting = self.devicePixelRatioF() * min(_PREVIEW[0] / width, _PREVIEW[1] / height)
        small = rescaled(page.size, max(fitting, LEAST_SIDE / min(width, height)))
        self.run_job(_png(replace(page, size=small)), partial(self._show, page), "previews")

    def _show(self, page: Page, png: bytes) -> None:
        self.preview.image, self.preview.is_current = QImage.fromData(png), True
        self.preview.behind = page.theme.paper, page.theme.rule
        self.preview.update()

    def complain(self, sentence: str) -> None:
        super().complain(sentence)
        for button in (self.copy, self.save):
            button.setEnabled(not sentence)

    def _copy(self) -> None:
        app = self.app

        def put(png: bytes) -> None:
            QGuiApplication.clipboard().setImage(QImage.fromData(png))
            app.notices.tell("Copied the figure.")

        app.jobs.start("Copying the figure", _png(self._page()), put, queue="figures")
        self.accept()

    def _ask_for_path(self) -> None:
        form = self.form
        suffix, motion = form.format.currentData(), form.motion.currentData()
        parts = [self._stem, form.view.currentData(), *([] if motion == "still" else [motion])]
        formats = FIGURES if motion == "still" else animation_formats()
        kinds = {suffix: formats[suffix], **formats}
        ask_where_to_save(self, "Export", "-".join(dict.fromkeys(parts)), kinds, self._save)

    def _save(self, path: Path) -> None:
        page = self._page()
        steps = _saved(page, self._plan(page), path)
        self.app.jobs.start(f"Exporting {path.name}", steps, self.app.notices.tell, queue="figures")
        self.accept()


# These two import matplotlib only when they run, on a job's thread, so the window does not stall.
def _png(page: Page) -> Steps[bytes]:
    from kvis.export.figure import figure_bytes

    return (yield from figure_bytes(page, ".png"))


def _saved(page: Page, planning: Steps[Storyboard] | None, path: Path) -> Steps[str]:
    from kvis.export.animation import save_animation
    from kvis.export.figure import save_figure

    steps = save_animation(page, planning, path) if planning else save_figure(page, path)
    return (yield from steps)
