"""The points and the input plane as the model sees them, with the plane that it learned."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import ExplicitMap
from kvis.models.fitted import Fitted
from kvis.models.nets.model import MlpModel
from kvis.plots.box import height_stretch, padded_bounds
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
    places = projection(sheet.points)
    if pair:
        sides = np.where(places[:, 2] > 0, pair[1], pair[0])
    else:
        sides = context.fitted.with_gaps().predict(sheet.points)
    layers = layers_of(context, model) if isinstance(model, MlpModel) else []
    cuts = [sheet.cut(places[:, 2], lambda X: projection(X) * (1, 1, 0))] if pair else []

    points = _lifted_points(context, projection, pair)
    margins = (-1 / norm, 1 / norm) if norm and model.has_margins else ()
    has_plane = bool(norm) or (bool(pair) and not projection.space.definite)
    bounds = padded_bounds(np.vstack([places, points.places]), (*margins, 0.0) if has_plane else ())
    way = way_through(layers, sheet, places, bounds)
    lines = sheet.net(places, sides, [stop(sheet.points) for stop in way])
    cuts = [replace(cut, via=tuple(sheet.along(cut, stop) for stop in way)) for cut in cuts]
    points = replace(points, via=tuple(stop(context.data.X[context.shown]) for stop in way))
    names = [shortened(context.data.classes[label], 16) for label in reversed(pair)]
    return Scene(
        caption=caption(
            " against ".join(names) if len(model.labels) > 2 else "",
            _describe(projection, pair, margins, bounds),
            "the net is the slice" if plane.note else "",
            context.sample_note,
        ),
        legend=point_legend(context, pair),
        bounds=bounds,
        axes=axes,
        equal_axes=True,
        points=points,
        lines=(*lines, *cuts),
        shadows=tuple(
            Line(line.places[:, :2], line.paint, opacity=0.16) for line in (*lines, *cuts)
        ),
        has_plane=has_plane,
        margins=margins,
        origin=sheet.origin,
        stops=tuple(stop.caption for stop in way),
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


def _describe(
    projection: Projection, pair: tuple[int, ...], margins: tuple[float, ...], bounds: Array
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
    stretch = height_stretch(bounds)
    verb = "stretched" if stretch > 1 else "shrunk"
    if not pair:
        what = "principal components, no plane"
    elif not projection.space.norm:
        return "w = 0, so there is no plane and no margin"
    else:
        what = "exact plane and margins" if margins else "exact plane, last layer"
    return caption(
        what,
        f"{projection.share:.0%} of variance",
        "" if 0.97 < stretch < 1.03 else f"height {verb} ×{float(f'{stretch:.2g}'):g}",
    )
