"""A view that QPainter draws."""

from time import perf_counter
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter, QPaintEvent

from kvis.plots import Plot
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.views import painting
from kvis.ui.views.base import PictureView, Shown

_MOST_RINGS = 1500


class PaintedView(PictureView[Shown]):
    """The picture is drawn into a layer, so that hovering repaints only what lies over it."""

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self._layer: QImage | None = None
        self._layer_size = self.size()
        self._painted_at = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.redraw)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def up_to_date(self) -> bool:
        return super().up_to_date and not self._timer.isActive()

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def draw_over(self, painter: QPainter) -> None:
        """What follows the mouse."""

    def redraw(self) -> None:
        self._timer.stop()
        self._layer = None
        super().redraw()

    def redraw_soon(self, patience: float = 0.0) -> None:
        """No sooner than `patience` seconds after the last drawing."""
        due = self._painted_at + patience
        wait = max(0, round(1000 * (due - perf_counter())))
        if not self._timer.isActive() or wait < self._timer.remainingTime():
            self._timer.start(wait)

    def repaint_cursor(self) -> None:
        """Unless all is about to be drawn anyway."""
        if not self._timer.isActive():
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, ratio = self.app.theme, self.ratio
        layer = self._layer
        if layer is None or (self._layer_size, layer.devicePixelRatio()) != (self.size(), ratio):
            layer = self._layer = painting.canvas(*self.area, ratio, theme.paper)
            self._layer_size = self.size()
            with self.drawing(), QPainter(layer) as painter:
                self.draw(painting.smooth(painter))
            self._painted_at = perf_counter()
        with QPainter(self) as painter:
            painter.scale(self.app.magnification, self.app.magnification)
            painter.drawImage(0, 0, layer)
            painting.smooth(painter)
            draw_rings(painter, self)
            if self.hint:
                self.draw_hint(painter, self.hint)
            self.draw_over(painter)

    def draw_hint(self, painter: QPainter, hint: str) -> None:
        centre = Qt.AlignmentFlag.AlignCenter
        painting.draw_note(painter, hint, QRectF(0, 0, *self.area), centre, self.app.theme)

    def dim_if_stale(self, painter: QPainter) -> None:
        if self.is_dimmed:
            painter.fillRect(self.rect(), faded(self.app.theme.paper, 0.65))


def draw_rings(painter: QPainter, view: PictureView[Any]) -> None:
    """Round the selected points, and the one under the cursor."""
    accent = view.app.theme.accent
    if view.app.experiment.kind == "images":  # which are framed instead
        return
    selected = view.pixels[np.isin(view.ids, view.app.selection)]
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(painting.pen(accent, 1.0 if len(selected) > 12 else 1.8))
    for x, y in selected[:: 1 + len(selected) // _MOST_RINGS].tolist():
        painter.drawEllipse(QPointF(x, y), 7, 7)
    painter.setPen(painting.pen(accent, 2.4))
    for x, y in view.pixels[view.ids == view.app.hovered].tolist():
        painter.drawEllipse(QPointF(x, y), 10, 10)
