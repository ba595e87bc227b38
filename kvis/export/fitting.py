"""Making the data fill a figure: the plane's extent, the side for the text, the markers' size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.export.panel import Panel, picture_size
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, ticks
from kvis.plots.items import Size
from kvis.plots.marks import Map, Points
from kvis.plots.text import TICK_SIZE, text_width

GAP = 10  # pixels between the plots of a grid
RIGHT, BELOW = 10, 36  # pixels beside the last plot, and under it for its ticks and name
_PADDING, _SCREEN_PADDING = 0.045, 0.1  # round the data, as shares of its range
_MOST_PLANE = 1.1, 1.2  # how much wider and taller than the data a plot may grow to fill its room
_MOST_PLANE_IN_A_ROW = 1.1, 1.45  # a row of wide plots would leave half of a slide blank
_TALLEST, _WIDEST = 1.3, 2.2  # the shape of a grid's plot, where the axes have different units
_NARROWEST = 130  # pixels, if there is room: a narrower plot of a grid has none for its heading
_TEXT_WIDTHS = 185, 250  # pixels, of a column beside the picture
_SPACING = 56  # pixels between ticks; less in a small plot, which would have a single number
_FULL_SIDE = 420  # pixels: a plot with sides this long has markers as large as on the screen
_SMALL_SIDE = 200  # pixels: below it, as in a large grid, they shrink further
_LEAST_RADII = 1.3, 1.9  # pixels, in a plot of half that side and of that side
_MOST_RINGS = 1000  # whose distances are measured


def wanted_extent(context: PlotContext, natural: Map) -> Extent:
    """Close round the data, unless the user has zoomed or panned.

    `natural` is the picture with the extent that it chooses itself. The screen widens that to the
    pane's shape, and a figure need not keep the empty plane that this adds.
    """
    seen, usual = context.viewpoint.extent, natural.extent
    if seen:
        excess = seen.size / usual.size
        is_near = (np.abs(seen.middle - usual.middle) <= 0.1 * seen.size).all()
        slack = excess.min() if natural.equal_axes else excess.max()
        places = natural.points.places
        holds_all = (np.abs(places - seen.middle) <= seen.size / 2).all()
        if not (is_near and holds_all and slack <= 1.15):
            return seen
    if any(natural.levels) or usual != context.around_data(_SCREEN_PADDING):
        return usual  # it has made room for more than the points
    return usual if context.plane.has_heights else context.around_data(_PADDING)


@dataclass(frozen=True)
class Plots:
    """Plots of one extent in columns and rows. Only the outer ones have ticks and names."""

    extent: Extent
    equal_axes: bool
    names: tuple[str, ...] = ()  # the categories along y
    columns: int = 1
    rows: int = 1
    head: float = 0  # pixels over each

    def graph(self, room: Size) -> Graph:
        """The first plot, when all are as large as the room allows, and centred in it."""
        gutter = Graph.of_map(room, self.extent, self.equal_axes, self.names).gutter
        counts, extent = np.array([self.columns, self.rows]), self.extent
        taken = np.array([gutter + RIGHT, 2 + BELOW + self.rows * self.head]) + (counts - 1) * GAP
        most = size = np.maximum((room - taken) / counts, 10)
        narrowest = min(most[0], _NARROWEST) if self.head else 0
        if self.equal_axes:
            scale = (most / extent.size).min()
            growth = _MOST_PLANE_IN_A_ROW if self.columns > self.rows == 1 else _MOST_PLANE
            size = np.minimum(most, extent.size * scale * growth)
            size[0] = max(size[0], narrowest)
            extent = Extent.centred(extent.middle, size / scale / 2)
        elif counts.prod() > 1:
            size = np.minimum(most, most[::-1] * (_WIDEST, _TALLEST))
            size[0] = max(size[0], narrowest)
        left, top = (most - size) * counts / 2 + (gutter, 2 + self.head)
        width, height = size.tolist()
        widest = max((text_width(t, TICK_SIZE) for _, t in ticks(*extent[:2], 4)), default=0)
        spacing = min(_SPACING, max(width / 6, widest + 10))
        return Graph(float(left), float(top), width, height, extent, gutter, spacing)

    def width(self, room: Size) -> float:
        graph = self.graph(room)
        return graph.gutter + RIGHT + self.columns * (graph.width + GAP) - GAP

    def merit(self, room: Size) -> float:
        """The pixels that the wanted extent covers in each plot."""
        graph = self.graph(room)
        return graph.width * graph.height * float((self.extent.size / graph.extent.size).prod())


def with_best_side(
    panel: Panel, merit: Callable[[Size], float], width: Callable[[Size], float]
) -> Panel:
    """With its text beside the picture, if the picture then has more merit.

    `width` is what the picture uses of a room's width.
    """
    if not (panel.title or panel.caption or panel.picture.legend):
        return panel
    best, most = panel, merit(picture_size(panel))
    for least in _TEXT_WIDTHS:
        room = panel.size[0] - least, panel.size[1] - 10
        if room[0] < least:
            break
        used = min(room[0], width(room))
        other = replace(panel, beside=(used, min(_TEXT_WIDTHS[1], panel.size[0] - used)))
        if other.surround.fits and merit(room) > 1.04 * most:
            best, most = other, merit(room)
    return best


def line_scale(size: Size) -> float:
    """Lines are thinner in a small plot."""
    return float(np.clip(np.sqrt(size[0] * size[1]) / _FULL_SIDE, 0.65, 1))


def marker_scale(points: Points, size: Size, pixels: Array | None = None) -> float:
    """Markers shrink with their plot, and further until most rings are clear of each other.

    A 3D view has no `pixels`, as its markers must keep their size while it turns.
    """
    side = float(np.sqrt(size[0] * size[1]))
    scale = min(line_scale(size), side / _SMALL_SIDE)
    if pixels is None:
        scale = min(scale, max(0.55, side / _FULL_SIDE))
    elif len(ringed := pixels[points.support][:_MOST_RINGS]) > 3:
        gaps = np.linalg.norm(ringed[:, None] - ringed, axis=2)
        nearest = np.where(gaps > 0, gaps, np.inf).min(axis=1).clip(max=1e3)
        apart = np.quantile(nearest, 0.25) / (2.6 * points.radius + 4.4)  # the ring's diameter
        scale = float(np.clip(apart, 0.72 * scale, scale))
    least = float(np.interp(side, (_SMALL_SIDE / 2, _SMALL_SIDE), _LEAST_RADII))
    return min(1.0, max(scale, least / points.radius))
