"""Marks on a QPainter."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen, QPolygonF

from kvis.core.arrays import Array
from kvis.core.palette import Theme
from kvis.plots.markers import Part
from kvis.plots.marks import Line
from kvis.plots.text import Label
from kvis.ui.style import faded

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
