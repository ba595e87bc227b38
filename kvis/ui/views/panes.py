"""The four panes, and which view each holds. A view is on screen at most once."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from kvis.plots import PLOTS
from kvis.ui.views.base import PictureView, View
from kvis.ui.views.charts import ChartsView
from kvis.ui.views.lift import LiftView
from kvis.ui.views.map import MapView
from kvis.ui.views.pane import Pane
from kvis.ui.views.points import PointsView
from kvis.ui.views.renderer import Renderer
from kvis.ui.views.scene import SceneView
from kvis.ui.workbench import Workbench

_GAP = 8


class Panes(QSplitter):
    rearranged = Signal()

    def __init__(self, bench: Workbench, renderer: Renderer) -> None:
        super().__init__(Qt.Orientation.Horizontal, handleWidth=_GAP, childrenCollapsible=False)
        self._bench = bench
        plots = {plot.name: plot for plot in PLOTS}
        self.input = MapView(bench, plots["input"])
        self.lift = LiftView(bench, plots["lift"], renderer)
        self.surface = SceneView(bench, plots["surface"], renderer)
        self.curves = ChartsView(bench, plots["curves"])
        self.points = PointsView(bench)
        self.views: list[View] = [self.input, self.lift, self.surface, self.curves, self.points]
        first = self.input, self.curves, self.lift, self.surface
        self.panes = [Pane(bench, self.views, view) for view in first]
        self.points.setParent(self.panes[1])  # until it is given a pane of its own
        self.points.hide()
        self.active = self.panes[0]  # the last to have had the focus
        self._maximised = False

        self._columns = []
        for panes, shares in ((self.panes[:2], [700, 300]), (self.panes[2:], [520, 480])):
            column = QSplitter(Qt.Orientation.Vertical, handleWidth=_GAP, childrenCollapsible=False)
            for pane in panes:
                column.addWidget(pane)
                pane.picked.connect(self.place)
                pane.toggled.connect(self.toggle_maximised)
            column.setSizes([10 * share for share in shares])
            self.addWidget(column)
            self._columns.append(column)
        self.setSizes([5000, 5000])
        for view in self.views:
            view.wanted.connect(self._reveal_sender)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._follow_focus)
        self._ask()

    @property
    def shown(self) -> list[Pane]:
        return [self.active] if self._maximised else self.panes

    @property
    def pictures(self) -> list[PictureView[Any]]:
        """The views on screen that show a picture."""
        return [pane.view for pane in self.shown if isinstance(pane.view, PictureView)]

    def place(self, pane: Pane, view: View) -> None:
        if view is not pane.view:
            other = next((other for other in self.panes if other.view is view), None)
            displaced = pane.release()
            if other:
                other.release()
                other.hold(displaced)
            pane.hold(view)
            self._ask()
        view.setFocus()

    def reveal(self, view: View) -> None:
        """A view that has no pane takes the small one."""
        pane = next((pane for pane in self.panes if pane.view is view), self.panes[1])
        self.place(self.active if self._maximised else pane, view)

    def toggle_maximised(self, pane: Pane) -> None:
        self.active, self._maximised = pane, not self._maximised
        for other in self.panes:
            other.setVisible(other in self.shown)
            other.show_maximised(self._maximised)
        for column in self._columns:
            column.setVisible(any(column.isAncestorOf(other) for other in self.shown))
        pane.view.setFocus()
        self._ask()

    def _ask(self) -> None:
        self._bench.ask(plots=tuple(view.name for view in self.pictures))
        self.rearranged.emit()

    def _reveal_sender(self) -> None:
        view = self.sender()
        assert isinstance(view, View)
        self.reveal(view)

    def _follow_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if new and not self._maximised:
            self.active = next((p for p in self.panes if p.isAncestorOf(new)), self.active)
