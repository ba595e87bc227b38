"""A kernel regression as a sum of bumps, which rises to meet the points."""

from dataclasses import replace
from functools import partial

import numpy as np

from kvis.plots.context import PlotContext
from kvis.plots.marks import Scene
from kvis.plots.regression.points import tube_of, value_field, value_legend, value_name
from kvis.plots.regression.surface import unfitted_values
from kvis.plots.surface import bump_scene
from kvis.plots.text import caption, figure
from kvis.plots.theory.probe import NO_SUM


def draw_value_bumps(context: PlotContext) -> Scene:
    if not context.expansion:
        return replace(unfitted_values(context), hint=context.hint or NO_SUM)
    floor = replace(
        context.plane, has_heights=False, equal_axes=False, axes=(context.plane.axes[0], "")
    )
    if context.plane.has_heights:
        context = replace(context, viewpoint=replace(context.viewpoint, plane=floor))
    scene = bump_scene(context, partial(value_field, context), has_boundary=False)
    base, values = -scene.offset, context.data.targets[context.shown]
    points = replace(scene.points, places=np.column_stack([scene.points.places[:, :2], values]))
    if tube_of(context) is None:
        points = replace(points, support=points.wrong)
    (low, high), room = scene.bounds[2] + base, 0.04 * np.ptp(scene.bounds[2])
    span = min(low, values.min() - room), max(high, values.max() + room)
    surface = scene.height_field
    return replace(
        scene,
        caption=caption(scene.caption, f"they stand on −b = {figure(base)}"),
        legend=(*value_legend(context, with_tube=False), *scene.legend),
        bounds=np.vstack([scene.bounds[:2], span]),
        axes=(*scene.axes[:2], value_name(context)),
        points=points,
        lines=tuple(
            replace(line, places=np.add(line.places, (0, 0, base))) for line in scene.lines
        ),
        height_field=surface and replace(surface, heights=surface.heights + base),
    )
