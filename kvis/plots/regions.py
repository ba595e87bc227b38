"""From a grid of predictions to coloured regions and their borders, flat or on the lifted sheet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from contourpy import FillType, LineType, SerialContourGenerator, ZInterp

from kvis.core.arrays import Array, grid_points
from kvis.core.palette import NO_CLASS, TONES
from kvis.models.contracts import Classifier
from kvis.models.fitted import Fitted
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.marks import Field, Line, Origin, Surface
from kvis.plots.plane import Plane

Lift = Callable[[Array], Array]  # from points to places in space
_CELLS, _NODES_ON_A_LINE = 16, 241  # the net has this many cells each way


def tinted(model: Classifier, extent: Extent, winners: Array, leads: Array) -> Field:
    """The winning class's colour, at a strength of tanh(lead / c). Arrays are (rows, columns)."""
    # A margin lies at a lead of 1.
    share = leads / (1.3 if model.has_margins else model.clear_lead)
    strength = np.tanh(np.fmin(np.fmax(share, 0), 20), dtype=np.float32)  # several times as fast
    return Field(extent, winners * TONES + (strength * (TONES - 1)).astype(int))


def contour(extent: Extent, values: Array, levels: tuple[float, ...] = (0,)) -> Array:
    """The curves where the grid's values cross the levels, parted by rows of NaN."""
    return joined([curve for curve in contours(extent, values, levels) if len(curve)])


def contours(extent: Extent, values: Array, levels: Sequence[float]) -> list[Array]:
    """The same, for each level by itself."""
    tracer = SerialContourGenerator(  # `contour_generator` takes longer to set it up than it runs
        *_nodes(extent, values.shape),
        values,
        ~np.isfinite(values),
        corner_mask=True,
        line_type=LineType.ChunkCombinedNan,
        fill_type=FillType.OuterOffset,
        quad_as_tri=False,
        z_interp=ZInterp.Linear,
    )
    found = [tracer.lines(level)[0][0] for level in levels]
    return [np.empty((0, 2)) if places is None else np.asarray(places) for places in found]


@lru_cache(maxsize=8)
def _nodes(extent: Extent, shape: tuple[int, int]) -> tuple[Array, Array]:
    xs, ys = np.meshgrid(*extent.grid(*shape[::-1]))
    return xs, ys


def joined(curves: list[Array]) -> Array:
    if not curves:
        return np.empty((0, 2))
    gap = np.full((1, curves[0].shape[1]), np.nan)
    return np.vstack([part for curve in curves for part in (curve, gap)][:-1])


def signed_leads(label: int, winners: Array, leads: Array) -> Array:
    """Positive just where the class wins. With two classes, the second's is f."""
    return np.copysign(leads, (winners == label) - 0.5)


def boundary(model: Classifier, extent: Extent, winners: Array, leads: Array) -> Array:
    # Every border has a class other than the first on one side. A tie is the winner's too.
    leads = np.maximum(np.abs(leads), np.finfo(float).tiny)
    return joined([contour(extent, signed_leads(c, winners, leads)) for c in model.labels[1:]])


def margins(fitted: Fitted, extent: Extent, winners: Array, leads: Array) -> Array:
    """Where f is ±1, wherever the threshold is."""
    model = fitted.classifier
    if len(model.labels) == 2:
        return contour(extent, heights(fitted, winners, leads), (-1, 1))
    ahead = leads.clip(min=0)
    return joined([contour(extent, signed_leads(c, winners, ahead), (1,)) for c in model.labels])


def by_side(line: Line, sides: Array) -> Iterator[Line]:
    """Each stretch in the colour of its class. There is a gap where there is none."""
    for label in np.unique(sides[sides != NO_CLASS]):
        own = sides == label
        own[1:] |= own[:-1].copy()  # reach the next node, so that no gap opens between colours
        yield replace(line, places=np.where(own[:, None], line.places, np.nan), paint=int(label))


def heights(fitted: Fitted, winners: Array, leads: Array) -> Array:
    """Of the decision surface: f for two classes, and otherwise the winner's lead."""
    if fitted.has_two_classes:
        return signed_leads(fitted.classifier.labels[1], winners, leads) + fitted.threshold
    return leads.clip(min=0)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The input plane as a sheet that the lift bends. With one feature it is a single wire.

    No row lies between two categories, so a plane with steps has no surface. It has a wire for
    each category if its other axis holds numbers.
    """

    plane: Plane
    extent: Extent
    shape: tuple[int, int]  # rows and columns of nodes
    has_net: bool

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        draft = 2 * _CELLS if context.shows("net") else 24  # the net's wires lie on nodes
        side = 1 + (draft if context.is_draft else 4 * _CELLS)
        plane = context.plane
        across, up = (len(names) for names in plane.levels)
        shape = (1, across or _NODES_ON_A_LINE) if plane.is_line else (up or side, across or side)
        return cls(plane, context.around_data(0.03), shape, context.shows("net"))

    @property
    def is_line(self) -> bool:
        return self.plane.is_line

    @property
    def has_wires(self) -> bool:
        """Whether one axis holds categories and the other numbers."""
        return not self.is_line and sum(map(bool, self.plane.levels)) == 1

    @property
    def note(self) -> str:
        if self.plane.has_steps:
            return "a curve for each category of the slice" if self.has_wires else ""
        return "the sheet is the slice" if self.plane.note else ""

    @property
    def origin(self) -> Origin:
        return Origin(self.extent, self.plane.axes, self.plane.equal_axes, self.plane.levels)

    @cached_property
    def nodes(self) -> Array:
        xs, ys = (
            np.arange(float(len(names))) if names else along
            for names, along in zip(
                self.plane.levels, self.extent.grid(*self.shape[::-1]), strict=True
            )
        )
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
        if self.plane.has_steps:
            if not self.has_wires:
                return None, []
            order = _one_after_another(grid.T if self.plane.levels[0] else grid)
            width, opacity = 1.6, 0.7
        elif self.is_line:
            order, width, opacity = grid[0], 2.0, 0.85
        else:
            step = (len(grid) - 1) // (_CELLS if self.has_net else 1)
            order = _one_after_another(np.vstack([grid[::step], grid.T[::step]]))
            width, opacity = 0.9, 0.5
            stops = tuple(stop[grid] for stop in via)
            surface = Surface(places[grid], winners[grid], self.nodes[grid], stops)
        drawn = np.where(order[:, None] < 0, np.nan, places[order])
        stops = tuple(stop[order] for stop in via)
        kind = "net" if surface and self.has_net else "sheet"
        wire = Line(drawn, "ink", width, False, opacity, self.nodes[order], stops, kind)
        return surface, list(by_side(wire, np.where(order < 0, NO_CLASS, winners[order])))

    def cut(self, f: Array, way: Sequence[Lift]) -> Line:
        """The decision boundary, where f at the nodes changes sign. On a line it is some points."""
        values = np.resize(f, (max(2, self.shape[0]), self.shape[1]))
        flat = np.empty((0, 2)) if self.plane.has_steps else contour(self.extent, values)
        flat = flat * (1, not self.is_line)
        drawn, stops = ~np.isnan(flat[:, 0]), np.full((len(way), len(flat), 3), np.nan)
        for places, lift in zip(stops, way, strict=True):
            places[drawn] = lift(self.plane.points_at(flat[drawn]))
        return Line(stops[-1], width=2, flat=flat, via=tuple(stops[:-1]), kind="boundary")


def _one_after_another(wires: Array) -> Array:
    """The nodes of all rows, with −1 for the gap after each."""
    return np.pad(wires, ((0, 0), (0, 1)), constant_values=-1).ravel()
