"""The input space and the charts as `Axes`, with their ticks, grid and names."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.extent import Graph, Ticks, ticks
from kvis.plots.items import Annotations, Axes, Item, Mark, Markers, Polygon, Size
from kvis.plots.markers import in_drawing_order, styles
from kvis.plots.marks import Charts, Line, Map, Paint, segments
from kvis.plots.shapes import border, circle, halos, veil
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, shortened, text_width


def round_ticks(graph: Graph, *, whole_x: bool = False) -> dict[str, Ticks]:
    """At round numbers. A tick has no text where that would stick out of the picture."""
    extent, (across, up) = graph.extent, graph.most_ticks
    per_x, per_y = (graph.width, graph.height) / extent.size
    xs = ticks(*extent[:2], min(across, extent.size[0]) if whole_x else across)
    return {
        "bottom": [
            (x, text if text_width(text, TICK_SIZE) / 2 < (extent.right - x) * per_x + 10 else "")
            for x, text in xs
        ],
        "left": [
            (y, text if graph.top + (extent.top - y) * per_y > 4 else "")
            for y, text in ticks(*extent[2:], up)
        ],
    }


def grid_lines(graph: Graph, at: dict[str, Ticks], opacity: float = 0.08) -> Line:
    left, right, bottom, top = graph.extent
    ends = [(x, bottom, x, top) for x, _ in at.get("bottom", ())]
    ends += [(left, y, right, y) for y, _ in at.get("left", ())]
    return Line(segments(*np.hsplit(np.reshape(ends, (-1, 4)), 2)), opacity=opacity)


def axis_names(graph: Graph, x_name: str, y_name: str = "") -> list[Item]:
    left, top, width, height = graph.box
    x, angle = left - graph.gutter + 13, 90 if y_name[2:] else 0
    return [
        Label(left + width / 2, top + height + 25, shortened(x_name, 60), NAME_SIZE, "ink"),
        Label(x, top + height / 2, shortened(y_name, 60), NAME_SIZE, "ink", angle),
    ]


def dots(graph: Graph, places: Array, radius: float, paint: Paint) -> Annotations:
    pixels = graph.to_pixels(places[np.isfinite(places).all(axis=1)])
    return Annotations(tuple(Polygon(circle(pixel, radius), paint) for pixel in pixels))


def bars(values: Array, paints: Iterable[Paint], opacity: float = 1.0) -> Iterator[Polygon]:
    """Bar i spans x = i to i + 1. The negative bars get the first paint, the others the second."""
    xs = np.repeat(np.arange(len(values) + 1.0), 2)
    for paint, part in zip(paints, (values.clip(max=0), values.clip(min=0)), strict=True):
        yield Polygon(np.column_stack([xs, np.r_[0, np.repeat(part, 2), 0]]), paint, opacity)


@lru_cache(maxsize=4)
def _map_axes(graph: Graph, names: tuple[str, ...]) -> tuple[dict[str, Ticks], Line, list[Item]]:
    """The ticks, the grid, and the frame with the names. They stay the same during a drag."""
    at = round_ticks(graph)
    if not names[1]:  # the points lie on a line
        del at["left"]
    frame = border(graph.box)
    return at, grid_lines(graph, at, 0.07), [frame, *axis_names(graph, *names)]


def lay_out_map(picture: Map, graph: Graph, *, dimmed: bool = False) -> list[Item]:
    """`dimmed` fades what the model gives, and leaves the points as they are."""
    (at, grid, frame), points = _map_axes(graph, picture.axes), picture.points
    pixels = graph.to_pixels(points.places)
    seen = in_drawing_order(points, graph.holds(pixels, slack=6))
    under = [item for overlay in picture.overlays for item in overlay(graph)]
    under += [veil(graph.box)] if dimmed else []
    if points.lit:
        under += halos(pixels[np.isin(points.ids, points.lit)])
    over = [item for note in picture.notes for item in note(graph)]
    marks: list[Mark] = [picture.field] if picture.field else []
    marks += [grid, *picture.lines]
    marks += [Annotations(under)] if under else []
    marks += [Markers(points.places[seen], styles(points)[seen], points.radius, points.ids[seen])]
    marks += [Annotations(over)] if over else []
    return [Axes(graph, marks, at, clips=True), *frame]


def lay_out_charts(picture: Charts, size: Size) -> Iterator[Item]:
    share = size[0] / max(1, len(picture.charts))
    for index, chart in enumerate(picture.charts):
        left, width, height = index * share + 48, max(10, share - 62), max(10, size[1] - 54)
        if chart.square:
            side = min(width, height + 12)
            top = 4 + (height + 12 - side) / 2
            graph = Graph(left + (width - side) / 2, top, side, side, chart.extent)
            title = Label(graph.left - 36, top + side / 2, chart.title, NAME_SIZE, "ink", 90)
        else:
            graph = Graph(left, 20, width, height, chart.extent)
            title = Label(left + width / 2, 8, chart.title, NAME_SIZE, "ink")
        at = round_ticks(graph, whole_x=picture.whole_steps)
        marks: list[Mark] = [grid_lines(graph, at, 0.1), *chart.lines]
        for line in chart.lines:  # a reading with no neighbour makes no line
            known = np.pad(np.isfinite(line.places[..., 1]), 1)
            if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
                marks.append(dots(graph, line.places[alone], 2, line.paint))
        if picture.now is not None:
            marks.append(Line(np.array([(picture.now, y) for y in chart.extent[2:]]), "muted"))
        yield from (Axes(graph, marks, at), title, *axis_names(graph, picture.across))
