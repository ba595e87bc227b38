"""The points with the model's values: as a curve over a line, or as colours on the plane."""

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.core.palette import shade, value_tones
from kvis.data.values import ValueSet
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.input_space import GRID_SIDE
from kvis.plots.marks import Field, LegendEntry, Line, Map
from kvis.plots.text import caption, figure

_NODES = 401  # of a curve
_STEPS_IN_KEY = 5


def draw_input_space(context: PlotContext) -> Map:
    data, plane, legend = context.data, context.plane, value_legend(context)
    assert isinstance(data, ValueSet)
    extent = context.viewpoint.extent or context.around_data(0.1)
    field, lines = None, []
    if context.fitted and plane.has_heights:
        curve, tube = _curve(context, extent), context.fitted.regressor.tube
        if tube:
            lines += [
                Line(curve + up, dashed=True, opacity=0.6) for up in np.outer((-1, 1), (0, tube))
            ]
            legend += (LegendEntry("tube ±ε", "dashes"),)
        lines.append(Line(curve, width=2))
        legend += (LegendEntry("f(x)", "line"),)
    elif context.fitted:
        (values,) = context.on_grid(extent, GRID_SIDE, lambda scores: (scores[0],))
        field = Field(extent, value_tones(data.shares(values)))
    return Map(
        caption=caption(context.lit[1], plane.note, context.sample_note),
        hint=context.hint,
        legend=legend,
        extent=extent,
        axes=plane.axes,
        equal_axes=plane.equal_axes,
        points=context.points,
        levels=plane.levels,
        field=field,
        lines=tuple(lines),
    )


def _curve(context: PlotContext, extent: Extent) -> Array:
    assert context.fitted
    xs = extent.grid(_NODES, 1)[0]
    points = context.plane.points_at(grid_points(xs, np.zeros(1)))
    return np.column_stack([xs, context.fitted.with_gaps().scores(points)[0]])


def value_legend(context: PlotContext) -> tuple[LegendEntry, ...]:
    data, entries = context.data, []
    assert isinstance(data, ValueSet)
    if not context.plane.has_heights:  # or else the axis says as much
        values = np.linspace(*data.value_range, _STEPS_IN_KEY)
        pairs = zip(values.tolist(), data.shares(values).tolist(), strict=True)
        entries += [LegendEntry(figure(value, 3), "class", shade(share)) for value, share in pairs]
    if context.held_out.any():
        entries.append(LegendEntry("held out", "held_out", "muted"))
    if context.fitted and context.fitted.regressor.tube is not None:
        entries.append(LegendEntry("support vector", "support"))
    return tuple(entries)
