"""Scenes as true vectors, with right occlusion.

A scene has at most one filled plane. Facets and strokes are cut where they cross it; then the far
side is painted back to front, then the plane, then the near side back to front.
"""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.path import Path

from kvis.core.arrays import Array
from kvis.export.flat import draw_items
from kvis.export.sheet import Shape, Sheet, polygon, polygons
from kvis.plots.camera import Lens
from kvis.plots.frame import frame
from kvis.plots.markers import styles
from kvis.plots.staging import MARKER_SCALE, STROKE_LEAD, Mesh, Stage, Strokes

_LONGEST_STROKE = 0.12  # a longer one has no single depth to be sorted by
_SEAM = 0.6  # facets are outlined in their own colour, or hairlines show between them

Piece = tuple[Array, list[Shape]]  # a place to sort by, and what is drawn for it
Height = Callable[[Array], Array]  # of places, over the plane


def draw_stage(sheet: Sheet, stage: Stage, lens: Lens) -> None:
    frame_strokes, labels = frame(stage, lens, sheet.theme)
    from_above = lens.eye[2] > -stage.half[2]
    ground = list(_facets(stage.floor, lens, _uncut)) if stage.floor and from_above else []
    for strokes in (frame_strokes, stage.shadows):
        ground += _strokes(strokes, lens, _uncut, longest=np.inf)
    ground_shapes = [shape for _, shapes in ground for shape in shapes]
    if from_above:
        sheet.shapes(ground_shapes)

    pieces = [*_strokes(stage.strokes, lens, stage.above), *_markers(sheet, stage, lens)]
    if stage.surface:
        pieces += _facets(stage.surface, lens, stage.above)
    places = np.reshape([place for place, _ in pieces], (-1, 3))
    order = np.argsort(places @ lens.axes[2], kind="stable")
    near = (stage.above(places) * np.sign(stage.above(lens.eye)) > -1e-9)[order]
    sheet.shapes([shape for index in order[~near] for shape in pieces[index][1]])
    if stage.plane is not None:
        sheet.shapes([Shape(polygon(lens.project(stage.plane)[:, :2]), tuple(stage.plane_colour))])
    sheet.shapes([shape for index in order[near] for shape in pieces[index][1]])
    if not from_above:
        sheet.shapes(ground_shapes)
    draw_items(sheet, [*stage.halos(lens), *labels])


def _uncut(places: Array) -> Array:
    return np.ones(places.shape[:-1])


def _facets(mesh: Mesh, lens: Lens, height: Height) -> Iterator[Piece]:
    def corners(grid: Array) -> Array:
        around = [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]]
        return np.stack(around, axis=2).reshape(-1, 4, 3)

    quads, colours = corners(mesh.places), corners(mesh.colours).mean(axis=1)
    heights = height(quads)
    crossing = (heights.min(axis=1) < 0) & (heights.max(axis=1) > 0)
    outlines, middles = polygons(lens.project(quads)[..., :2]), quads.mean(axis=1)
    for index, colour in enumerate(colours.tolist()):
        rgba = (*colour, 1)
        if not crossing[index]:
            yield middles[index], [Shape(outlines[index], rgba, rgba, _SEAM)]
            continue
        for side in (1, -1):
            part = _clipped(quads[index], side * heights[index])
            yield part.mean(axis=0), [Shape(polygon(lens.project(part)[:, :2]), rgba, rgba, _SEAM)]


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
    strokes: Strokes, lens: Lens, height: Height, longest: float = _LONGEST_STROKE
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
    middles, courses = cut.mean(axis=1) + STROKE_LEAD * lens.axes[2], lens.project(cut)[..., :2]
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


def _markers(sheet: Sheet, stage: Stage, lens: Lens) -> Iterator[Piece]:
    points = stage.points
    pixels = lens.project(points.places)[:, :2]
    markers = sheet.points(styles(points), points.radius * MARKER_SCALE, pixels)
    return zip(points.places + stage.marker_lead * lens.axes[2], markers, strict=True)
