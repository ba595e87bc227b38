"""The input plane as a sheet that the lift bends. With one feature it is a single wire."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.core.palette import NO_CLASS
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.marks import Line, Origin, Surface
from kvis.plots.plane import Plane

Lift = Callable[[Array], Array]  # from points to places in space
_CELLS, _NODES_ON_A_LINE = 16, 241  # the net has this many cells each way


@dataclass(frozen=True, eq=False)
class Sheet:
    plane: Plane
    extent: Extent
    shape: tuple[int, int]  # rows and columns of nodes
    has_net: bool

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        draft = 2 * _CELLS if context.viewpoint.net else 24  # the net's wires lie on nodes
        side = 1 + (draft if context.is_draft else 4 * _CELLS)
        shape = (1, _NODES_ON_A_LINE) if len(context.data.features) == 1 else (side, side)
        return cls(context.plane, context.around_data(0.03), shape, context.viewpoint.net)

    @property
    def is_line(self) -> bool:
        return self.shape[0] == 1

    @property
    def origin(self) -> Origin:
        return Origin(self.extent, self.plane.axes, self.plane.equal_axes)

    @cached_property
    def nodes(self) -> Array:
        xs, ys = self.extent.grid(*self.shape[::-1])
        return grid_points(xs, np.zeros(1) if self.is_line else ys)

    @cached_property
    def points(self) -> Array:
        return self.plane.points_at(self.nodes)

    def lifted(self, winners: Array, way: Sequence[Array]) -> tuple[Surface | None, list[Line]]:
        """The surface, and the wires of its net or else of its border.

        `way` has the nodes' places at each hidden layer and then at the end of the lift.
        """
        *via, places = way
        grid, surface = np.arange(len(places)).reshape(self.shape), None
        if self.is_line:
            order, width, opacity = grid[0], 2.0, 0.85
        else:
            step = (len(grid) - 1) // (_CELLS if self.has_net else 1)
            wires = np.vstack([grid[::step], grid.T[::step]])
            order = np.pad(wires, ((0, 0), (0, 1)), constant_values=-1).ravel()
            width, opacity = 0.9, 0.5
            stops = tuple(stop[grid] for stop in via)
            surface = Surface(places[grid], winners[grid], self.nodes[grid], stops)
        drawn = np.where(order[:, None] < 0, np.nan, places[order])
        stops = tuple(stop[order] for stop in via)
        wire = Line(drawn, width=width, opacity=opacity, flat=self.nodes[order], via=stops)
        return surface, list(regions.by_side(wire, np.where(order < 0, NO_CLASS, winners[order])))

    def cut(self, f: Array, way: Sequence[Lift]) -> Line:
        """The decision boundary, where f at the nodes changes sign. On a line it is some points."""
        values = np.resize(f, (max(2, self.shape[0]), self.shape[1]))
        flat = regions.contour(self.extent, values) * (1, not self.is_line)
        drawn, stops = ~np.isnan(flat[:, 0]), np.full((len(way), len(flat), 3), np.nan)
        for places, lift in zip(stops, way, strict=True):
            places[drawn] = lift(self.plane.points_at(flat[drawn]))
        return Line(stops[-1], width=2, flat=flat, via=tuple(stops[:-1]))
