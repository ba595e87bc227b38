"""A view whose picture is drawn on a pyqtgraph canvas."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent

from kvis.plots import Plot
from kvis.plots.items import Axes, Item, Markers
from kvis.ui.canvas2d.canvas import Canvas
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.views.base import Shown
from kvis.ui.views.painted import PaintedView
from kvis.ui.widgets import column


class CanvasView(PaintedView[Shown]):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.canvas: Canvas | None = None
        self._laid_out_for: object = None  # the size and pixel ratio of the items on the canvas

    def lay_out(self) -> list[Item]:
        """The picture's items, for the size that the view has now."""
        raise NotImplementedError

    def setVisible(self, visible: bool) -> None:
        """Most views are never shown, and get no canvas."""
        if visible and not self.canvas:
            self.canvas = Canvas(self, self._paint)
            self.setLayout(column(self.canvas))
        super().setVisible(visible)

    def redraw(self) -> None:
        self._laid_out_for = None
        super().redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        """The canvas is transparent, so Qt paints it next."""
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.app.theme.paper)

    def _paint(self, paint_scene: Callable[[], None]) -> None:
        assert self.canvas
        if self._laid_out_for == (self.area, self.ratio):
            paint_scene()
        else:
            self._laid_out_for = self.area, self.ratio
            with self.drawing():
                items = self.lay_out()
                self._find_points(items)
                self.canvas.set_items(items, self.app)
                paint_scene()
        with QPainter(self.canvas.viewport()) as painter:
            painting.smooth(painter).scale(self.app.magnification, self.app.magnification)
            self.draw_overlays(painter)

    def _find_points(self, items: list[Item]) -> None:
        found = [(item.ids, item.places) for item in items if isinstance(item, Markers)]
        for axes in (item for item in items if isinstance(item, Axes)):
            markers = (mark for mark in axes.marks if isinstance(mark, Markers))
            found += [(mark.ids, axes.graph.to_pixels(mark.places)) for mark in markers]
        self.ids = np.concatenate([self.ids[:0], *(ids for ids, _ in found)])
        self.pixels = np.vstack([self.pixels[:0], *(pixels for _, pixels in found)])
