"""A scene's marks as coloured geometry in the unit cube. Screen and export both draw this.

The first dimension of every array of places counts the lift's stops; see camera.py.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import Theme, rgb, sheet_colours, tone_table
from kvis.plots.camera import FADING, Box, Projector, into_cube, section
from kvis.plots.density import MOST_MARKERS
from kvis.plots.hiding import plainer
from kvis.plots.items import Item, Polygon
from kvis.plots.lifting import CUT, PLANE, RISE, SHADOW, has_answer
from kvis.plots.marks import SKETCH, Isosurface, Line, Points, Scene, Surface
from kvis.plots.shapes import border, circle, halos, tagged, thumbnail
from kvis.plots.text import Label

MARKER_SCALE = 0.85  # of their size in the plane
STROKE_LEAD = 0.05  # towards the eye, or the facets that a line lies on would hide half of it
LIGHT = np.array([-0.36, -0.66, 0.66])  # from the camera's left and above; length 1
_SURFACE_OPACITY = 0.28  # of one layer that faces the eye
_PLANE_COLOUR = rgb("#9FADC6")  # of the plane, in both themes
PLAIN_COLOUR = rgb("#C3C9D4")  # of a surface without its shading
_FURTHEST = 3  # a typed map may grow without bound; what lies this far outside the cube is left out
_SHEET = "sheet", "net"
_PLANE_DROP = 0.4, 1.3  # the least and the most, in the unit cube

# A line, its places (stops, nodes, 3), and how far its nodes come down as it comes in.
Course = tuple[Line, Array, Array | float]


@dataclass(frozen=True, eq=False)
class Mesh:
    places: Array  # (stops, rows, columns, 3)
    colours: Array  # (rows, columns, 3), before lighting
    opacity: float = 1.0
    is_cut: bool = True  # see Surface
    waits: bool = False  # whether it is plain until the plane has cut it
    # An isosurface is no grid. Its places are one row, and these say how they join.
    triangles: Array | None = None  # (m, 3)
    tangents: Array | None = None  # (2, 1, n, 3): two directions along it at each place

    @classmethod
    def of_isosurface(cls, mark: Isosurface, bounds: Array, theme: Theme) -> "Mesh":
        across = np.cross(mark.normals, np.eye(3)[np.abs(mark.normals).argmin(axis=1)])
        tangents = np.array([across, np.cross(mark.normals, across)])[:, None]
        places, colours = into_cube(mark.places, bounds), sheet_colours(theme)[mark.labels]
        looks = colours[None], mark.opacity
        return cls(places[None, None], *looks, False, False, mark.triangles, tangents)

    def colours_at(self, box: Box) -> Array:
        share = box.phases.cut if self.waits else 1
        return PLAIN_COLOUR + (self.colours - PLAIN_COLOUR) * share

    @property
    def is_solid(self) -> bool:
        return self.opacity == 1


@dataclass(frozen=True, eq=False)
class Strokes:
    ends: Array  # (stops, n, 2, 3)
    colours: Array  # (n, 4)
    widths: Array
    phases: Array  # (n,): the phase of the lift in which each comes in; see lifting.py
    drops: Array  # (n, 2): how far each end comes down in that phase
    waits: Array  # (n,): those that have the plain colour until the plane has cut
    is_boundary: Array
    plain_colour: Array

    def at(self, box: Box) -> tuple[Array, Array]:
        """Their ends in the box and their colours, as the strokes' shader has them too."""
        shares = np.array([1, *box.phases[1:]])[self.phases]
        ends, colours = box.place(self.ends), self.colours.copy()
        ends[..., 2] += self.drops * (1 - shares[:, None]) * box.half[2]
        colours[self.waits, :3] += (self.plain_colour - colours[self.waits, :3]) * (
            1 - box.phases.cut
        )
        colours[:, 3] *= np.minimum(1, FADING * shares)
        return ends, colours

    @classmethod
    def of(cls, lines: list[Course], theme: Theme, *, waits: bool = False) -> "Strokes":
        """`waits` says if the sheet's wires wait for the cut to get their colours."""
        stops = max((len(places) for _, places, _ in lines), default=1)
        starts = np.cumsum([0, *(places.shape[1] + 1 for _, places, _ in lines)])
        nodes = np.full((stops, starts[-1], 3), np.nan)  # one NaN is left after each line
        drops = np.zeros(starts[-1])
        for start, (_, places, drop) in zip(starts, lines, strict=False):
            nodes[:, start : start + places.shape[1]] = places
            drops[start : start + places.shape[1]] = drop
        is_drawn = ~np.isnan((nodes @ np.ones(3)).sum(axis=0))
        firsts = np.flatnonzero(is_drawn[:-1] & is_drawn[1:])
        styles = [
            (
                *(*rgb(theme.colour(line.paint)), line.opacity, line.width, _phase(line)),
                *(waits and line.kind in _SHEET, line.kind == "boundary" and line.opacity == 1),
            )
            for line, _, _ in lines
        ]
        table = np.reshape(styles, (-1, 8))[starts.searchsorted(firsts, "right") - 1]
        ends = firsts[:, None] + (0, 1)
        looks = table[:, :4], table[:, 4], table[:, 5].astype(int)
        flags = table[:, 6] == 1, table[:, 7] == 1
        return cls(nodes[:, ends], *looks, drops[ends], *flags, rgb(theme.muted))


def _phase(line: Line) -> int:
    if line.falls_from is not None:
        return SHADOW
    if line.kind == "boundary" or (line.kind == "slacks" and line.flat is None):
        return CUT
    return PLANE if line.flat is None else RISE


@dataclass(frozen=True, eq=False)
class SceneGeometry:
    points: Points
    places: Array  # of the points: (stops, n, 3)
    strokes: Strokes
    mesh: Mesh | None = None
    floor: Array | None = None  # the colours under a solid mesh's nodes
    has_floor: bool = True
    is_floor_tinted: bool = True
    plane: Array = field(default_factory=lambda: np.empty((0, 3)))  # its corners, if there is one
    plane_colour: Array = field(default_factory=lambda: np.zeros(4))
    equation: Array = field(default_factory=lambda: np.array([0.0, 0, 1, 0]))  # n and d of n·x = d
    early_points: Points | None = None  # as they look until the plane has cut
    plane_drop: float = 0.0  # how far the plane comes down as it comes in

    def points_at(self, box: Box) -> Points:
        return self.early_points if self.early_points and not box.phases.cut else self.points

    def plane_rise(self, box: Box) -> float:
        """How far it still is above its place, in the unit cube."""
        return self.plane_drop * (1 - box.phases.plane)

    def plane_at(self, box: Box) -> Array:
        return np.add(self.plane, (0, 0, self.plane_rise(box))) * box.half

    @property
    def tints_points(self) -> bool:
        """Whether the mesh is drawn over the points that lie behind it."""
        return bool(self.mesh and self.mesh.triangles is not None)

    @property
    def has_many_points(self) -> bool:
        """Then crowd.py draws them, for each camera anew."""
        return len(self.points.ids) > MOST_MARKERS

    def facing_plane(self, box: Box, projector: Projector) -> Array:
        """(n, d) in the box, such that n · x − d is the distance, positive on the eye's side."""
        if not len(self.plane):  # then one that faces the eye parts the far half from the near
            return np.append(projector.axes[2], 0)
        plane = self.equation / np.append(box.half, 1)
        plane[3] += self.equation[2] * self.plane_rise(box)
        side = 1 if plane[:3] @ projector.eye >= plane[3] else -1
        return side * plane / np.linalg.norm(plane[:3])


def scene_geometry(scene: Scene, theme: Theme) -> SceneGeometry:
    def stops(mark: Points | Line | Surface) -> Array:
        way = [into_cube(mark.places, scene.bounds)]
        if scene.origin and mark.flat is not None:
            layers = zip(mark.via, scene.stops, strict=True)
            way[:0] = [into_cube(places, stop.bounds) for places, stop in layers]
            start = np.reshape([*scene.origin.extent, *scene.bounds[2]], (3, 2))
            way.insert(0, into_cube(mark.flat, start))
        places = np.array(way)
        return places if mark is scene.points else np.where(abs(places) < _FURTHEST, places, np.nan)

    def course(line: Line) -> Course:
        places = stops(line)
        if line.falls_from is None:
            return line, places, 0.0
        low, high = scene.bounds[2]
        return line, places, 2 * (line.falls_from - low) / (high - low) - 1 - places[-1, :, 2]

    normal = scene.sizes * scene.normal / 2 * (1, not scene.upright, 1)
    equation = np.append(normal, scene.offset - scene.bounds.sum(axis=1) @ scene.normal / 2)
    plane = section(equation) if scene.has_plane else np.empty((0, 3))
    outlines = [
        Line(section(np.add(equation, (0, 0, 0, margin))), "muted", opacity=0.4)
        for margin in scene.margins
    ]
    outlines.append(Line(plane, width=1.9 if scene.upright else 1.1, opacity=0.7))
    drop = float(np.clip(1 - plane[:, 2].max(initial=-1), *_PLANE_DROP))
    lines: list[Course] = [(line, line.places[None], drop) for line in outlines]
    lines += [course(line) for line in (*scene.shadows, *scene.lines)]
    mesh = floor = None
    if surface := scene.surface:
        colours = sheet_colours(theme)[surface.labels]
        mesh = Mesh(stops(surface), colours, _SURFACE_OPACITY, surface.is_cut, has_answer(scene))
    elif scene.isosurface:
        mesh = Mesh.of_isosurface(scene.isosurface, scene.bounds, theme)
    elif scene.height_field:
        heights, tones = scene.height_field.heights, scene.height_field.field.tones
        xs, ys = scene.height_field.field.extent.grid(*heights.shape[::-1])
        places = into_cube(np.dstack(np.broadcast_arrays(xs, ys[:, None], heights)), scene.bounds)
        mesh = Mesh(places[None], tone_table(theme, solid=True)[tones])
        floor = tone_table(theme)[tones]
    if "shading" in scene.hidden:
        if mesh and not (scene.isosurface or (surface and surface.kind != "sheet")):
            solid = 0.3 * rgb(theme.muted) + 0.7 * rgb(theme.paper)  # that the boundary shows on
            plain = solid if mesh.is_solid else PLAIN_COLOUR
            mesh = replace(mesh, colours=np.broadcast_to(plain, mesh.colours.shape))
        lines = [(_plain(line), places, down) for line, places, down in lines]
    return SceneGeometry(
        points=scene.points,
        places=stops(scene.points),
        strokes=Strokes.of(lines, theme, waits=has_answer(scene)),
        mesh=mesh,
        floor=floor,
        has_floor="floor" not in scene.hidden,
        is_floor_tinted=not {"floor", "shading"} & set(scene.hidden),
        plane=plane[:-1],
        plane_colour=np.append(_PLANE_COLOUR, 0.16 if scene.height_field else 0.24),
        equation=equation,
        early_points=plainer(scene.points, ("rings", "crosses")) if has_answer(scene) else None,
        plane_drop=drop,
    )


def _plain(line: Line) -> Line:
    return replace(line, paint="muted") if line.kind in _SHEET else line


def visibility(geometry: SceneGeometry, box: Box, projector: Projector, places: Array) -> Array:
    """The opacity of points at these places in the box, as the markers' shader has it too.

    Behind the plane or a solid surface a point is drawn whole, but faint.
    """
    shares, plane, eye = np.ones(len(places)), geometry.facing_plane(box, projector), projector.eye
    if len(geometry.plane):
        below = np.maximum(plane[3] - places @ plane[:3], 0)[:, None]
        crossing = places + (eye - places) * below / (below + eye @ plane[:3] - plane[3] + 1e-9)
        is_behind = (below[:, 0] > 1e-4) & (np.abs(crossing) <= box.half).all(axis=1)
        shares -= is_behind * geometry.plane_colour[3] * box.arrival
    if geometry.mesh and geometry.floor is not None:
        # It is hidden if the way from it to the eye passes both over and under the surface.
        steps = np.linspace(0, 0.3, 25)[:, None]
        ways = zip(places.T, eye, box.half, strict=True)
        x, y, z = ((start + (end - start) * steps) / half for start, end, half in ways)
        gaps = _over(geometry.mesh.places[0], x, y, z)
        depth = np.minimum(gaps.max(axis=0), -gaps.min(axis=0))
        shares *= 1 - 0.72 * ((depth - 0.02) / 0.04).clip(0, 1)
    return shares


def _over(nodes: Array, x: Array, y: Array, z: Array) -> Array:
    """The height over a surface that is bilinear between its nodes; 0 beside it."""
    (rows, columns, _), step = nodes.shape, nodes[1, 1] - nodes[0, 0]
    x, y, gaps = (x - nodes[0, 0, 0]) / step[0], (y - nodes[0, 0, 1]) / step[1], np.zeros(z.shape)
    is_over = (x >= 0) & (x < columns - 1) & (y >= 0) & (y < rows - 1)
    x, y, heights = x[is_over], y[is_over], nodes[..., 2].ravel()
    left, bottom = np.floor(x), np.floor(y)
    corner, x, y = (bottom * columns + left).astype(int), x - left, y - bottom
    near, far = (heights[at] * (1 - x) + heights[at + 1] * x for at in (corner, corner + columns))
    gaps[is_over] = z[is_over] - near - (far - near) * y
    return gaps


def point_notes(points: Points, seen: Array, scale: float) -> list[Item]:
    """Halos, or thumbnails from back to front if the points are images. `seen` is projected."""
    if points.photos is None or points.pictured is None:
        return halos(seen[np.isin(points.ids, points.lit), :2]) if points.lit else []
    items: list[Item] = []
    lit, usual = np.isin(points.ids, points.lit), float(np.clip(scale / 9, 16, 44))
    # An image that would cover an earlier one stays a marker.
    shown = lit | (len(seen) <= 3)
    for row in np.flatnonzero(points.pictured):
        shown[row] |= (np.abs(seen[shown, :2] - seen[row, :2]).max(axis=1) > usual + 3).all()
    for row in np.lexsort((seen[:, 2], lit)):
        if shown[row]:
            side = usual * (1.8 if lit[row] or len(seen) <= 3 else 1)
            items += thumbnail(seen[row, :2], side, points.photos[row], int(points.labels[row]))
            if lit[row]:
                x, y = seen[row, :2] - side / 2 - 4
                items.append(border((x, y, side + 8, side + 8), "accent", 2))
            if points.ids[row] == SKETCH:
                items += tagged(seen[row, :2] + (0, side / 2 + 14), "sketch", "accent", 11)
            if points.wrong[row]:
                x, y = seen[row, :2] + (side / 2, -side / 2)
                items += Polygon(circle(np.array([x, y]), 5.5), "paper"), Label(x, y, "✕", 9, "ink")
    return items
