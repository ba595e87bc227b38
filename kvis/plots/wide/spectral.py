"""Spectral bias: the residual drains along each eigenfunction of the kernel at its own rate."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.models.nets.closed_form import Race
from kvis.models.nets.wide import Wide
from kvis.plots.axes import grid_lines
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.items import Axes, Drawing, Heatmap, Item, Mark, Markers, Polygon, Size
from kvis.plots.markers import class_markers
from kvis.plots.marks import LegendEntry, Line
from kvis.plots.shapes import SIGNS, border, rectangle, segment
from kvis.plots.text import Label, caption, figure
from kvis.plots.wide.parts import (
    ASSUMED,
    KERNEL_PAINT,
    last_step,
    step_places,
    step_ticks,
    why_not,
    wide_of,
)
from kvis.plots.wide.race import kernel_sums

_SIDE, _NODES = 40, 121
_MOST_POINTS = 120
_HEAD, _FOOT, _GAP, _BAR, _WORDS = 24, 36, 9, 16, 128  # pixels
_LOW, _HIGH = -0.08, 1.08  # of a chart of shares
NOTHING_TO_LEARN = "No eigenfunction of the kernel holds a fair part of these targets."


def draw_spectral_bias(context: PlotContext) -> Drawing:
    if not (model := wide_of(context)):
        return why_not(context)
    if not len(model.race.ranks):
        return Drawing(hint=NOTHING_TO_LEARN)
    extent, thumbnails = _thumbnails(context, model)
    return Drawing(
        caption=caption(
            "some eigenfunctions of the infinite tangent kernel",
            ASSUMED,
            context.plane.note,
        ),
        legend=(
            LegendEntry("the network’s residual", "area", "accent", 0.5),
            LegendEntry("predicted: × (1 − ημ/n) at each step", "dashes", KERNEL_PAINT),
        ),
        lay_out=partial(_lay_out, model.race, last_step(context, model), extent, thumbnails),
        least=(400, _HEAD + _FOOT + 50 * len(thumbnails)),
        most_enlarged=1.25,
    )


def eigenfunctions(context: PlotContext, model: Wide, X: Array) -> Array:
    """By Nyström's formula e(x) = Σ uᵢ Θ(xᵢ, x)/μ, scaled to at most 1 at the training points."""
    race = model.race
    peaks = race.vectors[np.abs(race.vectors).argmax(axis=0), range(len(race.ranks))]
    c = race.vectors / (peaks * race.values * len(race.points))
    return kernel_sums(context, model, X, c, "spectral").T


def _thumbnails(context: PlotContext, model: Wide) -> tuple[Extent, list[list[Mark]]]:
    data, plane, extent = context.data, context.plane, context.around_data(0.03)
    rows = data.sample(_MOST_POINTS, ~context.held_out)
    points = class_markers(data, rows, plane.places_of(data, rows), 1.4)
    if not plane.is_line:
        xs, ys = extent.grid(_SIDE, _SIDE)
        found = eigenfunctions(context, model, plane.points_at(grid_points(xs, ys[::-1])))
        maps = 0.72 * found.clip(-1, 1).reshape(-1, _SIDE, _SIDE)
        return extent, [[Heatmap(extent.box, values, SIGNS), points] for values in maps]
    xs = extent.grid(_NODES, 1)[0]
    found = eigenfunctions(context, model, plane.points_at(grid_points(xs, np.zeros(1))))
    rug = Markers(points.places * (1, 0), points.styles, 1.2, points.ids)
    curves = (Line(np.column_stack([xs, values]), width=1.8) for values in found)
    return Extent(*extent[:2], -1.25, 1.25), [[rug, curve] for curve in curves]


def _lay_out(
    race: Race, last: int, extent: Extent, thumbnails: list[list[Mark]], size: Size
) -> Iterator[Item]:
    pitch = min((size[1] - _HEAD - _FOOT + _GAP) / len(thumbnails), 130)
    height = pitch - _GAP
    width, whole = min(1.5 * height, 0.2 * size[0]), min(size[0] - 30, 900)
    left = (size[0] - whole) / 2 - 4
    top = _HEAD + (size[1] - _HEAD - _FOOT + _GAP - pitch * len(thumbnails)) / 2
    bar = left + width + _WORDS
    chart, across = bar + _BAR + 12, left + whole - bar - _BAR - 12
    yield Label(left + width / 2, top - 13, "eigenfunction", 11, "muted")
    yield Label(bar + _BAR / 2, top - 13, "now", 11, "muted")
    yield Label(chart + across / 2, top - 13, "share still to learn", 11, "muted")
    at, places = {"bottom": step_ticks(last, across)}, step_places(race.steps)
    for mode, marks in enumerate(thumbnails):
        y = top + mode * pitch
        box = left, y, width, height
        yield from (Axes(Graph(*box, extent), marks, clips=True), border(box))
        yield from _words(race, mode, left + width + 8, y + height / 2)
        graph = Graph(chart, y, across, height, Extent(0, float(step_places(last)), _LOW, _HIGH))
        measured, predicted = (
            np.column_stack([places, shares[:, mode].clip(_LOW, _HIGH)])
            for shares in (race.measured, race.predicted)
        )
        yield from _bar(graph, bar, measured[-1, 1], predicted[-1, 1])
        curves = (
            grid_lines(graph, at | {"left": [(0, ""), (1, "")]}, 0.1),
            Polygon(np.vstack([measured, measured[[-1, 0]] * (1, 0)]), "accent", 0.22),
            Line(measured, "accent", 1.6),
            Line(predicted, KERNEL_PAINT, 1.8, dashed=True),
        )
        yield Axes(graph, curves, at if mode == len(thumbnails) - 1 else {})
    yield Label(chart + across / 2, y + height + 25, "step", 12, "ink")


def _words(race: Race, mode: int, x: float, y: float) -> Iterator[Label]:
    steps = max(1, round(float(race.halving_steps[mode])))
    lines = (
        f"no. {race.ranks[mode] + 1}",
        f"μ/n = {figure(race.values[mode], 2)}",
        f"halves in {figure(float(steps), 3)} step{'s' * (steps > 1)}",
    )
    for row, text in enumerate(lines):
        paint, room = "muted" if row else "ink", _WORDS - 14
        yield Label(x, y + 14 * (row - 1), text, 11, paint, align="left", bold=not row, room=room)


def _bar(graph: Graph, left: float, measured: float, predicted: float) -> Iterator[Item]:
    """As high as the chart beside it has these shares."""
    empty, full, level, mark = graph.to_pixels(np.outer((0, 1, measured, predicted), (0, 1)))[:, 1]
    yield border((left, full, _BAR, empty - full))
    yield rectangle((left, level, _BAR, empty - level), "accent", 0.85)
    yield segment((left - 3, mark), (left + _BAR + 3, mark), paint=KERNEL_PAINT, width=2)
