"""The plane that the points live in, coloured by the model's verdict."""

from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset, conflict_note
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.density import MOST_MARKERS
from kvis.plots.learned_metric import with_ellipse
from kvis.plots.legend import point_legend
from kvis.plots.marks import LegendEntry, Line, Map, Points, UncertainMap
from kvis.plots.plane import Plane
from kvis.plots.probability import CHOICES, shows_probability, with_probabilities
from kvis.plots.text import caption
from kvis.plots.theory.margin import SLACK, LinearGeometry
from kvis.plots.theory.probe import probe_marks
from kvis.tasks import TASKS

GRID_SIDE = 256


def draw_input_space(context: PlotContext) -> Map:
    picture = Map(
        caption=caption(
            context.threshold_note, context.lit[1], _conflicts(context), context.plane.note
        ),
        hint=context.hint,
        legend=point_legend(context),
        extent=context.viewpoint.extent or context.around_data(0.1),
        axes=context.plane.axes,
        equal_axes=context.plane.equal_axes,
        points=context.points,
        levels=context.plane.levels,
    )
    if shows_probability(context):
        picture = with_probabilities(context, picture, GRID_SIDE)
    elif context.fitted:
        picture = _with_regions(context, picture)
    picture = with_ellipse(context, picture)
    if probed := probe_marks(context):
        picture = replace(
            picture, overlays=(*picture.overlays, probed[0]), notes=(*picture.notes, probed[1])
        )
    picture = with_all_points(context, picture)
    has_choice = context.fitted and context.fitted.has_probabilities
    return UncertainMap(**vars(picture), choices=CHOICES) if has_choice else picture


def _conflicts(context: PlotContext) -> str:
    """Finding them sorts the points, so among many a draft repeats the last count."""
    is_slow = len(context.data) > MOST_MARKERS
    if is_slow and context.is_hurried:
        return context.memory.get("conflicts", "")
    rows = context.shown[~context.held_out[context.shown]]
    note = conflict_note(context.data.X.take(rows, axis=0), context.data.y[rows])
    if is_slow:
        context.memory["conflicts"] = note
    return note


def _with_regions(context: PlotContext, picture: Map) -> Map:
    assert context.fitted
    model, extent, legend = context.fitted.classifier, picture.extent, picture.legend
    verdicts, lines, notes = context.verdicts(extent, GRID_SIDE), [], []
    if model.has_margins and not all(context.plane.levels):  # cells have nothing between them
        margins = regions.margins(context.fitted, extent, *verdicts)
        lines.append(Line(margins, dashed=True, opacity=0.6, kind="margins"))
        legend += (LegendEntry("margin", "dashes", kind="margins"),)
    if context.threshold and not all(context.plane.levels):
        f = regions.heights(context.fitted, *verdicts)
        lines.append(Line(regions.contour(extent, f), "muted", 1.2, kind="contours"))
        legend += (LegendEntry("f(x) = 0", "line", "muted", kind="contours"),)
    lines.append(Line(regions.boundary(model, extent, *verdicts), width=2, kind="boundary"))
    legend += (LegendEntry("boundary", "line", kind="boundary"),)
    if geometry := LinearGeometry.of(context):
        lines += geometry.slacks
        notes.append(partial(geometry.notes, with_slacks=context.shows("slacks")))
        picture = replace(picture, kinds=frozenset({"arrow"}))
        legend += (SLACK,) * bool(geometry.slacks)
    field = regions.tinted(model, extent, *verdicts)
    return replace(picture, legend=legend, field=field, lines=tuple(lines), notes=tuple(notes))


def with_all_points(context: PlotContext, picture: Map) -> Map:
    """Places need no model, so the input space has them all, even if only a sample is scored."""
    if len(context.data) <= MOST_MARKERS:
        return picture
    picture = replace(picture, caption=caption(picture.caption, "crowds are shaded by density"))
    if len(context.shown) == len(context.data):
        return picture
    points = points_now(context.data, context.held_out, context.plane, picture.points)
    note = f"rings and crosses among a sample of {len(context.shown):,}"
    return replace(picture, points=points, caption=caption(picture.caption, note))


def points_now(data: Dataset, held_out: Array, plane: Plane, known: Points | None) -> Points:
    """The points as they are, with the rings and crosses that they had in an earlier picture."""
    ids, nothing = data.ids, np.zeros(len(data), dtype=bool)
    places, paints = plane.places_of(data), TASKS[data.task].paints(data, np.arange(len(data)))
    points = Points(places, paints, ids, held_out, nothing, nothing, nothing)
    if not known:
        return points
    flags = {name: getattr(known, name) for name in ("support", "wrong", "bounded")}
    if not np.array_equal(ids, known.ids):  # during a drag they are the same
        flags = {n: np.isin(ids, known.ids[flag]) for n, flag in flags.items() if flag is not None}
    return replace(points, lit=known.lit, **flags)
