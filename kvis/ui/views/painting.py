"""Marks on a QPainter."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen, QPixmap, QPolygonF
from shiboken6 import wrapInstance

from kvis.core.arrays import Array
from kvis.core.palette import Theme
from kvis.plots.markers import Part, distinct, parts, reach
from kvis.plots.marks import Line
from kvis.plots.text import Label
from kvis.ui.style import faded

_ATLAS_COLUMNS = 32
_Align = Qt.AlignmentFlag
_ALIGNMENTS = {
    "left": (0, _Align.AlignLeft | _Align.AlignVCenter),
    "center": (-1500, _Align.AlignCenter),
    "right": (-3000, _Align.AlignRight | _Align.AlignVCenter),
}


def canvas(width: float, height: float, ratio: float, colour: str | None = None) -> QImage:
    """An image of that many logical pixels, clear unless a colour is given."""
    size = math.ceil(width * ratio), math.ceil(height * ratio)
    image = QImage(*size, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(QColor(colour or "transparent"))
    return image


def smooth(painter: QPainter) -> QPainter:
    hints = QPainter.RenderHint
    painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)
    return painter


def polygon(places: Array) -> QPolygonF:
    return arrayToQPolygonF(places[:, 0], places[:, 1]) if len(places) else QPolygonF()


def pen(colour: str, width: float, opacity: float = 1.0) -> QPen:
    made = QPen(faded(colour, opacity), width)
    made.setCapStyle(Qt.PenCapStyle.RoundCap)
    made.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    return made


def line_pen(line: Line, theme: Theme) -> QPen:
    made = QPen(faded(theme.colour(line.paint), line.opacity), line.width)
    if line.dashed:
        made.setCapStyle(Qt.PenCapStyle.FlatCap)
        made.setDashPattern([4, 3])
    return made


def draw_line(painter: QPainter, line: Line, theme: Theme) -> None:
    painter.setPen(line_pen(line, theme))
    gaps = np.flatnonzero(np.isnan(line.places).any(axis=1)).tolist()
    for before, after in pairwise([-1, *gaps, len(line.places)]):
        run = line.places[before + 1 : after]
        if len(run) == 2:  # Qt has a much quicker way for one segment
            painter.drawLine(QLineF(*run.ravel().tolist()))
        else:
            painter.drawPolyline(polygon(run))


def font(size: float, bold: bool = False) -> QFont:
    made = QFont()
    made.setPixelSize(max(1, round(size)))
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return made


def draw_label(painter: QPainter, label: Label, theme: Theme) -> None:
    painter.save()
    painter.setFont(font(label.size, label.bold))
    painter.setPen(QColor(theme.colour(label.paint)))
    painter.translate(label.x, label.y)
    painter.rotate(-label.angle)
    if label.room:
        factor = min(1, label.room / (painter.fontMetrics().horizontalAdvance(label.text) or 1))
        painter.scale(factor, factor)
    left, flags = _ALIGNMENTS[label.align]
    painter.drawText(QRectF(left, -30, 3000, 60), flags, label.text)
    painter.restore()


def draw_note(
    painter: QPainter, text: str, area: QRectF, align: Qt.AlignmentFlag, theme: Theme
) -> None:
    """Text on a patch of paper, somewhere in the area."""
    flags = align | Qt.TextFlag.TextWordWrap
    box = painter.boundingRect(area.adjusted(14, 10, -14, -10), flags, text)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(faded(theme.paper, 0.9))
    painter.drawRoundedRect(box.adjusted(-8, -4, 8, 4), 6, 6)
    painter.setPen(QColor(theme.ink))
    painter.drawText(box.adjusted(-1, 0, 1, 0), flags, text)


def draw_parts(painter: QPainter, marker: Iterable[Part], at: Array, theme: Theme) -> None:
    for part in marker:
        painter.setPen(pen(theme.colour(part.edge), part.width, part.opacity))
        if part.fill is None:
            painter.drawPolyline(polygon(part.outline + at))
        else:
            painter.setBrush(faded(theme.colour(part.fill), part.opacity))
            painter.drawPolygon(polygon(part.outline + at))


def sprite_side(radius: float, ratio: float) -> int:
    """In device pixels; odd, so that a marker is centred on one."""
    return 2 * math.ceil(reach(radius) * ratio) + 1


@lru_cache(maxsize=2048)
def sprite(style: int, radius: float, theme: Theme, ratio: float) -> QImage:
    side = sprite_side(radius, ratio)
    image = canvas(side, side, 1)
    with QPainter(image) as painter:
        smooth(painter).scale(ratio, ratio)
        draw_parts(painter, parts(style, radius), np.full(2, side / ratio / 2), theme)
    return image


@lru_cache(maxsize=32)
def _atlas(
    styles: tuple[int, ...], radius: float, theme: Theme, ratio: float
) -> tuple[QPixmap, Array]:
    """The sprites of these styles in one pixmap, and a PixmapFragment for each as a row.

    A fragment is a centre, a source rectangle, two scales, a rotation and an opacity.
    """
    side, fragments = sprite_side(radius, ratio), []
    image = canvas(_ATLAS_COLUMNS * side, (len(styles) // _ATLAS_COLUMNS + 1) * side, 1)
    with QPainter(image) as painter:
        for index, style in enumerate(styles):
            top, left = (side * place for place in divmod(index, _ATLAS_COLUMNS))
            painter.drawImage(left, top, own := sprite(style, radius, theme, ratio))
            # Most sprites are much smaller than their cell, and Qt pays for each pixel.
            inked = np.argwhere(np.frombuffer(own.constBits(), np.uint32).reshape(side, side))
            gap = side // 2 - np.abs(inked - side // 2).max(initial=0)
            fragments.append((0, 0, left + gap, top + gap, *[side - 2 * gap] * 2, 1, 1, 0, 1))
    return QPixmap.fromImage(image), np.array(fragments, dtype=float)


def draw_markers(
    painter: QPainter, places: Array, styles: Array, radius: float, theme: Theme, ratio: float
) -> None:
    """In one call to Qt, each centred on a device pixel. `ratio` is device pixels per pixel."""
    if not len(places):
        return
    kinds, indices = distinct(styles)
    atlas, fragments = _atlas(kinds, radius, theme, ratio)
    fragments, to_device = fragments.take(indices, axis=0), painter.combinedTransform()
    fragments[:, 0] = np.floor(places[:, 0] * to_device.m11() + to_device.dx()) + 0.5
    fragments[:, 1] = np.floor(places[:, 1] * to_device.m22() + to_device.dy()) + 0.5
    first: Any = wrapInstance(fragments.ctypes.data, QPainter.PixmapFragment)
    painter.save()
    painter.resetTransform()
    shrink = 1 / painter.combinedTransform().m11()
    painter.scale(shrink, shrink)
    painter.setRenderHints(painter.renderHints(), False)
    painter.drawPixmapFragments(first, len(places), atlas)
    painter.restore()
