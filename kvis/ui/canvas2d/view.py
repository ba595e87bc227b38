"""The base of the 2D views: a pyqtgraph canvas, with what follows the mouse drawn over it."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QGridLayout

from kvis.plots import Plot
from kvis.plots.density import Density
from kvis.plots.items import Axes, Item, Markers
from kvis.plots.shapes import veil
from kvis.ui.canvas2d.canvas import Canvas
from kvis.ui.frame_timer import FrameTimer
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.views.base import PictureView, Shown
from kvis.ui.views.items import draw_items, draw_rings, pointed_markers


class CanvasView(PictureView[Shown]):
    """The canvas's last frame is kept, so that hovering repaints only what lies over it."""

    waits_its_turn = False  # if so, that frame also stays while other views draw theirs

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.canvas: Canvas | None = None
        self._frame: QImage | None = None
        self._frame_size: object = None
        self._drawing_turn = FrameTimer(self, app.drawing_turn, self._draw_ahead)
        self._reporting = QTimer(self, singleShot=True)  # once the frame is on the screen
        self._reporting.timeout.connect(self._report)
        self.stack = QGridLayout(self)  # of one cell, with the canvas at the bottom
        self.stack.setContentsMargins(0, 0, 0, 0)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def lay_out(self) -> list[Item]:
        """The picture's items, for the size that the view has now."""
        return []

    def veiled(self, items: list[Item]) -> list[Item]:
        return [*items, veil((0, 0, *self.area))] if self.is_dimmed else items

    def draw_over(self, painter: QPainter) -> None:
        """What follows the mouse."""

    def draw_hint(self, painter: QPainter) -> None:
        centre = Qt.AlignmentFlag.AlignCenter
        painting.draw_note(painter, self.hint, QRectF(0, 0, *self.area), centre, self.theme)

    def setVisible(self, visible: bool) -> None:
        """Most views are never shown, and get no canvas."""
        if visible and not self.canvas:
            self.canvas = Canvas(self, self._paint)
            self.stack.addWidget(self.canvas, 0, 0)
            self.canvas.lower()
        super().setVisible(visible)

    def redraw(self) -> None:
        if self.waits_its_turn and self._frame and self.isVisible():
            self._is_drawn = False
            if not self._drawing_turn.isActive():
                self._drawing_turn.start()
        else:
            self._frame = None
            super().redraw()

    def _draw_ahead(self) -> None:
        self._frame = self._draw_frame() if self.isVisible() else None
        self.update()

    def _draw_frame(self) -> QImage:
        assert self.canvas
        with self.drawing():
            items = self.lay_out()
            self._find_points(items)
            self._frame_size = self.area, self.ratio
            return self.canvas.draw(items, self.app)

    def _paint(self, painter: QPainter) -> None:
        if self._frame and self._frame_size != (self.area, self.ratio):
            painter.fillRect(self.rect(), QColor(self.theme.paper))  # beside a smaller frame
            if self.waits_its_turn:
                self.redraw()
            else:
                self._frame = None
        self._frame = self._frame or self._draw_frame()
        if not self._is_reported:
            self._reporting.start()
        painter.drawImage(0, 0, self._frame)
        painting.smooth(painter).scale(self.magnification, self.magnification)
        draw_items(painter, pointed_markers(self), self.app)
        draw_rings(painter, self)
        if self.hint:
            self.draw_hint(painter)
        self.draw_over(painter)

    def _find_points(self, items: list[Item]) -> None:
        found = [(item.ids, item.places) for item in items if isinstance(item, Markers)]
        for axes in (item for item in items if isinstance(item, Axes)):
            for mark in axes.marks:
                if isinstance(mark, Density):  # it has the markers' points too
                    self.ids, self.pixels, self.crowd = mark.points.ids, mark.pixels, mark.points
                    return
            markers = (mark for mark in axes.marks if isinstance(mark, Markers))
            found += [(mark.ids, axes.graph.to_pixels(mark.places)) for mark in markers]
        self.crowd = None
        self.ids = np.concatenate([self.ids[:0], *(ids for ids, _ in found)])
        self.pixels = np.vstack([self.pixels[:0], *(pixels for _, pixels in found)])
