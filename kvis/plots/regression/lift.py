"""The exact lift of a regression: the floor is feature space, and the height is the value.

One axis of the floor is u = ⟨w, φ(x)⟩/‖w‖, and the other is the top principal component at right
angles to w. Then f = ‖w‖u − b is a tilted plane, and a point's height over it is its true residual.
The lift starts from the inputs at the same heights, so the residuals are true all the way.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import shades
from kvis.kernels import ExplicitMap
from kvis.models.fitted import NO_SPACE
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.legend import margin_planes
from kvis.plots.marks import Line, Origin, Scene, Surface
from kvis.plots.projection import LANDMARKS, Projection
from kvis.plots.regions import Sheet
from kvis.plots.regression.curve import BAND_PAINT
from kvis.plots.regression.points import residual_lines, tube_of, value_legend, values_of
from kvis.plots.regression.surface import floor_extent, input_axes, unfitted_values
from kvis.plots.text import caption
from kvis.plots.theory.weights import Weights

_REACH = 1.0  # how far the box follows the sheet beyond the points, as a share of their range
Mark = TypeVar("Mark", Line, Surface)


@dataclass(frozen=True, eq=False)
class Floor:
    """Two coordinates of feature space, in which f = slope · place − bias."""

    lift: Callable[[Array], Array]  # from points (n, features) to places (n, 2)
    slope: Array
    bias: float
    axes: tuple[str, str]  # the second is empty if there is only one direction
    note: str

    def on_plane(self, X: Array) -> Array:
        """(n, 3): the places, with f as their height."""
        places = self.lift(X)
        return np.column_stack([places, places @ self.slope - self.bias])


def floor_of(context: PlotContext) -> Floor:
    """A typed map of one or two coordinates is its own floor."""
    assert context.fitted
    kernel, scaler = context.expansion and context.expansion.kernel, context.fitted.scaler
    if not (isinstance(kernel, ExplicitMap) and len(kernel.axes) <= 2):
        return _projected_floor(context)
    weights, into_floor = Weights.of(context), np.eye(len(kernel.axes), 2)
    assert weights
    is_scaled = context.study_input and context.study_input.scale != "none"
    return Floor(
        lambda X: kernel.lift(scaler(X)) @ into_floor,
        weights.w @ into_floor,
        weights.b,
        (kernel.axes[0], "".join(kernel.axes[1:])),
        caption(f"f = {weights.terms}", "of the scaled inputs" if is_scaled else ""),
    )


def _projected_floor(context: PlotContext) -> Floor:
    assert context.fitted
    data, space = context.data, context.fitted.with_gaps().space()
    landmarks = data.X[data.sample(LANDMARKS, ~context.held_out)]
    projection = _steady(context, Projection.of(space, landmarks))
    norm, variances = space.norm or 1.0, projection.at_landmarks.var(axis=0)
    share = projection.share * (1 - variances[1] / (variances.sum() or 1))
    v = "v" if projection.directions[:, 0].any() else ""
    if not space.norm and space.definite:
        level = float(space.f(landmarks[:1])[0])
        axes = "u₁", "u₂" if projection.directions[:, 1].any() else ""
        note = "w = 0, so the plane is level"
        return Floor(lambda X: projection(X)[:, :2], np.zeros(2), -level, axes, note)
    if not space.definite:
        bias, u = 0.0, "f(x)"
        note = "no feature space exists for this kernel · v is from kernel PCA, clipped"
    else:
        bias = context.expansion.bias if context.expansion else 0.0
        u = "u = ⟨w, φ(x)⟩/‖w‖" if context.expansion else "u = f(x)/‖w‖"
        has_tube = tube_of(context) and context.shows("margins")
        plane = "exact plane and tube" if has_tube else "exact plane"
        note = caption(f"{plane}, true residuals", f"{share:.0%} of variance")
    shift = bias / norm, 0
    return Floor(
        lambda X: projection(X)[:, (2, 0)] + shift, np.array([norm, 0]), bias, (u, v), note
    )


def _steady(context: PlotContext, projection: Projection) -> Projection:
    """An eigenvector's sign is arbitrary, so it follows the last frame's, or else the inputs."""
    landmarks = projection.landmarks
    X, earlier = context.memory.get("lift", (landmarks, context.plane.flatten(landmarks)))
    places = projection.at_landmarks if np.array_equal(X, landmarks) else projection(X)
    if places[:, 0] @ (earlier[:, 0] - earlier[:, 0].mean()) < 0:
        flipped = {name: -getattr(projection, name) for name in ("directions", "tilt", "centre")}
        at_landmarks = projection.at_landmarks * (-1, -1, 1)
        projection = replace(projection, at_landmarks=at_landmarks, **flipped)
    if projection.directions.any():
        context.memory["lift"] = landmarks, projection.at_landmarks
    return projection


def draw_value_lift(context: PlotContext) -> Scene:
    start = unfitted_values(context)
    if not context.fitted:
        return start
    if not context.fitted.has_space:
        return replace(start, hint=NO_SPACE)
    floor, sheet, tube = floor_of(context), Sheet.of(context), tube_of(context)
    inputs = np.vstack([sheet.points, context.shown_inputs])
    on_sheet, on_plane = np.split(floor.on_plane(inputs), [len(sheet.points)])
    flat, f = start.points.places, on_plane[:, 2]
    places = np.column_stack([on_plane[:, :2], flat[:, 2]])
    residuals = residual_lines(places[:, :2], flat[:, 2], f)
    residuals = replace(residuals, flat=residual_lines(flat[:, :2], flat[:, 2], f).places)
    surface, wires = _sheet_marks(context, sheet, on_sheet)
    upright = sheet.is_line and not floor.axes[1]
    shadows = (
        Line(wire.places[:, :2], opacity=0.2, kind="sheet") for wire in wires[-1:] if not upright
    )
    return Scene(
        caption=caption(floor.note, sheet.note, context.sample_note),
        legend=(*value_legend(context), *[margin_planes("tube")] * bool(tube)),
        bounds=_bounds(np.vstack([places, on_plane]), on_sheet, tube or 0),
        axes=(*floor.axes, start.axes[2]),
        equal_axes=False,
        points=replace(start.points, places=places, flat=flat),
        lines=(residuals, *wires),
        shadows=tuple(shadows),
        surface=surface,
        has_plane=True,
        normal=(*(-floor.slope).tolist(), 1.0),
        offset=-floor.bias,
        margins=(-tube, tube) if tube else (),
        origin=Origin(
            floor_extent(context, 0.03), input_axes(context), start.equal_axes, start.levels
        ),
        upright=upright,
        is_draft=context.is_draft,
    )


def _sheet_marks(
    context: PlotContext, sheet: Sheet, places: Array
) -> tuple[Surface | None, list[Line]]:
    """The graph of f over the inputs, which the lift lays into the plane."""
    surface, wires = sheet.lifted(np.zeros(len(places), dtype=int), [places])
    wires = [replace(_from_its_height(wire), paint="ink") for wire in wires]
    if surface:
        paints = shades(np.nan_to_num(values_of(context).shares(surface.places[..., 2])))
        surface = replace(_from_its_height(surface), labels=paints, is_cut=False)
        return surface, [replace(wire, opacity=0.3) for wire in wires]
    if wires and sheet.is_line and (tube := tube_of(context)):
        edges = (np.add(wires[0].places, (0, 0, up)) for up in (-tube, tube))
        lines = [
            Line(edge, BAND_PAINT, opacity=0.5, flat=wires[0].flat, kind="margins")
            for edge in edges
        ]
        wires[:0] = map(_from_its_height, lines)
    return None, wires


def _from_its_height(mark: Mark) -> Mark:
    assert mark.flat is not None
    return replace(mark, flat=np.concatenate([mark.flat[..., :2], mark.places[..., 2:]], axis=-1))


def _bounds(points: Array, sheet: Array, tube: float) -> Array:
    """Round the points, the tube, and as much of the sheet as does not dwarf them."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    reach = _REACH * (high - low)
    near = sheet[np.isfinite(sheet).all(axis=1)].clip(low - reach, high + reach)
    places = np.vstack([low, high, *(np.add(near, (0, 0, up)) for up in (-tube, tube))])
    ground = Extent.around(places[:, :2], 0.03, equal_axes=False)
    bottom, top = Extent.around(places[:, 1:], 0.03, equal_axes=False)[2:]
    return np.reshape([*ground, bottom, top], (3, 2))
