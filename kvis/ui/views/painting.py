"""Marks on a QPainter."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen, QPolygonF
from shiboken6 import VoidPtr

from kvis.core.arrays import Array
from kvis.core.palette import Theme, tone_table
from kvis.plots.markers import Part, parts, reach
from kvis.plots.marks import Field, Line
from kvis.plots.text import Label
from kvis.ui.style import faded

_PIECE = 24  # Qt's stroker takes more than linear time in a line's length
_Align = Qt.AlignmentFlag
_ALIGNMENTS = {
    "left": (0, _Align.AlignLeft),
    "center": (-1500, _Align.AlignHCenter),
    "right": (-3000, _Align.AlignRight),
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
    made = QPolygonF()
    made.resize(len(places))
    if len(places):
        memory = VoidPtr(made.data(), 16 * len(places), True)  # type: ignore[call-arg, arg-type]
        np.frombuffer(memory, float)[:] = places.ravel()  # type: ignore[call-overload]
    return made


def pen(colour: str, width: float, opacity: float = 1.0) -> QPen:
    made = QPen(faded(colour, opacity), width)
    made.setCapStyle(Qt.PenCapStyle.RoundCap)
    made.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    return made


def draw_lines(painter: QPainter, lines: Iterable[Line], theme: Theme) -> None:
    for line in lines:
        stroke = QPen(faded(theme.colour(line.paint), line.opacity), line.width)
        if line.dashed:
            stroke.setCapStyle(Qt.PenCapStyle.FlatCap)
            stroke.setDashPattern([4, 3])
        painter.setPen(stroke)
        in_pieces = line.opacity == 1 and not line.dashed  # or the joints would show
        lifted = np.flatnonzero(np.isnan(line.places).any(axis=1))
        for start, stop in zip([0, *(lifted + 1)], [*lifted, len(line.places)], strict=True):
            run = line.places[start:stop]
            if len(run) == 1:
                painter.drawEllipse(QPointF(*run[0]), 1, 1)
            step = _PIECE if in_pieces else max(1, len(run))
            for first in range(0, len(run) - 1, step):
                painter.drawPolyline(polygon(run[first : first + step + 1]))


def font(size: float, bold: bool = False) -> QFont:
    made = QFont()
    made.setPixelSize(max(1, round(size)))
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return made


def draw_labels(painter: QPainter, labels: Iterable[Label], theme: Theme) -> None:
    for label in labels:
        painter.save()
        painter.setFont(font(label.size, label.bold))
        painter.setPen(QColor(theme.colour(label.paint)))
        painter.translate(label.x, label.y)
        painter.rotate(-label.angle)
        if label.room:
            factor = min(1, label.room / (painter.fontMetrics().horizontalAdvance(label.text) or 1))
            painter.scale(factor, factor)
        left, flag = _ALIGNMENTS[label.align]
        painter.drawText(QRectF(left, -30, 3000, 60), flag | _Align.AlignVCenter, label.text)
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


def draw_markers(
    painter: QPainter, pixels: Array, styles: Array, radius: float, theme: Theme
) -> None:
    ratio = painter.device().devicePixelRatioF()
    sprites = {style: sprite(style, radius, theme, ratio) for style in np.unique(styles).tolist()}
    corners = np.floor(pixels * ratio).astype(int) - sprite_side(radius, ratio) // 2
    painter.save()
    painter.scale(1 / ratio, 1 / ratio)
    for (x, y), style in zip(corners.tolist(), styles.tolist(), strict=True):
        painter.drawImage(x, y, sprites[style])
    painter.restore()


def field_image(field: Field, theme: Theme) -> QImage:
    pixels = _packed_tones(theme)[field.tones[::-1]]
    rows, columns = pixels.shape
    return QImage(pixels.tobytes(), columns, rows, QImage.Format.Format_RGB32).copy()


@lru_cache(maxsize=2)
def _packed_tones(theme: Theme) -> Array:
    channels = np.round(tone_table(theme) * 255).astype(np.uint32)
    return (channels @ (1 << 16, 1 << 8, 1) + (255 << 24)).astype(np.uint32)
