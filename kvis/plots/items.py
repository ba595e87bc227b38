"""The items of a 2D picture that is laid out for a size. Screen and export draw them in order.

Positions are in pixels from the top left, except for the marks inside an `Axes`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import Theme, rgb
from kvis.plots.density import Density
from kvis.plots.extent import Graph, Ticks
from kvis.plots.marks import Field, Line, Paint, Picture
from kvis.plots.text import TICK_SIZE, Label

Box = tuple[float, float, float, float]  # left, top, width and height
Size = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Polygon:
    """A filled outline."""

    outline: Array
    paint: Paint
    opacity: float = 1.0
    kind: str = ""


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
    """Values from −1 to 1, rows from the top, shaded from the paper's colour towards a paint."""

    box: Box
    values: Array
    paints: tuple[Paint, ...]  # for the negative values, then for the positive: one, or one a row
    smooth: bool = True
    is_table: bool = False  # if so, an export draws its cells as shapes, which stay sharp

    def colours(self, theme: Theme) -> Array:
        """RGB bytes."""
        ramps = _ramps(self.paints, theme)
        steps = (255 * np.nan_to_num(self.values).clip(-1, 1) + 255.5).astype(int)
        return ramps.reshape(-1, 3).take(steps + 511 * np.arange(len(ramps))[:, None], axis=0)


@lru_cache(maxsize=64)
def _ramps(paints: tuple[Paint, ...], theme: Theme) -> Array:
    """The colours of the values from −1 to 1, for each positive paint: (paints, 511, 3) bytes."""
    paper, values = rgb(theme.paper), np.linspace(-1, 1, 511)[:, None]
    ends = np.array([rgb(theme.colour(paint)) for paint in paints]) - paper
    tints = np.abs(values) * np.where(values < 0, ends[0], ends[1:, None])
    return np.round(255 * (paper + tints)).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Photo:
    box: Box
    pixels: Array  # (rows, columns, 1 or 3), uint8
    smooth: bool = False

    @property
    def colours(self) -> Array:
        return np.broadcast_to(self.pixels, (*self.pixels.shape[:2], 3))


@dataclass(frozen=True, eq=False)
class Markers:
    """Points of the data, which can be hovered and selected in every view at once."""

    places: Array
    styles: Array
    radius: float
    ids: Array


@dataclass(frozen=True, eq=False)
class Hotspot:
    """An area that responds to the mouse. It draws nothing until it is hovered."""

    box: Box
    tip: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the model, which a click applies
    shows: Callable[[], Iterable["Item"]] = tuple  # what is drawn while it is hovered
    looks: Mapping[str, Any] = field(default_factory=dict)  # of the viewpoint, set by a click
    selects: Array | None = None  # the ids of the points that a click selects
    # From the mouse's place in the box, 0 to 1 each way, to changes of the viewpoint.
    follows: Callable[[Array], Mapping[str, Any]] | None = None


@dataclass(frozen=True, eq=False)
class Annotations:
    """Items in pixels among the marks of an `Axes`, such as arrows of a fixed length."""

    items: Sequence["Item"]


Mark = Line | Polygon | Field | Heatmap | Markers | Density | Annotations


@dataclass(frozen=True, eq=False)
class Axes:
    """A plot that lies under the other items. Its marks are in the data's units, or a `Density`."""

    graph: Graph
    marks: Sequence[Mark]
    ticks: Mapping[str, Ticks] = field(default_factory=dict)  # by side: left, bottom or top
    clips: bool = False  # whether the marks end at its edges
    tick_size: float = TICK_SIZE
    tick_paint: Paint = "muted"


Item = Line | Label | Polygon | Maths | Heatmap | Photo | Markers | Density | Hotspot | Axes
Overlay = Callable[[Graph], Iterable[Item]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawing(Picture):
    """A picture that lays itself out for a size, and is scaled down as a whole below `least`.

    `lay_out` runs on the GUI thread: it is a `partial` of a plain function and plain data.
    """

    lay_out: Callable[[Size], Iterable[Item]] | None = None
    least: Size = (520, 300)
    most_enlarged: float = 1.7
    narrow: "Drawing | None" = None  # used instead where it need not shrink as much

    def _room(self, size: Size) -> float:
        return min(size[0] / self.least[0], size[1] / self.least[1])

    def items(self, size: Size) -> list[Item]:
        room = self._room(size)
        if self.narrow and room < min(1, self.narrow._room(size)):
            return self.narrow.items(size)
        factor = room if room < 1 else min(self.most_enlarged, max(1.0, room / 1.25))
        items = self.lay_out((size[0] / factor, size[1] / factor)) if self.lay_out else ()
        return [item if factor == 1 else _scaled(item, factor) for item in items]


def _scaled(item: Item, by: float) -> Item:
    def box(edges: Box) -> Box:
        return edges[0] * by, edges[1] * by, edges[2] * by, edges[3] * by

    match item:
        case Line():
            return replace(item, places=item.places * by, width=item.width * by)
        case Label() | Maths():
            room: Any = item.room and item.room * by
            return replace(item, x=item.x * by, y=item.y * by, size=item.size * by, room=room)
        case Polygon():
            return replace(item, outline=item.outline * by)
        case Heatmap() | Photo():
            return replace(item, box=box(item.box))
        case Markers():
            return replace(item, places=item.places * by, radius=round(item.radius * by, 1))
        case Density():
            return replace(item, pixels=item.pixels * by, area=box(item.area))
        case Hotspot():
            shows = item.shows
            return replace(item, box=box(item.box), shows=lambda: [_scaled(i, by) for i in shows()])
        case Axes():
            graph = Graph(*box(item.graph.box), item.graph.extent)
            marks = [_scaled_mark(mark, by) for mark in item.marks]
            return replace(item, graph=graph, marks=marks, tick_size=item.tick_size * by)


def _scaled_mark(mark: Mark, by: float) -> Mark:
    match mark:
        case Line():
            return replace(mark, width=mark.width * by)
        case Markers():
            return replace(mark, radius=round(mark.radius * by, 1))
        case Density():
            return _scaled(mark, by)  # type: ignore[return-value]
        case Annotations():
            return Annotations([_scaled(item, by) for item in mark.items])
    return mark
