"""The box that a scene is fitted into, and a turntable camera that always frames all of it.

The box is centred on the origin, and its longest floor edge is 2 long. Geometry is stored in the
unit cube, from −1 to 1, once for each stop of the lift: the flat input plane, any hidden layers,
and the scene itself. A Box blends two stops and stretches the cube, so neither the lift's slider
nor the pane's shape changes the stored geometry. Screen and export both project with the camera.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.extent import Extent
from kvis.plots.lifting import Phases, has_answer
from kvis.plots.marks import Scene
from kvis.plots.text import caption, shortened

DISTANCE = 9.0  # far enough for a mild perspective
ROOM_FOR_LABELS = np.array([96, 34])  # pixels, across and down
_OFF_CENTRE = np.array([16, -14])  # most labels are at the left and below
HALF_HEIGHT = 0.56  # where there is no pane to fill
FADING = 2.0  # what comes in with a phase of the lift is opaque when this times its share is 1
_DONE = Phases()
_FLAT = 1e-4  # the half height of the flat input plane's box
_SHORTER = 0.85  # the other sides of a box whose axes have different units
_FLOOR_REACH = 1.3  # half the width of a square floor, from the first azimuth
_SINES_FROM_ABOVE = 0.62, 0.94
COMPONENTS = "u₁", "u₂", "u₃"
_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_EDGES = np.array([(a, b) for a, b in combinations(_CORNERS, 2) if np.dot(a, b) == 1])
_SQUARE = np.array([(-1, -1, 1), (-1, 1, 1), (1, 1, 1), (1, -1, 1), (-1, -1, 1)])

Axis = tuple[str, float, float, tuple[str, ...]]  # its name, range and categories


@dataclass(frozen=True)
class Camera:
    azimuth: float = -22.0  # degrees; at 0 the first axis runs to the right
    elevation: float = 20.0
    zoom: float = 1.0
    pan: tuple[float, float] = (0.0, 0.0)  # in heights of the picture

    def turned(self, azimuth: float, elevation: float) -> Self:
        tilted = min(89.0, max(-60.0, self.elevation + elevation))
        return replace(self, azimuth=(self.azimuth + azimuth) % 360, elevation=tilted)

    def zoomed(self, factor: float) -> Self:
        return replace(self, zoom=min(12.0, max(0.4, self.zoom * factor)))

    def panned(self, right: float, down: float) -> Self:
        return replace(self, pan=(self.pan[0] + right, self.pan[1] + down))

    @cached_property
    def axes(self) -> Array:
        """Rows: to the right, downwards, and towards the eye."""
        turn, tilt = np.radians([self.azimuth, self.elevation])
        right = np.array([np.cos(turn), np.sin(turn), 0])
        to_eye = np.array([np.sin(turn), -np.cos(turn), np.tan(tilt)]) * np.cos(tilt)
        down = np.array([np.sin(turn), -np.cos(turn), 0]) * np.sin(tilt) - (0, 0, np.cos(tilt))
        return np.array([right, down, to_eye])

    def projector(self, half: Array, size: tuple[float, float]) -> "Projector":
        """For a box of these half sizes, in a picture of this many pixels."""
        corners = _CORNERS * half
        first, now = (
            Projector(camera.axes, 1.0, np.zeros(2), size).project(corners)[:, :2]
            for camera in (replace(self, azimuth=Camera.azimuth), self)
        )
        middle = (first.min(axis=0) + first.max(axis=0)) / 2
        # Framing at the first azimuth keeps the scale steady while the box turns, until a corner
        # or its labels would leave the picture.
        steady = np.maximum(np.array(size) - ROOM_FOR_LABELS, 20) / np.ptp(first, axis=0)
        to_edge = np.where(now < middle, _OFF_CENTRE - (50, 2), -_OFF_CENTRE - (2, 18))
        room = np.maximum(np.array(size) / 2 + to_edge, 10)
        scale = self.zoom * min(steady.min(), (room / np.abs(now - middle).clip(min=1e-9)).min())
        centre = np.array(size) / 2 + _OFF_CENTRE - middle * scale + np.array(self.pan) * size[1]
        return Projector(self.axes, scale, centre, size)


_LOW, _HIGH = Camera(elevation=15), Camera(elevation=26)


@dataclass(frozen=True, eq=False)
class Projector:
    axes: Array
    scale: float  # pixels per unit at the middle of the box
    centre: Array
    size: tuple[float, float]

    @property
    def eye(self) -> Array:
        return self.axes[2] * DISTANCE

    def project(self, places: Array) -> Array:
        """Pixels from the top left corner, and nearness to the eye."""
        seen = self.axes @ places.reshape(-1, 3).T  # by coordinate, as numpy is slow on short rows
        seen[:2] *= self.scale * DISTANCE / (DISTANCE - seen[2])
        seen[:2] += self.centre[:, None]
        return seen.T.reshape(places.shape)


@dataclass(frozen=True, eq=False)
class Box:
    leg: int  # the lift is between this stop and the next
    weights: Array  # (2, 3): of those two stops, on each axis
    axes: tuple[Axis | None, ...]
    phases: Phases = _DONE
    upright: bool = False
    # It multiplies the tangent of the camera's elevation. A low box is seen from lower down, or its
    # floor would fill the picture, and the flat input plane from above, so that it does.
    tilt: float = 1.0

    @classmethod
    def of(cls, scene: Scene, lifted: float = 1.0, height: float = HALF_HEIGHT) -> Self:
        """`lifted` runs from the flat input plane, 0, to the scene itself, 1."""
        half = half_sizes(scene.sizes, scene.equal_axes, height, scene.upright)
        end = scene.axes, scene.bounds, half
        stops = [end, end]
        if origin := scene.origin:
            half = half_sizes(origin.extent.size, origin.equal_axes, height, scene.upright)
            half[2] = height if origin.has_heights else _FLAT
            bounds = np.reshape([*origin.extent, *scene.bounds[2]], (3, 2))
            stops = [((*origin.axes, "")[:3], bounds, half), end]
            for layer in scene.stops:  # which keep their true proportions
                sizes = np.ptp(layer.bounds, axis=1)
                stops.insert(-1, (COMPONENTS, layer.bounds, sizes / sizes[:2].max()))
        leg, phases = Phases.at(scene, lifted)
        share, along = phases.rise, leg + phases.rise
        (names0, bounds0, half0), (names1, bounds1, half1) = stops[leg : leg + 2]
        ranges = ((1 - share) * bounds0 + share * bounds1).tolist()
        names = [_name_between(a, b, share) for a, b in zip(names0, names1, strict=True)]
        levels = scene.levels if along == len(stops) - 1 else ((), ())
        levels = origin.levels if origin and not along else levels
        axes = [
            (name, low, high, categories) if name else None
            for name, (low, high), categories in zip(names, ranges, (*levels, ()), strict=False)
        ]
        weights = np.array([(1 - share) * half0, share * half1])
        tilt = min(1, height / HALF_HEIGHT)
        if has_answer(scene) and along < 1:
            tilt = _tilt_from_above(tilt, height, share)
        return cls(leg, weights, tuple(axes), phases, scene.upright, tilt)

    @property
    def arrival(self) -> float:
        """The plane's opacity."""
        return min(1.0, FADING * self.phases.plane)

    @cached_property
    def half(self) -> Array:
        return self.weights.sum(axis=0)

    def stops_among(self, count: int) -> tuple[int, int]:
        """The two to blend. What does not move has a single stop."""
        return min(self.leg, count - 1), min(self.leg + 1, count - 1)

    def place(self, stops: Array) -> Array:
        """From (stops, ..., 3) in the unit cube to (..., 3) in this box."""
        start, end = self.stops_among(len(stops))
        if stops.ndim > 3:
            return stops[start] * self.weights[0] + stops[end] * self.weights[1]
        places = np.empty(stops.shape[:0:-1])  # by coordinate, as numpy is slow on short rows
        for axis, (early, late) in enumerate(self.weights.T):
            np.multiply(stops[end, :, axis], late + early * (start == end), out=places[axis])
            if early and start != end:
                places[axis] += stops[start, :, axis] * early
        return places.T

    def projector(self, camera: Camera, size: tuple[float, float]) -> Projector:
        elevation = np.degrees(np.arctan(self.tilt * np.tan(np.radians(camera.elevation))))
        turn, elevation = (0, 0) if self.upright else (camera.azimuth, elevation)
        return replace(camera, azimuth=turn, elevation=elevation).projector(self.half, size)


def _tilt_from_above(tilt: float, height: float, share: float) -> float:
    """At first the floor alone is as tall in the picture as the whole box will be."""
    usual = np.tan(np.radians(_LOW.elevation))
    last = np.arctan(tilt * usual)
    first = np.arcsin(np.clip(np.sin(last) + height / _FLOOR_REACH, *_SINES_FROM_ABOVE))
    return float(np.tan(first + (last - first) * share) / usual)


def _name_between(first: str, second: str, share: float) -> str:
    if share in (0, 1):
        return second if share else first
    if not (first and second) or first == second:  # the flat plane's height has no name
        return first or second
    return f"{shortened(first, 14)} → {shortened(second, 14)}"


def half_sizes(
    sizes: Array, equal_axes: bool, height: float = HALF_HEIGHT, upright: bool = False
) -> Array:
    ground = sizes[:2] / sizes[:2].max() if equal_axes else (1, _SHORTER)
    return np.array([*((1, 1e-9) if upright else ground), height])


def filling_height(scene: Scene, size: tuple[float, float]) -> float:
    """The half height at which the box fills a picture of this many pixels.

    It is found for a usual camera, so that the box keeps its shape while the user turns it.
    """
    sizes = scene.sizes
    if scene.keeps_shape:
        return float(sizes[2] / sizes[:2].max()) if scene.equal_axes else _SHORTER
    across, down = np.maximum(size - ROOM_FOR_LABELS, 20).tolist()
    if scene.upright:
        return min(1.5, max(0.15, down / across))
    axes = np.abs((_HIGH if scene.height_field else _LOW).axes)
    width, floor, _ = (axes @ half_sizes(sizes, scene.equal_axes, height=0) / axes[1, 2]).tolist()
    room = down / across * width
    return min(2.8, max(0.22, room - floor, room / (1 + floor / HALF_HEIGHT)))


def caption_at(scene: Scene, lifted: float = 1.0, height: float = HALF_HEIGHT) -> str:
    if "caption" in scene.hidden:
        return ""
    if scene.origin is None or lifted == 1:
        sizes = scene.sizes
        stretch = height * sizes[:2].max() / sizes[2]
        if not scene.is_metric or 0.97 < stretch <= 1.05:  # 1.05 would be written as ×1
            return scene.caption
        verb = "stretched" if stretch > 1 else "shrunk"
        return caption(scene.caption, f"height {verb} ×{float(f'{stretch:.2g}'):g}")
    start = "the flat input plane" if scene.origin.axes[1] else "the input line"
    start = "the inputs, with their values as heights" if scene.origin.has_heights else start
    stops = start, *(stop.caption for stop in scene.stops)
    along = lifted * len(stops)
    if abs(along - round(along)) < 0.02 and round(along) < len(stops):
        return stops[round(along)]
    phases = Phases.at(scene, lifted)[1]
    if phases.cut and has_answer(scene):
        return "its shadow falls on the floor" if phases.shadow else "the cut is the boundary"
    if phases.plane:
        return f"the {'line' if scene.upright else 'plane'} comes in"
    return "on the way to " + (f"layer {int(along) + 1}" if scene.stops else "the feature space")


def padded_bounds(places: Array, heights: tuple[float, ...]) -> Array:
    """Bounds (3, 2) round the places and those heights, with one unit on both horizontal axes."""
    if (is_gap := np.isnan(places @ np.ones(3))).any():
        places = places[~is_gap]
    ground = Extent.around(places[:, :2], 0.03, equal_axes=True)
    z = np.append(places[:, 2], heights)
    span = np.ptp(z) if np.ptp(z) > 1e-12 * np.abs(z).max() else max(np.abs(z).max(), 1) * 4
    return np.reshape([*ground, z.min() - 0.08 * span, z.max() + 0.03 * span], (3, 2))


def into_cube(places: Array, bounds: Array) -> Array:
    """(..., 3) in the unit cube. Places with two coordinates lie on its floor."""
    count = places.shape[-1]
    low, high = bounds[:count, :1], bounds[:count, 1:]
    inside = np.zeros((3, places.size // count))  # by coordinate, as numpy is slow on short rows
    np.subtract(places.reshape(-1, count).T, low, out=inside[:count])
    inside[:count] *= 2 / (high - low)
    inside -= 1
    return inside.T.reshape(*places.shape[:-1], 3)


def section(plane: Array) -> Array:
    """The closed outline in which the plane n · x = d, given as (n, d), cuts the unit cube."""
    if not plane[:2].any() and abs(plane[3]) < abs(plane[2]):  # level, as most are
        return _SQUARE * (1, 1, plane[3] / plane[2])
    heights = _EDGES @ plane[:3] - plane[3]
    crossing = (heights[:, 0] > 0) != (heights[:, 1] > 0)
    if not crossing.any():
        return np.empty((0, 3))
    (starts, ends), (before, after) = _EDGES[crossing].transpose(1, 0, 2), heights[crossing].T
    corners = starts + (ends - starts) * (before / (before - after))[:, None]
    # Seen along the normal's largest component, the corners still go round their middle.
    seen = np.delete(corners - corners.mean(axis=0), np.abs(plane[:3]).argmax(), axis=1)
    order = np.argsort(np.arctan2(*seen.T))
    return corners[np.append(order, order[0])]
