"""A pyqtgraph item for each kind of mark. Each is reused from one picture to the next."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPen, QTransform

from kvis.plots.density import Density
from kvis.plots.extent import Graph
from kvis.plots.items import Annotations, Heatmap, Markers, Polygon
from kvis.plots.marks import Field, Line
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.views import painting, sprites
from kvis.ui.views.items import draw_items

_MOST_JOINED = 3000  # vertices; Qt takes more than linear time to stroke one long path


class MarkItem:
    """Its bounds are given, as pyqtgraph would search the data for them at every picture."""

    _bounds = QRectF()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def set_bounds(self: Any, bounds: QRectF) -> None:
        if bounds.getCoords() != self._bounds.getCoords():
            self.prepareGeometryChange()
            self._bounds = bounds


class CurveItem(MarkItem, pg.PlotCurveItem):
    def __init__(self) -> None:
        super().__init__(antialias=True)

    def set_mark(self, mark: Line | Polygon, graph: Graph, app: AppState, ratio: float) -> None:
        self.set_bounds(QRectF(*graph.extent.box).normalized())
        if isinstance(mark, Polygon):
            brush = faded(app.appearance.theme.colour(mark.paint), mark.opacity)
            pen = QPen(Qt.PenStyle.NoPen)
            outline = graph.clamped(mark.outline)
            self.setData(*outline.T, pen=pen, brush=brush, fillLevel="enclosed")
            return
        pen = painting.line_pen(mark, app.appearance.theme)
        pen.setCosmetic(True)
        pen.setWidthF(mark.width * ratio)
        is_long = len(mark.places) > _MOST_JOINED and not mark.dashed
        self.opts["segmentedLineMode"] = "on" if is_long else "off"
        self.setData(*graph.clamped(mark.places).T, pen=pen, fillLevel=None, connect="finite")


class ImageItem(pg.ImageItem):
    def __init__(self) -> None:
        super().__init__(axisOrder="row-major")
        self._smooth = True

    def set_mark(self, mark: Field | Heatmap, graph: Graph, app: AppState, ratio: float) -> None:
        colours = mark.colours(app.appearance.theme)
        self._smooth = isinstance(mark, Field) or mark.smooth or len(colours) > graph.height * ratio
        self.setImage(colours, autoLevels=False)
        self.setRect(*mark.box)
        self.render()
        self.qimage.convertTo(QImage.Format.Format_RGB32)  # which Qt scales fastest

    def paint(self, painter: QPainter, *options: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._smooth)
        super().paint(painter, *options)


class ScatterItem(MarkItem, pg.GraphicsObject):
    """pg.ScatterPlotItem would look up each point's symbol in Python at every picture."""

    def set_mark(self, mark: Markers, graph: Graph, app: AppState, ratio: float) -> None:
        self.set_bounds(QRectF(*graph.extent.box).normalized())
        self.mark, self._look = mark, (mark.radius, app.appearance.theme, ratio)

    def paint(self, painter: QPainter, *options: Any) -> None:
        sprites.draw_markers(painter, self.mark.places, self.mark.styles, *self._look)


class AnnotationItem(MarkItem, pg.GraphicsObject):
    """Arrows, discs and text among the marks, which QPainter draws in the picture's pixels."""

    def set_mark(
        self, mark: Annotations | Density, graph: Graph, app: AppState, ratio: float
    ) -> None:
        self.set_bounds(QRectF(*graph.box))
        self._items = [mark] if isinstance(mark, Density) else mark.items
        self._app, times = app, app.appearance.magnification
        self.setFlag(self.GraphicsItemFlag.ItemIgnoresTransformations)  # the ViewBox's scale
        self.setPos(graph.extent.left, graph.extent.top)
        self.setTransform(QTransform.fromScale(times, times).translate(-graph.left, -graph.top))

    def paint(self, painter: QPainter, *options: Any) -> None:
        draw_items(painting.smooth(painter), self._items, self._app)


ITEM_TYPES: dict[type, Any] = {
    Line: CurveItem,
    Polygon: CurveItem,
    Field: ImageItem,
    Heatmap: ImageItem,
    Markers: ScatterItem,
    Annotations: AnnotationItem,
    Density: AnnotationItem,
}
