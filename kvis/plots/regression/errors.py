"""Each point's prediction against its true value, and its residual."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import axis_names, grid_lines, round_ticks
from kvis.plots.comparison import label_of, measures_of
from kvis.plots.context import PlotContext
from kvis.plots.crowd import split, unstacked
from kvis.plots.extent import Extent, Graph
from kvis.plots.hiding import plainer
from kvis.plots.items import Annotations, Axes, Drawing, Item, Mark, Polygon, Size
from kvis.plots.markers import markers_of
from kvis.plots.marks import LegendEntry, Line, Points
from kvis.plots.regression.curve import BAND_PAINT
from kvis.plots.regression.points import (
    held_out_entries,
    tube_of,
    value_legend,
    value_name,
    value_points,
)
from kvis.plots.shapes import border, halos, segment
from kvis.plots.text import NAME_SIZE, Label, caption, figure, shortened

_LEFT, _TOP, _BELOW = 60, 4, 36  # pixels round a plot
_FIGURES_WIDTH, _ROW, _HISTOGRAM_WIDTH = 176, 21, 46  # pixels
_MARKER_SCALE = 0.85
Figures = list[tuple[str, str]]


def draw_predicted(context: PlotContext) -> Drawing:
    """A perfect model has all points on the diagonal. Predicting the mean puts them on a level."""
    if not context.fitted:
        return Drawing(hint=context.hint)
    data, name = context.data, shortened(value_name(context), 24)
    places = np.column_stack([data.targets[context.shown], context.scores[0]])
    extent = Extent.around(np.vstack([places, places[:, ::-1]]), 0.05, equal_axes=True)
    diagonal = np.array([extent[::2], extent[1::2]])
    mean = float(data.targets[~context.held_out].mean())
    marks = _tube(context, diagonal)
    marks.append(segment((extent.left, mean), (extent.right, mean), paint="muted", dashed=True))
    marks.append(Line(diagonal, width=1.2, opacity=0.7))
    # Rings would hide which points are held out, and the tube shows the support vectors anyway.
    points = replace(context.points, places=places, support=np.zeros(len(places), dtype=bool))
    names = f"true {name}", f"predicted {name}"
    legend = LegendEntry("perfect", "line"), LegendEntry("always the mean", "dashes", "muted")
    tube = LegendEntry("tube", "area", BAND_PAINT, 0.24, "margins")
    is_sampled = max(context.held_out.sum(), (~context.held_out).sum()) > context.most_examined
    return Drawing(
        caption=caption(context.sample_note, "figures of a sample" if is_sampled else ""),
        legend=(*held_out_entries(context), *legend, *[tube] * bool(tube_of(context))),
        lay_out=partial(_lay_out_predicted, extent, marks, points, names, _figures(context)),
        least=(340, 150),
        most_enlarged=1,
    )


def _figures(context: PlotContext) -> Figures:
    baseline = context.task.baseline(context.data, context.held_out)
    return [
        (label_of(context, one.label), "none" if one.value is None else figure(one.value))
        for one in (*measures_of(context), baseline)
        if one
    ]


def _lay_out_predicted(
    extent: Extent,
    marks: list[Mark],
    points: Points,
    names: tuple[str, str],
    figures: Figures,
    size: Size,
) -> Iterator[Item]:
    """The figures stand beside the square plot, or under it in a tall pane."""
    across, down = size[0] - _LEFT - 12, size[1] - _TOP - _BELOW
    height = _ROW * len(figures) + 8
    beside, above = min(across - _FIGURES_WIDTH - 16, down), min(across, down - height)
    if beside >= above:
        side = beside
        left, top = _LEFT + (across - side - _FIGURES_WIDTH - 16) / 2, _TOP + (down - side) / 2
        x, y = left + side + 16, top + (side - height) / 2
    else:
        side = above
        left, top = _LEFT + (across - side) / 2, _TOP + (down - side - height) / 2
        x, y = left + (side - _FIGURES_WIDTH) / 2, top + side + _BELOW
    yield from _scatter(Graph(left, top, side, side, extent, _LEFT), marks, points, names)
    for row, (label, text) in enumerate(figures):
        middle = y + 4 + (row + 0.5) * _ROW
        yield Label(x, middle, label, NAME_SIZE, "muted", align="left", room=_FIGURES_WIDTH - 62)
        yield Label(x + _FIGURES_WIDTH, middle, text, 13, "ink", align="right", bold=True, room=58)


def draw_residuals(context: PlotContext) -> Drawing:
    """Against x on a line, and otherwise against the prediction. Beside them, their histogram."""
    if not context.fitted:
        return Drawing(hint=context.hint)
    points, f, plane = value_points(context), context.scores[0], context.plane
    points = plainer(points, context.viewpoint.hidden)
    residuals = context.data.targets[context.shown] - f
    is_along_x = plane.has_heights and not plane.levels[0]
    places = np.column_stack([points.places[:, 0] if is_along_x else f, residuals])
    reach = 1.15 * max(float(np.abs(residuals).max()), tube_of(context) or 0) or 1.0
    extent = Extent.around(places, 0.03, equal_axes=False)._replace(bottom=-reach, top=reach)
    zero = np.array([(extent.left, 0), (extent.right, 0)])
    marks = [*_tube(context, zero), Line(zero, width=1.2, opacity=0.7)]
    name = shortened(value_name(context), 24)
    names = plane.axes[0] if is_along_x else f"predicted {name}", "residual"
    bins = 2 * int(np.clip(len(residuals) ** 0.5 / 1.5, 3, 15)) + 1  # one is centred on 0
    counts = np.histogram(residuals / reach, bins, (-1, 1))[0]
    return Drawing(
        caption=caption(f"true {name} − predicted", context.sample_note),
        legend=() if "input" in context.views else value_legend(context),  # or its key serves
        kinds=frozenset(("margins", "rings") if tube_of(context) else ()),
        lay_out=partial(
            _lay_out_residuals, extent, marks, replace(points, places=places), names, counts
        ),
        least=(240, 90),
        most_enlarged=1,
    )


def _lay_out_residuals(
    extent: Extent,
    marks: list[Mark],
    points: Points,
    names: tuple[str, str],
    counts: Array,
    size: Size,
) -> Iterator[Item]:
    width, height = size[0] - _LEFT - _HISTOGRAM_WIDTH - 16, size[1] - _TOP - _BELOW
    yield from _scatter(Graph(_LEFT, _TOP, width, height, extent, _LEFT), marks, points, names)
    xs = _LEFT + width + 4 + _HISTOGRAM_WIDTH * np.r_[0, counts.repeat(2), 0] / counts.max()
    ys = np.linspace(_TOP + height, _TOP, len(counts) + 1).repeat(2)
    yield Polygon(np.column_stack([xs, ys]), "muted", 0.35)


def _tube(context: PlotContext, line: Array) -> list[Mark]:
    if not ((tube := tube_of(context)) and context.shows("margins")):
        return []
    up = np.array([0, tube])
    return [Polygon(np.vstack([line - up, line[::-1] + up]), BAND_PAINT, 0.16)]


def _scatter(
    graph: Graph, marks: list[Mark], points: Points, names: tuple[str, str]
) -> Iterator[Item]:
    at, lit = round_ticks(graph), points.places[np.isin(points.ids, points.lit)]
    if graph.extent[:2] == graph.extent[2:] and len(at["bottom"]) < len(at["left"]):
        at["bottom"] = at["left"]  # one unit, one grid
    radius = round(_MARKER_SCALE * points.radius, 1)
    pixels = graph.to_pixels(points.places)
    density, is_marked = split(points, pixels, graph)
    markers = markers_of(points, unstacked(points, pixels, np.flatnonzero(is_marked)), radius)
    rings = Annotations(halos(graph.to_pixels(lit)))
    yield Axes(graph, [grid_lines(graph, at), *density, *marks, rings, markers], at, clips=True)
    yield from (border(graph.box), *axis_names(graph, *names))
