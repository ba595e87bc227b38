"""The view of charts."""

from PySide6.QtGui import QPainter

from kvis.plots.graph import lay_out_charts
from kvis.plots.marks import Charts
from kvis.ui.views import painting
from kvis.ui.views.base import PictureView


class ChartsView(PictureView[Charts]):
    rest = 8.0

    def draw(self, painter: QPainter) -> None:
        if self.picture:
            lines, labels = lay_out_charts(self.picture, self.area)
            painting.draw_lines(painter, lines, self.bench.theme)
            painting.draw_labels(painter, labels, self.bench.theme)
        self.dim_if_stale(painter)
