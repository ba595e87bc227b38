"""From a grid of predictions to coloured regions and the lines between them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from contourpy import FillType, LineType, SerialContourGenerator, ZInterp

from kvis.core.arrays import Array
from kvis.core.palette import NO_CLASS, TONES
from kvis.models.contracts import Classifier
from kvis.plots.extent import Extent
from kvis.plots.marks import Field, Line


def tinted(model: Classifier, extent: Extent, winners: Array, leads: Array) -> Field:
    """The winning class's colour, at a strength of tanh(lead / c). Arrays are (rows, columns)."""
    # A margin lies at a lead of 1. A network's lead is the log of the odds, and runs higher.
    strength = np.tanh(np.fmax(leads, 0) / (1.3 if model.has_margins else 4.0))
    return Field(extent, winners * TONES + (strength * (TONES - 1)).astype(int))


def contour(extent: Extent, values: Array, levels: tuple[float, ...] = (0,)) -> Array:
    """The curves where the grid's values cross the levels, parted by rows of NaN."""
    xs, ys = np.meshgrid(*extent.grid(*values.shape[::-1]))
    tracer = SerialContourGenerator(  # `contour_generator` takes longer to set it up than it runs
        xs,
        ys,
        values,
        ~np.isfinite(values),
        corner_mask=True,
        line_type=LineType.ChunkCombinedNan,
        fill_type=FillType.OuterOffset,
        quad_as_tri=False,
        z_interp=ZInterp.Linear,
    )
    found = [tracer.lines(level)[0][0] for level in levels]
    return joined([np.asarray(places) for places in found if places is not None])


def joined(curves: list[Array]) -> Array:
    if not curves:
        return np.empty((0, 2))
    gap = np.full((1, curves[0].shape[1]), np.nan)
    return np.vstack([part for curve in curves for part in (curve, gap)][:-1])


def signed_leads(label: int, winners: Array, leads: Array) -> Array:
    """Positive just where the class wins. With two classes, the second's is f."""
    return np.where(winners == label, 1, -1) * np.abs(leads)


def boundary(model: Classifier, extent: Extent, winners: Array, leads: Array) -> Array:
    # Every border has a class other than the first on one side.
    return joined([contour(extent, signed_leads(c, winners, leads)) for c in model.labels[1:]])


def margins(model: Classifier, extent: Extent, winners: Array, leads: Array) -> Array:
    if len(model.labels) == 2:
        return contour(extent, signed_leads(model.labels[1], winners, leads), (-1, 1))
    ahead = leads.clip(min=0)
    return joined([contour(extent, signed_leads(c, winners, ahead), (1,)) for c in model.labels])


def by_side(line: Line, sides: Array) -> Iterator[Line]:
    """Each stretch in the colour of its class. There is a gap where there is none."""
    for label in np.unique(sides[sides != NO_CLASS]):
        own = sides == label
        own[1:] |= own[:-1].copy()  # reach the next node, so that no gap opens between colours
        yield replace(line, places=np.where(own[:, None], line.places, np.nan), paint=int(label))


def heights(model: Classifier, winners: Array, leads: Array) -> Array:
    """Of the decision surface: f for two classes, and otherwise the winner's lead."""
    if len(model.labels) == 2:
        return signed_leads(model.labels[1], winners, leads)
    return leads.clip(min=0)
