"""The input plane as a net of wires that a lift bends. A line of inputs is a single wire."""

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
from kvis.plots.marks import Line, Origin
from kvis.plots.plane import Plane

Lift = Callable[[Array], Array]  # from points to places in space
_WIRES, _NODES_ON_A_LINE = 21, 241


@dataclass(frozen=True, eq=False)
class Sheet:
    plane: Plane
    extent: Extent
    shape: tuple[int, int]  # rows and columns of nodes

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        side = (_WIRES - 1) * (3 if context.detail > 0.6 else 2) + 1
        shape = (1, _NODES_ON_A_LINE) if len(context.data.features) == 1 else (side, side)
        return cls(context.plane, context.around_data(0.03), shape)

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

    def net(self, places: Array, sides: Array, via: Sequence[Array] = ()) -> list[Line]:
        """From the nodes' places, and the class on whose side each is."""
        grid = np.arange(len(places)).reshape(self.shape)
        if self.is_line:
            order, width, opacity = grid[0], 2.0, 0.85
        else:
            step = (len(grid) - 1) // (_WIRES - 1)
            wires = np.vstack([grid[::step], grid.T[::step]])
            order = np.pad(wires, ((0, 0), (0, 1)), constant_values=-1).ravel()
            width, opacity = 0.9, 0.5
        drawn = np.where(order[:, None] < 0, np.nan, places[order])
        stops = tuple(stop[order] for stop in via)
        wire = Line(drawn, width=width, opacity=opacity, flat=self.nodes[order], via=stops)
        return list(regions.by_side(wire, np.where(order < 0, NO_CLASS, sides[order])))

    def cut(self, f: Array, lift: Lift) -> Line:
        """The decision boundary, where f at the nodes changes sign. On a line it is some points."""
        flat = regions.contour(
            self.extent, np.resize(f, (max(2, self.shape[0]), self.shape[1]))
        ) * (1, not self.is_line)
        line = Line(flat, width=2, flat=flat)
        return Line(self.along(line, lift), width=2, flat=flat)

    def along(self, line: Line, lift: Lift) -> Array:
        """Where the lift takes a line of the plane."""
        assert line.flat is not None
        drawn, places = ~np.isnan(line.flat[:, 0]), np.full((len(line.flat), 3), np.nan)
        places[drawn] = lift(self.plane.points_at(line.flat[drawn]))
        return places
