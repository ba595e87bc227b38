"""How a point looks: its class's shape, hollow if held out, with a ring or a cross."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import (
    MOST_CLASSES,
    MOST_DRAWN_CLASSES,
    SHAPES,
    class_shape,
    marker_paints,
    shades,
)
from kvis.data.dataset import Dataset
from kvis.plots.extent import Graph
from kvis.plots.items import Item, Markers
from kvis.plots.marks import LegendEntry, Paint, Points
from kvis.plots.shapes import circle, corners
from kvis.plots.text import TICK_SIZE, Label, text_width
from kvis.tasks import TASKS

_HOLLOW, _RINGED, _CROSSED, _FAINT, _BROKEN = 1, 2, 4, 8, 16
STYLES_PER_CLASS = 32
RAMP_LENGTH = 110  # pixels, of the colour scale in a legend
_MOST_COUNTS = 120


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
    if points.bounded is not None:
        flags += _BROKEN * points.bounded
    return points.labels * STYLES_PER_CLASS + flags + _FAINT * points.faint


class Looks(NamedTuple):
    labels: Array
    hollow: Array
    ringed: Array
    crossed: Array
    faint: Array
    broken: Array


def looks(styles: Array) -> Looks:
    """What these styles are made of."""
    flags = _HOLLOW, _RINGED, _CROSSED, _FAINT, _BROKEN
    return Looks(styles // STYLES_PER_CLASS, *(styles & flag > 0 for flag in flags))


def distinct(styles: Array) -> tuple[tuple[int, ...], Array]:
    """The styles that occur, and each point's place among them: np.unique without its sort."""
    occurs = np.bincount(styles) > 0
    return tuple(np.flatnonzero(occurs).tolist()), (occurs.cumsum() - 1)[styles]


def in_drawing_order(points: Points, among: Array) -> Array:
    """Those rows, with the mistakes last, or a crowd would hide their crosses."""
    rows = np.flatnonzero(among)
    return rows[np.argsort(points.wrong[rows], kind="stable")]


def counts(pixels: Array, radius: float, graph: Graph) -> list[Item]:
    """A note such as ×3 above or below points that coincide. In a crowd, the largest come first."""
    keys = np.round(pixels * 4096) @ (2**28, 1)
    if np.diff(np.sort(keys)).all():
        return []
    _, firsts, sizes = np.unique(keys, return_index=True, return_counts=True)
    xs, ys = pixels[firsts].T  # from left to right
    rise, labels = reach(radius) + TICK_SIZE / 2 - 1, list[Label]()

    def is_free(label: Label) -> bool:
        """A count that covers a point or another count could be read as that of the wrong one."""
        half = text_width(label.text, TICK_SIZE) / 2 + 1
        beside = ys[slice(*xs.searchsorted((label.x - half, label.x + half)))]
        is_inside = graph.top + 4 < label.y < graph.top + graph.height - 4
        is_clear = is_inside and (np.abs(beside - label.y) > TICK_SIZE / 2 + radius).all()
        return bool(is_clear) and not any(label.collides(other, gap=1) for other in labels)

    for stack in np.argsort(-sizes, kind="stable")[: min(_MOST_COUNTS, (sizes > 1).sum())]:
        x, y, text = float(xs[stack]), float(ys[stack]), f"×{sizes[stack]:,}"
        choices = (Label(x, y + side * rise, text, TICK_SIZE, "ink") for side in (-1, 1))
        labels += islice(filter(is_free, choices), 1)
    return [*labels]


def class_style(label: int, hollow: bool = False) -> int:
    return label * STYLES_PER_CLASS + _HOLLOW * hollow


def class_markers(data: Dataset, rows: Array, places: Array, radius: float) -> Markers:
    """These rows of the data, with neither rings nor crosses."""
    paints = TASKS[data.task].paints(data, rows)
    return Markers(places, paints * STYLES_PER_CLASS, radius, data.ids[rows])


def markers_of(points: Points, rows: Array, radius: float) -> Markers:
    own = points.take(rows)
    return Markers(own.places, styles(own), radius, own.ids)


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
    ring = _ring(radius, ring_paint, bool(flags & _BROKEN)) if flags & _RINGED else ()
    return body, *ring, *(_cross(radius) if flags & _CROSSED else ())


def layers(style: int) -> list[int]:
    """Styles that have its shape, and then its ring and its cross. Others share the later two."""
    label, flags = divmod(style, STYLES_PER_CLASS)
    alike = label % MOST_DRAWN_CLASSES if label < MOST_CLASSES else label  # of the same colour
    ring = alike * STYLES_PER_CLASS + (flags & (_RINGED | _BROKEN))
    shape = style & ~(_RINGED | _BROKEN | _CROSSED)
    return [shape, *[ring] * bool(flags & _RINGED), *[_CROSSED] * bool(flags & _CROSSED)]


def legend_parts(entry: LegendEntry) -> tuple[Part, ...]:
    def stroke(start: float, end: float, width: float) -> Part:
        return Part(np.array([(start, 0), (end, 0)]), None, entry.paint, width, entry.opacity)

    match entry.symbol:
        case "class":
            return parts(class_style(int(entry.paint)), 4.4)
        case "held_out" if isinstance(entry.paint, int):
            return parts(class_style(entry.paint, hollow=True), 4.4)
        case "held_out":
            return (Part(SHAPES[1] * 3.4, "paper", entry.paint, 1.5),)
        case "support" | "bounded":
            return _ring(2.8, "muted", entry.symbol == "bounded")
        case "area":
            return (Part(corners((-7, -5, 14, 10)), entry.paint, entry.paint, 0.1, entry.opacity),)
        case "ramp":
            lefts, step = np.linspace(-7, RAMP_LENGTH - 7, 40, endpoint=False, retstep=True)
            paints = (marker_paints(p)[0] for p in shades(np.linspace(0, 1, len(lefts))).tolist())
            cells = (corners((left, -4, step, 8)) for left in lefts)
            return tuple(Part(c, p, p, 0.8) for c, p in zip(cells, paints, strict=True))
        case "none":
            return ()
        case "wrong":
            return _cross(4.4)
        case "line":
            return (stroke(-7, 7, entry.width or 2),)
        case "dashes":
            return stroke(-7, -1.5, 1.2), stroke(1.5, 7, 1.2)


def _ring(radius: float, paint: Paint, is_broken: bool) -> tuple[Part, ...]:
    outline = circle(np.zeros(2), 1.3 * radius + 1.6)
    arcs = [outline[start : start + 3] for start in range(2, 24, 6)] if is_broken else [outline]
    return tuple(Part(arc, None, paint, min(1.3, radius / 3)) for arc in arcs)


def _cross(radius: float) -> tuple[Part, ...]:
    arm = np.array([(-0.8, -0.8), (0.8, 0.8)]) * radius
    return tuple(Part(arm * (1, flip), None, "ink", radius / 3) for flip in (1, -1))
