"""The boundaries of many resamples over their mean, and the error as a bar of two parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.findings import drawn
from kvis.plots.generalisation.panels import Panel, model_names, plane_note
from kvis.plots.items import Box, Drawing, Hotspot, Item, Mark, Size
from kvis.plots.marks import LegendEntry, Line
from kvis.plots.regions import signed_leads
from kvis.plots.shapes import rectangle
from kvis.plots.text import NAME_SIZE, Label, caption, figure, fitted
from kvis.studies.base import Finding
from kvis.studies.bias_variance import PARTS, BiasVariance

_NAME = BiasVariance.name
_MOST_MARKERS = 200
_ROW, _TITLE = 21, 24  # pixels
_MEANINGS = (
    "How far the resamples' mean prediction is from the test points.",
    "How far the resamples' predictions are from their mean.",
    "The mean test error of the resamples, which is the sum of the two.",
)


def draw_bias_variance(context: PlotContext) -> Drawing:
    finding = context.findings.get(_NAME)
    if not finding:
        return drawn(context, _NAME, _lay_out, Drawing())
    panel = Panel.of(context, finding, context.data.sample(_MOST_MARKERS, ~context.held_out))
    each = LegendEntry(f"each resample’s {panel.outline_name}", "line", "accent")
    is_alone = len(finding.arrays["parts"]) == 1
    picture = Drawing(
        advice="pin the model to compare two" if is_alone else "",
        legend=(each, LegendEntry("that of their mean", "line"), *panel.legend),
        least=(300 if is_alone else 480, 250),
        most_enlarged=1.3,
    )
    lay_out = partial(_lay_out, panel, model_names(context, finding))
    picture = drawn(context, _NAME, lay_out, picture)
    return replace(picture, caption=caption(picture.caption, plane_note(context)))


def mean_verdicts(winners: Array, leads: Array) -> tuple[Array, Array]:
    """The class with the highest mean signed lead, and by how much. For two, that of the mean f."""
    labels = np.union1d(np.flatnonzero(np.bincount(winners.ravel())), (0, 1))
    means = np.array([signed_leads(label, winners, leads).mean(axis=0) for label in labels])
    second, first = np.sort(means, axis=0)[-2:]
    return labels[means.argmax(axis=0)], (first - second) / 2


def _lay_out(panel: Panel, names: tuple[str, ...], finding: Finding, size: Size) -> Iterator[Item]:
    arrays, parts = finding.arrays, finding.arrays["parts"]
    room, under = (size[0] - 8) / len(parts), 3 * _ROW + 12
    height = min(panel.height_for(room - 16), size[1] - _TITLE - under)
    top = _TITLE + (size[1] - _TITLE - under - height) / 2
    largest = float(np.nan_to_num(parts).sum(axis=1).max()) or 1.0
    for which, own in enumerate(parts):
        graph = panel.graph((12 + which * room, top, room - 16, height))
        middle, width = graph.left + graph.width / 2, min(room - 16, max(graph.width, 260))
        name = fitted(names[which], 1.4 * (room - 16), NAME_SIZE, 90)
        yield Label(middle, top - 12, name, NAME_SIZE, "ink", room=room - 16)
        heights = arrays["heights"][which]
        is_done = np.isfinite(heights).any(axis=(1, 2))
        winners = arrays["winners"][which] if panel.has_classes else heights
        marks = _overlaid(panel, winners[is_done], heights[is_done]) if is_done.any() else []
        yield from panel.items(graph, marks)
        if np.isfinite(own).all():
            box = middle - width / 2, top + height + 8, width, 3 * _ROW
            yield from _bars(box, own, largest, is_share=panel.has_classes)


def _overlaid(panel: Panel, winners: Array, heights: Array) -> list[Mark]:
    mean = mean_verdicts(winners, heights) if panel.has_classes else (heights.mean(axis=0),) * 2
    agreement = (2 * (winners == mean[0]).mean(axis=0) - 1).clip(min=0)
    opacity = min(0.8, 1.9 / len(heights) ** 0.5)
    each = (
        Line(places, "accent", opacity=opacity) for places in map(panel.outline, winners, heights)
    )
    field = panel.field(mean[0], mean[1], 0.4 * agreement)
    return [*field, *each, Line(panel.outline(*mean), width=2.2)]


def _bars(box: Box, parts: Array, largest: float, *, is_share: bool) -> Iterator[Item]:
    """A row for each part, and one where they lie end to end. All panels have one scale."""
    left, top, width, _ = box
    start, unit = left + 92, (width - 92 - 56) / largest
    rows = zip((*PARTS, "test error"), (parts * (1, 0), parts * (0, 1), parts), strict=True)
    for row, (name, (bias, variance)) in enumerate(rows):
        y, total, is_sum = top + row * _ROW, bias + variance, row == len(PARTS)
        yield Label(start - 8, y + _ROW / 2, name, NAME_SIZE, "ink", align="right", bold=is_sum)
        yield rectangle((start, y + 4, bias * unit, _ROW - 8), "ink", 0.75)
        yield rectangle((start + bias * unit, y + 4, variance * unit, _ROW - 8), "accent", 0.85)
        text, x = f"{total:.1%}" if is_share else figure(total, 3), start + total * unit + 6
        yield Label(x, y + _ROW / 2, text, NAME_SIZE, "ink", align="left", bold=is_sum, room=52)
        yield Hotspot((left, y, width, _ROW), _MEANINGS[row])
