"""Scenes as true vectors, with right occlusion.

A scene has at most one filled plane. Facets and strokes are cut where they cross it; then the far
side is painted back to front, then the plane, then the near side back to front.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.path import Path

from kvis.core.arrays import Array
from kvis.export.sheet import Shape, Sheet, polygon, polygons
from kvis.plots.camera import Lens
from kvis.plots.frame import frame
from kvis.plots.markers import styles
from kvis.plots.staging import MARKER_SCALE, STROKE_LEAD, Mesh, Stage, Strokes

_LONGEST_STROKE = 0.12  # a longer one has no single depth to be sorted by
_SEAM = 0.6  # facets are outlined in their own colour, or hairlines show between them

Piece = tuple[Array, list[Shape]]  # a place to sort by, and what is drawn for it


def draw_stage(sheet: Sheet, stage: Stage, lens: Lens) -> None:
    frame_strokes, labels = frame(stage, lens, sheet.theme)
    level = np.inf if stage.plane is None else stage.plane[0, 2]
    from_above = lens.eye[2] > -stage.half[2]
    ground = list(_facets(stage.floor, lens, np.inf)) if stage.floor and from_above else []
    for strokes in (frame_strokes, stage.shadows):
        ground += _strokes(strokes, lens, np.inf, longest=np.inf)
    ground_shapes = [shape for _, shapes in ground for shape in shapes]
    if from_above:
        sheet.shapes(ground_shapes)

    pieces = [*_strokes(stage.strokes, lens, level), *_markers(sheet, stage, lens)]
    if stage.surface:
        pieces += _facets(stage.surface, lens, level)
    places = np.reshape([place for place, _ in pieces], (-1, 3))
    order = np.argsort(places @ lens.axes[2], kind="stable")
    near = ((places[:, 2] > level) == (lens.eye[2] > level))[order]
    sheet.shapes([shape for index in order[~near] for shape in pieces[index][1]])
    if stage.plane is not None:
        sheet.shapes([Shape(polygon(lens.project(stage.plane)[:, :2]), tuple(stage.plane_colour))])
    sheet.shapes([shape for index in order[near] for shape in pieces[index][1]])
    if not from_above:
        sheet.shapes(ground_shapes)
    sheet.labels(labels)


def _facets(mesh: Mesh, lens: Lens, level: float) -> Iterator[Piece]:
    def corners(grid: Array) -> Array:
        around = [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]]
        return np.stack(around, axis=2).reshape(-1, 4, 3)

    quads, colours = corners(mesh.places), corners(mesh.colours).mean(axis=1)
    crossing = (quads[..., 2].min(axis=1) < level) & (level < quads[..., 2].max(axis=1))
    outlines, middles = polygons(lens.project(quads)[..., :2]), quads.mean(axis=1)
    for index, colour in enumerate(colours.tolist()):
        rgba = (*colour, 1)
        if not crossing[index]:
            yield middles[index], [Shape(outlines[index], rgba, rgba, _SEAM)]
            continue
        for side in (1, -1):
            part = _clipped(quads[index], level, side)
            yield part.mean(axis=0), [Shape(polygon(lens.project(part)[:, :2]), rgba, rgba, _SEAM)]


def _clipped(corners: Array, level: float, side: int) -> Array:
    """The part of a polygon above (side 1) or below (−1) the level."""
    kept = []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        if (start[2] - level) * side >= 0:
            kept.append(start)
        if (start[2] - level) * (end[2] - level) < 0:
            kept.append(start + (end - start) * (level - start[2]) / (end[2] - start[2]))
    return np.array(kept)


def _strokes(
    strokes: Strokes, lens: Lens, level: float, longest: float = _LONGEST_STROKE
) -> Iterator[Piece]:
    starts, ends = strokes.ends.transpose(1, 0, 2)
    counts = 1 + (np.linalg.norm(ends - starts, axis=1) / longest).astype(int)
    owners = np.repeat(np.arange(len(counts)), counts)
    nth = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    shares = (nth[:, None] + (0, 1)) / counts[owners, None]
    cut, halved = _cut(
        starts[owners, None] + shares[..., None] * (ends - starts)[owners, None], level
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


def _cut(ends: Array, level: float) -> tuple[Array, Array]:
    """Strokes that cross the level end at it, and their rests are appended. And which those are."""
    heights = ends[..., 2]
    crossing = (heights.min(axis=1) < level) & (level < heights.max(axis=1))
    start, end = ends[crossing].transpose(1, 0, 2)
    meeting = start + (end - start) * (level - start[:, 2:]) / (end - start)[:, 2:]
    cut = np.vstack([ends, np.stack([meeting, end], axis=1)])
    cut[np.flatnonzero(crossing), 1] = meeting
    return cut, crossing


def _markers(sheet: Sheet, stage: Stage, lens: Lens) -> Iterator[Piece]:
    points = stage.points
    pixels = lens.project(points.places)[:, :2]
    markers = sheet.points(styles(points), points.radius * MARKER_SCALE, pixels)
    return zip(points.places + stage.marker_lead * lens.axes[2], markers, strict=True)
