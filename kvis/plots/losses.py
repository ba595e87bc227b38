"""The hinge and the log loss side by side, with the points on the loss that the model minimises."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import MOST_POINTS_DRAWN, PlotContext
from kvis.plots.extent import Extent
from kvis.plots.hiding import plainer
from kvis.plots.items import Markers
from kvis.plots.legend import HELD_OUT, SUPPORT, class_entries
from kvis.plots.markers import styles
from kvis.plots.marks import Chart, Charts, LegendEntry, Line, Points
from kvis.plots.text import caption, figure

_NODES = 241
_LEAST_REACH = 2.5  # of the axis, each way


@dataclass(frozen=True)
class Loss:
    title: str
    of: Callable[[Array], Array]  # from m = y·f(x), with y = ±1


HINGE = Loss("Hinge loss", lambda m: np.maximum(0, 1 - m))
LOG = Loss("Log loss", lambda m: np.logaddexp(0, -m))
# By `Model.loss_name`. Between two classes the cross-entropy is the log loss.
LOSSES = {
    "hinge loss": HINGE,
    "log loss": LOG,
    "cross-entropy": LOG,
    "perceptron loss": Loss("Perceptron loss", lambda m: np.maximum(0, -m)),
    "one-hot squared error": Loss("Squared error", lambda m: np.square(1 - m)),
}


def draw_losses(context: PlotContext) -> Charts:
    if context.fitted is None or not len(context.data):
        return Charts(hint=context.hint)
    model, data, pair = context.fitted.classifier, context.data, context.pair
    own, among = LOSSES.get(model.loss_name), np.isin(data.y, pair)
    rows = data.sample(min(MOST_POINTS_DRAWN, context.most_examined), among)
    if not (own and len(rows)):
        charts = tuple(_chart(loss, _extent(np.zeros(1), HINGE)) for loss in (HINGE, LOG))
        why = "" if own else "this model minimises no loss of y·f(x)"
        return Charts(caption=why, legend=_LEGEND, across="y·f(x)", charts=charts)
    f = model.between(context.scores_of(rows), *pair)
    m, held_out = np.where(data.y[rows] == pair[1], f, -f), context.held_out[rows]
    support = np.isin(data.ids[rows], context.expansion.keys if context.expansion else [])
    support, none = support & model.has_margins, np.zeros(len(rows), dtype=bool)
    places = np.column_stack([m, own.of(m)])
    points = Points(places, data.y[rows], data.ids[rows], held_out, support, none, none)
    points = plainer(points, context.viewpoint.hidden)
    markers, extent = Markers(places, styles(points), points.radius, points.ids), _extent(m, own)
    parts = (context.training_word, ~held_out), ("held out", held_out)
    means = (f"{figure(places[part, 1].mean(), 3)} {name}" for name, part in parts if part.any())
    return Charts(
        caption=caption(
            context.pair_note,
            f"mean {own.title.lower()}: {', '.join(means)}",
            f"of {len(rows):,} of the {among.sum():,}" if len(rows) < among.sum() else "",
        ),
        legend=(
            *(
                entry
                for entry in class_entries(context, pair)
                if entry.paint in pair or entry.text.endswith(":")
            ),
            *[HELD_OUT] * bool(held_out.any()),
            *[SUPPORT] * bool(support.any()),
            *_LEGEND,
        ),
        across="y·f(x)",
        charts=tuple(
            _chart(loss, extent, markers if loss is own else None)
            for loss in dict.fromkeys((HINGE, LOG, own))
        ),
    )


_LEGEND = (LegendEntry("1 for an error", "dashes", "muted"),)


def _extent(m: Array, own: Loss) -> Extent:
    """All charts share it, so that their curves compare."""
    ends = np.array([min(-_LEAST_REACH, 1.06 * m.min()), max(_LEAST_REACH, 1.06 * m.max())])
    top = max(HINGE.of(ends).max(), 1.06 * own.of(m).max())
    return Extent(float(ends[0]), float(ends[1]), -0.05 * top, float(top))


def _chart(loss: Loss, extent: Extent, markers: Markers | None = None) -> Chart:
    left, right, _, top = extent
    bend = np.linspace(max(left, -6), min(right, 6), _NODES)
    m = np.unique(np.r_[np.linspace(left, right, _NODES), bend, 0, 1])
    curve = np.column_stack([m, np.where(loss.of(m) <= top, loss.of(m), np.nan)])
    errors = Line(np.array([(left, 1), (0, 1), (0, 0), (right, 0)]), "muted", dashed=True)
    if not markers:
        return Chart(loss.title, (errors, Line(curve, width=1.6, opacity=0.75)), extent)
    lines = errors, Line(curve, "accent", 2)
    return Chart(f"{loss.title}, this model’s", lines, extent, marks=(markers,))
