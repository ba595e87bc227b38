"""Which points are drawn as markers, and which only as a density, in a plot and in a scene."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.camera import Box, Projector
from kvis.plots.density import MOST_MARKERS, Density
from kvis.plots.extent import Graph
from kvis.plots.geometry import MARKER_SCALE, SceneGeometry, visibility
from kvis.plots.items import Item, Markers
from kvis.plots.markers import styles
from kvis.plots.marks import Line, Points, segments

_VOXELS = 40  # each way of a scene's box; the points in one are all equally hidden
_HIDDEN = 0.6  # a marker that shows less is drawn faint


def split(points: Points, pixels: Array, graph: Graph) -> tuple[list[Density], Array]:
    """The density, if there is a crowd in view, and which points get a marker."""
    if len(pixels) > MOST_MARKERS and (density := Density(points, pixels, graph.box)).is_crowd:
        return [density], _marked(density)
    return [], graph.holds(pixels, slack=6)


def _marked(density: Density) -> Array:
    points = density.points
    return density.lone | np.isin(points.ids, points.lit) if points.lit else density.lone


def unstacked(points: Points, pixels: Array, rows: Array) -> Array:
    """Of these rows, the last of each look on each pixel. It would hide the others anyway."""
    if len(rows) <= MOST_MARKERS:
        return rows
    x, y = pixels.take(rows[::-1], axis=0).T.astype(np.int64)
    keys = (x << 40) + (y << 20) + styles(points.take(rows[::-1]))
    return rows[np.sort(len(rows) - 1 - np.unique(keys, return_index=True)[1])]


def scene_points(
    geometry: SceneGeometry, box: Box, projector: Projector, seen: Array
) -> list[Item]:
    """The points of a scene that has too many for markers alone. `seen` is projected."""
    points, pixels = geometry.points_at(box), seen[:, :2]
    density = Density(points, pixels, (0, 0, *projector.size), _opacities(geometry, box, projector))
    items: list[Item] = []
    if density.is_crowd:
        rows = np.flatnonzero(_marked(density))
        items.append(density)
    else:
        beyond = np.abs(pixels - np.divide(projector.size, 2)) - np.divide(projector.size, 2)
        rows = np.flatnonzero(np.maximum(*beyond.T) < 6)
    rows = unstacked(points, pixels, rows[np.lexsort((seen[rows, 2], ~points.faint[rows]))])
    shares = visibility(geometry, box, projector, box.place(geometry.places[:, rows]))
    own = points.take(rows)
    own = replace(own, faint=own.faint | (shares < _HIDDEN))
    items += _boundary(geometry, box, projector) if density.is_crowd else []
    return [*items, Markers(pixels[rows], styles(own), points.radius * MARKER_SCALE, own.ids)]


def _boundary(geometry: SceneGeometry, box: Box, projector: Projector) -> list[Item]:
    """Once more, over the density, which would hide it."""
    strokes = geometry.strokes
    if not (strokes.is_boundary.any() and box.phases.cut):
        return []
    ends = box.place(strokes.ends[:, strokes.is_boundary])
    if geometry.floor is not None:
        ends = ends[visibility(geometry, box, projector, ends.mean(axis=1)) > _HIDDEN]
    starts, stops = projector.project(ends)[..., :2].swapaxes(0, 1)
    return [Line(segments(starts, stops), width=2, opacity=box.phases.cut)]


def _opacities(geometry: SceneGeometry, box: Box, projector: Projector) -> Array | None:
    """How much of each point shows behind a solid surface. One in each voxel is looked at."""
    if geometry.floor is None:
        return None
    [places], voxels = geometry.places, np.zeros(geometry.places.shape[1], np.float32)
    for along in places.T:
        steps = np.floor((along.astype(np.float32) + 1) * (_VOXELS / 2))
        voxels = voxels * _VOXELS + np.fmin(np.fmax(steps, 0), _VOXELS - 1)
    cells, chosen = voxels.astype(int), np.full(_VOXELS**3, -1)
    chosen[cells] = np.arange(len(cells))
    used, shares = np.flatnonzero(chosen >= 0), np.empty(len(chosen))
    shares[used] = visibility(geometry, box, projector, places[chosen[used]] * box.half)
    return shares.take(cells)
