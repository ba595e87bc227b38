"""A typed feature map in its own coordinates, with the plane at its true tilt."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import ExplicitMap
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.legend import point_legend
from kvis.plots.marks import Line, Scene
from kvis.plots.sheet import Sheet
from kvis.plots.text import caption
from kvis.plots.theory.weights import Weights

_DROPS = 28  # lines from the cut to the floor


def explicit_scene(context: PlotContext, kernel: ExplicitMap) -> Scene:
    weights, sheet, pair = Weights.of(context), Sheet.of(context), context.pair
    assert context.fitted
    assert context.expansion
    assert weights
    scaler, count = context.fitted.scaler, len(weights.w)
    # Two coordinates of a line are seen from the front, as on a blackboard.
    upright = sheet.is_line and count < 3
    into_space = np.eye(3)[[0, 2] if upright else [0, 1, 2]][:count]
    normal = weights.w @ into_space

    def lift(X: Array) -> Array:
        return kernel.lift(scaler(X)) @ into_space

    places, flat = lift(sheet.points), context.points
    f = places @ normal - weights.b
    lifted = lift(context.data.X[context.shown])
    inside = np.isin(flat.labels, pair)
    points = replace(
        flat,
        places=lifted,
        flat=flat.places,
        faint=~inside,
        wrong=inside & ((lifted @ normal > weights.b) != (flat.labels == pair[1])),
        support=np.isin(flat.ids, context.expansion.keys),
    )
    bounds = _bounds(places, lifted)
    cut = sheet.cut(f, [lift])
    surface, wires = sheet.lifted(np.where(f > 0, pair[1], pair[0]), [places])
    axes = ["", "", ""]
    for name, direction in zip(kernel.axes, into_space, strict=True):
        axes[direction.argmax()] = name
    has_plane, scaled = (
        bool(normal.any()),
        context.study_input and context.study_input.scale != "none",
    )
    return Scene(
        caption=caption(
            context.pair_note,
            weights.equation if has_plane else "w = 0, so there is no plane",
            "of the scaled inputs" if scaled else "",
            "the sheet is the slice" if context.plane.note else "",
            context.sample_note,
        ),
        legend=point_legend(context, pair),
        bounds=bounds,
        axes=tuple(axes),
        equal_axes=False,
        points=points,
        lines=(*wires, replace(cut, width=2.6), _drops(cut.places, bounds[2, 0], sheet.is_line)),
        shadows=() if upright else (Line(cut.places[:, :2], width=2, opacity=0.8),),
        surface=surface,
        has_plane=has_plane,
        normal=tuple(normal) if has_plane else (0, 0, 1),
        offset=weights.b,
        margins=(-1, 1) if has_plane and context.fitted.model.has_margins else (),
        origin=sheet.origin,
        upright=upright,
        is_draft=context.is_draft,
    )


def _bounds(sheet: Array, points: Array) -> Array:
    """Round the points, and as much of the sheet as does not dwarf them."""
    points = points[np.isfinite(points).all(axis=1)]
    low, high = points.min(axis=0), points.max(axis=0)
    near = sheet[np.isfinite(sheet).all(axis=1)].clip(
        low - 2 * (high - low), high + 2 * (high - low)
    )
    places = np.vstack([points, near])
    ground = Extent.around(places[:, :2], 0.03, equal_axes=False)
    bottom, top = Extent.around(places[:, 1:], 0.03, equal_axes=False)[2:]
    flat = not np.ptp(places[:, 2])
    return np.reshape([*ground, 0 if flat else bottom - 0.14 * (top - bottom), top], (3, 2))


def _drops(cut: Array, floor: float, each: bool) -> Line:
    tops = cut[np.isfinite(cut).all(axis=1)]
    tops = np.unique(tops, axis=0) if each else tops[:: 1 + len(tops) // _DROPS]
    feet = tops * (1, 1, 0) + (0, 0, floor)
    places = np.stack([tops, feet, tops * np.nan], axis=1).reshape(-1, 3)
    return Line(places, width=1.6 if each else 0.8, opacity=0.9 if each else 0.35)
