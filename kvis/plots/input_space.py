"""The plane that the points live in, coloured by the model's verdict."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset, conflict_note
from kvis.plots import regions
from kvis.plots.context import MOST_POINTS_DRAWN, PlotContext
from kvis.plots.legend import point_legend
from kvis.plots.marks import LegendEntry, Line, Map, Points
from kvis.plots.plane import Plane
from kvis.plots.text import caption
from kvis.plots.theory.probe import probe_marks
from kvis.plots.theory.weights import margin_marks
from kvis.tasks import TASKS

GRID_SIDE = 256


def draw_input_space(context: PlotContext) -> Map:
    data, legend = context.data, point_legend(context)
    extent = context.viewpoint.extent or context.around_data(0.1)
    field, lines = None, []
    if context.fitted:
        model, verdicts = context.fitted.classifier, context.verdicts(extent, GRID_SIDE)
        field = regions.tinted(model, extent, *verdicts)
        if model.has_margins and not all(context.plane.levels):  # cells have nothing between them
            margins = regions.margins(context.fitted, extent, *verdicts)
            lines.append(Line(margins, dashed=True, opacity=0.6))
            legend += (LegendEntry("margin", "dashes"),)
        if context.threshold and not all(context.plane.levels):
            f = regions.heights(context.fitted, *verdicts)
            lines.append(Line(regions.contour(extent, f), "muted", 1.2))
            legend += (LegendEntry("f(x) = 0", "line", "muted"),)
        lines.append(Line(regions.boundary(model, extent, *verdicts), width=2))
        legend += (LegendEntry("boundary", "line"),)
    training = context.shown[~context.held_out[context.shown]]
    conflicts = conflict_note(data.X[training], data.y[training])
    overlays, notes = [], []
    if context.fitted and (geometry := margin_marks(context)):
        lines += geometry[0]
        notes.append(geometry[1])
        if context.fitted.model.has_margins:
            legend += (LegendEntry("slack", "line", "muted"),)
    if probed := probe_marks(context):
        overlays.append(probed[0])
        notes.append(probed[1])
    return Map(
        caption=caption(
            context.threshold_note,
            context.lit[1],
            conflicts,
            context.plane.note,
            context.sample_note,
        ),
        hint=context.hint,
        legend=legend,
        extent=extent,
        axes=context.plane.axes,
        equal_axes=context.plane.equal_axes,
        points=context.points,
        levels=context.plane.levels,
        field=field,
        lines=tuple(lines),
        overlays=tuple(overlays),
        notes=tuple(notes),
    )


def points_now(data: Dataset, held_out: Array, plane: Plane, known: Points | None) -> Points:
    """The points as they are, with the rings and crosses that they had in an earlier picture."""
    rows = data.sample(MOST_POINTS_DRAWN)
    ids = data.ids[rows]
    nothing = np.zeros(len(rows), dtype=bool)
    places, paints = plane.places_of(data, rows), TASKS[data.task].paints(data, rows)
    points = Points(places, paints, ids, held_out[rows], nothing, nothing, nothing)
    if not known:
        return points
    flags = {name: getattr(known, name) for name in ("support", "wrong", "bounded")}
    if not np.array_equal(ids, known.ids):  # during a drag they are the same
        flags = {n: np.isin(ids, known.ids[flag]) for n, flag in flags.items() if flag is not None}
    return replace(points, lit=known.lit, **flags)
