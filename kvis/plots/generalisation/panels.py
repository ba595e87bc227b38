"""Small pictures of the input space, from the predictions that a study recorded on its grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import NO_CLASS, TONES, value_tones
from kvis.data.values import ValueSet
from kvis.plots.comparison import described
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.findings import is_stale
from kvis.plots.items import Axes, Box, Item, Mark, Markers
from kvis.plots.legend import class_entries
from kvis.plots.markers import class_markers
from kvis.plots.marks import Field, LegendEntry
from kvis.plots.regions import contour, joined, signed_leads
from kvis.plots.regression.points import value_legend
from kvis.plots.shapes import border
from kvis.plots.text import caption, shortened
from kvis.studies.base import Finding


@dataclass(frozen=True, eq=False)
class Panel:
    """What the pictures of one finding share."""

    extent: Extent
    equal_axes: bool
    has_classes: bool
    has_heights: bool  # whether it shows values over a line
    value_range: tuple[float, float]
    middle_value: float  # the median, whose contour stands in for a boundary
    markers: Markers | None  # none if the finding is of other points
    legend: tuple[LegendEntry, ...]

    @classmethod
    def of(cls, context: PlotContext, finding: Finding, rows: Array) -> Self:
        arrays, data = finding.arrays, context.data
        extent, has_classes = Extent(*arrays["extent"].tolist()), "winners" in arrays
        has_heights = not has_classes and arrays["heights"].shape[-2] == 2
        is_same_place = np.allclose(extent, context.for_studies.grid.extent, rtol=1e-6, atol=0)
        if not (is_same_place and len(data) and has_classes == (data.task == "classify")):
            return cls(extent, False, has_classes, has_heights, (-1, 1), 0, None, ())
        markers = class_markers(data, rows, context.plane.places_of(data, rows), 3.0)
        ends, middle, legend = (-1.0, 1.0), 0.0, tuple(class_entries(context))
        if isinstance(data, ValueSet):
            ends, middle = data.value_range, float(np.median(data.values))
            legend = () if has_heights else value_legend(context)[:2]
        is_equal = context.plane.equal_axes and not context.plane.is_line
        return cls(extent, is_equal, has_classes, has_heights, ends, middle, markers, legend)

    def height_for(self, width: float) -> float:
        across, up = self.extent.size
        return width * (up / across if self.equal_axes else 0.75)

    def graph(self, box: Box) -> Graph:
        """At the top of the box and in its middle, as large as its shape allows."""
        left, top, room, height = box
        height = min(height, self.height_for(room))
        width = height / self.height_for(1) if self.equal_axes else room
        return Graph(left + (room - width) / 2, top, width, height, self.extent)

    def field(self, winners: Array, heights: Array, strengths: Array) -> list[Mark]:
        """Each class's region at these strengths, from 0 to 1, or else the values' colours."""
        if self.has_heights:
            return []
        if not self.has_classes:
            low, high = self.value_range
            return [Field(self.extent, value_tones(((heights - low) / (high - low)).clip(0, 1)))]
        steps = (np.nan_to_num(strengths) * (TONES - 1)).astype(int)
        labels = np.where(np.isnan(heights), NO_CLASS, winners.astype(int))
        return [Field(self.extent, labels * TONES + steps)]

    def outline(self, winners: Array, heights: Array) -> Array:
        """The places of a model's boundary, of its curve, or of its contour at the median."""
        if self.has_heights:
            return np.column_stack([np.linspace(*self.extent[:2], heights.shape[1]), heights[0]])
        if not self.has_classes:
            return contour(self.extent, heights, (self.middle_value,))
        leads = np.maximum(np.abs(heights), np.finfo(float).tiny)  # a tie is the winner's too
        others = np.flatnonzero(np.bincount(winners.ravel()))[1:]
        return joined([contour(self.extent, signed_leads(c, winners, leads)) for c in others])

    @property
    def outline_name(self) -> str:
        return "boundary" if self.has_classes else "f(x)" if self.has_heights else "median contour"

    def items(self, graph: Graph, marks: Sequence[Mark]) -> list[Item]:
        if self.markers:
            crowding = (40 / max(40, len(self.markers.ids))) ** 0.25
            radius = round(float(np.clip(graph.width / 75 * crowding, 1.8, 3.6)), 1)
            marks = [*marks, replace(self.markers, radius=radius)]
        return [Axes(graph, marks, clips=True), border(graph.box)]


def plane_note(context: PlotContext) -> str:
    """The panels are too small for axes, so the caption names a table's."""
    plane = context.plane
    if context.data.equal_axes or not plane.columns:
        return plane.note
    names = zip(plane.axes, ("across", "up"), strict=True)
    return caption(", ".join(f"{shortened(n, 24)} {way}" for n, way in names if n), plane.note)


def model_names(context: PlotContext, finding: Finding) -> tuple[str, str]:
    """Of the model and of the pinned one. Their settings now are not those of an old finding."""
    if is_stale(context, finding):
        return "the model", "the pinned model"
    pinned = context.pinned
    return described(context, pinned), f"pinned: {described(pinned, context)}" if pinned else ""
