"""How a point looks: its class's shape, hollow if held out, with a ring or a cross."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import SHAPES, class_shape, marker_paints
from kvis.data.dataset import Dataset
from kvis.plots.items import Markers
from kvis.plots.marks import LegendEntry, Paint, Points
from kvis.plots.shapes import circle

_HOLLOW, _RINGED, _CROSSED, _FAINT = 1, 2, 4, 8
STYLES_PER_CLASS = 16


@dataclass(frozen=True, eq=False)
class Part:
    """An outline in pixels round the point, with y downwards. Filled ones are closed."""

    outline: Array
    fill: Paint | None
    edge: Paint
    width: float
    opacity: float = 1.0


def styles(points: Points) -> Array:
    """One number for each point's look."""
    flags = _HOLLOW * points.held_out + _RINGED * points.support + _CROSSED * points.wrong
    return points.labels * STYLES_PER_CLASS + flags + _FAINT * points.faint


def distinct(styles: Array) -> tuple[tuple[int, ...], Array]:
    """The styles that occur, and each point's place among them: np.unique without its sort."""
    occurs = np.bincount(styles) > 0
    return tuple(np.flatnonzero(occurs).tolist()), (occurs.cumsum() - 1)[styles]


def in_drawing_order(points: Points, among: Array) -> Array:
    """Those rows, with the mistakes last, or a crowd would hide their crosses."""
    rows = np.flatnonzero(among)
    return rows[np.argsort(points.wrong[rows], kind="stable")]


def class_style(label: int, hollow: bool = False) -> int:
    return label * STYLES_PER_CLASS + _HOLLOW * hollow


def class_markers(data: Dataset, rows: Array, places: Array, radius: float) -> Markers:
    """These rows of the data, with neither rings nor crosses."""
    return Markers(places, data.y[rows] * STYLES_PER_CLASS, radius, data.ids[rows])


def reach(radius: float) -> float:
    """No part goes further from the point."""
    return 1.45 * radius + 3


@lru_cache(maxsize=2048)
def parts(style: int, radius: float) -> tuple[Part, ...]:
    label, flags = divmod(style, STYLES_PER_CLASS)
    shape = SHAPES[class_shape(label)] * (radius, -radius)
    opacity, (paint, ring_paint) = 0.25 if flags & _FAINT else 1.0, marker_paints(label)
    if flags & _HOLLOW:
        body = Part(shape * 0.85, "paper", paint, 1.5, opacity)
    else:
        body = Part(shape, paint, "paper", min(0.8, radius / 3.5), opacity)
    ring = (_ring(radius, ring_paint),) if flags & _RINGED else ()
    return body, *ring, *(_cross(radius) if flags & _CROSSED else ())


def legend_parts(entry: LegendEntry) -> tuple[Part, ...]:
    def stroke(start: float, end: float, width: float) -> Part:
        return Part(np.array([(start, 0), (end, 0)]), None, entry.paint, width)

    match entry.symbol:
        case "class":
            return parts(class_style(int(entry.paint)), 4.4)
        case "held_out":
            return (Part(SHAPES[1] * 3.4, "paper", entry.paint, 1.5),)
        case "support":
            return (_ring(2.8, "muted"),)
        case "none":
            return ()
        case "wrong":
            return _cross(4.4)
        case "line":
            return (stroke(-7, 7, 2),)
        case "dashes":
            return stroke(-7, -1.5, 1.2), stroke(1.5, 7, 1.2)


def _ring(radius: float, paint: Paint) -> Part:
    return Part(circle(np.zeros(2), 1.3 * radius + 1.6), None, paint, min(1.3, radius / 3))


def _cross(radius: float) -> tuple[Part, ...]:
    arm = np.array([(-0.8, -0.8), (0.8, 0.8)]) * radius
    return tuple(Part(arm * (1, flip), None, "ink", radius / 3) for flip in (1, -1))
