"""Flat pictures in pixels: items that the screen and the exports both paint, in their order."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import SHAPES, Theme, rgb
from kvis.plots.graph import Graph
from kvis.plots.marks import Line, Paint, Picture
from kvis.plots.text import Label, text_width

Box = tuple[float, float, float, float]  # left, top, width and height
Size = tuple[float, float]
SIGNS = "negative", "accent"  # the paints of values that belong to no class
_MOST_ENLARGED = 1.7


@dataclass(frozen=True, eq=False)
class Polygon:
    """A filled outline."""

    outline: Array
    paint: Paint
    opacity: float = 1.0


@dataclass(frozen=True)
class Maths:
    """Mathtext from the left end of its baseline. It shrinks to fit its room."""

    x: float
    y: float
    source: str
    size: float
    room: float
    paint: Paint = "ink"


@dataclass(frozen=True, eq=False)
class Heatmap:
    """Values from −1 to 1, rows from the top, shaded from the paper towards two paints."""

    box: Box
    values: Array
    paints: tuple[Paint, Paint]
    smooth: bool = True

    def colours(self, theme: Theme) -> Array:
        paper, values = rgb(theme.paper), np.nan_to_num(self.values)[..., None]
        low, high = (rgb(theme.colour(paint)) - paper for paint in self.paints)
        return paper + np.abs(values).clip(max=1) * np.where(values < 0, low, high)


@dataclass(frozen=True, eq=False)
class Photo:
    box: Box
    pixels: Array  # (rows, columns, 1 or 3), uint8

    @property
    def colours(self) -> Array:
        return np.broadcast_to(self.pixels, (*self.pixels.shape[:2], 3))


@dataclass(frozen=True, eq=False)
class Markers:
    """Points of the data, which light up with their likes in the other views."""

    pixels: Array
    styles: Array
    radius: float
    ids: Array


@dataclass(frozen=True, eq=False)
class Hotspot:
    """A place that answers the mouse. It draws nothing until then."""

    box: Box
    tip: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the model, which a click applies
    shows: Callable[[], Iterable["Item"]] = tuple
    follows: Callable[[Array], Iterable["Item"]] | None = None  # shows by where the mouse is
    looks: Mapping[str, Any] = field(
        default_factory=dict
    )  # of the viewpoint, which a click applies


Item = Line | Label | Polygon | Maths | Heatmap | Photo | Markers | Hotspot
Overlay = Callable[[Graph], Iterable[Item]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawing(Picture):
    """A picture that lays itself out for a size, and is scaled as a whole to keep to `least`."""

    lay_out: Callable[[Size], Iterable[Item]] = lambda size: ()
    least: Size = (520, 300)
    narrow: "Drawing | None" = None  # stands in where it need not shrink as much

    def _room(self, size: Size) -> float:
        return min(size[0] / self.least[0], size[1] / self.least[1])

    def items(self, size: Size) -> list[Item]:
        room = self._room(size)
        if self.narrow and room < min(1, self.narrow._room(size)):
            return self.narrow.items(size)
        factor = room if room < 1 else min(_MOST_ENLARGED, max(1.0, room / 1.25))
        return [
            _scaled(item, factor) for item in self.lay_out((size[0] / factor, size[1] / factor))
        ]


def _scaled(item: Item, by: float) -> Item:
    def box(edges: Box) -> Box:
        return edges[0] * by, edges[1] * by, edges[2] * by, edges[3] * by

    match item:
        case Line():
            return replace(item, places=item.places * by, width=item.width * by)
        case Label():
            room = item.room and item.room * by
            return replace(item, x=item.x * by, y=item.y * by, size=item.size * by, room=room)
        case Maths():
            return replace(
                item, x=item.x * by, y=item.y * by, size=item.size * by, room=item.room * by
            )
        case Polygon():
            return replace(item, outline=item.outline * by)
        case Heatmap() | Photo():
            return replace(item, box=box(item.box))
        case Markers():
            return replace(item, pixels=item.pixels * by, radius=round(item.radius * by, 1))
        case Hotspot():
            shows, follows = item.shows, item.follows
            return replace(
                item,
                box=box(item.box),
                shows=lambda: [_scaled(i, by) for i in shows()],
                follows=follows and (lambda at: [_scaled(i, by) for i in follows(at / by)]),
            )


def corners(box: Box) -> Array:
    """Closed, so that it serves as a frame too."""
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * box[2:] + box[:2]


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
    """Round the points that a step has just moved, or that witness something."""
    rings = [circle(place, 12) for place in pixels]
    return [i for ring in rings for i in (Polygon(ring, "accent", 0.22), Line(ring, "accent", 2))]


def tagged(place: Array, text: str, paint: str = "ink", size: float = 12) -> list[Item]:
    """Text that stays readable over a field."""
    half = np.array([text_width(text, size) / 2 + 2, size * 0.7])
    patch = corners((*(place - half), *(2 * half)))
    return [Polygon(patch, "paper", 0.85), Label(place[0], place[1], text, size, paint)]


def thumbnail(middle: Array, side: float, pixels: Array, label: int) -> list[Item]:
    """In a frame of its class's colour."""
    left, top = middle - side / 2
    frame = corners((left - 1.5, top - 1.5, side + 3, side + 3))
    return [Polygon(frame, label), Photo((left, top, side, side), pixels)]
