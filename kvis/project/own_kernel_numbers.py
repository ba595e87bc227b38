"""The numbers behind the views of a network's own kernels."""

import numpy as np

from kvis.core.errors import KvisError
from kvis.models.fitted import Fitted
from kvis.plots.context import PlotContext
from kvis.plots.own_kernel.after import MOMENTS, outcome_of
from kvis.plots.own_kernel.curves import MEASURES, measured
from kvis.plots.own_kernel.networks import OVERFLOW, TITLES, gram_rows, why_no_network
from kvis.plots.own_kernel.tangent import kernels_between
from kvis.project.point_rows import Rows


def kernels(context: PlotContext, fitted: Fitted) -> Rows:
    """A row for each two points of the Gram matrices, whose values are not rescaled."""
    if why := why_no_network(context):
        raise KvisError(why)
    rows = gram_rows(context)
    grams, (i, j) = (
        kernels_between(context, *[context.inputs(rows)] * 2),
        np.triu_indices(len(rows)),
    )
    values = np.array([K[i, j] for each in grams.values() for K in (each.own, each.infinite)])
    if not np.isfinite(values).all():
        raise KvisError(OVERFLOW)
    titles = (TITLES[kind].lower() + whose for kind in grams for whose in ("", ", infinite"))
    columns = (rows[i] + 1).tolist(), (rows[j] + 1).tolist(), *values.tolist()
    return [["point", "other point", *titles], *zip(*columns, strict=True)]


def curves(context: PlotContext, fitted: Fitted) -> Rows:
    if why := why_no_network(context):
        raise KvisError(why)
    rows = ([int(step), *values] for step, *values in measured(context).tolist())
    return [[context.curves.step_name, *MEASURES], *rows]


def before_and_after(context: PlotContext, fitted: Fitted) -> Rows:
    both = [outcome_of(context, moment) for moment in MOMENTS]
    rows: Rows = [
        [m, o.points, o.error, o.support, o.alignment] for m, o in zip(MOMENTS, both, strict=True)
    ]
    return [["training", "fitted on", both[0].error_name, "support vectors", "alignment"], *rows]
