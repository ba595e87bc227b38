"""Scenes as true vectors, with right occlusion.

A scene has at most one filled plane. Facets and strokes are cut where they cross it; then the far
side is painted back to front, then the plane, then the near side back to front.
"""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.path import Path

from kvis.core.arrays import Array
from kvis.export.canvas import Canvas, Shape, polygon, polygons
from kvis.export.flat import draw_items
from kvis.plots.camera import Projector
from kvis.plots.frame import frame
from kvis.plots.geometry import MARKER_SCALE, STROKE_LEAD, Mesh, SceneGeometry, Strokes
from kvis.plots.markers import styles

_LONGEST_STROKE = 0.12  # a longer one has no single depth to be sorted by
_SEAM = 0.6  # facets are outlined in their own colour, or hairlines show between them

Piece = tuple[Array, list[Shape]]  # a place to sort by, and what is drawn for it
Height = Callable[[Array], Array]  # of places, over the plane


def draw_scene(canvas: Canvas, geometry: SceneGeometry, projector: Projector) -> None:
    frame_strokes, labels = frame(geometry, projector, canvas.theme)
    from_above = projector.eye[2] > -geometry.half[2]
    ground = (
        list(_facets(geometry.floor, projector, _uncut)) if geometry.floor and from_above else []
    )
    for strokes in (frame_strokes, geometry.shadows):
        ground += _strokes(strokes, projector, _uncut, longest=np.inf)
    ground_shapes = [shape for _, shapes in ground for shape in shapes]
    if from_above:
        canvas.shapes(ground_shapes)

    pieces = [
        *_strokes(geometry.strokes, projector, geometry.above),
        *_markers(canvas, geometry, projector),
    ]
    if geometry.surface:
        pieces += _facets(geometry.surface, projector, geometry.above)
    places = np.reshape([place for place, _ in pieces], (-1, 3))
    order = np.argsort(places @ projector.axes[2], kind="stable")
    near = (geometry.above(places) * np.sign(geometry.above(projector.eye)) > -1e-9)[order]
    canvas.shapes([shape for index in order[~near] for shape in pieces[index][1]])
    if geometry.plane is not None:
        canvas.shapes(
            [Shape(polygon(projector.project(geometry.plane)[:, :2]), tuple(geometry.plane_colour))]
        )
    canvas.shapes([shape for index in order[near] for shape in pieces[index][1]])
    if not from_above:
        canvas.shapes(ground_shapes)
    draw_items(canvas, [*geometry.halos(projector), *labels])


def _uncut(places: Array) -> Array:
    return np.ones(places.shape[:-1])


def _facets(mesh: Mesh, projector: Projector, height: Height) -> Iterator[Piece]:
    def corners(grid: Array) -> Array:
        around = [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]]
        return np.stack(around, axis=2).reshape(-1, 4, 3)

    quads, colours = corners(mesh.places), corners(mesh.colours).mean(axis=1)
    heights = height(quads)
    crossing = (heights.min(axis=1) < 0) & (heights.max(axis=1) > 0)
    outlines, middles = polygons(projector.project(quads)[..., :2]), quads.mean(axis=1)
    for index, colour in enumerate(colours.tolist()):
        rgba = (*colour, 1)
        if not crossing[index]:
            yield middles[index], [Shape(outlines[index], rgba, rgba, _SEAM)]
            continue
        for side in (1, -1):
            part = _clipped(quads[index], side * heights[index])
            yield (
                part.mean(axis=0),
                [Shape(polygon(projector.project(part)[:, :2]), rgba, rgba, _SEAM)],
            )


def _clipped(corners: Array, heights: Array) -> Array:
    """The part of a polygon whose heights are positive."""
    kept = []
    sides = corners, np.roll(corners, -1, axis=0), heights, np.roll(heights, -1)
    for start, end, before, after in zip(*sides, strict=True):
        if before >= 0:
            kept.append(start)
        if before * after < 0:
            kept.append(start + (end - start) * before / (before - after))
    return np.array(kept)


def _strokes(
    strokes: Strokes, projector: Projector, height: Height, longest: float = _LONGEST_STROKE
) -> Iterator[Piece]:
    starts, ends = strokes.ends.transpose(1, 0, 2)
    counts = 1 + (np.linalg.norm(ends - starts, axis=1) / longest).astype(int)
    owners = np.repeat(np.arange(len(counts)), counts)
    nth = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    shares = (nth[:, None] + (0, 1)) / counts[owners, None]
    cut, halved = _cut(
        starts[owners, None] + shares[..., None] * (ends - starts)[owners, None], height
    )
    owners = np.append(owners, owners[halved])

    colours, widths = strokes.colours[owners].tolist(), strokes.widths[owners].tolist()
    middles, courses = (
        cut.mean(axis=1) + STROKE_LEAD * projector.axes[2],
        projector.project(cut)[..., :2],
    )
    # Turning back rounds the ends, which closes the joints. Translucent ones would darken.
    for middle, course, colour, width in zip(
        middles, np.tile(courses, (1, 2, 1)), colours, widths, strict=True
    ):
        path = Path(course if colour[3] == 1 else course[:2])
        yield middle, [Shape(path, edge=colour, width=width)]


def _cut(ends: Array, height: Height) -> tuple[Array, Array]:
    """Strokes that cross the plane end at it, and their rests are appended. And which those are."""
    heights = height(ends)
    crossing = (heights.min(axis=1) < -1e-9) & (heights.max(axis=1) > 1e-9)
    start, end = ends[crossing].transpose(1, 0, 2)
    meeting = start + (end - start) * heights[crossing, :1] / -np.diff(heights[crossing])
    cut = np.vstack([ends, np.stack([meeting, end], axis=1)])
    cut[np.flatnonzero(crossing), 1] = meeting
    return cut, crossing


def _markers(canvas: Canvas, geometry: SceneGeometry, projector: Projector) -> Iterator[Piece]:
    points = geometry.points
    pixels = projector.project(points.places)[:, :2]
    markers = canvas.points(styles(points), points.radius * MARKER_SCALE, pixels)
    return zip(points.places + geometry.marker_lead * projector.axes[2], markers, strict=True)
