"""A one-class model's f as a surface over the input plane, whole or as a sum of its terms."""

from dataclasses import replace
from functools import partial

import numpy as np

from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.marks import HeightField, Line, Scene
from kvis.plots.novelty.points import depth_of, novelty_legend, solid_field
from kvis.plots.surface import (
    ABOVE_FLOOR,
    GRID_SIDE,
    HEADROOM,
    boundary_at,
    bump_scene,
    shadow_of,
    unfitted_scene,
)
from kvis.plots.text import caption, figure
from kvis.plots.theory.probe import NO_SUM


def draw_novelty_surface(context: PlotContext) -> Scene:
    scene = unfitted_scene(context, "f(x)")
    if not context.fitted:
        return scene
    extent, at_points = context.around_data(0.1), context.scores[0]
    (f,) = context.on_grid(extent, GRID_SIDE, lambda scores: (scores[0],))
    limit = max(HEADROOM * np.abs(at_points).max(), depth_of(context)) or 1.0
    heights = np.nan_to_num(f).clip(-limit, limit)
    both = np.concatenate([heights.ravel(), at_points, [0]])
    bottom, span = both.min(), np.ptp(both) or 1.0
    scene = replace(
        scene,
        caption=caption(
            "height = f(x); the plane is f = 0",
            "over the slice; points at their own height" if context.plane.note else "",
            f"cut off at ±{figure(limit, 3)}" if (np.abs(f) > 1.001 * limit).any() else "",
            context.sample_note,
        ),
        legend=novelty_legend(context),
        bounds=np.reshape([*extent, bottom - ABOVE_FLOOR * span, bottom + 1.02 * span], (3, 2)),
        points=replace(context.points, places=np.column_stack([context.points.places, at_points])),
        has_plane=True,
        is_draft=context.is_draft,
    )
    if scene.upright:
        xs = extent.grid(heights.shape[1], 1)[0]
        return replace(scene, lines=(Line(np.column_stack([xs, 0 * xs, heights[0]]), width=2.2),))
    boundary = regions.contour(extent, f)
    return replace(
        scene,
        height_field=HeightField(solid_field(context, extent, f), heights),
        lines=(boundary_at(boundary, 0),),
        shadows=(shadow_of(boundary),),
    )


def draw_novelty_bumps(context: PlotContext) -> Scene:
    if not context.expansion:
        return replace(unfitted_scene(context, "sum"), hint=context.hint or NO_SUM)
    scene = bump_scene(context, partial(solid_field, context))
    return replace(scene, legend=(*novelty_legend(context), *scene.legend))
