"""The tables of numbers that are a regression's own."""

import numpy as np

from kvis.core.errors import KvisError
from kvis.models.fitted import Fitted
from kvis.plots.context import PlotContext
from kvis.plots.regression.lift import floor_of
from kvis.plots.regression.terms import TrainingTerms, why_no_terms
from kvis.project.point_rows import Rows, by_point, of_columns, with_ids


def predictions(context: PlotContext, fitted: Fitted) -> Rows:
    data, rows = context.data, np.arange(len(context.data))
    f = context.scores_of(rows)[0]
    columns = {"held out": context.held_out, "f(x)": f, "residual": data.targets - f}
    if (deviations := fitted.deviations(context.inputs())) is not None:
        columns["deviation of f"] = deviations
    values = np.column_stack([data.X, *columns.values()])
    return with_ids(context, rows, by_point(context, rows, (*data.features, *columns), values))


def coefficients(context: PlotContext, fitted: Fitted) -> Rows:
    if not (expansion := context.expansion):
        raise KvisError("Only a kernel machine has α.")
    data, order = context.data, np.argsort(expansion.keys)
    rows, name = data.rows_of(expansion.keys), "α" if fitted.regressor.tube is None else "α − α*"
    values = np.column_stack([data.X[rows], expansion.c[order]])
    return by_point(context, rows, (*data.features, name), values)


def slacks(context: PlotContext, fitted: Fitted) -> Rows:
    if why := why_no_terms(context):
        raise KvisError(why)
    return of_columns(TrainingTerms.of(context).columns)


def lifted(context: PlotContext, fitted: Fitted) -> Rows:
    floor = floor_of(context)
    names = [name for name in floor.axes if name]
    places = floor.lift(context.inputs())[:, : len(names)]
    return by_point(context, np.arange(len(places)), names, places)
