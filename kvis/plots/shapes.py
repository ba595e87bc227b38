"""The small shapes that 2D pictures are made of: boxes, tiles, arrows, halos and tags."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import SHAPES
from kvis.plots.items import Box, Heatmap, Item, Photo, Polygon
from kvis.plots.marks import Line, Paint
from kvis.plots.text import Label, text_width

SIGNS = "negative", "accent"  # the paints of values that belong to no class


def corners(box: Box) -> Array:
    """Closed, so that it serves as a frame too."""
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * box[2:] + box[:2]


def rectangle(box: Box, paint: Paint, opacity: float = 1.0) -> Polygon:
    return Polygon(corners(box), paint, opacity)


def border(box: Box, paint: Paint = "rule", width: float = 1.0) -> Line:
    return Line(corners(box), paint, width)


def tile(box: Box, values: Array) -> list[Item]:
    """A framed heat map of values from −1 to 1, with sharp cells."""
    return [Heatmap(box, values, SIGNS, smooth=False), border(box)]


def normalised(values: Array) -> Array:
    """values / max |values|, or zeros."""
    return values / (np.abs(values).max() or 1)


def veil(box: Box) -> Polygon:
    """Fades what is out of date."""
    return rectangle(box, "paper", 0.65)


def circle(centre: Array, radius: float) -> Array:
    return np.vstack([SHAPES[0], SHAPES[0][:1]]) * radius + centre


def segment(*ends: Iterable[float], **look: Any) -> Line:
    return Line(np.array([list(end) for end in ends], dtype=float), **look)


def arrow(start: Array, end: Array, paint: Paint, width: float = 1.6) -> list[Item]:
    length = float(np.hypot(*(end - start)))
    if length < 2:
        return []
    back = (start - end) / length * min(5 * width, length / 2)
    side = back[::-1] * (0.42, -0.42)
    head = np.array([end, end + back + side, end + back - side])
    return [segment(start, end + back, paint=paint, width=width), Polygon(head, paint)]


def halos(pixels: Array) -> list[Item]:
    """Highlights points, such as those that the solver has just changed."""
    rings = [circle(place, 12) for place in pixels]
    return [i for ring in rings for i in (Polygon(ring, "accent", 0.22), Line(ring, "accent", 2))]


def tagged(place: Array, text: str, paint: str = "ink", size: float = 12) -> list[Item]:
    """Text that stays readable over a field."""
    half = np.array([text_width(text, size) / 2 + 2, size * 0.65])
    patch = Polygon(rounded((*(place - half), *(2 * half)), 4), "paper", 0.8)
    return [patch, Label(place[0], place[1], text, size, paint)]


def thumbnail(middle: Array, side: float, pixels: Array, label: int) -> list[Item]:
    """In a frame of its class's colour."""
    left, top = middle - side / 2
    frame = corners((left - 1.5, top - 1.5, side + 3, side + 3))
    return [Polygon(frame, label), Photo((left, top, side, side), pixels)]


def rounded(box: Box, radius: float) -> Array:
    """The closed outline of a box with round corners."""
    radius = min(radius, box[2] / 2, box[3] / 2)
    angles = np.linspace(0, np.pi / 2, 5) + np.pi / 2 * np.arange(4)[:, None]
    inner = np.array([(1, 1), (0, 1), (0, 0), (1, 0)]) * np.subtract(box[2:], 2 * radius) + radius
    arcs = box[:2] + inner[:, None] + radius * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return np.vstack([*arcs, arcs[0, :1]])
