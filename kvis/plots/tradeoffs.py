"""The ROC and precision-recall curves: what each threshold on f(x) catches, and at what price."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.plots.context import PlotContext
from kvis.plots.extent import UNIT_SQUARE, Graph
from kvis.plots.items import Item, Polygon
from kvis.plots.marks import Chart, Charts, LegendEntry, Line
from kvis.plots.metrics import area_under, average_precision
from kvis.plots.placing import Obstacles
from kvis.plots.shapes import circle, tagged
from kvis.plots.text import caption, shortened, text_width
from kvis.plots.threshold import NEEDS_TWO, THRESHOLDS, threshold_text

HANDLE_RADIUS = 6.5  # pixels
_TAG_SIZE, _TAG_ROW = 11, 15  # pixels


@dataclass(frozen=True, eq=False, kw_only=True)
class Tradeoff(Charts):
    """With two classes, it lists the places on its curve at which the threshold can stop."""

    stops: Array = field(default_factory=lambda: np.empty((0, 2)))  # from the highest threshold
    gaps: Array = field(default_factory=lambda: np.empty((0, 2)))  # as `Metrics.gaps`

    def stop_of(self, threshold: float) -> int:
        return int((self.gaps[:, 0] > threshold).sum())

    def threshold_at(self, stop: int) -> float:
        """The model's own if that stops there; else the roundest number well inside the gap."""
        low, high = self.gaps[stop].tolist()
        if low <= 0 < high:
            return 0.0
        beyond = 0.1 * float(max(abs(self.gaps[0, 0]), abs(self.gaps[-1, 1]))) or 0.1
        low = high - beyond if low == -math.inf else low
        high = low + beyond if high == math.inf else high
        middle, digits = (low + high) / 2, -math.ceil(math.log10(max(-low, high)))
        while abs(round(middle, digits) - middle) > 0.4 * (high - low):
            digits += 1
        return float(np.clip(round(middle, digits), THRESHOLDS.low, THRESHOLDS.high))


def draw_roc(context: PlotContext) -> Tradeoff:
    if hint := _why_not(context, "A ROC curve"):
        return Tradeoff(hint=hint)
    chance = Line(np.array([(0.0, 0), (1, 1)]), "muted", dashed=True, opacity=0.7)
    return _tradeoff(
        context,
        context.metrics.rocs,
        [chance],
        ("False positive rate", "True positive rate"),
        lambda curve: f"AUC {area_under(curve):.3f}",
        _corners,
    )


def draw_precision_recall(context: PlotContext) -> Tradeoff:
    if hint := _why_not(context, "A precision-recall curve"):
        return Tradeoff(hint=hint)
    curves = context.metrics.precision_recalls
    # Guessing has the precision of naming every point, which is the class's share.
    chances = [
        Line(np.array([(0, curve[-1, 1]), curve[-1]]), label, dashed=True, opacity=0.5)
        for label, curve in curves.items()
    ]
    return _tradeoff(
        context,
        curves,
        chances,
        ("Recall", "Precision"),
        lambda curve: f"average precision {average_precision(curve):.3f}",
        lambda curve: _corners(_stairs(curve)),
    )


def _why_not(context: PlotContext, curve: str) -> str:
    if context.fitted is None or not len(context.data):
        return context.hint or f"{curve} needs a model."
    return "" if context.metrics.rocs else f"{curve} needs points of two classes to test on."


def _tradeoff(
    context: PlotContext,
    curves: Mapping[int, Array],
    chances: list[Line],
    axes: tuple[str, str],
    summary: Callable[[Array], str],
    outline: Callable[[Array], Array],
) -> Tradeoff:
    assert context.fitted
    metrics, names = context.metrics, context.data.classes
    lines = *chances, *(Line(outline(curve), label, width=2) for label, curve in curves.items())
    legend = tuple(
        LegendEntry(f"{shortened(names[label])}, {summary(curve)}", "line", label)
        for label, curve in curves.items()
    )
    legend += (LegendEntry("chance", "dashes", "muted"),)
    if not context.fitted.has_two_classes:
        return Tradeoff(
            caption=caption("each class against the rest", metrics.note),
            advice=NEEDS_TWO,
            legend=legend,
            across=axes[0],
            charts=(Chart(axes[1], lines, UNIT_SQUARE, square=True),),
        )
    (stops,), gaps = curves.values(), metrics.gaps
    now, own = (stops[(gaps[:, 0] > threshold).sum()] for threshold in (context.threshold, 0))
    rates = [f"{name.lower()} {rate:.1%}" for name, rate in zip(axes, now.tolist(), strict=True)]
    if not metrics.predicted.max() > context.labels[0]:  # and so there is no precision
        rates = [f"nothing is taken for {shortened(names[context.labels[1]], 12)}"]
    texts = f"threshold {threshold_text(context.fitted)}", *reversed(rates)
    handle = partial(_handle, now, own if context.threshold else None, texts, lines)
    return Tradeoff(
        caption=caption(context.threshold_note, metrics.note),
        advice="drag the dot",
        legend=legend + (LegendEntry("own threshold", "support"),) * bool(context.threshold),
        across=axes[0],
        charts=(Chart(axes[1], lines, UNIT_SQUARE, square=True, notes=(handle,)),),
        stops=stops,
        gaps=gaps,
    )


def _handle(
    place: Array, own: Array | None, texts: tuple[str, ...], lines: Sequence[Line], graph: Graph
) -> Iterator[Item]:
    """A dot at the threshold, with its figures as near to it as the lines allow."""
    at = graph.to_pixels(place)
    half = np.array([max(text_width(t, _TAG_SIZE) for t in texts), _TAG_ROW * len(texts)]) / 2
    corner, size = np.array(graph.box[:2]), np.array(graph.box[2:])
    if (2 * half < size).all():
        obstacles = Obstacles(graph.box).add(at, HANDLE_RADIUS + 4)
        for line in lines:
            obstacles.add_line(graph.to_pixels(line.places))
        ends = zip(corner + half + 1, corner + size - half - 1, strict=True)
        spots = grid_points(*(np.linspace(low, high, 14) for low, high in ends))
        x, y = obstacles.place(spots[np.linalg.norm(spots - at, axis=1).argsort()], half)
        for row, text in enumerate(texts):
            middle = np.array([x, y - half[1] + (row + 0.5) * _TAG_ROW])
            yield from tagged(middle, text, "muted" if row else "accent", _TAG_SIZE)
    if own is not None:
        ring = circle(graph.to_pixels(own), 4.6)
        yield from (Polygon(ring, "paper"), Line(ring, "muted", 1.3))
    yield Polygon(circle(at, HANDLE_RADIUS + 1.5), "paper")
    yield Polygon(circle(at, HANDLE_RADIUS), "accent")


def _stairs(curve: Array) -> Array:
    """Each gain of recall at the precision that it ends with: the area is the average precision."""
    return np.column_stack([np.repeat(curve[:, 0], 2)[:-1], np.repeat(curve[:, 1], 2)[1:]])


def _corners(curve: Array) -> Array:
    """Without repeated places, or those in the middle of a level or an upright run."""
    curve = curve[np.r_[True, np.diff(curve, axis=0).any(axis=1)]]
    before, after = np.sign(curve[1:-1] - curve[:-2]), np.sign(curve[2:] - curve[1:-1])
    inside_a_run = (before == after).all(axis=1) & ~before.all(axis=1)
    return curve[np.r_[True, ~inside_a_run, True]]
