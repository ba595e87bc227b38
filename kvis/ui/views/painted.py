"""A view that QPainter draws, and what all 2D views draw over their picture."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent

from kvis.ui.style import faded
from kvis.ui.views import painting
from kvis.ui.views.base import PictureView, Shown

_MOST_RINGS = 1500


class PaintedView(PictureView[Shown]):
    def draw(self, painter: QPainter) -> None:
        """The picture."""

    def draw_over(self, painter: QPainter) -> None:
        """What follows the mouse."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with self.drawing(), QPainter(self) as painter:
            painter.fillRect(self.rect(), self.app.theme.paper)
            painting.smooth(painter).scale(self.app.magnification, self.app.magnification)
            self.draw(painter)
            self.draw_overlays(painter)

    def draw_overlays(self, painter: QPainter) -> None:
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
