"""The points with the model's values: as a curve over a line, or as colours on the plane."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import grid_points
from kvis.core.palette import NO_CLASS, TONES
from kvis.plots.context import PlotContext
from kvis.plots.input_space import GRID_SIDE, with_all_points
from kvis.plots.learned_metric import with_ellipse
from kvis.plots.legend import contour_entry
from kvis.plots.marks import Field, LegendEntry, Line, Map, UncertainMap
from kvis.plots.regions import joined
from kvis.plots.regression.contours import Contours
from kvis.plots.regression.curve import BAND_PAINT, Band, Curve
from kvis.plots.regression.points import (
    is_crowded_draft,
    residual_lines,
    tube_of,
    value_field,
    value_legend,
    value_points,
    values_of,
)
from kvis.plots.text import caption, figure
from kvis.plots.theory.probe import probe_marks

_SAMPLES = 5
_SAMPLE_PAINT, _DEVIATION_PAINT = "negative", 7
_BAND, _FAINT_BAND = 0.16, 0.08  # opacities
_MOST_SLACKS = 400  # more lines would hide the tube
_DEVIATION_SIDE = 64  # of its grid; a deviation costs n times as much as a mean


def draw_value_input(context: PlotContext) -> Map:
    plane = context.plane
    picture = Map(
        hint=context.hint,
        legend=value_legend(context, with_scale=not plane.has_heights),
        extent=context.viewpoint.extent or context.around_data(0.1),
        axes=plane.axes,
        equal_axes=plane.equal_axes,
        points=value_points(context),
        levels=plane.levels,
    )
    if context.fitted:
        picture = (_with_curve if plane.has_heights else _with_field)(context, picture)
    picture = with_ellipse(context, picture)
    if probed := probe_marks(context):
        picture = replace(picture, overlays=(*picture.overlays, probed[0]), notes=probed[1:])
    said = caption(context.lit[1], *_figures(context), picture.caption, plane.note)
    return with_all_points(context, replace(picture, caption=said))


def _figures(context: PlotContext) -> Iterator[str]:
    facts = (
        {fact.key: fact.value for fact in context.fitted.model.facts()} if context.fitted else {}
    )
    if (tube := tube_of(context)) is not None:
        count = facts["n_support"]
        yield f"ε = {figure(tube, 3)}"
        yield f"{count:,} support vector{'s' * (count != 1)}"
    if (evidence := facts.get("log_evidence")) is not None:
        yield f"log evidence {figure(evidence)}"


def _with_curve(context: PlotContext, picture: Map) -> Map:
    assert context.fitted
    curve, name = Curve.of(context, picture.extent), "f(x)"
    is_prior = context.viewpoint.uncertainty == "prior" and np.isfinite(curve.f).all()
    if is_prior and (prior := context.fitted.regressor.prior(context.fitted.scaler(curve.points))):
        curve = replace(curve, f=prior[0], band=Band("± 2 s.d.", 2 * prior[1]))
        name = "mean of the prior"
    legend = LegendEntry(name, "line"), *picture.legend
    picture = replace(picture, lines=(Line(curve.at(curve.f), width=2),), legend=legend)
    if not curve.band:
        return picture
    return (_with_tube if curve.band.is_tube else _with_distribution)(context, picture, curve)


def _with_tube(context: PlotContext, picture: Map, curve: Curve) -> Map:
    assert curve.band
    half, points = curve.band.half, picture.points
    edges = joined([curve.at(curve.f - half), curve.at(curve.f + half)])
    lines = [Line(edges, BAND_PAINT, opacity=0.6, kind="margins")]
    legend = [LegendEntry(curve.band.name, "area", BAND_PAINT, _BAND + 0.08, "margins")]
    # Off a slice, a point is not measured from the curve that is drawn.
    outside = points.bounded
    if outside is not None and not context.plane.note and outside.sum() <= _MOST_SLACKS:
        (xs, values), f = points.places[outside].T, context.scores[0, outside]
        lines.append(residual_lines(xs, values, f + np.sign(values - f) * half[0]))
        legend.append(LegendEntry("slack ξ", "line", "muted", kind="slacks", width=1))
    return replace(
        picture,
        areas=tuple(curve.areas(curve.f, half, _BAND)),
        lines=(*lines, *picture.lines),
        legend=(*picture.legend, *legend),
    )


def _with_distribution(context: PlotContext, picture: Map, curve: Curve) -> Map:
    assert context.fitted
    assert curve.band
    model, half, wanted = context.fitted.regressor, curve.band.half, context.viewpoint.uncertainty
    areas = curve.areas(curve.f, half, _BAND)
    legend = [LegendEntry(curve.band.name, "area", BAND_PAINT, _BAND + _FAINT_BAND, "margins")]
    noise = getattr(context.settings, "noise", 0)  # a variance
    if noise and context.shows("margins"):
        rim = curve.areas(curve.f, np.hypot(half, 2 * noise**0.5), _FAINT_BAND)
        areas += [replace(area, kind="noise") for area in rim]
        legend.append(LegendEntry("the same, with noise", "area", BAND_PAINT, _FAINT_BAND, "noise"))
    lines = []
    if wanted in ("posterior", "prior") and np.isfinite(curve.f).all():
        X = context.fitted.scaler(curve.points)
        if (samples := model.samples(X, _SAMPLES, of_prior=wanted == "prior")) is not None:
            lines = [Line(curve.at(sample), _SAMPLE_PAINT, 1.1, opacity=0.8) for sample in samples]
            legend.append(LegendEntry("samples", "line", _SAMPLE_PAINT))
    picture = replace(
        picture,
        areas=tuple(areas),
        lines=(*lines, *picture.lines),
        legend=(*picture.legend, *legend),
    )
    choices = {
        "band": "No samples",
        "posterior": "Samples of the posterior",
        "prior": "Samples of the prior",
    }
    return UncertainMap(**vars(picture), choices=choices)


def _with_field(context: PlotContext, picture: Map) -> Map:
    data, extent = values_of(context), picture.extent
    assert context.fitted
    is_uncertain = context.fitted.deviations(data.X[:0]) is not None
    if is_uncertain and context.viewpoint.uncertainty == "deviation":
        picture = _with_deviations(context, picture)
    else:
        (f,) = context.on_grid(extent, GRID_SIDE, lambda scores: (scores[0],))
        picture = replace(picture, field=value_field(context, extent, f))
        picture = _with_contours(
            context, picture, Contours.of(extent, f, *data.value_range), "f(x)"
        )
    choices = {"band": "The mean f(x)", "deviation": "Its standard deviation"}
    return UncertainMap(**vars(picture), choices=choices) if is_uncertain else picture


def _with_deviations(context: PlotContext, picture: Map) -> Map:
    assert context.fitted
    fitted, extent, plane = context.fitted, picture.extent, context.plane
    side = max(24, round(_DEVIATION_SIDE * context.detail))
    xs, ys = extent.grid(side, side)
    if plane.is_whole:
        deviations = fitted.grid_deviations(xs, ys)
    else:
        deviations = fitted.deviations(plane.points_at(grid_points(xs, ys)))
    assert deviations is not None
    deviations = deviations.reshape(side, side)
    largest = float(np.fmax.reduce(deviations, axis=None, initial=0)) or 1.0
    steps = np.round(np.nan_to_num(deviations) / largest * (TONES - 1)).astype(int)
    tones = np.where(np.isnan(deviations), NO_CLASS * TONES, _DEVIATION_PAINT * TONES + steps)
    said = f"the tint is the s.d. of f, without noise: up to {figure(largest, 3)}"
    picture = replace(picture, field=Field(extent, tones), caption=said)
    return _with_contours(context, picture, Contours.of(extent, deviations, 0, largest), "the s.d.")


def _with_contours(context: PlotContext, picture: Map, contours: Contours, name: str) -> Map:
    if any(picture.levels):  # the field jumps between categories, and takes no value on the way
        return picture
    return replace(
        picture,
        lines=(Line(contours.flat, opacity=0.35, kind="contours"),),
        overlays=()
        if is_crowded_draft(context) or not context.shows("contours")
        else (partial(contours.numbers, picture.points.places),),
        legend=(*picture.legend, contour_entry(name)),
    )
