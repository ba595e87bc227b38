"""The points as every view of regression marks them, and their key."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import shade, value_tones
from kvis.data.values import ValueSet
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.legend import SUPPORT
from kvis.plots.marks import Field, LegendEntry, Line, Points, segments
from kvis.plots.text import figure, shortened

_ROUNDING = 1e-9  # of the largest value
_MOST_RESIDUALS, _CROWD = 400, 500


def values_of(context: PlotContext) -> ValueSet:
    assert isinstance(context.data, ValueSet)
    return context.data


def value_name(context: PlotContext) -> str:
    return context.data.schema.label or "value"


def tube_of(context: PlotContext) -> float | None:
    return context.fitted.regressor.tube if context.fitted else None


def is_crowded_draft(context: PlotContext) -> bool:
    """Then fine marks, which the points mostly hide, wait until the hand stops."""
    return context.is_draft and len(context.shown) > _CROWD


def tolerance_of(context: PlotContext) -> float:
    """How far from the tube's edge the solver may leave a point that belongs on it."""
    largest = float(np.abs(context.data.targets).max(initial=0))
    return max(getattr(context.svm_settings or context.settings, "tol", 0), _ROUNDING * largest)


def value_points(context: PlotContext) -> Points:
    """Only a model with a tube has rings. Ridge rests on every point, so they would say nothing."""
    points, tube = context.points, tube_of(context)
    if tube is None:
        return replace(points, support=points.faint)
    errors = np.abs(context.data.targets[context.shown] - context.scores[0])
    return replace(points, bounded=points.support & (errors > tube + tolerance_of(context)))


def value_field(context: PlotContext, extent: Extent, f: Array) -> Field:
    return Field(extent, value_tones(values_of(context).shares(f)))


def residual_lines(ground: Array, values: Array, f: Array) -> Line:
    """Upright lines from f to the values, over these places of the floor or of a line.

    In a crowd only the longest are drawn, as the markers would hide the others.
    """
    longest = np.arange(len(f))
    if len(f) > _MOST_RESIDUALS:
        longest = np.sort(np.argpartition(-np.abs(values - f), _MOST_RESIDUALS)[:_MOST_RESIDUALS])
    ends = (np.column_stack([ground[longest], heights[longest]]) for heights in (f, values))
    opacity = float(np.clip(11 / max(1, len(f)) ** 0.5, 0.2, 0.8))
    return Line(segments(*ends), "muted", opacity=opacity, kind="slacks")


def held_out_entries(context: PlotContext) -> list[LegendEntry]:
    return [LegendEntry("held out", "held_out", shade(0.5))] if context.held_out.any() else []


def value_legend(
    context: PlotContext, *, with_scale: bool = True, with_tube: bool = True
) -> tuple[LegendEntry, ...]:
    entries: list[LegendEntry] = []
    if with_scale:
        low, high = (figure(end, 3) for end in values_of(context).value_range)
        name = shortened(value_name(context), 16)
        entries += LegendEntry(f"{name}:  {low}", "none"), LegendEntry(high, "ramp")
    entries += held_out_entries(context)
    if tube_of(context) is not None and not with_tube:
        entries.append(SUPPORT)
    elif tube_of(context) is not None:
        entries.append(replace(SUPPORT, text="support vector on the tube"))
        entries.append(LegendEntry("outside the tube", "bounded", kind="rings"))
    return tuple(entries)
