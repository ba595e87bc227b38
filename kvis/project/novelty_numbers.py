"""The tables of numbers that are a one-class model's own."""

import numpy as np

from kvis.core.errors import KvisError
from kvis.data.images.imageset import ImageSet
from kvis.models.fitted import Fitted
from kvis.plots.context import PlotContext
from kvis.plots.novelty.lift import OriginLift
from kvis.plots.novelty.ranking import INSIDE, OUTSIDE, OneClassDual, oddness_of
from kvis.plots.theory.dual import why_not_yet
from kvis.project.point_rows import Rows, by_point, of_columns, with_ids


def ranking(context: PlotContext, fitted: Fitted) -> Rows:
    """Every point or image, the oddest first."""
    data = context.data
    f = context.scores_of(np.arange(len(data)))[0]
    oddness = oddness_of(context, np.arange(len(data)), f)
    rows = np.argsort(-oddness, kind="stable")
    count = len(data.features) if data.has_coordinates else 0
    values = np.column_stack([data.X[:, :count], context.held_out, oddness, f])[rows]
    table = by_point(context, rows, (*data.features[:count], "held out", "oddness", "f(x)"), values)
    table = with_ids(context, rows, table)
    columns = [["side", *np.where(f[rows] < 0, OUTSIDE, INSIDE).tolist()]]
    columns += [["file", *data.names[rows]]] if isinstance(data, ImageSet) else []
    ranks = "rank", *range(1, len(rows) + 1)
    return [[rank, *row, *more] for rank, row, *more in zip(ranks, table, *columns, strict=True)]


def slacks(context: PlotContext, fitted: Fitted) -> Rows:
    if why := why_not_yet(context):
        raise KvisError(why)
    return of_columns(OneClassDual.of(context).columns)


def lifted(context: PlotContext, fitted: Fitted) -> Rows:
    lift = OriginLift.of(context)
    return by_point(context, np.arange(len(context.data)), lift.axes, lift(context.inputs()))
