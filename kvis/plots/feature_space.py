"""The points and the input plane as the model sees them, with the plane that it learned."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.models.fitted import Fitted
from kvis.plots import regions
from kvis.plots.box import height_stretch, padded_bounds
from kvis.plots.extent import Extent
from kvis.plots.legend import point_legend
from kvis.plots.marks import Line, Origin, Points, Scene
from kvis.plots.plane import Plane
from kvis.plots.projection import LANDMARKS, Projection
from kvis.plots.subject import Subject
from kvis.plots.surface import unfitted_scene
from kvis.plots.text import caption, shortened

_WIRES = 21


def draw_feature_space(subject: Subject) -> Scene:
    if subject.fitted is None:
        return unfitted_scene(subject, "height")
    plane, model = subject.plane, subject.fitted.model
    projection, pair, axes = lift_of(subject, subject.fitted)
    norm = projection.space.norm if pair else 0.0

    extent = subject.around_data(0.03)
    between_wires = 3 if subject.detail > 0.6 else 2
    side = (_WIRES - 1) * between_wires + 1
    nodes = grid_points(*extent.grid(side, side))
    sheet = projection(plane.points_at(nodes)).reshape(side, side, 3)
    if pair:
        sides = np.where(sheet[..., 2] > 0, pair[1], pair[0])
    else:
        sides = subject.fitted.predict(plane.points_at(nodes)).reshape(side, side)
    lines = _net(sheet, nodes.reshape(side, side, 2), sides, between_wires)
    cuts = [_cut(projection, plane, extent, sheet[..., 2])] if pair else []

    points = _lifted_points(subject, projection, pair)
    margins = (-1 / norm, 1 / norm) if norm and model.has_margins else ()
    has_plane = bool(norm) or (bool(pair) and not projection.space.definite)
    bounds = padded_bounds(
        np.vstack([sheet.reshape(-1, 3), points.places]), (*margins, 0.0) if has_plane else ()
    )
    names = [shortened(subject.data.classes[label], 16) for label in reversed(pair)]
    return Scene(
        caption=caption(
            " against ".join(names) if len(model.labels) > 2 else "",
            _describe(projection, pair, margins, bounds),
            "the net is the slice" if plane.note else "",
            subject.sample_note,
        ),
        legend=point_legend(subject, pair),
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
        origin=Origin(extent, plane.axes, plane.equal_axes),
    )


def lift_of(
    subject: Subject, fitted: Fitted
) -> tuple[Projection, tuple[int, ...], tuple[str, ...]]:
    """The projection, the pair of classes that it divides, and the names of its axes."""
    pair = _pair_in_force(subject.viewpoint.pair, fitted.model.labels.tolist())
    projection = _steady_projection(subject, fitted, pair)
    height = "u₃" if not pair else "f(x)/‖w‖" if projection.space.norm else "f(x)"
    return projection, pair, ("u₁", "u₂", height)


def _pair_in_force(wanted: tuple[int, int] | None, labels: list[int]) -> tuple[int, ...]:
    """The two classes to divide, or none for the overview."""
    if wanted is None and len(labels) > 2:
        return ()
    return wanted if wanted and set(wanted) <= set(labels) else tuple(labels[:2])


def _steady_projection(subject: Subject, fitted: Fitted, pair: tuple[int, ...]) -> Projection:
    """Aligned with the last frame; the first is aligned with the input plane."""
    data = subject.data
    among = ~subject.held_out & np.isin(data.y, pair or fitted.model.labels)
    landmarks = data.X[data.sample(LANDMARKS, among if among.any() else None)]
    space = fitted.space(*(pair or fitted.model.labels[:2]))
    start = landmarks, subject.plane.flatten(landmarks) / subject.around_data(0).size
    projection = Projection.of(space, landmarks, overview=not pair)
    projection = projection.aligned(*subject.memory.get("lift", start))
    if projection.directions.any():
        subject.memory["lift"] = landmarks, projection(landmarks)
    return projection


def _lifted_points(subject: Subject, projection: Projection, pair: tuple[int, ...]) -> Points:
    points = subject.points
    places = projection(subject.data.X[subject.shown])
    lifted = replace(points, places=places, flat=points.places)
    if not pair:
        return lifted
    # Rings and crosses speak of this pair's plane alone.
    inside = np.isin(points.labels, pair)
    wrong = inside & ((lifted.places[:, 2] > 0) != (points.labels == pair[1]))
    support = np.isin(points.ids, projection.space.support_keys)
    return replace(lifted, faint=~inside, wrong=wrong, support=support)


def _net(sheet: Array, nodes: Array, sides: Array, between_wires: int) -> list[Line]:
    """The bent sheet as wires, each stretch in the colour of the side that it is on."""
    grid = np.dstack([sheet, nodes, sides])
    wires = regions.joined([*grid[::between_wires], *grid.transpose(1, 0, 2)[::between_wires]])
    lines = []
    for label in np.unique(sides):
        own = wires[:, 5] == label
        own[1:] |= own[:-1].copy()  # reach the next node, so that no gap opens between colours
        drawn = np.where(own[:, None], wires, np.nan)
        lines.append(Line(drawn[:, :3], int(label), width=0.9, opacity=0.5, flat=drawn[:, 3:5]))
    return lines


def _cut(projection: Projection, plane: Plane, extent: Extent, heights: Array) -> Line:
    """The decision boundary, where the plane cuts the sheet."""
    flat = regions.contour(extent, heights)
    drawn = ~np.isnan(flat[:, 0])
    places = np.full((len(flat), 3), np.nan)
    places[drawn] = projection(plane.points_at(flat[drawn])) * (1, 1, 0)
    return Line(places, width=2, flat=flat)


def _describe(
    projection: Projection, pair: tuple[int, ...], margins: tuple[float, ...], bounds: Array
) -> str:
    if not projection.space.definite:
        least = f"{projection.least_eigenvalue:.3g}".replace("-", "−")
        return caption(
            "no feature space exists for this kernel",
            "kernel PCA with negative eigenvalues clipped",
            f"least eigenvalue {least}" if projection.least_eigenvalue < -1e-9 else "",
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
