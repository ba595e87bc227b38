"""The points and the input plane as the model sees them, with the plane that it learned."""

from dataclasses import replace

import numpy as np

from kvis.kernels import ExplicitMap
from kvis.models.fitted import Fitted
from kvis.models.nets.model import MlpModel
from kvis.plots import regions
from kvis.plots.box import padded_bounds
from kvis.plots.context import PlotContext
from kvis.plots.legend import point_legend
from kvis.plots.marks import Line, Points, Scene
from kvis.plots.network.layers import layers_of, way_through
from kvis.plots.projection import LANDMARKS, Projection
from kvis.plots.sheet import Sheet
from kvis.plots.surface import unfitted_scene
from kvis.plots.text import caption, shortened
from kvis.plots.theory.explicit import explicit_scene


def draw_feature_space(context: PlotContext) -> Scene:
    if context.fitted is None:
        return unfitted_scene(context, "height")
    if context.expansion and isinstance(context.expansion.kernel, ExplicitMap):
        return explicit_scene(context, context.expansion.kernel)
    plane, model = context.plane, context.fitted.model
    projection, pair, axes = lift_of(context, context.fitted)
    norm = projection.space.norm if pair else 0.0

    sheet = Sheet.of(context)
    places, points = projection(sheet.points), _lifted_points(context, projection, pair)
    margins = (-1 / norm, 1 / norm) if norm and model.has_margins else ()
    has_plane = bool(norm) or (bool(pair) and not projection.space.definite)
    bounds = padded_bounds(np.vstack([places, points.places]), (*margins, 0.0) if has_plane else ())
    layers = layers_of(context, model) if isinstance(model, MlpModel) else []
    way = way_through(layers, sheet, places, bounds) if layers else []
    lifts = [lift for _, lift in way]
    if pair:
        winners = np.where(places[:, 2] > 0, pair[1], pair[0])
        cuts = [sheet.cut(places[:, 2], [*lifts, lambda X: projection(X) * (1, 1, 0)])]
    else:
        winners, leads = model.decide(context.fitted.with_gaps().scores(sheet.points))
        borders = (regions.signed_leads(label, winners, leads) for label in model.labels[1:])
        cuts = [replace(sheet.cut(f, [*lifts, projection]), width=1.2) for f in borders]
    surface, wires = sheet.lifted(winners, [*(lift(sheet.points) for lift in lifts), places])
    names = [shortened(context.data.classes[label], 16) for label in reversed(pair)]
    return Scene(
        caption=caption(
            " against ".join(names) if len(model.labels) > 2 else "",
            _describe(projection, pair, margins),
            "the sheet is the slice" if plane.note else "",
            context.sample_note,
        ),
        legend=point_legend(context, pair),
        bounds=bounds,
        axes=axes,
        equal_axes=True,
        points=replace(points, via=tuple(lift(context.data.X[context.shown]) for lift in lifts)),
        lines=(*wires, *cuts),
        shadows=tuple(Line(cut.places[:, :2], opacity=0.2) for cut in cuts if pair),
        surface=surface,
        has_plane=has_plane,
        margins=margins,
        origin=sheet.origin,
        stops=tuple(stop for stop, _ in way),
        is_metric=projection.space.definite and (has_plane or not pair),
        is_draft=context.is_draft,
    )


def lift_of(
    context: PlotContext, fitted: Fitted
) -> tuple[Projection, tuple[int, ...], tuple[str, ...]]:
    """The projection, the pair of classes that it divides, and the names of its axes."""
    pair = _pair_in_force(context.viewpoint.pair, fitted.model.labels.tolist())
    projection = _steady_projection(context, fitted, pair)
    height = "u₃" if not pair else "f(x)/‖w‖" if projection.space.norm else "f(x)"
    return projection, pair, ("u₁", "u₂", height)


def _pair_in_force(wanted: tuple[int, int] | None, labels: list[int]) -> tuple[int, ...]:
    """The two classes to divide, or none for the overview."""
    if wanted is None and len(labels) > 2:
        return ()
    return wanted if wanted and set(wanted) <= set(labels) else tuple(labels[:2])


def _steady_projection(context: PlotContext, fitted: Fitted, pair: tuple[int, ...]) -> Projection:
    """Aligned with the last frame; the first is aligned with the input plane."""
    data = context.data
    among = ~context.held_out & np.isin(data.y, pair or fitted.model.labels)
    landmarks = data.X[data.sample(LANDMARKS, among if among.any() else None)]
    space = fitted.with_gaps().space(*(pair or fitted.model.labels[:2]))
    start = landmarks, context.plane.flatten(landmarks) / context.around_data(0).size
    projection = Projection.of(space, landmarks, overview=not pair)
    projection = projection.aligned(*context.memory.get("lift", start))
    if projection.directions.any():
        context.memory["lift"] = landmarks, projection(landmarks)
    return projection


def _lifted_points(context: PlotContext, projection: Projection, pair: tuple[int, ...]) -> Points:
    points = context.points
    places = projection(context.data.X[context.shown])
    lifted = replace(points, places=places, flat=points.places)
    if not pair:
        return lifted
    # Rings and crosses speak of this pair's plane alone.
    inside = np.isin(points.labels, pair)
    wrong = inside & ((lifted.places[:, 2] > 0) != (points.labels == pair[1]))
    support = np.isin(points.ids, projection.space.support_keys)
    return replace(lifted, faint=~inside, wrong=wrong, support=support)


def _describe(projection: Projection, pair: tuple[int, ...], margins: tuple[float, ...]) -> str:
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
        what = "exact plane and margins" if margins else "exact plane, last layer"
    return caption(what, f"{projection.share:.0%} of variance")
