"""Whether a model's probabilities come true: the reliability diagram, Brier score and log loss."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import dots
from kvis.plots.context import PlotContext
from kvis.plots.extent import UNIT_SQUARE, Extent, Graph
from kvis.plots.items import Item
from kvis.plots.marks import Chart, Charts, LegendEntry, Line, Paint
from kvis.plots.metrics import Metrics
from kvis.plots.shapes import rectangle
from kvis.plots.text import Label, caption, shortened, text_width
from kvis.plots.threshold import no_probabilities

BINS = 10
_COUNT_SIZE = 9  # pixels


@dataclass(frozen=True, eq=False)
class Calibration:
    """Of the points whose classes the model knows. The bins are equally wide, from 0 to 1."""

    counts: Array  # (BINS,)
    predicted: Array  # each bin's mean probability; NaN in an empty one
    observed: Array  # the share of its points for which the prediction came true
    brier: float
    log_loss: float

    @classmethod
    def of(cls, metrics: Metrics) -> Self | None:
        """With two classes p is the second's probability, and with more the likeliest class's.

        The Brier score (Brier, 1950) is the mean of Σₖ (pₖ − [y = k])², halved for two classes.
        The log loss is the mean of −log p_y. Both are as in sklearn.metrics, which also keeps p
        above the rounding of 1.
        """
        model, known = metrics.model, metrics.model.knows(metrics.y)
        chances = model.probabilities(metrics.scores[:, known]) if known.any() else None
        if chances is None:
            return None
        is_true, has_two = model.labels[:, None] == metrics.y[known], len(model.labels) == 2
        about = 1 if has_two else chances.argmax(axis=0), np.arange(known.sum())
        bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], chances[about])
        counts = np.bincount(bins, minlength=BINS)
        predicted, observed = (
            np.bincount(bins, values[about], BINS) / np.where(counts, counts, np.nan)
            for values in (chances, is_true)
        )
        brier = np.square(chances - is_true).sum(axis=0).mean() / (2 if has_two else 1)
        log_loss = -np.log(chances[is_true].clip(min=np.finfo(float).eps)).mean() + 0.0
        return cls(counts, predicted, observed, float(brier), float(log_loss))


def draw_calibration(context: PlotContext) -> Charts:
    if context.fitted is None or not len(context.data):
        return Charts(hint=context.hint)
    if not context.fitted.has_probabilities:
        return Charts(hint=no_probabilities(context.fitted))
    metrics = context.metrics
    if not (found := Calibration.of(metrics)):
        return Charts(hint="None of the points to test on is of a class that the model knows.")
    paint: Paint = "accent"
    across, up = "Highest probability", "Share that is right"
    if context.fitted.has_two_classes:
        paint, name = context.labels[1], shortened(context.data.classes[context.labels[1]], 12)
        across, up = f"Probability of {name}", f"Share that is {name}"
    places = np.column_stack([found.predicted, found.observed])[found.counts > 0]
    ideal = Line(np.array([(0.0, 0), (1, 1)]), "muted", dashed=True, opacity=0.7)
    lines, spots = (ideal, Line(places, paint, 1.6)), (partial(_spots, places, paint),)
    bars = tuple(
        rectangle(((index + 0.04) / BINS, 0, 0.92 / BINS, count), paint, 0.55)
        for index, count in enumerate(found.counts.tolist())
        if count
    )
    extent = Extent(*UNIT_SQUARE[:2], 0, max(4, 1.14 * found.counts.max()))
    counts, unknown = (partial(_counts, found.counts),), len(metrics.y) - found.counts.sum()
    return Charts(
        caption=caption(
            f"Brier score {found.brier:.3g}",
            f"log loss {found.log_loss:.3g}",
            metrics.note,
            f"without {unknown:,} of classes that the model lacks" if unknown else "",
        ),
        advice="" if context.held_out.any() else "hold some out for a fair test",
        legend=(
            LegendEntry("this model", "line", paint),
            LegendEntry("perfectly calibrated", "dashes", "muted"),
        ),
        across=across,
        charts=(
            Chart(up, lines, UNIT_SQUARE, square=True, notes=spots),
            Chart(f"{context.kind.capitalize()} in the bin", (), extent, True, bars, counts),
        ),
    )


def _spots(places: Array, paint: Paint, graph: Graph) -> Iterator[Item]:
    yield from dots(graph, places, 3.4, paint).items


def _counts(counts: Array, graph: Graph) -> Iterator[Item]:
    """Over each bar, and upright where they would not fit side by side."""
    tops = graph.to_pixels(np.column_stack([(np.arange(BINS) + 0.5) / BINS, counts]))
    is_wide = text_width(f"{counts.max():,}", _COUNT_SIZE) > graph.width / BINS
    for (x, y), count in zip(tops.tolist(), counts.tolist(), strict=True):
        if count and is_wide:
            yield Label(x, y - 3, f"{count:,}", _COUNT_SIZE, "ink", 90, "left")
        elif count:
            yield Label(x, y - 7, f"{count:,}", _COUNT_SIZE, "ink")
