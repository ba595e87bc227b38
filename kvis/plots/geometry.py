"""A scene as lit, coloured pieces inside its box. Screen and export draw just these."""

from dataclasses import dataclass, field, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import Theme, rgb, tone_table
from kvis.plots.box import half_sizes, into_box, section
from kvis.plots.camera import Camera, Projector
from kvis.plots.items import Item, Polygon, circle, corners, halos, tagged, thumbnail
from kvis.plots.marks import SKETCH, HeightField, Line, Points, Scene
from kvis.plots.text import Label

_LIGHT = np.array([-0.35, -0.45, 0.82]) / np.linalg.norm([-0.35, -0.45, 0.82])
_UPRIGHT = np.array([1, 1e-9, 0.62])
MARKER_SCALE = 0.85  # of their size in the plane
STROKE_LEAD = 0.05  # towards the eye, or the facets that a line lies on would hide half of it


@dataclass(frozen=True, eq=False)
class Mesh:
    places: Array  # (rows, columns, 3)
    colours: Array  # (rows, columns, 3)


@dataclass(frozen=True, eq=False)
class Strokes:
    ends: Array  # (n, 2, 3)
    colours: Array  # (n, 4)
    widths: Array

    @classmethod
    def of(cls, lines: list[Line], theme: Theme) -> "Strokes":
        ends, styles = [np.empty((0, 2, 3))], [np.empty((0, 5))]
        for line in lines:
            pairs = np.stack([line.places[:-1], line.places[1:]], axis=1)
            ends.append(pairs[~np.isnan(pairs).any(axis=(1, 2)) & (line.opacity > 0)])
            style = [*rgb(theme.colour(line.paint)), line.opacity, line.width]
            styles.append(np.tile(style, (len(ends[-1]), 1)))
        style_table = np.vstack(styles)
        return cls(np.vstack(ends), style_table[:, :4], style_table[:, 4])


@dataclass(frozen=True, eq=False)
class SceneGeometry:
    half: Array
    axes: tuple[tuple[str, float, float] | None, ...]  # name and range, where they have a meaning
    points: Points
    strokes: Strokes
    shadows: Strokes
    floor: Mesh | None
    surface: Mesh | None
    plane: Array | None  # its corners
    plane_colour: Array  # RGBA
    divide: Array = field(default_factory=lambda: np.array([0.0, 0, 1, 0]))  # its normal and offset
    upright: bool = False

    def above(self, places: Array) -> Array:
        """The distance from the plane. Without one, all is on one side."""
        if self.plane is None:
            return np.ones(places.shape[:-1])
        return places @ self.divide[:3] - self.divide[3]

    def projector(self, camera: Camera, size: tuple[float, float]) -> Projector:
        facing = replace(camera, azimuth=0, elevation=0) if self.upright else camera
        return facing.projector(self.half, size)

    def halos(self, projector: Projector) -> list[Item]:
        """And the images, if the points are such, from back to front and over all else."""
        points, seen = self.points, projector.project(self.points.places)
        lit = np.isin(points.ids, points.lit)
        if points.photos is None or points.pictured is None:
            return halos(seen[lit, :2])
        items: list[Item] = []
        usual = float(np.clip(projector.scale / 9, 16, 44))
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
                    items.append(Line(corners((x, y, side + 8, side + 8)), "accent", 2))
                if points.ids[row] == SKETCH:
                    items += tagged(seen[row, :2] + (0, side / 2 + 14), "sketch", "accent", 11)
                if points.wrong[row]:
                    x, y = seen[row, :2] + (side / 2, -side / 2)
                    items += [
                        Polygon(circle(np.array([x, y]), 5.5), "paper"),
                        Label(x, y, "✕", 9, "ink"),
                    ]
        return items

    @property
    def marker_lead(self) -> float:
        """How far markers are moved towards the eye, or what they lie on would cut into them."""
        return 0.1 if self.surface else 0.06


def scene_geometry(
    scene: Scene, theme: Theme, lifted: float = 1.0, bounds: Array | None = None
) -> SceneGeometry:
    """`lifted` runs from the flat input plane, 0, to the scene itself, 1.

    `bounds` stands in for the scene's own while a view eases towards them.
    """
    bounds = scene.bounds if bounds is None else bounds
    half = full_half = half_sizes(bounds[:2, 1] - bounds[:2, 0], scene.equal_axes)
    if scene.upright:
        half = full_half = _UPRIGHT
    axes = _named_ranges(scene.axes, bounds)
    origin = scene.origin if lifted < 1 else None
    if origin is None:
        lifted = 1.0
    else:
        flat_bounds = np.reshape(origin.extent, (2, 2))
        flat_half = half_sizes(origin.extent.size, origin.equal_axes)
        flat_half = _UPRIGHT if scene.upright else flat_half
        half = lifted * full_half + (1 - lifted) * flat_half
        axes = [None] * 3  # on the way, places are neither inputs nor features
        if lifted == 0:
            axes[:2] = _named_ranges(origin.axes, flat_bounds)

    def on_floor(ground: Array) -> Array:
        return np.column_stack([ground, np.full(len(ground), -half[2])])

    def place(places: Array, flat: Array | None, via: tuple[Array, ...]) -> Array:
        if origin is None or flat is None:
            return into_box(places, bounds, full_half)
        way = [on_floor(into_box(flat, flat_bounds, flat_half))]
        way += [into_box(stop, bounds, full_half) for stop in (*via, places)]
        leg, share = divmod(lifted * (len(way) - 1), 1)
        return share * way[int(leg) + 1] + (1 - share) * way[int(leg)]

    def divide(margin: float) -> Array:
        """The plane, or a margin, in the box's units."""
        normal = scene.normal * np.ptp(bounds, axis=1) / (2 * half)
        if scene.upright:
            normal[1] = 0
        offset = scene.offset + margin - bounds.mean(axis=1) @ scene.normal
        return np.append(normal, offset) / np.linalg.norm(normal)

    # What has no place in the input plane appears late, on the last leg.
    arrived = max(0.0, 1 - (1 - lifted) * (len(scene.stops) + 1)) ** 4
    lines = [
        replace(
            line,
            places=place(line.places, line.flat, line.via),
            opacity=line.opacity * (arrived if line.flat is None else 1),
        )
        for line in scene.lines
    ]
    plane, bold = section(divide(0), half), 1.6 if scene.upright else 1
    lines += [Line(section(divide(z), half), "muted", opacity=0.4 * arrived) for z in scene.margins]
    lines += [Line(plane, width=1.2 * bold, opacity=0.75 * arrived)] if scene.has_plane else []
    shadows = [
        replace(s, places=on_floor(into_box(s.places, bounds, half)), opacity=s.opacity * arrived)
        for s in scene.shadows
    ]
    floor, surface = (
        _meshes(scene.height_field, bounds, half, theme) if scene.height_field else (None, None)
    )
    opacity = arrived * (0.3 if surface else 0.5)
    return SceneGeometry(
        half=half,
        axes=tuple(axes),
        points=replace(
            scene.points, places=place(scene.points.places, scene.points.flat, scene.points.via)
        ),
        strokes=Strokes.of(lines, theme),
        shadows=Strokes.of(shadows, theme),
        floor=floor,
        surface=surface,
        plane=plane[:-1] if scene.has_plane and arrived and len(plane) else None,
        plane_colour=np.append(rgb(theme.rule), opacity),
        divide=divide(0),
        upright=scene.upright,
    )


def _named_ranges(names: tuple[str, ...], bounds: Array) -> list[tuple[str, float, float] | None]:
    ranges = zip(names, bounds.tolist(), strict=True)
    return [(name, low, high) if name else None for name, (low, high) in ranges]


def _meshes(
    height_field: HeightField, bounds: Array, half: Array, theme: Theme
) -> tuple[Mesh, Mesh]:
    rows, columns = height_field.heights.shape
    xs, ys = height_field.field.extent.grid(columns, rows)
    places = np.empty((rows, columns, 3))
    for axis, values in enumerate((xs, ys[:, None], height_field.heights)):
        places[..., axis] = into_box(values[..., None], bounds[axis:], half[axis:])[..., 0]

    steps = (places[-1, -1] - places[0, 0])[:2] / (columns - 1, rows - 1)
    rise_y, rise_x = np.gradient(places[..., 2], steps[1], steps[0])
    facing = (_LIGHT[2] - rise_x * _LIGHT[0] - rise_y * _LIGHT[1]) / np.sqrt(
        1 + rise_x**2 + rise_y**2
    )
    # Single precision, and a plane for each channel, are several times faster.
    facing, tones = facing.astype(np.float32), height_field.field.tones
    channels = tone_table(theme, solid=True).take(tones, axis=0).transpose(2, 0, 1)
    # A power deepens a colour in the shade, where a factor would turn it grey and orange to mud.
    shade, gloss = 1 - facing, 0.16 * facing.clip(min=0.1) ** 20
    lit = channels.astype(np.float32, order="C") ** (0.85 + 0.75 * shade)
    lit = lit * (1 - 0.13 * shade) + gloss * (1 - lit)

    ground = thinned(Mesh(places, tones))
    floor = Mesh(ground.places * (1, 1, 0) - (0, 0, half[2]), tone_table(theme)[ground.colours])
    return floor, Mesh(places, lit.clip(0, 1).transpose(1, 2, 0))


def thinned(mesh: Mesh, most: int = 49) -> Mesh:
    """The same mesh with at most this many nodes each way."""
    rows, columns = (np.linspace(0, n - 1, min(n, most)).astype(int) for n in mesh.places.shape[:2])
    return Mesh(mesh.places[rows][:, columns], mesh.colours[rows][:, columns])
