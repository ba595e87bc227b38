"""The decision function as a landscape over the input plane."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import TONES
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.legend import point_legend
from kvis.plots.marks import HeightField, Line, Scene
from kvis.plots.text import caption

GRID_SIDE = 97
_HEADROOM = 2.5  # a polynomial soars at the corners, and would flatten all that matters
_ABOVE_FLOOR = 0.2  # of the surface's own height, so that the floor can be seen


def draw_surface(context: PlotContext) -> Scene:
    if context.fitted is None:
        return unfitted_scene(context, "f(x)")
    model, extent = context.fitted.model, context.around_data(0.1)
    two_classes = len(model.labels) == 2

    def height(winners: Array, leads: Array) -> Array:
        if two_classes:
            return regions.signed_leads(model.labels[1], winners, leads)
        return leads.clip(min=0)

    verdicts = context.verdicts(extent, GRID_SIDE)
    heights, at_points = height(*verdicts), height(*model.decide(context.scores))
    heights = np.where(np.isnan(heights), 0, heights)
    limit = _HEADROOM * max(1, np.abs(at_points).max())
    cut_off = f"cut off at ±{limit:.3g}" if np.abs(heights).max() > limit else ""
    heights = heights.clip(-limit, limit)
    top = max(1.1, heights.max(), at_points.max())
    bottom = min(-1.1 if two_classes else 0, heights.min(), at_points.min())

    bounds = np.reshape([*extent, bottom - _ABOVE_FLOOR * (top - bottom), top], (3, 2))
    on_a_line = len(context.data.features) == 1
    zero = regions.boundary(model, extent, *verdicts)
    lines = [_at_height(zero, 0, width=2)]
    levels = ((-1, 1) if two_classes else (1,)) if model.has_margins else ()
    for level in levels:
        lines.append(_at_height(regions.contour(extent, heights, (level,)), level, opacity=0.4))
    height_field = HeightField(regions.tinted(model, extent, *verdicts), heights)
    return Scene(
        caption=caption(
            "height = f(x)" if two_classes else "height = the winner's lead over the runner-up",
            "over the slice; points at their own height" if context.plane.note else "",
            cut_off,
            context.sample_note,
        ),
        legend=point_legend(context),
        bounds=bounds,
        axes=(*context.plane.axes, "f(x)" if two_classes else "lead"),
        equal_axes=context.plane.equal_axes,
        points=replace(context.points, places=np.column_stack([context.points.places, at_points])),
        lines=profile(height_field) if on_a_line else tuple(lines),
        shadows=() if on_a_line else (Line(zero, width=1.2, opacity=0.55),),
        height_field=None if on_a_line else height_field,
        has_plane=True,
        margins=tuple(levels) if on_a_line else (),
        upright=on_a_line,
        is_draft=context.is_draft,
    )


def unfitted_scene(context: PlotContext, height_name: str) -> Scene:
    """The points on level ground, while there is no model to raise them."""
    places = np.pad(context.points.places, ((0, 0), (0, 1)))
    return Scene(
        hint=context.hint,
        bounds=np.reshape([*context.around_data(0.1), 0, 1], (3, 2)),
        axes=(*context.plane.axes, height_name),
        equal_axes=context.plane.equal_axes,
        points=replace(context.points, places=places),
        upright=len(context.data.features) == 1,
    )


def profile(height_field: HeightField) -> tuple[Line, ...]:
    """A surface over a line is a curve, in the colour of the class that wins there."""
    heights, winners = height_field.heights[0], height_field.field.tones[0] // TONES
    xs = height_field.field.extent.grid(len(heights), 1)[0]
    return tuple(regions.by_side(Line(np.column_stack([xs, 0 * xs, heights]), width=2.4), winners))


def _at_height(curve: Array, height: float, width: float = 1, opacity: float = 1) -> Line:
    return Line(np.column_stack([curve, np.full(len(curve), height)]), width=width, opacity=opacity)
