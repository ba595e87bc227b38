"""The tables of numbers behind the learned metric and the random networks."""

import numpy as np

from kvis.core.errors import KvisError
from kvis.models.fitted import Fitted
from kvis.plots.context import PlotContext
from kvis.plots.learned_metric import NO_METRIC, metric_of
from kvis.plots.regression.random_networks import CURVES, EDGES, Draws, why_no_networks
from kvis.project.point_rows import Rows


def metric(context: PlotContext, fitted: Fitted) -> Rows:
    if (M := metric_of(context)) is None:
        raise KvisError(NO_METRIC)
    names, values = context.data.features, np.column_stack([M.diagonal() / np.trace(M), M])
    rows = ([name, *row] for name, row in zip(names, values.tolist(), strict=True))
    return [["feature", "share of the weight", *names], *rows]


def _draws(context: PlotContext) -> Draws:
    if why := why_no_networks(context):
        raise KvisError(why)
    return Draws.of(context)


def random_networks(context: PlotContext, fitted: Fitted) -> Rows:
    draws, kinds = _draws(context), ("network", "sample of the process")
    titles = (f"{kind} {number}" for kind in kinds for number in range(1, CURVES + 1))
    values = np.vstack([draws.xs, draws.mean, draws.deviation, draws.networks, draws.samples])
    return [[context.plane.axes[0], "mean", "deviation", *titles], *values.T.tolist()]


def histograms(context: PlotContext, fitted: Fitted) -> Rows:
    draws, edges = _draws(context), EDGES.tolist()
    titles = "width", "gap", "from, in s.d.", "to, in s.d.", "share of the networks"
    rows = (
        [draws.probe, each.width, each.gap, *bin]
        for each in draws.histograms
        for bin in zip(edges, edges[1:], each.shares.tolist(), strict=False)
    )
    return [[context.plane.axes[0], *titles], *rows]
