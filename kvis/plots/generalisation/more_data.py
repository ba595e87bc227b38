"""Test and training error against the number of training points."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import axis_names, dots, grid_lines
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, log_ticks, ticks
from kvis.plots.findings import drawn, is_stale
from kvis.plots.generalisation.panels import model_names
from kvis.plots.items import Axes, Drawing, Hotspot, Item, Mark, Polygon, Size
from kvis.plots.marks import LegendEntry, Line
from kvis.plots.shapes import segment
from kvis.plots.text import Label, caption, figure, shortened
from kvis.studies.base import Finding
from kvis.studies.more_data import MoreData

_NAME = MoreData.name
_PAINTS = "accent", "negative"
_BAND = 0.16  # its opacity


def errors_of(finding: Finding) -> Array:
    """(models, repeats, sizes, 2), in per cent or as the RMSE."""
    arrays = finding.arrays
    return arrays["rmse"] if "rmse" in arrays else 100 * arrays["error_rate"]


def draw_more_data(context: PlotContext) -> Drawing:
    finding = context.findings.get(_NAME)
    if not finding:
        return drawn(context, _NAME, _lay_out, Drawing())
    errors = errors_of(finding)
    names = zip(model_names(context, finding)[: len(errors)], _PAINTS, strict=False)
    legend = [LegendEntry(shortened(name, 56), "line", paint) for name, paint in names]
    legend.append(LegendEntry("lowest to highest test error", "area", "muted", 2 * _BAND))
    legend.append(LegendEntry("training error", "dashes", "muted"))
    advice = "pin the model to compare two" if len(errors) == 1 else ""
    picture = Drawing(advice=advice, legend=tuple(legend), least=(400, 220))
    now = 0 if is_stale(context, finding) else int((~context.held_out).sum())
    picture = drawn(context, _NAME, partial(_lay_out, now), picture)
    failed = int(np.isnan(errors[..., 0]).sum()) if finding.share == 1 else 0
    failures = f"{failed:,} of the fits failed, and are left out" if failed else ""
    return replace(picture, caption=caption(picture.caption, failures))


def _lay_out(now: int, finding: Finding, size: Size) -> Iterator[Item]:
    """`now` is the number of points that the model on show was trained on."""
    sizes, errors, is_share = (
        finding.arrays["sizes"],
        errors_of(finding),
        "rmse" not in finding.arrays,
    )
    counts = np.isfinite(errors).sum(axis=1)
    means = np.nansum(errors, axis=1) / np.where(counts, counts, np.nan)
    lows, highs = np.fmin.reduce(errors[..., 0], axis=1), np.fmax.reduce(errors[..., 0], axis=1)
    largest, highest = (float(np.nan_to_num(values).max()) for values in (means, highs))
    # One wild fit must not flatten the curves.
    xs, top = np.log10(sizes), max(1e-100, 1.05 * min(1.5 * largest, max(largest, highest)) or 1)
    extent = Extent(xs[0] - 0.04, xs[-1] + 0.04, -0.02 * top, top)
    graph = Graph(60, 8, size[0] - 78, size[1] - 46, extent, 60)
    at = {
        "bottom": log_ticks(*extent[:2], graph.width / 44),
        "left": ticks(0, top, graph.most_ticks[1]),
    }
    if len(at["bottom"]) < 3:  # the range is too short for round numbers
        at["bottom"] = [*zip(xs.tolist(), map(str, sizes.tolist()), strict=True)]
    marks: list[Mark] = [grid_lines(graph, at)]
    for mean, low, high, paint in zip(means, lows, highs, _PAINTS, strict=False):
        band = np.column_stack([np.r_[xs, xs[::-1]], np.r_[low, high[::-1]].clip(max=top)])
        if len(band := band[np.isfinite(band[:, 1])]):
            marks.append(Polygon(band, paint, _BAND))
        test, training = (np.column_stack([xs, y]) for y in mean.T)
        marks += Line(training, paint, 1.3, dashed=True), Line(test, paint, 2.2)
        marks.append(dots(graph, test, 2.8, paint))
    yield Axes(graph, marks, at)
    yield from axis_names(graph, "training points", "error, %" if is_share else "RMSE")

    def upright(count: int, opacity: float) -> Line:
        x = graph.to_pixels(np.array([np.log10(count), 0]))[0]
        return segment(
            (x, graph.top), (x, graph.top + graph.height), paint="muted", opacity=opacity
        )

    if sizes[0] < now < sizes[-1]:
        yield (line := upright(now, 1.0))
        yield Label(
            line.places[0, 0] - 6, graph.top + 9, f"now {now:,}", 12, "muted", align="right"
        )
    rules = [upright(count, 0.5) for count in sizes.tolist()]
    across = np.array([rule.places[0, 0] for rule in rules])
    edges = [graph.left, *(across[1:] + across[:-1]) / 2, graph.left + graph.width]
    for place, rule in enumerate(rules):
        found = zip(("", "pinned: "), means[:, place].tolist(), strict=False)
        unit = "%" * is_share
        tip = "; ".join(
            f"{whose}test {figure(test, 3)}{unit}, training {figure(training, 3)}{unit}"
            for whose, (test, training) in found
            if np.isfinite(test)
        )
        box = edges[place], graph.top, edges[place + 1] - edges[place], graph.height
        yield Hotspot(box, f"{sizes[place]:,} points: {tip or 'no fit'}", shows=[rule].copy)
