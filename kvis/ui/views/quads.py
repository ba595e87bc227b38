"""A stage's pieces as vertices in device pixels.

A vertex is x, y and depth; RGBA; a place in the sprite atlas; and, to soften a stroke's edges, its
distance from the stroke's middle and the distance at which the stroke ends.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.camera import DISTANCE, Projector
from kvis.plots.geometry import STROKE_LEAD, Mesh, SceneGeometry, Strokes

FLOATS = 11
TRIANGLES = np.array([0, 1, 2, 0, 2, 3], dtype=np.uint32)  # of a quad's corners
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_SIDES = np.array([1, 1, -1, -1])


@dataclass(frozen=True)
class Screen:
    projector: Projector
    ratio: float

    def vertices(self, places: Array, colours: Array | float = 1.0, lead: float = 0.0) -> Array:
        seen = self.projector.project(places)
        made = np.zeros((*places.shape[:-1], FLOATS), dtype=np.float32)
        made[..., :2] = seen[..., :2] * self.ratio
        # Unlike the distance, its inverse changes evenly across a triangle on the screen.
        made[..., 2] = 1 - DISTANCE / (DISTANCE - seen[..., 2] - lead)
        made[..., 3:7], made[..., 10] = colours, 1
        return made

    def mesh(self, mesh: Mesh) -> tuple[Array, Array]:
        vertices = self.vertices(mesh.places)
        vertices[..., 3:6] = mesh.colours
        return vertices, _grid_triangles(*mesh.places.shape[:2])

    def strokes(self, strokes: Strokes) -> Array:
        made = self.vertices(strokes.ends, strokes.colours[:, None], STROKE_LEAD)[:, (0, 1, 1, 0)]
        along = made[:, 1, :2] - made[:, 0, :2]
        across = along[:, ::-1] * (1, -1) / np.hypot(*along.T).clip(min=1e-6)[:, None]
        reach = (strokes.widths * self.ratio / 2 + 0.5)[:, None]
        made[..., 9], made[..., 10] = reach * _SIDES, reach
        made[..., :2] += across[:, None] * made[..., 9:10]
        return made

    def in_order(
        self, geometry: SceneGeometry, cells: Array, side: int, atlas: int
    ) -> tuple[Array, ...]:
        """Strokes and markers, back to front: the plane's far side, the plane, its near side."""
        markers = self.vertices(geometry.points.places, lead=geometry.marker_lead)[:, None].repeat(
            4, 1
        )
        markers[..., :2] = np.floor(markers[..., :2]) - side // 2 + _SQUARE * side
        markers[..., 7:9] = (cells[:, None] + _SQUARE * side) / atlas
        pieces = np.vstack([self.strokes(geometry.strokes), markers])
        order = np.argsort(-pieces[:, 0, 2] - pieces[:, 1, 2])
        if geometry.plane is None:
            return pieces[order], pieces[:0], pieces[:0]
        places = np.vstack([geometry.strokes.ends.mean(axis=1), geometry.points.places])
        near = (geometry.above(places) * np.sign(geometry.above(self.projector.eye)) > -1e-9)[order]
        fan = np.array([(0, 1, 2, 3), (0, 3, 4, 5)]).clip(max=len(geometry.plane) - 1)
        plane = self.vertices(geometry.plane[fan], geometry.plane_colour)
        return pieces[order[~near]], plane, pieces[order[near]]


@lru_cache(maxsize=8)
def _grid_triangles(rows: int, columns: int) -> Array:
    firsts = np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns)[:-1, :-1]
    corners = np.array([0, 1, columns + 1, columns], dtype=np.uint32)
    return firsts[..., None] + corners[TRIANGLES]
