"""The confusion matrix, the scores of each class, and ROC curves, as pictures."""

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.marks import Chart, Charts, Grid, LegendEntry, Line
from kvis.plots.metrics import CLASS_SCORES, area_under
from kvis.plots.text import caption, shortened

_UNIT_SQUARE = Extent(-0.02, 1.02, -0.02, 1.02)


def draw_confusion(context: PlotContext) -> Grid:
    if context.fitted is None or not len(context.data):
        return Grid(hint=context.hint)
    metrics = context.metrics
    names = tuple(context.data.classes[label] for label in metrics.labels)
    counts = metrics.confusion
    return Grid(
        caption=metrics.note,
        axes=("predicted", "true"),
        rows=names,
        columns=names,
        texts=tuple(tuple(f"{count:,}" for count in row) for row in counts.tolist()),
        shades=counts / counts.sum(axis=1, keepdims=True).clip(min=1),
        paints=tuple(metrics.labels.tolist()),
        labels=tuple(metrics.labels.tolist()) if context.kind == "images" else (),
        picked=context.viewpoint.cell,
    )


def draw_class_scores(context: PlotContext) -> Grid:
    if context.fitted is None or not len(context.data):
        return Grid(hint=context.hint)
    metrics = context.metrics
    scores, sizes = metrics.class_scores, metrics.confusion.sum(axis=1)
    return Grid(
        caption=metrics.note,
        rows=tuple(context.data.classes[label] for label in metrics.labels),
        columns=(*CLASS_SCORES, context.kind),
        texts=tuple(
            (*("–" if np.isnan(score) else f"{score:.1%}" for score in row), f"{size:,}")
            for row, size in zip(scores, sizes, strict=True)
        ),
        shades=np.pad(np.nan_to_num(scores) ** 3 * 0.7, ((0, 0), (0, 1))),
        paints=tuple(metrics.labels.tolist()),
    )


def draw_roc(context: PlotContext) -> Charts:
    if context.fitted is None or not len(context.data):
        return Charts(hint=context.hint)
    metrics = context.metrics
    if not metrics.rocs:
        return Charts(hint="A ROC curve needs points of two classes to test on.")
    chance = Line(np.array([(0.0, 0), (1, 1)]), "muted", dashed=True, opacity=0.7)
    lines = [Line(_corners(curve), label, width=2) for label, curve in metrics.rocs.items()]
    legend = (
        LegendEntry(f"{shortened(context.data.classes[c])}, AUC {area_under(curve):.3f}", "line", c)
        for c, curve in metrics.rocs.items()
    )
    return Charts(
        caption=caption("each class against the rest" if len(lines) > 1 else "", metrics.note),
        legend=tuple(legend),
        across="False positive rate",
        charts=(Chart("True positive rate", (chance, *lines), _UNIT_SQUARE, square=True),),
    )


def _corners(curve: Array) -> Array:
    """Without the places in the middle of a level or an upright run."""
    inside_a_run = (curve[:-2] == curve[2:]).any(axis=1)
    return curve[np.r_[True, ~inside_a_run, True]]
