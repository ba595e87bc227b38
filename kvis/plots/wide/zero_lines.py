"""Where the first layer's units change sign, now and at the start: still, or swinging."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.models.nets.scaled import ScaledNetwork
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.items import Drawing
from kvis.plots.marks import LegendEntry, Line, Map
from kvis.plots.text import caption, figure, percentage
from kvis.plots.wide.parts import (
    Progress,
    last_step,
    map_with_chart,
    roomy_extent,
    why_not,
    wide_of,
)

_MOST_UNITS = 16
NO_LINES = "Along categories a unit has no zero line. Choose a slice through columns of numbers."


def draw_zero_lines(context: PlotContext) -> Drawing:
    if not (model := wide_of(context)):
        return why_not(context)
    plane, extent, race = context.plane, roomy_extent(context), model.race
    if plane.has_steps:
        return Drawing(hint=NO_LINES)
    start, now = (zero_lines(context, network, extent) for network in (model.start, model.now))
    width = len(model.now.biases[0])
    picture = Map(
        caption=caption(
            f"where a unit of the first layer is 0, for {min(width, _MOST_UNITS)} of {width:,}",
            plane.note,
        ),
        legend=(
            LegendEntry("now", "line", "accent"),
            LegendEntry("at the start", "area", "muted", 0.3),
        ),
        extent=extent,
        axes=plane.axes,
        equal_axes=plane.equal_axes,
        points=context.points,
        overlays=(partial(_strokes, start, now),),
    )
    title = f"Weights moved by {percentage(race.changes[-1])}"
    title += f" at laziness {figure(model.laziness, 3)}" * (model.laziness != 1)
    percent, last = 100 * race.changes, last_step(context, model)
    return map_with_chart(
        context, picture, Progress(title, race.steps, percent, last, 100, "accent")
    )


def _strokes(start: Array, now: Array, graph: Graph) -> Iterator[Line]:
    """Each by itself, as Qt is slow to stroke one path that crosses itself so often."""
    yield from (Line(ends, "muted", 5, opacity=0.16) for ends in graph.to_pixels(start))
    yield from (Line(ends, "accent", 1.5) for ends in graph.to_pixels(now))


def zero_lines(context: PlotContext, network: ScaledNetwork, extent: Extent) -> Array:
    """Shape (units, 2, 2): the ends of the first few units' lines, beyond the extent."""
    assert context.fitted
    half = extent.size / 2
    # z is affine on the plane, so three places fix it. The extent is taken as the square ±1.
    X = context.fitted.scaler(context.plane.points_at(extent.middle + np.eye(3, 2, -1) * half))
    z = network.weights[0][:_MOST_UNITS] @ X.T + network.biases[0][:_MOST_UNITS, None]
    level, normals = z[:, :1], z[:, 1:] - z[:, :1]
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    crosses = (np.abs(level) < 1.5 * lengths)[:, 0]
    normals = normals[crosses] / lengths[crosses]
    nearest, along = -level[crosses] / lengths[crosses] * normals, normals[:, ::-1] * (-1.5, 1.5)
    return extent.middle + half * np.stack([nearest - along, nearest + along], axis=1)
