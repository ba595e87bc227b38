"""The errors against the number of features, over three of the models that they belong to."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import axis_names, dots, grid_lines
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, log_ticks
from kvis.plots.findings import drawn
from kvis.plots.generalisation.panels import Panel, plane_note
from kvis.plots.items import Axes, Drawing, Hotspot, Item, Mark, Polygon, Size
from kvis.plots.marks import LegendEntry, Line
from kvis.plots.shapes import border, circle, segment
from kvis.plots.text import NAME_SIZE, Label, caption, figure
from kvis.studies.base import Finding
from kvis.studies.double_descent import DoubleDescent

_NAME = DoubleDescent.name
_TRAINING = "negative"
_LETTERS = "abc"


def draw_double_descent(context: PlotContext) -> Drawing:
    finding = context.findings.get(_NAME)
    if not finding:
        return drawn(context, _NAME, _lay_out, Drawing())
    panel = Panel.of(context, finding, context.data.rows_of(finding.arrays["ids"]))
    legend = [LegendEntry("test", "line", "accent"), LegendEntry("training", "line", _TRAINING)]
    legend += [LegendEntry("test without the ridge", "dashes", "muted")] * _has_ridge(finding)
    advice = "click the curve to see a model"
    picture = Drawing(advice=advice, legend=(*legend, *panel.legend), least=(480, 330))
    lay_out = partial(_lay_out, panel, context.viewpoint.feature_count)
    picture = drawn(context, _NAME, lay_out, picture)
    return replace(picture, caption=caption(picture.caption, plane_note(context)))


def _has_ridge(finding: Finding) -> bool:
    assert isinstance(finding.study, DoubleDescent)
    return finding.study.ridge > 0


def shown_models(finding: Finding, wanted: int | None) -> tuple[list[int], int | None]:
    """Places in `features`: the first minimum, m = n and the last; and the one that is wanted.

    The minimum is that without the ridge, so that a ridge changes the same three models. The
    wanted one stands in for the first or the last, whichever is on its side of n.
    """
    counts, test = finding.arrays["features"], finding.arrays["errors"][:, 3]
    peak = int(counts.searchsorted(len(finding.arrays["ids"])))
    places = [int(np.nan_to_num(test[:peak], nan=np.inf).argmin()), peak, len(counts) - 1]
    if wanted is None:
        return places, None
    chosen = int(np.abs(np.log(counts / wanted)).argmin())
    places[1 + np.sign(chosen - peak)] = chosen
    return places, chosen


def _lay_out(panel: Panel, wanted: int | None, finding: Finding, size: Size) -> Iterator[Item]:
    arrays, room = finding.arrays, (size[0] - 16) / 3
    height = min(panel.height_for(room - 10), 0.36 * size[1])
    counts, errors = arrays["features"], arrays["errors"]
    graph = Graph(60, 8, size[0] - 74, size[1] - height - 88, _extent(counts, errors), 60)
    xs = np.log10(counts)
    ys = np.log10(errors.clip(min=10**graph.extent.bottom))
    yield from _chart(graph, finding, xs, ys)

    places, chosen = shown_models(finding, wanted)
    for column, place in enumerate(places):
        small = panel.graph((13 + column * room, size[1] - height - 4, room - 10, height))
        if np.isnan(errors[place, 0]) or not arrays["heights"].size:
            yield border(small.box)
            continue
        heights = arrays["heights"][place]
        winners = arrays["winners"][place] if panel.has_classes else heights
        marks = panel.field(winners, heights, np.tanh(np.abs(heights) / 1.3))
        yield from panel.items(small, [*marks, Line(panel.outline(winners, heights), width=1.5)])
        paint, middle = "accent" if place == chosen else "ink", small.left + small.width / 2
        title = f"{_LETTERS[column]}:  m = {counts[place]:,}"
        yield Label(middle, small.top - 25, title, NAME_SIZE, paint, bold=True)
        yield Label(middle, small.top - 10, _scores(errors[place]), 11, "muted", room=room - 6)
        if place == chosen:
            yield border(small.box, "accent", 2)
        spot = graph.to_pixels(np.array([xs[place], ys[place, 0]]))
        yield Polygon(circle(spot, 8), paint)
        yield Label(spot[0], spot[1] - 0.5, _LETTERS[column], 11, "paper", bold=True)

    across = graph.to_pixels(np.column_stack([xs, xs]))[:, 0]
    edges = [graph.left, *(across[1:] + across[:-1]) / 2, graph.left + graph.width]
    for place in np.flatnonzero(np.isfinite(errors[:, 0])).tolist():
        x, count = across[place], int(counts[place])
        rule = [segment((x, graph.top), (x, graph.top + graph.height), paint="accent", opacity=0.5)]
        tip = f"m = {count:,}: {_scores(errors[place])}; training MSE {figure(errors[place, 1], 2)}"
        box = edges[place], graph.top, edges[place + 1] - edges[place], graph.height
        yield Hotspot(box, tip, shows=rule.copy, looks={"feature_count": count})


def _scores(errors: Array) -> str:
    wrong = "" if np.isnan(errors[2]) else f", {errors[2]:.1%} wrong"
    return f"test MSE {figure(errors[0], 2)}{wrong}"


def _extent(counts: Array, errors: Array) -> Extent:
    """In powers of ten. The training error falls to rounding, so the test errors set the range."""
    known = errors[:, (0, 3)]
    known = np.log10(known[known > 1e-300])
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    low = np.floor(low - 0.4)
    left, right = np.log10(counts[[0, -1]]).tolist()
    return Extent(left - 0.06, right + 0.06, float(low), float(high + 0.1 * max(2, high - low)))


def _chart(graph: Graph, finding: Finding, xs: Array, ys: Array) -> Iterator[Item]:
    extent, peak = graph.extent, np.log10(len(finding.arrays["ids"]))
    up = log_ticks(*extent[2:], graph.height / 30)
    up = [(y, f"≤ {text}" if y == extent.bottom else text) for y, text in up]
    at = {"bottom": log_ticks(*extent[:2], graph.width / 44), "left": up}
    test, training, _, unridged = (np.column_stack([xs, y]) for y in ys.T)
    marks: list[Mark] = [grid_lines(graph, at)]
    marks.append(Line(np.array([(peak, y) for y in extent[2:]]), "muted"))
    if _has_ridge(finding):
        marks.append(Line(unridged, "muted", 1.3, dashed=True, opacity=0.8))
    marks += Line(training, _TRAINING, 1.8), Line(test, "accent", 2.2)
    yield Axes(graph, [*marks, dots(graph, test, 2.6, "accent")], at)
    yield from axis_names(graph, "Fourier features m", "squared error")
    x = graph.to_pixels(np.array([peak, 0]))[0]
    text = f"m = n = {len(finding.arrays['ids'])}"
    yield Label(x + 14, graph.top + 9, text, NAME_SIZE, "muted", align="left")
