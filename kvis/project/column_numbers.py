"""The numbers behind the views of a table's columns, for every column."""

import numpy as np

from kvis.core.errors import KvisError
from kvis.models.fitted import Fitted
from kvis.plots.categories import columns_of
from kvis.plots.columns.dependence import curves_of
from kvis.plots.columns.importance import effect_of
from kvis.plots.columns.loadings import loadings_of
from kvis.plots.columns.weights import NOT_LINEAR, LinearWeights
from kvis.plots.context import PlotContext
from kvis.plots.findings import is_stale
from kvis.project.point_rows import Rows
from kvis.studies.base import Finding

_NOT_MEASURED = "This has not been run for the model on screen. Open it in View ▸ Explain."


def _finding(context: PlotContext, name: str) -> Finding:
    finding = context.findings.get(name)
    if finding is None or finding.share < 1 or is_stale(context, finding):
        raise KvisError(_NOT_MEASURED)
    return finding


def importance(context: PlotContext, fitted: Fitted) -> Rows:
    finding = _finding(context, "importance")
    found, names = finding.arrays["importances"], columns_of(context.data).values()
    values = np.column_stack([found.mean(axis=1), found.std(axis=1), found]).tolist()
    rows = sorted(zip(names, values, strict=False), key=lambda row: -row[1][0])
    shuffles = (f"shuffle {number + 1}" for number in range(found.shape[1]))
    titles = f"mean {effect_of(context, finding)[0]}", "standard deviation", *shuffles
    return [["column", *titles], *([name, *own] for name, own in rows)]


def dependence(context: PlotContext, fitted: Fitted) -> Rows:
    if not (curves := curves_of(context, _finding(context, "dependence"))):
        raise KvisError(_NOT_MEASURED)
    titles = [f"{name}: {curves.output}" for name in curves.classes] or [curves.output]
    rows = zip(curves.categories or curves.grid.tolist(), curves.means.T.tolist(), strict=True)
    return [[curves.column, *titles], *([value, *means] for value, means in rows)]


def weights(context: PlotContext, fitted: Fitted) -> Rows:
    if not (found := LinearWeights.of(context)):
        raise KvisError(NOT_LINEAR)
    output = found.output + f", {context.pair_note}" * bool(context.pair_note)
    effects = np.where(found.is_step, None, found.effects)  # type: ignore[call-overload]
    rows = zip(context.data.features, found.w.tolist(), effects.tolist(), strict=True)
    titles = ["feature", f"change in {output} per unit", "per standard deviation"]
    return [titles, *rows, ["intercept", found.intercept, None]]


def loadings(context: PlotContext, fitted: Fitted) -> Rows:
    used, values, titles = loadings_of(context)
    rows = zip(used.tolist(), values.T.tolist(), strict=True)
    return [["feature", *titles], *([context.data.features[n], *own] for n, own in rows)]
