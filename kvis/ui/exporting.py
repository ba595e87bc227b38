"""Saving a view as a figure."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from kvis.core.palette import Theme
from kvis.core.steps import Steps
from kvis.export.shot import FORMATS, Shot
from kvis.ui.views.base import PictureView
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action, file_dialog
from kvis.ui.workbench import Workbench

_HEADING_AND_LEGEND = 56  # pixels
_SCALE = 3  # of a PNG: sharp on a slide


class Exporter(QObject):
    def __init__(self, bench: Workbench, window: QWidget, panes: Panes) -> None:
        super().__init__(window)
        self._bench, self._window, self._panes = bench, window, panes
        self.active = action(self, "&Export This View…", self._ask_for_active, "Ctrl+E")
        self.menu = QMenu("Export &View", window)
        panes.rearranged.connect(self._list_views)
        self._list_views()

    def _list_views(self) -> None:
        self.menu.clear()
        for view in self._panes.pictures:
            self.menu.addAction(f"{view.title}…", partial(self._ask, view))

    def _ask_for_active(self) -> None:
        view = self._panes.active.view
        if isinstance(view, PictureView):
            self._ask(view)
        else:
            self._bench.warn("A table is not a figure. Click a picture, and export that.")

    def _ask(self, view: PictureView[Any]) -> None:
        filters = {f"{title} (*{suffix})": suffix[1:] for suffix, title in FORMATS.items()}
        save = partial(self._save, view)
        dialog = file_dialog(self._window, f"Export {view.title}", list(filters), save)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("png")
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
        dialog.selectFile(f"{Path(self._bench.data.source).stem}-{view.name}")
        dialog.open()

    def _save(self, view: PictureView[Any], path: Path) -> None:
        if view.picture is None or view.stale:
            self._bench.warn("This view has no picture of the current model to export.")
            return
        shot = view.shot((view.width(), view.height() + _HEADING_AND_LEGEND))
        steps = _saved(shot, path, self._bench.theme)
        self._bench.start(f"Exporting {path.name}", steps, self._report)

    def _report(self, path: Path) -> None:
        self._bench.tell(f"Saved {path}")


def _saved(shot: Shot, path: Path, theme: Theme) -> Steps[Path]:
    from kvis.export.figure import save_figure

    return (yield from save_figure(shot, path, theme, _SCALE))
