"""Scenes as true vectors, with right occlusion.

A scene has at most one filled plane. Facets and strokes are cut where they cross it; then the far
side is painted back to front, then the plane, then the near side, and last the points. An
isosurface has no plane, and the points are sorted among its facets.
`lit` is the formula of the shaders in ui/canvas3d/shaders.py.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from matplotlib.path import Path

from kvis.core.arrays import Array
from kvis.export.canvas import Canvas, Shape, draw_items, polygon, polygons
from kvis.plots.axes import EDGE_OPACITY, FLOOR, GRID_OPACITY, frame
from kvis.plots.camera import Box, Projector
from kvis.plots.crowd import scene_points
from kvis.plots.geometry import (
    LIGHT,
    MARKER_SCALE,
    STROKE_LEAD,
    Mesh,
    SceneGeometry,
    point_notes,
    visibility,
)
from kvis.plots.markers import styles

_LONGEST_STROKE = 0.12  # a longer one has no single depth to be sorted by
_SEAM = 0.6  # solid facets are outlined in their own colour, or hairlines show between them

Piece = tuple[Array, Shape]  # a place to sort by, and what is drawn for it
Height = Callable[[Array], Array]  # of places, over the plane


def draw_scene(canvas: Canvas, geometry: SceneGeometry, box: Box, projector: Projector) -> None:
    axes, plane, mesh = frame(box, projector), geometry.facing_plane(box, projector), geometry.mesh

    def height(places: Array) -> Array:
        return places @ plane[:3] - plane[3]

    if geometry.has_floor:
        _draw_floor(canvas, geometry, box, projector, axes.grid)
    pieces = list(_strokes(geometry, box, projector, height))
    if mesh:
        nodes, colours = box.place(mesh.places), lit(mesh, box, projector)
        pieces += _facets(
            nodes, colours, projector, height if mesh.is_cut else _uncut, mesh.triangles
        )
    points, spots = geometry.points_at(box), box.place(geometry.places)
    seen, radius = projector.project(spots), points.radius * MARKER_SCALE
    markers = [] if geometry.has_many_points else canvas.points(styles(points), radius, seen[:, :2])
    if geometry.tints_points:
        pieces += [(spots[row], shape) for row, own in enumerate(markers) for shape in own]
    places = np.reshape([place for place, _ in pieces], (-1, 3))
    order = np.argsort(places @ projector.axes[2], kind="stable")
    near = height(places[order]) > -1e-9
    canvas.shapes([pieces[index][1] for index in order[~near]])
    if len(geometry.plane):
        outline = polygon(projector.project(geometry.plane_at(box))[:, :2])
        canvas.shapes([Shape(outline, tuple(geometry.plane_colour * (1, 1, 1, box.arrival)))])
    canvas.shapes([pieces[index][1] for index in order[near]])

    if geometry.has_many_points:
        draw_items(canvas, scene_points(geometry, box, projector, seen))
    elif not geometry.tints_points:
        shares = visibility(geometry, box, projector, spots)
        order = np.lexsort((seen[:, 2], ~points.faint))
        canvas.shapes([_faded(shape, shares[row]) for row in order for shape in markers[row]])
    draw_items(canvas, [*axes.lines, *point_notes(points, seen, projector.scale), *axes.labels])


def lit(mesh: Mesh, box: Box, projector: Projector) -> Array:
    """RGBA (rows, columns, 4) under a light that moves with the camera and shines on both sides."""
    places = box.place(mesh.places) @ projector.axes.T
    if mesh.tangents is None:
        normals = np.nan_to_num(np.cross(*np.gradient(places, axis=(0, 1))))
    else:
        normals = np.cross(*(mesh.tangents * box.half @ projector.axes.T))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True).clip(min=1e-12)
    light = np.abs(normals @ LIGHT)[..., None]
    # A power deepens a colour in the shade, where a factor would turn orange to mud.
    colours = mesh.colours_at(box) ** (1.9 - 1.05 * light) * (0.84 + 0.16 * light)
    colours += 0.22 * light**24 * (1 - colours)
    # Seen at a slant, the eye looks through more of the sheet. Near parts are denser.
    thickness = (1 + 0.45 * places[..., 2].clip(-1, 1)) / (0.22 + 0.78 * np.abs(normals[..., 2]))
    return np.dstack([colours, 1 - (1 - mesh.opacity) ** thickness])


def _faded(shape: Shape, share: float) -> Shape:
    fill, edge = ((*rgba[:3], rgba[3] * share) for rgba in (shape.fill, shape.edge))
    return replace(shape, fill=fill, edge=edge)


def _uncut(places: Array) -> Array:
    return np.ones(places.shape[:-1])


def _draw_floor(
    canvas: Canvas, geometry: SceneGeometry, box: Box, projector: Projector, grid: Array
) -> None:
    is_tinted = geometry.is_floor_tinted and projector.eye[2] > -box.half[2]
    if geometry.mesh and geometry.floor is not None and is_tinted:
        nodes = (geometry.mesh.places[0] * (1, 1, 0) - (0, 0, 1)) * box.half
        some = np.ix_(*(np.linspace(0, n - 1, min(n, 49)).astype(int) for n in nodes.shape[:2]))
        colours = np.insert(geometry.floor, 3, 1, axis=2)[some]
        canvas.shapes([shape for _, shape in _facets(nodes[some], colours, projector, _uncut)])
    xs, ys = (np.arange(first, 1, step) for first, step in grid)
    ends = [*([(x, -1, -1), (x, 1, -1)] for x in xs), *([(-1, y, -1), (1, y, -1)] for y in ys)]
    lines = [(np.array(line), GRID_OPACITY) for line in ends]
    for line, opacity in [*lines, (FLOOR[[0, 1, 2, 3, 0]], EDGE_OPACITY)]:
        path = Path(projector.project(line * box.half)[:, :2])
        canvas.shapes([Shape(path, edge=canvas.rgba("muted", opacity), width=1)])


def _facets(
    nodes: Array,
    colours: Array,
    projector: Projector,
    height: Height,
    triangles: Array | None = None,
) -> Iterator[Piece]:
    """The cells of a grid of nodes, or else these triangles of its one row."""

    def corners(grid: Array) -> Array:
        if triangles is not None:
            return grid[0, triangles]
        around = [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]]
        return np.stack(around, axis=2).reshape(-1, 4, grid.shape[2])

    whole = np.isfinite(corners(nodes)).all(axis=(1, 2))
    quads, colours = corners(nodes)[whole], corners(colours)[whole].mean(axis=1)
    heights = height(quads)
    crossing = (heights.min(axis=1) < 0) & (heights.max(axis=1) > 0)
    outlines, middles = polygons(projector.project(quads)[..., :2]), quads.mean(axis=1)
    for index, colour in enumerate(colours.tolist()):
        look = colour, colour, _SEAM * (colour[3] == 1)
        if not crossing[index]:
            yield middles[index], Shape(outlines[index], *look)
            continue
        for side in (1, -1):
            part = _clipped(quads[index], side * heights[index])
            yield part.mean(axis=0), Shape(polygon(projector.project(part)[:, :2]), *look)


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
    geometry: SceneGeometry, box: Box, projector: Projector, height: Height
) -> Iterator[Piece]:
    strokes = geometry.strokes
    placed, colours = strokes.at(box)
    starts, ends = placed.transpose(1, 0, 2)
    counts = 1 + (np.linalg.norm(ends - starts, axis=1) / _LONGEST_STROKE).astype(int)
    counts[colours[:, 3] == 0] = 0
    owners = np.repeat(np.arange(len(counts)), counts)
    nth = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    shares = (nth[:, None] + (0, 1)) / counts[owners, None]
    pieces = starts[owners, None] + shares[..., None] * (ends - starts)[owners, None]
    cut, halved = _cut(pieces, height)
    owners = np.append(owners, owners[halved])

    colours, widths = colours[owners], strokes.widths[owners].tolist()
    # The facets of a translucent sheet would fray the boundary, so it is drawn over them all.
    is_on_top = strokes.is_boundary[owners] & (geometry.floor is None)
    middles = cut.mean(axis=1) + np.outer(np.where(is_on_top, 4, STROKE_LEAD), projector.axes[2])
    # Turning back rounds the ends, which closes the joints. Translucent ones would darken.
    courses = np.tile(projector.project(cut)[..., :2], (1, 2, 1))
    rows = zip(middles, courses, colours.tolist(), widths, strict=True)
    for middle, course, colour, width in rows:
        path = Path(course if colour[3] == 1 else course[:2])
        yield middle, Shape(path, edge=colour, width=width)


def _cut(ends: Array, height: Height) -> tuple[Array, Array]:
    """Strokes that cross the plane end at it, and their rests are appended. And which those are."""
    heights = height(ends)
    crossing = (heights.min(axis=1) < -1e-9) & (heights.max(axis=1) > 1e-9)
    start, end = ends[crossing].transpose(1, 0, 2)
    meeting = start + (end - start) * heights[crossing, :1] / -np.diff(heights[crossing])
    cut = np.vstack([ends, np.stack([meeting, end], axis=1)])
    cut[np.flatnonzero(crossing), 1] = meeting
    return cut, crossing
