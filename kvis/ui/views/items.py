"""Draws the items that are in pixels with QPainter. `Axes` are drawn by the canvas."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from kvis.core.arrays import Array
from kvis.plots.density import Density
from kvis.plots.items import Box, Heatmap, Item, Markers, Maths, Photo, Polygon
from kvis.plots.markers import styles
from kvis.plots.marks import Line
from kvis.plots.text import Label
from kvis.ui.state import AppState
from kvis.ui.style import faded
from kvis.ui.views import painting, sprites
from kvis.ui.views.base import PictureView

MOST_FRAMED = 3  # selected images, which are enlarged in a frame; more get rings
_MOST_RINGS = 1500
_RING_SPACING = 12  # more selected points than that share a ring in each square of so many pixels
_LARGE_RADIUS = 3.6  # of a few selected points in a crowd


def draw_items(painter: QPainter, items: Iterable[Item], app: AppState) -> None:
    theme = app.appearance.theme
    for item in items:
        match item:
            case Line():
                painting.draw_line(painter, item, theme)
            case Label():
                painting.draw_label(painter, item, theme)
            case Polygon():
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(faded(theme.colour(item.paint), item.opacity))
                painter.drawPolygon(painting.polygon(item.outline))
            case Markers():
                ratio = painter.combinedTransform().m11()
                sprites.draw_markers(painter, item.places, item.styles, item.radius, theme, ratio)
            case Density():
                _draw_density(painter, *item.image(theme))
            case Heatmap():
                _draw_image(painter, item.box, item.colours(theme), item.smooth)
            case Photo():
                _draw_image(painter, item.box, item.colours, item.smooth)
            case Maths():
                _draw_maths(painter, item, app)


def _is_selected(view: PictureView[Any]) -> Array:
    selection = view.app.pointer.selection
    if not len(selection):
        return np.zeros(len(view.ids), bool)
    keys = np.sort(selection)  # `isin` would take seconds to remove repeats from a million
    return keys[keys.searchsorted(view.ids).clip(max=len(keys) - 1)] == view.ids


def rings_of(view: PictureView[Any]) -> Array:
    """Round the selected points and the hovered one. Each row is x, y, radius and line width."""
    pointer = view.app.pointer
    if view.app.experiment.kind == "images" and len(pointer.selection) <= MOST_FRAMED:
        return np.empty((0, 4))
    selected = view.pixels[_is_selected(view)]
    if len(pointer.selection) > MOST_FRAMED and not view.rings_selection:
        selected = selected[:0]
    width = 1.0 if len(selected) > 12 else 1.8
    rings = [(x, y, 7, width) for x, y in selected[spaced(selected)].tolist()]
    if pointer.hovered is not None:
        rings += [(x, y, 10, 2.4) for x, y in view.pixels[view.ids == pointer.hovered].tolist()]
    return np.array(rings).reshape(-1, 4)


def spaced(pixels: Array) -> Array:
    """The rows that get rings. Those of a crowd would merge into a patch that hides its classes."""
    if len(pixels) <= _MOST_RINGS:
        return np.arange(len(pixels))
    rows = np.unique(np.floor(pixels / _RING_SPACING) @ (1, 2**16), return_index=True)[1]
    return np.sort(rows)[:: 1 + len(rows) // _MOST_RINGS]


def draw_rings(painter: QPainter, view: PictureView[Any]) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for x, y, radius, width in rings_of(view).tolist():
        painter.setPen(painting.pen(view.theme.accent, width))
        painter.drawEllipse(QPointF(x, y), radius, radius)


def _draw_image(painter: QPainter, box: Box, colours: Array, smooth: bool) -> None:
    (rows, columns, _), content = colours.shape, colours.tobytes()
    image = QImage(content, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
    wanted = round(box[2] * painter.combinedTransform().m11())
    if 0 < 2 * wanted < columns:  # the painter would skip pixels, and not average them
        image = image.scaledToWidth(wanted, Qt.TransformationMode.SmoothTransformation)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth or columns > box[2])
    painter.drawImage(QRectF(*box), image)
    painter.restore()


def pointed_markers(view: PictureView[Any]) -> list[Item]:
    """The selected points and the hovered one, which a density would not show."""
    pointer, crowd = view.app.pointer, view.crowd
    if not crowd or (pointer.hovered is None and not len(pointer.selection)):
        return []
    rows = np.flatnonzero(_is_selected(view))
    rows = rows[spaced(view.pixels[rows])]
    radius = crowd.radius if len(rows) > 12 else _LARGE_RADIUS
    if pointer.hovered is not None:
        rows = np.append(rows, np.flatnonzero(view.ids == pointer.hovered))
    return [Markers(view.pixels[rows], styles(crowd.take(rows)), radius, view.ids[rows])]


def _draw_density(painter: QPainter, box: Box, colours: Array) -> None:
    rows, columns, _ = colours.shape
    image = QImage(colours.data, columns, rows, QImage.Format.Format_RGBA8888)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(QRectF(*box), image.convertedTo(QImage.Format.Format_ARGB32_Premultiplied))
    painter.restore()


def _draw_maths(painter: QPainter, maths: Maths, app: AppState) -> None:
    path = app.typesetter.path(maths.source)
    if not path.isEmpty():
        size = min(maths.size, maths.room / path.boundingRect().right())
        painter.save()
        painter.translate(maths.x, maths.y)
        painter.scale(size, size)
        painter.fillPath(path, QColor(app.appearance.theme.colour(maths.paint)))
        painter.restore()
