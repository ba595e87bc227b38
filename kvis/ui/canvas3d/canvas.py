"""Keeps a scene's geometry on the graphics card, and draws it for any camera and any lift."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QPainter
from vispy import gloo

from kvis.core.arrays import Array
from kvis.core.palette import Theme, rgb
from kvis.plots.axes import FLOOR
from kvis.plots.camera import DISTANCE, Box, Projector
from kvis.plots.geometry import MARKER_SCALE, Mesh, SceneGeometry, Strokes
from kvis.plots.markers import distinct, styles
from kvis.ui.canvas3d import shaders
from kvis.ui.canvas3d.visual import Visual
from kvis.ui.canvas3d.window import CanvasWindow
from kvis.ui.views import painting
from kvis.ui.views.sprites import Atlas, atlas_of

_TRIANGLES = np.array([0, 1, 2, 0, 2, 3])  # of a quad's corners
_COARSE = 25  # nodes each way of a mesh that is in motion
_OVER = "one", "one_minus_src_alpha"  # blends colours that are multiplied by their opacity
_TILE = 24  # pixels


class SceneCanvas:
    def __init__(self, on_draw: Callable[[], None], turn: QTimer) -> None:
        self.window = CanvasWindow(on_draw, turn)
        self._gl = self.window.canvas.context
        self._floor = Visual(shaders.FLOOR, "triangle_fan")
        self._floor.upload(place=FLOOR * (1.03, 1.03, 1))  # with room for its edge's width
        self._mesh = Visual(shaders.MESH, "triangles")
        self._plane = Visual(shaders.PLANE, "triangle_fan")
        self._strokes = Visual(shaders.STROKES, "triangles")
        self._markers = Visual(shaders.MARKERS, "points")
        self._copy = Visual(shaders.COPY, "triangle_fan")
        self._copy.upload(place=FLOOR)
        self._field, self._image = (gloo.Texture2D((1, 1, 4), interpolation="linear") for _ in "12")
        self._atlas = gloo.Texture2D((1, 1, 4))
        self._sprites: Atlas | None = None  # that it holds
        self._doubled = gloo.FrameBuffer(self._image, gloo.RenderBuffer((1, 1), "depth"))
        self._is_doubled = False  # whether the last frame was drawn through it
        self._floor.set(field=self._field)
        self._markers.set(field=self._field, atlas=self._atlas)
        self._copy.set(image=self._image)
        self._overlay = Visual(shaders.OVERLAY, "triangles")
        self._overlay_image = gloo.Texture2D((1, 1, 4))
        self._overlay.set(image=self._overlay_image)
        self._rings = Visual(shaders.RINGS, "points")

    @property
    def _size(self) -> tuple[int, int]:
        width, height = self.window.size().toTuple()
        density = self.window.devicePixelRatio()
        return int(width * density + 0.5), int(height * density + 0.5)

    def upload(self, geometry: SceneGeometry, theme: Theme, ratio: float) -> None:
        """The only place where geometry goes to the graphics card."""
        self._geometry, self._theme, self._ratio = geometry, theme, ratio
        self._plane.upload(place=geometry.plane)
        self._plane.set(colour=geometry.plane_colour)
        self._upload_strokes(geometry.strokes)
        self._upload_markers(geometry)
        field_map = np.zeros(4)
        if mesh := geometry.mesh:
            self._upload_mesh(mesh)
        if mesh and geometry.floor is not None:
            [nodes] = mesh.places
            texels = np.dstack([geometry.floor, (nodes[..., 2].clip(-1, 1) + 1) / 2])
            self._field.set_data((255 * texels + 0.5).astype(np.uint8))
            step = (nodes[1, 1] - nodes[0, 0])[:2]  # a node is at the middle of its texel
            span = step * nodes.shape[1::-1]
            field_map = np.append(1 / span, (step / 2 - nodes[0, 0, :2]) / span)
        self._floor.set(field_map=field_map)
        self._markers.set(field_map=field_map)

    def _upload_mesh(self, mesh: Mesh) -> None:
        stops, rows, columns, _ = mesh.places.shape
        places = mesh.places.astype(np.float32)
        if mesh.triangles is None or mesh.tangents is None:
            vectors = np.array([places, _tangents(places, 1), _tangents(places, 2)])
            levels = [_grid_triangles(rows, columns, most) for most in (_COARSE, rows + columns)]
        else:
            vectors, levels = np.array([places, *mesh.tangents[:, None]]), [mesh.triangles] * 2
        vectors = vectors.reshape(3, stops, -1, 3)
        if np.isnan(places).any():
            holes = np.isnan(vectors[0]).any(axis=(0, 2))
            levels = [corners[~holes[corners].any(axis=1)] for corners in levels]
            vectors = np.nan_to_num(vectors)
        place, across, along = vectors
        colour = mesh.colours.reshape(-1, 3)
        self._mesh.upload(*levels, place=place, across=across, along=along, colour=colour)
        self._mesh.set(opacity=mesh.opacity, waits=float(mesh.waits))

    def _upload_strokes(self, strokes: Strokes) -> None:
        """Each is a quad, which the shader widens on the screen."""
        stops, count = strokes.ends.shape[:2]
        style = np.empty((count, 4, 4))
        style[..., 0], style[..., 1] = strokes.widths[:, None], strokes.phases[:, None]
        style[..., 2:] = (1, 1), (1, -1), (-1, -1), (-1, 1)
        entry = np.empty((count, 4, 3))
        entry[..., :2] = strokes.drops[:, ((0, 1), (1, 0), (1, 0), (0, 1))]
        entry[..., 2] = strokes.waits[:, None]
        self._strokes.set(plain=strokes.plain_colour)
        self._strokes.upload(
            4 * np.arange(count)[:, None] + _TRIANGLES,
            here=strokes.ends[:, :, (0, 1, 1, 0)].reshape(stops, -1, 3),
            there=strokes.ends[:, :, (1, 0, 0, 1)].reshape(stops, -1, 3),
            colour=strokes.colours.repeat(4, axis=0),
            style=style.reshape(-1, 4),
            entry=entry.reshape(-1, 3),
        )

    def _upload_markers(self, geometry: SceneGeometry) -> None:
        points = geometry.points
        if geometry.has_many_points:  # they are in the overlay
            self._markers.upload(place=geometry.places[:, :0])
            return
        looks = [styles(each) for each in (points, geometry.early_points) if each]
        kinds, kind_of = distinct(np.concatenate(looks))
        atlas = atlas_of(kinds, points.radius * MARKER_SCALE, self._theme, self._ratio)
        if atlas is not self._sprites:
            self._sprites = atlas
            self._atlas.set_data(atlas.rgba)
        cells = atlas.cells + atlas.cells[:, 2:] * (0.5, 0.5, 0)  # by their middles
        order = np.argsort(~points.faint, kind="stable") if points.faint.any() else slice(None)
        sprites = cells.take(kind_of.reshape(len(looks), -1), axis=0)
        sprite, early = np.column_stack([sprites[0], points.faint])[order], sprites[-1, order]
        self._markers.upload(place=geometry.places[:, order], sprite=sprite, early=early)
        veil = geometry.plane_colour[3] * bool(len(geometry.plane))
        self._markers.set(atlas_side=len(atlas.rgba), plane_opacity=veil)

    def _switch(self, capability: str, on: bool) -> None:
        """As vispy's `set_state`, which copies its arguments deeply at every call."""
        self._gl.glir.command("FUNC", "glEnable" if on else "glDisable", capability)

    def _start_blending(self) -> None:
        self._switch("blend", True)
        self._gl.set_blend_func(*_OVER)

    def clear(self, theme: Theme) -> None:
        self._gl.clear(color=(*rgb(theme.paper), 1), depth=True)

    def draw(self, box: Box, projector: Projector, grid: Array, smooth: bool, is_new: bool) -> None:
        """`smooth` draws all but the markers at twice the size first, which softens outlines.

        That image is used again unless the scene `is_new`, so hovering is cheap.
        """
        gl, (width, height) = self._gl, self._size
        screen = np.array([width, height, self._ratio])
        uniforms = {
            "projection": _projection(projector, screen[:2] / self._ratio).T,
            "weight0": box.weights[0],
            "weight1": box.weights[1],
            "eye": projector.eye,
            "camera": projector.axes.T,
            "plane": self._geometry.facing_plane(box, projector),
            "arrival": box.arrival,
            "phases": (1.0, *box.phases[1:]),
            "grid": grid.ravel(),
        }
        self._start_blending()
        gl.set_depth_func("lequal")
        was_doubled, shape = self._is_doubled, (2 * height, 2 * width)
        self._is_doubled = smooth and bool(self._geometry.mesh) and width < 2 * self.window.width()
        if self._is_doubled:
            if is_new or not was_doubled or self._doubled.shape != shape:
                if self._doubled.shape != shape:
                    self._doubled.resize(shape)
                with self._doubled:
                    self._draw_surfaces(box, 1, uniforms, screen, 2)
            gl.set_viewport(0, 0, width, height)
            self._switch("depth_test", False)
            self._copy.draw(box)
        else:
            self._draw_surfaces(box, int(smooth), uniforms, screen, 1)
        if not self._geometry.tints_points:
            gl.clear(color=False, depth=True)  # markers hide one another, and nothing else does
            self._switch("depth_test", True)
            self._markers.draw(box, screen=screen, enlarged=1.0, **uniforms)

    def upload_overlay(self, paint: Callable[[QPainter], None], ratio: float) -> None:
        """Text and thumbnails. Software OpenGL pays for each pixel, so empty tiles are left out."""
        width, height = (_TILE * math.ceil(side / _TILE) for side in self._size)
        image = painting.canvas(width, height, 1)
        image.setDevicePixelRatio(ratio)
        with QPainter(image) as painter:
            paint(painter)
        pixels = np.frombuffer(image.constBits(), np.uint32).reshape(height, width)
        bands = np.bitwise_or.reduce(pixels.reshape(-1, _TILE, width), axis=1)
        tiles = np.argwhere(bands.reshape(len(bands), -1, _TILE).any(axis=2).T)
        corners = _TILE * (tiles[:, None] + (FLOOR[_TRIANGLES, :2] + 1) // 2)
        # vispy reads the array only at the next draw, when the QImage that owns it has been freed.
        self._overlay_image.set_data(pixels.view(np.uint8).reshape(height, width, 4), copy=True)
        self._overlay.upload(pixel=corners.reshape(-1, 2))
        self._overlay.set(sizes=(*self._size, width, height))

    def draw_overlay(self, rings: Array, colour: str) -> None:
        """The uploaded image, and rings, of which each row is x, y, radius and line width."""
        size = self._size
        self._gl.set_viewport(0, 0, *size)
        self._switch("depth_test", False)
        self._start_blending()
        self._overlay.draw(None)
        self._rings.upload(ring=rings)
        self._rings.draw(None, size=size, colour=tuple(rgb(colour)))

    def _draw_surfaces(
        self, box: Box, level: int, shared: dict[str, Any], screen: Array, enlarged: float
    ) -> None:
        gl, geometry, (width, height, ratio) = self._gl, self._geometry, enlarged * screen
        mesh = geometry.mesh
        uniforms: dict[str, Any] = {**shared, "screen": enlarged * screen}
        is_solid = bool(mesh and mesh.is_solid)
        gl.set_viewport(0, 0, width, height)
        self.clear(self._theme)
        self._switch("depth_test", False)
        has_field = is_solid and geometry.is_floor_tinted and uniforms["eye"][2] > -box.half[2]
        ink = (*rgb(self._theme.muted), ratio)
        if geometry.has_floor:
            self._floor.draw(box, ink=ink, field_opacity=float(has_field), **uniforms)
        self._switch("depth_test", is_solid or geometry.tints_points)
        if geometry.tints_points:  # first, so that only the mesh in front of each is drawn over it
            self._markers.draw(box, screen=screen, enlarged=float(enlarged), **shared)
        if mesh and mesh.is_cut:
            self._mesh.draw(box, level, side=0 if is_solid else -1, **uniforms)
        gl.set_depth_mask(False)
        self._plane.draw(box, rise=geometry.plane_rise(box), **uniforms)
        if mesh and not is_solid:
            self._mesh.draw(box, level, side=int(mesh.is_cut), **uniforms)
        is_veiled = bool(mesh and mesh.is_cut and not is_solid) or geometry.tints_points
        self._strokes.draw(box, veil=0.4 * is_veiled, **uniforms)
        gl.set_depth_mask(True)


def _tangents(places: Array, axis: int) -> Array:
    """From the node before to the node after. Only their directions matter."""
    nodes = np.arange(places.shape[axis])
    return places.take(nodes + 1, axis, mode="clip") - places.take(nodes - 1, axis, mode="clip")


@lru_cache(maxsize=8)
def _grid_triangles(rows: int, columns: int, most: int) -> Array:
    """Two for each cell of a grid, through at most this many of its nodes each way."""
    down, across = (np.linspace(0, n - 1, min(n, most)).round() for n in (rows, columns))
    nodes = (down[:, None] * columns + across).astype(np.uint32)
    quads = np.dstack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]])
    return quads.reshape(-1, 4)[:, _TRIANGLES]


def _projection(projector: Projector, size: Array) -> Array:
    """`Projector.project` as a 4 × 4 matrix, from the box to OpenGL's clip space."""
    right, down, near = np.column_stack([projector.axes, np.zeros(3)])
    w = np.array([0, 0, 0, 1]) - near / DISTANCE
    (scale_x, scale_y), (x, y) = 2 * projector.scale / size, 2 * projector.centre / size - 1
    return np.array([scale_x * right + x * w, -scale_y * down - y * w, -near / DISTANCE, w])
