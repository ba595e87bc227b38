"""A flat picture's items on a QPainter."""

from collections.abc import Iterable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from kvis.plots.canvas import Blot, Dots, Item, Maths, Tile
from kvis.plots.marks import Line
from kvis.plots.text import Label
from kvis.ui.look import faded
from kvis.ui.views import painting
from kvis.ui.workbench import Workbench


def draw_items(painter: QPainter, items: Iterable[Item], bench: Workbench) -> None:
    theme = bench.theme
    for item in items:
        match item:
            case Line():
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painting.draw_lines(painter, [item], theme)
            case Label():
                painting.draw_labels(painter, [item], theme)
            case Blot():
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(faded(theme.colour(item.paint), item.opacity))
                painter.drawPolygon(painting.polygon(item.outline))
            case Dots():
                painting.draw_markers(painter, item.pixels, item.styles, item.radius, theme)
            case Tile():
                _draw_tile(painter, item, bench)
            case Maths():
                _draw_maths(painter, item, bench)


def _draw_tile(painter: QPainter, tile: Tile, bench: Workbench) -> None:
    colours = (tile.colours(bench.theme) * 255).round().astype("uint8")
    (rows, columns), content = tile.values.shape, colours.tobytes()
    image = QImage(content, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
    painter.save()
    painter.setRenderHint(
        QPainter.RenderHint.SmoothPixmapTransform, tile.smooth or columns > tile.box[2]
    )
    painter.drawImage(QRectF(*tile.box), image)
    painter.restore()


def _draw_maths(painter: QPainter, maths: Maths, bench: Workbench) -> None:
    path = bench.typesetter.path(maths.source)
    if not path.isEmpty():
        size = min(maths.size, maths.room / path.boundingRect().right())
        painter.save()
        painter.translate(maths.x, maths.y)
        painter.scale(size, size)
        painter.fillPath(path, QColor(bench.theme.colour(maths.paint)))
        painter.restore()
