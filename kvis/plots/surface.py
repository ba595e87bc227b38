"""The decision function as a surface over the input plane, whole or as a sum of its terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.core.palette import NO_CLASS, TONES
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.density import MOST_MARKERS
from kvis.plots.extent import Extent
from kvis.plots.legend import SUPPORT, contour_entry, point_legend
from kvis.plots.marks import Field, HeightField, LegendEntry, Line, Scene
from kvis.plots.probability import Chances, shown_chances, shows_probability
from kvis.plots.text import caption, figure
from kvis.plots.theory.probe import NO_SUM
from kvis.plots.threshold import percent, probability_at

GRID_SIDE = 97
HEADROOM = 2.5  # a polynomial is huge at the corners, and would flatten all that matters
ABOVE_FLOOR = 0.2  # of the surface's own height, so that the floor can be seen
_SIDE, _NODES, _MOST_OUTLINED = 81, 61, 40
_BUMP_HEADROOM = 4


def draw_surface(context: PlotContext) -> Scene:
    if context.fitted is None:
        return unfitted_scene(context, "f(x)")
    if shows_probability(context):
        return _probability_surface(context)
    model, extent = context.fitted.classifier, context.around_data(0.1)
    two_classes = len(model.labels) == 2
    verdicts = context.verdicts(extent, GRID_SIDE)
    heights, threshold = regions.heights(context.fitted, *verdicts), context.threshold
    heights[np.isnan(heights)] = 0
    at_points = regions.heights(context.fitted, *context.fitted.decide(context.scores))
    limit = HEADROOM * max(1, np.abs(at_points).max())
    cut_off = f"cut off at ±{limit:.3g}" if np.abs(heights).max() > limit else ""
    heights = heights.clip(-limit, limit)
    top = max(1.1, heights.max(), at_points.max(), threshold + 0.1)
    bottom = min(-1.1 if two_classes else 0, heights.min(), at_points.min(), threshold)

    bounds = np.reshape([*extent, bottom - ABOVE_FLOOR * (top - bottom), top], (3, 2))
    on_a_line = context.plane.is_line
    zero = regions.boundary(model, extent, *verdicts)
    lines = [boundary_at(zero, threshold)]
    levels = ((-1, 1) if two_classes else (1,)) if model.has_margins else ()
    for level in levels:
        curve = _raised(regions.contour(extent, heights, (level,)), level)
        lines.append(Line(curve, opacity=0.4, kind="margins"))
    height_field = HeightField(regions.tinted(model, extent, *verdicts), heights)
    return Scene(
        caption=caption(
            context.threshold_note,
            "height = f(x)" if two_classes else "height = the winner's lead over the runner-up",
            "over the slice; points at their own height" if context.plane.note else "",
            cut_off,
            context.sample_note,
        ),
        legend=point_legend(context),
        bounds=bounds,
        axes=(*context.plane.axes, "f(x)" if two_classes else "lead"),
        equal_axes=context.plane.equal_axes,
        levels=context.plane.levels,
        points=replace(context.points, places=np.column_stack([context.points.places, at_points])),
        lines=profile(height_field) if on_a_line else tuple(lines),
        shadows=() if on_a_line else (shadow_of(zero),),
        height_field=None if on_a_line else height_field,
        has_plane=True,
        offset=threshold,
        margins=tuple(level - threshold for level in levels) if on_a_line else (),
        upright=on_a_line,
        is_draft=context.is_draft,
    )


def _probability_surface(context: PlotContext) -> Scene:
    """With two classes the plane is at the probability that the threshold stands for."""
    assert context.fitted
    chances = Chances.of(context, context.around_data(0.1), GRID_SIDE)
    has_plane, on_a_line = context.fitted.has_two_classes, context.plane.is_line
    level = probability_at(context.fitted, context.threshold) or 0.0
    height_field = HeightField(chances.field, np.nan_to_num(chances.p))
    lines = [Line(chances.contours.raised, opacity=0.3, kind="contours")]
    lines += [boundary_at(chances.boundary, level)] * has_plane
    scene = unfitted_scene(context, "probability")
    _, at_points = shown_chances(context, context.scores)
    bottom = -0.03 if on_a_line else -0.15 * has_plane  # clear of the floor, but with no tick
    return replace(
        scene,
        caption=caption(
            context.threshold_note,
            f"height = {chances.name}",
            f"the plane is at {percent(level)}" if has_plane and not context.threshold else "",
            "over the slice; points at their own height" if context.plane.note else "",
            context.sample_note,
        ),
        legend=(*point_legend(context), contour_entry(chances.name)),
        bounds=np.vstack([scene.bounds[:2], (bottom, 1.02)]),
        points=replace(context.points, places=np.column_stack([context.points.places, at_points])),
        lines=profile(height_field) if on_a_line else tuple(lines),
        shadows=() if on_a_line else (shadow_of(chances.boundary),),
        height_field=None if on_a_line else height_field,
        has_plane=has_plane,
        offset=level,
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
        levels=context.plane.levels,
        points=replace(context.points, places=places),
        upright=context.plane.is_line,
    )


def profile(height_field: HeightField) -> tuple[Line, ...]:
    """A surface over a line is a curve, in the colour of the class that wins there, if any."""
    heights, winners = height_field.heights[0], height_field.field.tones[0] // TONES
    xs = height_field.field.extent.grid(len(heights), 1)[0]
    curve = Line(np.column_stack([xs, 0 * xs, heights]), width=2.4)
    are_values = (winners > NO_CLASS).any()
    return (curve,) if are_values else tuple(regions.by_side(curve, winners))


def _raised(curve: Array, height: float) -> Array:
    return np.column_stack([curve, np.full(len(curve), height)])


def boundary_at(curve: Array, height: float) -> Line:
    return Line(_raised(curve, height), width=2, kind="boundary")


def shadow_of(boundary: Array) -> Line:
    return Line(boundary, width=1.2, opacity=0.55, kind="boundary")


@dataclass(frozen=True, eq=False, kw_only=True)
class Bumps(Scene):
    total: int  # how many bumps there are to sum


def draw_bumps(context: PlotContext) -> Scene:
    """f + b as a sum of bumps αᵢ yᵢ k(xᵢ, ·): the reproducing-kernel picture."""
    fitted, pair = context.fitted, context.pair
    if not (context.expansion and fitted):
        return replace(unfitted_scene(context, "sum"), hint=context.hint or NO_SUM)

    def field_of(extent: Extent, f: Array) -> Field:
        winners = np.select([f > 0, f <= 0], pair[::-1], NO_CLASS)
        return regions.tinted(fitted.classifier, extent, winners, np.abs(f))

    scene, legend = bump_scene(context, field_of), point_legend(context, pair)
    if fitted.model.keeps_every_point:
        legend += (replace(SUPPORT, text="in the sum"),)
    return replace(scene, legend=(*legend, *scene.legend))


def bump_scene(
    context: PlotContext, field_of: Callable[[Extent, Array], Field], *, has_boundary: bool = True
) -> Bumps:
    """Of any model with an expansion. `field_of` colours a grid of heights over the plane at b."""
    expansion, fitted = context.expansion, context.fitted
    assert expansion
    assert fitted
    plane, extent, pair = context.plane, context.around_data(0.1), context.pair
    on_a_line, total = context.plane.is_line, len(expansion.c)
    count = total if context.viewpoint.bumps is None else min(total, context.viewpoint.bumps)
    taken = _by_turns(expansion.c)[:count]
    own = np.searchsorted(context.data.ids, expansion.keys)
    centres = context.inputs(own)
    space = fitted.with_gaps().space(*pair)

    def summed(terms: Array, X: Array) -> Array:
        if space.sums and len(X) > MOST_MARKERS and len(terms):
            return space.sums(centres[terms], expansion.c[None, terms], X)[0]
        sums = np.zeros(len(X))
        for rows in blocks(len(X), len(terms), 2_000_000) if len(terms) else ():
            sums[rows] = expansion.c[terms] @ space.inner(centres[terms], X[rows])
        return sums

    side = max(32, round(_SIDE * context.detail))
    xs, ys = extent.grid(3 * side, 2) if on_a_line else extent.grid(side, side)
    heights = summed(taken, plane.points_at(grid_points(xs, ys))).reshape(len(ys), -1)
    level = expansion.bias + context.threshold  # of the plane
    f = heights - level
    field = field_of(extent, f)
    heights = np.nan_to_num(heights)

    # Each bump is outlined by its cross-sections, and the newest is bold.
    lines = []
    for term in taken[-_MOST_OUTLINED:]:
        x, y = plane.flatten(context.data.X[own[term]])
        across, along = extent.grid(_NODES * (1 + on_a_line), _NODES)
        cuts = grid_points(across, np.array([y])), grid_points(np.array([x]), along)
        curves = [
            np.column_stack([cut, summed(term[None], plane.points_at(cut))])
            for cut in cuts[: 2 - on_a_line]
        ]
        newest = term == taken[-1] and count < total
        look = (2.4, 1.0) if newest else (1.0, 0.5 if on_a_line or count < 12 else 0.25)
        paint = context.sign_paints[int(expansion.c[term] > 0)]
        lines.append(Line(regions.joined(curves), paint, look[0], opacity=look[1]))

    points, keys = context.points, expansion.keys[taken]
    at_points = summed(taken, context.shown_inputs)
    # Terms that all but cancel would flatten their sum, so their outlines end at some height.
    reach = _BUMP_HEADROOM * (np.abs(np.append(heights, expansion.bias)).max() or np.inf)
    lines = [
        replace(line, places=np.where(np.abs(line.places[:, 2:]) > reach, np.nan, line.places))
        for line in lines
    ]
    outlines = (line.places[:, 2] for line in lines)
    z = np.concatenate([heights.ravel(), at_points, [level * has_boundary], *outlines])
    low, high = np.nanmin(z), np.nanmax(z)
    span = (high - low) or 1.0
    zero = regions.contour(extent, f) if has_boundary else np.empty((0, 2))
    height_field = HeightField(field, heights)
    boundary = boundary_at(zero, level)
    plane_name = "b + threshold" if context.threshold else "b"
    return Bumps(
        total=total,
        caption=caption(
            context.threshold_note,
            context.pair_note,
            f"{count:,} of {total:,} bumps {fitted.model.coefficient[0]}·k(xᵢ, ·)",
            f"the plane is at {plane_name} = {figure(level)}" if has_boundary else "",
            f"the last {_MOST_OUTLINED} are outlined" if count > _MOST_OUTLINED else "",
            "over the slice" if plane.note else "",
        ),
        legend=(LegendEntry("one bump", "line", "muted", width=1),) * bool(lines),
        bounds=np.reshape([*extent, low - 0.12 * span, low + 1.02 * span], (3, 2)),
        axes=(*plane.axes, "f(x) + b" if count == total else "partial sum"),
        equal_axes=plane.equal_axes,
        levels=plane.levels,
        points=replace(
            points,
            places=np.column_stack([points.places, at_points]),
            support=np.isin(points.ids, keys),
            faint=~np.isin(points.ids, keys),
            wrong=points.faint,
            lit=tuple(keys[-1:].tolist()) if count < total else points.lit,
        ),
        lines=(*lines, *(profile(height_field) if on_a_line else (boundary,))),
        shadows=() if on_a_line else (shadow_of(zero),),
        height_field=None if on_a_line else height_field,
        has_plane=has_boundary,
        offset=level,
        upright=on_a_line,
        is_draft=context.is_draft,
    )


def _by_turns(c: Array) -> Array:
    """The largest first, and the two signs by turns, or the sum would swing far from its end."""
    order = np.argsort(-np.abs(c), kind="stable")
    ranks = np.where(c[order] > 0, np.cumsum(c[order] > 0), np.cumsum(c[order] < 0))
    return order[np.argsort(ranks, kind="stable")]
