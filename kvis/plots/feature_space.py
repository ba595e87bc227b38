"""The points and the input plane as the model sees them, with the plane that it learned."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array, is_among
from kvis.kernels import ExplicitMap, Linear
from kvis.models.contracts import FeatureSpace
from kvis.models.fitted import NO_SPACE, Fitted
from kvis.plots import regions
from kvis.plots.camera import padded_bounds
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.legend import point_legend
from kvis.plots.marks import Line, Points, Scene, segments
from kvis.plots.network import layers_of, way_through
from kvis.plots.projection import LANDMARKS, Projection
from kvis.plots.regions import Sheet
from kvis.plots.surface import unfitted_scene
from kvis.plots.text import caption
from kvis.plots.theory.margin import SLACK, slack_lines, slacks_of
from kvis.plots.theory.weights import Weights

_DROPS = 28  # lines from the cut to the floor


def draw_feature_space(context: PlotContext) -> Scene:
    if context.fitted is None:
        return unfitted_scene(context, "height")
    if not context.fitted.has_space:
        return replace(unfitted_scene(context, "height"), hint=NO_SPACE)
    if context.expansion and isinstance(context.expansion.kernel, ExplicitMap):
        return explicit_scene(context, context.expansion.kernel)
    model = context.fitted.classifier
    projection, pair, axes = lift_of(context, context.fitted)
    norm = projection.space.norm if pair else 0.0

    sheet = Sheet.of(context)
    inputs, f = np.vstack([sheet.points, context.shown_inputs]), None
    if pair and context.expansion:  # the points have been scored already
        f = np.append(projection.space.f(sheet.points), model.between(context.scores, *pair))
    places, lifted = np.split(projection(inputs, f), [len(sheet.points)])
    level, keys = context.threshold / (norm or 1), projection.space.support_keys  # of the plane
    points = _lifted_points(context, lifted, lifted[:, 2] - level, pair, keys)
    margins = (-1 / norm, 1 / norm) if norm and model.has_margins else ()
    has_plane = bool(norm) or (bool(pair) and not projection.space.definite)
    planes = (*margins, level) if has_plane else ()
    bounds = padded_bounds(np.vstack([places, points.places]), planes)
    layers = layers_of(context, model)
    way = way_through(layers, sheet, places, bounds) if layers else []
    lifts = [lift for _, lift in way]
    if pair:
        above, up = places[:, 2] - level, np.array([0, 0, level])
        winners = np.where(above > 0, pair[1], pair[0])
        cuts = [sheet.cut(above, [*lifts, lambda X: projection(X) * (1, 1, 0) + up])]
    else:
        winners, leads = model.decide(context.fitted.with_gaps().scores(sheet.points))
        borders = (regions.signed_leads(label, winners, leads) for label in model.labels[1:])
        cuts = [replace(sheet.cut(lead, [*lifts, projection]), width=1.2) for lead in borders]
    slacks = []
    if margins and context.expansion and isinstance(context.expansion.kernel, Linear):
        lacking = slacks_of(context, lifted[:, 2] * norm)
        slacks = slack_lines(context, lifted, lacking, np.array([0, 0, 1 / norm]))
    surface, wires = sheet.lifted(winners, [*(lift(sheet.points) for lift in lifts), places])
    return Scene(
        caption=caption(
            context.threshold_note,
            context.pair_note if pair else "",
            _describe(projection, pair, margins * context.shows("margins"), bool(layers)),
            sheet.note,
            context.sample_note,
        ),
        legend=(*point_legend(context, pair), *[SLACK] * bool(slacks)),
        bounds=bounds,
        axes=axes,
        equal_axes=True,
        points=replace(points, via=tuple(lift(context.shown_inputs) for lift in lifts)),
        lines=(*wires, *cuts, *slacks),
        shadows=tuple(_shadow(cut, 1.2, 0.4) for cut in cuts if pair),
        surface=surface,
        has_plane=has_plane,
        offset=level,
        margins=tuple(margin - level for margin in margins),
        origin=sheet.origin,
        stops=tuple(stop for stop, _ in way),
        is_metric=projection.space.definite and (has_plane or not pair),
        is_draft=context.is_draft,
    )


def lift_of(
    context: PlotContext, fitted: Fitted
) -> tuple[Projection, tuple[int, ...], tuple[str, ...]]:
    """The projection, the pair of classes that it divides, and the names of its axes."""
    is_overview = context.viewpoint.pair is None and len(fitted.classifier.labels) > 2
    pair = () if is_overview else context.pair
    labels = pair or tuple(fitted.classifier.labels)
    space = fitted.with_gaps().space(*labels[:2])
    among = np.isin(context.data.y, labels, kind="sort")
    projection = steady_projection(context, space, among, overview=is_overview)
    height = "u₃" if not pair else "f(x)/‖w‖" if projection.space.norm else "f(x)"
    return projection, pair, ("u₁", "u₂", height)


def steady_projection(
    context: PlotContext, space: FeatureSpace, among: Array | bool = True, *, overview: bool = False
) -> Projection:
    """Aligned with the last frame; the first is aligned with the input plane."""
    data, among = context.data, ~context.held_out & among
    landmarks = data.X[data.sample(LANDMARKS, among if among.any() else None)]
    last = context.memory.get("lift")
    is_near = last and context.is_draft and len(last[0]) == len(landmarks) == LANDMARKS
    near = last[1] if last and is_near else None
    projection = Projection.of(space, landmarks, overview=overview, near=near)
    last = last or (landmarks, context.plane.flatten(landmarks) / context.around_data(0).size)
    projection = projection.aligned(*last)
    if projection.directions.any():
        context.memory["lift"] = landmarks, projection.at_landmarks
    return projection


def _lifted_points(
    context: PlotContext, places: Array, f: Array, pair: tuple[int, ...], support_keys: Array
) -> Points:
    """Rings and crosses refer to this pair's plane alone. `f` is positive above it."""
    points = replace(context.points, places=places, flat=context.points.places)
    if not pair:
        return points
    inside = (points.labels == pair[0]) | (points.labels == pair[1])
    wrong = inside & ((f > 0) != (points.labels == pair[1]))
    support = points.support & is_among(points.ids, support_keys)
    return replace(points, faint=~inside, wrong=wrong, support=support)


def _describe(
    projection: Projection, pair: tuple[int, ...], margins: tuple[float, ...], is_layered: bool
) -> str:
    if not projection.space.definite:
        least = f"{projection.least_eigenvalue:.3g}".replace("-", "−")
        return caption(
            "no feature space exists for this kernel",
            "kernel PCA with negative eigenvalues clipped",
            f"least eigenvalue {least} among {len(projection.landmarks)} points"
            if projection.least_eigenvalue < -1e-9
            else "",
        )
    if not pair:
        what = "principal components, no plane"
    elif not projection.space.norm:
        return "w = 0, so there is no plane and no margin"
    else:
        what = "exact plane and margins" if margins else "exact plane" + ", last layer" * is_layered
    return caption(what, f"{projection.share:.0%} of variance")


def explicit_scene(context: PlotContext, kernel: ExplicitMap) -> Scene:
    """A typed feature map in its own coordinates, with the plane at its true tilt."""
    weights, sheet, pair = Weights.of(context), Sheet.of(context), context.pair
    assert context.fitted
    assert context.expansion
    assert weights
    threshold = context.threshold
    weights = replace(weights, b=weights.b + threshold)
    scaler, count = context.fitted.scaler, len(weights.w)
    # Two coordinates of a line are seen from the front, as on a blackboard.
    upright = sheet.is_line and count < 3
    into_space = np.eye(3)[[0, 2] if upright else [0, 1, 2]][:count]
    normal = weights.w @ into_space

    def lift(X: Array) -> Array:
        return kernel.lift(scaler(X)) @ into_space

    places, lifted = lift(sheet.points), lift(context.shown_inputs)
    f, keys = places @ normal - weights.b, context.expansion.keys
    points = _lifted_points(context, lifted, lifted @ normal - weights.b, pair, keys)
    bounds = _bounds(places, lifted)
    cut = sheet.cut(f, [lift])
    surface, wires = sheet.lifted(np.where(f > 0, pair[1], pair[0]), [places])
    axes = ["", "", ""]
    for name, direction in zip(kernel.axes, into_space, strict=True):
        axes[direction.argmax()] = name
    has_plane = bool(normal.any())
    has_margins = has_plane and context.fitted.model.has_margins
    scaled = context.study_input and context.study_input.scale != "none"
    return Scene(
        caption=caption(
            context.threshold_note,
            context.pair_note,
            weights.equation if has_plane else "w = 0, so there is no plane",
            "of the scaled inputs" if scaled else "",
            sheet.note,
            context.sample_note,
        ),
        legend=point_legend(context, pair),
        bounds=bounds,
        axes=tuple(axes),
        equal_axes=False,
        points=points,
        lines=(*wires, replace(cut, width=2.6), _drops(cut.places, bounds[2, 0], sheet.is_line)),
        shadows=() if upright else (_shadow(cut, 2, 0.8),),
        surface=surface,
        has_plane=has_plane,
        normal=tuple(normal) if has_plane else (0, 0, 1),
        offset=weights.b,
        margins=(-1 - threshold, 1 - threshold) if has_margins else (),
        origin=sheet.origin,
        upright=upright,
        is_draft=context.is_draft,
    )


def _bounds(sheet: Array, points: Array) -> Array:
    """Round the points, and as much of the sheet as does not dwarf them."""
    points = points[np.isfinite(points).all(axis=1)]
    low, high = points.min(axis=0), points.max(axis=0)
    reach = 2 * (high - low)
    near = sheet[np.isfinite(sheet).all(axis=1)].clip(low - reach, high + reach)
    places = np.vstack([points, near])
    ground = Extent.around(places[:, :2], 0.03, equal_axes=False)
    bottom, top = Extent.around(places[:, 1:], 0.03, equal_axes=False)[2:]
    flat = not np.ptp(places[:, 2])
    return np.reshape([*ground, 0 if flat else bottom - 0.14 * (top - bottom), top], (3, 2))


def _shadow(cut: Line, width: float, opacity: float) -> Line:
    line = Line(cut.places[:, :2], width=width, opacity=opacity, kind="boundary")
    return replace(line, falls_from=cut.places[:, 2])


def _drops(cut: Array, floor: float, each: bool) -> Line:
    tops = cut[np.isfinite(cut).all(axis=1)]
    if each:
        tops = np.unique(tops, axis=0)
    elif len(tops):  # evenly along the cut
        steps = np.nan_to_num(np.linalg.norm(np.diff(cut, axis=0, prepend=cut[:1]), axis=1))
        along = steps.cumsum()[np.isfinite(cut).all(axis=1)]
        tops = tops[
            np.unique(along.searchsorted(np.linspace(0, along[-1], _DROPS, endpoint=False)))
        ]
    feet = tops * (1, 1, 0) + (0, 0, floor)
    width, opacity = (1.6, 0.9) if each else (0.8, 0.35)
    line = Line(segments(tops, feet), width=width, opacity=opacity, kind="boundary")
    return replace(line, falls_from=tops[:, 2].repeat(3))
