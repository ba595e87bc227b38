"""f as a surface over the input plane, with its band, and the points at their own values."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.legend import contour_entry
from kvis.plots.marks import HeightField, LegendEntry, Line, Scene, Surface
from kvis.plots.regions import joined
from kvis.plots.regression.contours import Contours
from kvis.plots.regression.curve import BAND_PAINT, Curve, band_at
from kvis.plots.regression.points import (
    is_crowded_draft,
    residual_lines,
    value_field,
    value_legend,
    value_name,
    value_points,
    values_of,
)
from kvis.plots.surface import ABOVE_FLOOR, GRID_SIDE
from kvis.plots.text import caption, figure

_HEADROOM = 0.75  # beyond the colour scale, as a share of it; a polynomial is huge at the corners
_NET_CELLS, _NODES_IN_A_CELL = 6, 4  # of the band's net, each way
_BAND_CLASS = 7  # whose colour is nearest to the band's in the plane


def unfitted_values(context: PlotContext) -> Scene:
    """The points at their values over the input space."""
    plane, points = context.plane, value_points(context)
    ground = points.places * (1, not plane.has_heights)
    extent, (low, high) = floor_extent(context, 0.1), values_of(context).value_range
    return Scene(
        hint=context.hint,
        bounds=np.reshape([*extent, low, high], (3, 2)),
        axes=input_axes(context),
        equal_axes=plane.equal_axes and not plane.is_line,
        levels=plane.levels,
        points=replace(
            points, places=np.column_stack([ground, context.data.targets[context.shown]])
        ),
        upright=plane.is_line,
        is_draft=context.is_draft,
    )


def floor_extent(context: PlotContext, padding: float) -> Extent:
    extent = context.around_data(padding)
    return extent._replace(bottom=-1, top=1) if context.plane.is_line else extent


def input_axes(context: PlotContext) -> tuple[str, str, str]:
    across, along = context.plane.axes
    return across, "" if context.plane.is_line else along, value_name(context)


def draw_value_surface(context: PlotContext) -> Scene:
    scene = unfitted_values(context)
    if not context.fitted:
        return scene
    low, high = scene.bounds[2]
    limits = low - _HEADROOM * (high - low), high + _HEADROOM * (high - low)
    scene = replace(scene, legend=value_legend(context))
    scene, heights = (_over_a_line if scene.upright else _over_the_plane)(context, scene, limits)
    ground, values, f = scene.points.places[:, :2], scene.points.places[:, 2], context.scores[0]
    # Off a slice, a point's own f is not the surface's.
    if not (context.plane.note or is_crowded_draft(context)):
        scene = replace(scene, lines=(residual_lines(ground, values, f), *scene.lines))
    heights = np.concatenate([heights[np.isfinite(heights)], values])
    bottom, top = (np.clip(end, *limits) for end in (heights.min(), heights.max()))
    span = (top - bottom) or high - low
    below = 0.05 if scene.upright else ABOVE_FLOOR
    cut_off = f"cut off outside {figure(bottom, 3)} to {figure(top, 3)}"
    return replace(
        scene,
        caption=caption(
            scene.caption,
            "over the slice; points at their own values" if context.plane.note else "",
            cut_off if heights.min() < bottom or heights.max() > top else "",
            context.sample_note,
        ),
        bounds=np.vstack([scene.bounds[:2], (bottom - below * span, top + 0.02 * span)]),
    )


def _over_a_line(
    context: PlotContext, scene: Scene, limits: tuple[float, float]
) -> tuple[Scene, Array]:
    """The scene with f and its band, and all their heights before they are cut off."""
    curve = Curve.of(context, Extent(*scene.bounds[:2].ravel()))

    def raised(heights: Array) -> Array:
        return np.column_stack([curve.xs, 0 * curve.xs, heights.clip(*limits)])

    scene = replace(scene, lines=(Line(raised(curve.f), width=2.2),), caption="height = f(x)")
    if not curve.band:
        return scene, curve.f
    heights = curve.f + np.outer((-1, 1), curve.band.half)
    edges = np.array([raised(edge) for edge in heights])
    area = Surface(edges, np.full(heights.shape, _BAND_CLASS), edges, is_cut=False, kind="margins")
    lines = Line(joined(list(edges)), BAND_PAINT, opacity=0.6, kind="margins"), *scene.lines
    legend = *scene.legend, LegendEntry(curve.band.name, "area", BAND_PAINT, 0.24, "margins")
    return replace(scene, surface=area, lines=lines, legend=legend), heights.ravel()


def _over_the_plane(
    context: PlotContext, scene: Scene, limits: tuple[float, float]
) -> tuple[Scene, Array]:
    """Likewise. The band is a net of wires above and below, since the surface is solid."""
    assert context.fitted
    data, extent = values_of(context), Extent(*scene.bounds[:2].ravel().tolist())
    (f,) = context.on_grid(extent, GRID_SIDE, lambda scores: (scores[0],))
    field = value_field(context, extent, f)
    height_field = HeightField(field, np.nan_to_num(f, nan=limits[0]).clip(*limits))
    scene = replace(scene, height_field=height_field, caption="height = f(x)")
    if any(context.plane.levels):
        return scene, f.ravel()
    scene = replace(scene, legend=(*scene.legend, contour_entry("f(x)")))
    if not is_crowded_draft(context):
        contours = Contours.of(extent, f, *data.value_range)
        lines = Line(contours.raised, opacity=0.3, kind="contours")
        shadows = Line(contours.flat, opacity=0.2, kind="contours")
        scene = replace(scene, lines=(lines,), shadows=(shadows,))
    # Only the nodes on the wires, as each deviation costs n² operations.
    in_a_cell = max(2, round(_NODES_IN_A_CELL * min(1, context.detail)))
    side = _NET_CELLS * (1 if is_crowded_draft(context) else in_a_cell) + 1
    across = grid_points(*extent.grid(side, _NET_CELLS + 1)).reshape(-1, side, 2)
    along = grid_points(*extent.grid(_NET_CELLS + 1, side)).reshape(side, -1, 2).swapaxes(0, 1)
    nodes = np.vstack([across, along]).reshape(-1, 2)
    distinct, copies = np.unique(nodes, axis=0, return_inverse=True)  # the wires cross
    X = context.plane.points_at(distinct)
    if not (band := band_at(context, X)):
        return scene, f.ravel()
    heights = context.fitted.with_gaps().scores(X) + np.outer((-1, 1), band.half)
    wires: list[Array] = []
    for sheet in heights[:, copies.ravel()].clip(*limits):
        wires.extend(np.column_stack([nodes, sheet]).reshape(-1, side, 3))
    scene = replace(
        scene,
        lines=(*scene.lines, Line(joined(wires), BAND_PAINT, opacity=0.55, kind="margins")),
        legend=(*scene.legend, LegendEntry(band.name, "line", BAND_PAINT, kind="margins", width=1)),
    )
    return scene, np.append(f, heights)
