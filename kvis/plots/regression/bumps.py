"""A kernel regression as a sum of bumps, which rises to meet the points."""

from dataclasses import replace
from functools import partial

import numpy as np

from kvis.plots.context import PlotContext
from kvis.plots.marks import Scene
from kvis.plots.regression.points import value_field, value_legend, value_name
from kvis.plots.regression.surface import unfitted_values
from kvis.plots.surface import bump_scene
from kvis.plots.text import caption, shortened
from kvis.plots.theory.probe import NO_SUM


def draw_value_bumps(context: PlotContext) -> Scene:
    if not context.expansion:
        return replace(unfitted_values(context), hint=context.hint or NO_SUM)
    floor = replace(
        context.plane, has_heights=False, equal_axes=False, axes=(context.plane.axes[0], "")
    )
    if context.plane.has_heights:
        context = replace(context, viewpoint=replace(context.viewpoint, plane=floor))
    scene = bump_scene(context, partial(value_field, context))
    heights = context.data.targets[context.shown] + scene.offset
    points = replace(scene.points, places=np.column_stack([scene.points.places[:, :2], heights]))
    if context.fitted and context.fitted.regressor.tube is None:
        points = replace(points, support=points.wrong)
    room = 0.04 * np.ptp(scene.bounds[2])
    span = (
        min(scene.bounds[2, 0], heights.min() - room),
        max(scene.bounds[2, 1], heights.max() + room),
    )
    return replace(
        scene,
        caption=caption(scene.caption, f"points at {shortened(value_name(context), 16)} + b"),
        legend=value_legend(context, with_tube=False),
        bounds=np.vstack([scene.bounds[:2], span]),
        points=points,
    )
