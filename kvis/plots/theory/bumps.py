"""f + b as a sum of bumps αᵢ yᵢ k(xᵢ, ·): the reproducing-kernel picture."""

from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.core.palette import NO_CLASS
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.legend import point_legend
from kvis.plots.marks import HeightField, Line, Scene
from kvis.plots.surface import profile, unfitted_scene
from kvis.plots.text import caption, figure
from kvis.plots.theory.probe import NO_SUM

_SIDE, _NODES, _MOST_OUTLINED = 81, 61, 40
_HEADROOM = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Bumps(Scene):
    total: int  # how many bumps there are to sum


def draw_bumps(context: PlotContext) -> Scene:
    expansion, fitted = context.expansion, context.fitted
    if not (expansion and fitted):
        return replace(unfitted_scene(context, "sum"), hint=context.hint or NO_SUM)
    plane, extent, pair = context.plane, context.around_data(0.1), context.pair
    on_a_line, total = len(context.data.features) == 1, len(expansion.c)
    count = total if context.viewpoint.bumps is None else min(total, context.viewpoint.bumps)
    taken = _by_turns(expansion.c)[:count]
    centres = context.data.X[np.searchsorted(context.data.ids, expansion.keys)]
    inner = fitted.with_gaps().space(*pair).inner

    def summed(terms: Array, X: Array) -> Array:
        sums = np.zeros(len(X))
        for rows in blocks(len(X), len(terms), 2_000_000) if len(terms) else ():
            sums[rows] = expansion.c[terms] @ inner(centres[terms], X[rows])
        return sums

    side = max(32, round(_SIDE * context.detail))
    xs, ys = extent.grid(3 * side, 2) if on_a_line else extent.grid(side, side)
    heights = summed(taken, plane.points_at(grid_points(xs, ys))).reshape(len(ys), -1)
    f = heights - expansion.bias
    winners = np.select([f > 0, f <= 0], pair[::-1], NO_CLASS)
    field, heights = (
        regions.tinted(fitted.model, extent, winners, np.abs(f)),
        np.nan_to_num(heights),
    )

    # Each bump is outlined by its cross-sections, and the newest is bold.
    lines = []
    for term in taken[-_MOST_OUTLINED:]:
        x, y = plane.flatten(centres[term])
        across, along = extent.grid(_NODES * (1 + on_a_line), _NODES)
        cuts = grid_points(across, np.array([y])), grid_points(np.array([x]), along)
        curves = [
            np.column_stack([cut, summed(term[None], plane.points_at(cut))])
            for cut in cuts[: 2 - on_a_line]
        ]
        newest = term == taken[-1] and count < total
        look = (2.4, 1.0) if newest else (1.0, 0.5 if on_a_line or count < 12 else 0.25)
        paint = pair[int(expansion.c[term] > 0)]
        lines.append(Line(regions.joined(curves), paint, look[0], opacity=look[1]))

    points, keys = context.points, expansion.keys[taken]
    at_points = summed(taken, context.data.X[context.shown])
    # Terms that all but cancel would flatten their sum, so their outlines end at some height.
    reach = _HEADROOM * (np.abs(np.append(heights, expansion.bias)).max() or np.inf)
    lines = [
        replace(line, places=np.where(np.abs(line.places[:, 2:]) > reach, np.nan, line.places))
        for line in lines
    ]
    z = np.concatenate(
        [heights.ravel(), at_points, [expansion.bias], *(line.places[:, 2] for line in lines)]
    )
    low, high = np.nanmin(z), np.nanmax(z)
    span = (high - low) or 1.0
    zero, height_field = regions.contour(extent, f), HeightField(field, heights)
    boundary = Line(np.column_stack([zero, np.full(len(zero), expansion.bias)]), width=2)
    return Bumps(
        total=total,
        caption=caption(
            context.pair_note,
            f"{count:,} of {total:,} bumps α·y·k(xᵢ, ·)",
            f"the plane is at b = {figure(expansion.bias)}",
            f"the last {_MOST_OUTLINED} are outlined" if count > _MOST_OUTLINED else "",
            "over the slice" if plane.note else "",
        ),
        legend=point_legend(context, pair)[:-1],
        bounds=np.reshape([*extent, low - 0.12 * span, low + 1.02 * span], (3, 2)),
        axes=(*plane.axes, "f(x) + b" if count == total else "partial sum"),
        equal_axes=plane.equal_axes,
        points=replace(
            points,
            places=np.column_stack([points.places, at_points]),
            support=np.isin(points.ids, keys),
            faint=~np.isin(points.ids, keys),
            wrong=points.faint,
            lit=tuple(keys[-1:].tolist()) if count < total else points.lit,
        ),
        lines=(*lines, *(profile(height_field) if on_a_line else (boundary,))),
        shadows=() if on_a_line else (Line(zero, width=1.2, opacity=0.55),),
        height_field=None if on_a_line else height_field,
        has_plane=True,
        offset=expansion.bias,
        upright=on_a_line,
        is_draft=context.is_draft,
    )


def _by_turns(c: Array) -> Array:
    """The largest first, and the two signs by turns, or the sum would swing far from its end."""
    order = np.argsort(-np.abs(c), kind="stable")
    ranks = np.where(c[order] > 0, np.cumsum(c[order] > 0), np.cumsum(c[order] < 0))
    return order[np.argsort(ranks, kind="stable")]
