"""Scenes as true vectors, with right occlusion.

A scene has at most one filled plane. Facets and strokes are cut where they cross it; then the far
side is painted back to front, then the plane, then the near side back to front.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.path import Path

from kvis.core.arrays import Array
from kvis.export.sheet import Shape, Sheet, polygon
from kvis.plots.camera import Lens
from kvis.plots.frame import frame
from kvis.plots.markers import parts, styles
from kvis.plots.staging import MARKER_SCALE, Mesh, Stage, Strokes

_LONGEST_STROKE = 0.12  # a longer one has no single depth to be sorted by
_STROKE_LEAD = 0.05  # towards the eye, or the facets that a line lies on would hide half of it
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
    outlines, middles = lens.project(quads)[..., :2], quads.mean(axis=1)
    for index, colour in enumerate(colours.tolist()):
        rgba = (*colour, 1)
        if not crossing[index]:
            yield middles[index], [Shape(polygon(outlines[index]), rgba, rgba, _SEAM)]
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
    for (start, end), colour, width in zip(
        strokes.ends, strokes.colours, strokes.widths, strict=True
    ):
        shares = np.linspace(0, 1, 2 + int(np.linalg.norm(end - start) / longest))
        if min(start[2], end[2]) < level < max(start[2], end[2]):
            shares = np.union1d(shares, (level - start[2]) / (end[2] - start[2]))
        places = start + shares[:, None] * (end - start)
        pixels = lens.project(places)[:, :2]
        # Turning back rounds the ends, which closes the joints. Translucent ones would darken.
        course = np.array([0, 1, 0, 1] if colour[3] == 1 else [0, 1])
        for index, middle in enumerate((places[:-1] + places[1:]) / 2):
            shape = Shape(Path(pixels[index + course]), edge=tuple(colour), width=width)
            yield middle + _STROKE_LEAD * lens.axes[2], [shape]


def _markers(sheet: Sheet, stage: Stage, lens: Lens) -> Iterator[Piece]:
    points = stage.points
    looks, pixels = styles(points).tolist(), lens.project(points.places)[:, :2]
    for place, style, at in zip(points.places, looks, pixels, strict=True):
        shapes = sheet.marker(parts(style, points.radius * MARKER_SCALE), at)
        yield place + stage.marker_lead * lens.axes[2], shapes
