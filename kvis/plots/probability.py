"""A classifier's probabilities over the input plane, in place of its f."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import NO_CLASS, TONES
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.legend import contour_entry
from kvis.plots.marks import Field, Line, Map
from kvis.plots.regression.contours import Contours
from kvis.plots.text import caption, shortened
from kvis.plots.threshold import percent

CHOICES = {"band": "Show f(x)", "probability": "Show probability"}
_LEVELS = 0.1, 0.25, 0.5, 0.75, 0.9
_COUPLED_SIDE = 144  # of the grid, as coupling solves a linear system at each node


def shows_probability(context: PlotContext) -> bool:
    is_wanted = context.viewpoint.uncertainty == "probability"
    return bool(is_wanted and context.fitted and context.fitted.has_probabilities)


def shown_chances(context: PlotContext, scores: Array) -> tuple[Array, Array]:
    """The likeliest class, and a probability: the second's of two classes, or else its own."""
    assert context.fitted
    model, has_value = context.fitted.classifier, ~np.isnan(scores).any(axis=0)
    p = model.probabilities(np.nan_to_num(scores))
    assert p is not None
    likeliest = np.where(has_value, model.labels[p.argmax(axis=0)], NO_CLASS)
    return likeliest, np.where(has_value, p[1] if len(p) == 2 else p.max(axis=0), np.nan)


@dataclass(frozen=True, eq=False)
class Chances:
    """On a grid. The boundary is the model's decision, which need not be the likeliest class."""

    name: str
    p: Array  # as `shown_chances` has it
    field: Field
    contours: Contours
    boundary: Array

    @classmethod
    def of(cls, context: PlotContext, extent: Extent, side: int) -> Self:
        fitted, count = context.fitted, len(context.labels)
        assert fitted
        winners, leads, likeliest, p = context.on_grid(
            extent,
            side if count == 2 else min(side, _COUPLED_SIDE),
            lambda scores: (*fitted.decide(scores), *shown_chances(context, scores)),
        )
        # The tint rises evenly from where all classes are equally likely to certainty.
        strength = np.abs(2 * p - 1) if count == 2 else (count * p - 1) / (count - 1)
        steps = np.round(np.nan_to_num(strength).clip(0, 1) * (TONES - 1)).astype(int)
        levels = [] if any(context.plane.levels) else [x for x in _LEVELS if count == 2 or x >= 0.5]
        second = shortened(context.data.classes[context.labels[1]], 16)
        return cls(
            f"P({second})" if count == 2 else "P(likeliest class)",
            p,
            Field(extent, likeliest * TONES + steps),
            Contours([(x, percent(x)) for x in levels], regions.contours(extent, p, levels)),
            regions.boundary(fitted.classifier, extent, winners, leads),
        )


def with_probabilities(context: PlotContext, picture: Map, side: int) -> Map:
    chances = Chances.of(context, picture.extent, side)
    return replace(
        picture,
        caption=caption("tint = probability", picture.caption),
        field=chances.field,
        lines=(
            Line(chances.contours.flat, opacity=0.35, kind="contours"),
            Line(chances.boundary, width=2, kind="boundary"),
        ),
        overlays=(partial(chances.contours.numbers, picture.points.places),)
        * context.shows("contours"),
        legend=(*picture.legend, contour_entry(chances.name)),
    )
