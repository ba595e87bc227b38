"""The view of a grid of numbers."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from kvis.plots.cells import lay_out_grid
from kvis.plots.marks import Grid
from kvis.ui.look import faded
from kvis.ui.views import painting
from kvis.ui.views.base import PictureView


class GridView(PictureView[Grid]):
    rest = 8.0

    def draw(self, painter: QPainter) -> None:
        if self.picture:
            theme = self.bench.theme
            patches, labels = lay_out_grid(self.picture, self.area)
            for patch in patches:
                area = QRectF(patch.left, patch.top, patch.width, patch.height)
                painter.fillRect(area, faded(theme.colour(patch.paint), patch.opacity))
            painting.draw_labels(painter, labels, theme)
        self.dim_if_stale(painter)
