"""The window: its parts, put in their places."""

from pathlib import Path

from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QToolButton, QWidget

from kvis.lab.experiment import Experiment
from kvis.ui.editing import Editor
from kvis.ui.exporting import Exporter
from kvis.ui.menus import fill_menu_bar
from kvis.ui.opening import Opener
from kvis.ui.panels.banners import Banners
from kvis.ui.panels.classes import ClassBar
from kvis.ui.panels.pens import PenBar
from kvis.ui.panels.sidebar import Sidebar
from kvis.ui.panels.transport import Transport
from kvis.ui.themes import Themes
from kvis.ui.views.panes import Panes
from kvis.ui.views.renderer import Renderer
from kvis.ui.widgets import STRETCH, action, button, column, holding, row
from kvis.ui.workbench import Workbench


class Window(QMainWindow):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        bench = self.bench = Workbench(experiment)
        try:
            self._renderer = Renderer()
            self._build(bench)
        except BaseException:
            bench.close()  # or its thread would keep the process alive
            raise

    def _build(self, bench: Workbench) -> None:
        self.panes = Panes(bench, self._renderer)
        self.editor, self.themes = Editor(bench, self), Themes(bench, self)
        self.opener, self.exporter = Opener(bench, self), Exporter(bench, self, self.panes)
        self.pens, self.classes, self.transport = PenBar(bench), ClassBar(bench), Transport(bench)
        self.sidebar = Sidebar(bench, self.opener.open, self.opener.columns)
        body = row(4, self.sidebar, self.panes, gap=2)
        centre = holding(column(self._toolbar(), body, gap=6, margin=8))
        self.setCentralWidget(centre)
        self.banners = Banners(bench, centre, self.panes)
        fill_menu_bar(self)
        self.themes.apply()
        self.setAcceptDrops(True)
        self.panes.input.setFocus()
        bench.edited.connect(self._name)
        self._name()

    def _toolbar(self) -> QWidget:
        export = button(action(self, "Export", lambda: None, glyph="ph.export"), with_text=True)
        export.setProperty("role", "tile")
        export.setMenu(self.exporter.menu)
        export.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        editor = self.editor
        history = row(*map(button, (editor.undo, editor.redo, editor.clear)), gap=2)
        parts = row(
            self.pens, 8, self.classes, STRETCH, self.transport, STRETCH, history, 4, export
        )
        parts.setStretchFactor(self.transport, 4)
        bar = holding(parts)
        bar.setFixedHeight(32)
        return bar

    def _name(self) -> None:
        self.setWindowTitle(f"{self.bench.data.source} – kvis")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if len(paths) == 1:
            self.opener.open_path(paths[0])
        else:
            self.bench.warn("Drop one file at a time.")

    def closeEvent(self, event: QCloseEvent) -> None:
        self.hide()
        self.bench.close()
        self._renderer.close()
