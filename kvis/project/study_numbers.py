"""The findings of studies, as tables."""

from typing import Any

import numpy as np

from kvis.core.errors import KvisError
from kvis.models.fitted import Fitted
from kvis.plots.context import PlotContext
from kvis.plots.findings import is_stale
from kvis.plots.suspects import draw_suspects
from kvis.project.point_rows import Rows
from kvis.studies.base import Finding
from kvis.studies.bias_variance import PARTS
from kvis.studies.double_descent import ERRORS

_MODELS = "on show", "pinned"


def finding_of(context: PlotContext, name: str) -> Finding:
    finding = context.findings.get(name)
    if finding is None or is_stale(context, finding):
        raise KvisError("This study has not been run on these points. Open it in View ▸ Studies.")
    return finding


def double_descent(context: PlotContext, fitted: Fitted) -> Rows:
    found = finding_of(context, "double-descent").arrays
    columns = (found[name].tolist() for name in ("features", "errors", "seeds"))
    rows = (
        [count, *(None if np.isnan(error) else error for error in errors), seed]
        for count, errors, seed in zip(*columns, strict=True)
        if np.isfinite(errors[0])
    )
    return [["features", *ERRORS, "seed of the median"], *rows]


def bias_variance(context: PlotContext, fitted: Fitted) -> Rows:
    parts = finding_of(context, "bias-variance").arrays["parts"].tolist()
    rows = ([_MODELS[n], *own, sum(own)] for n, own in enumerate(parts) if np.isfinite(own).all())
    return [
        ["model", *PARTS, "test MSE" if context.data.task == "regress" else "error rate"],
        *rows,
    ]


def more_data(context: PlotContext, fitted: Fitted) -> Rows:
    found = finding_of(context, "more-data").arrays
    key, name = ("rmse", "RMSE") if "rmse" in found else ("error_rate", "error rate")
    errors, sizes = found[key], found["sizes"].tolist()
    rows: Rows = [
        [_MODELS[model], repeat + 1, sizes[place], *errors[model, repeat, place].tolist()]
        for model, repeat, place in np.argwhere(np.isfinite(errors[..., 0])).tolist()
    ]
    return [["model", "repeat", "points", f"test {name}", f"training {name}"], *rows]


def suspects(context: PlotContext, fitted: Fitted) -> Rows:
    """As their view lists them."""
    shown, data = draw_suspects(context), context.data
    if not (found := shown.found):
        raise KvisError(f"{shown.hint} It is in View ▸ Explain.")
    columns: dict[str, Any] = {"value": found.labels, "suggested": found.suggested}
    if data.task == "regress":
        columns["error in σ"] = found.sureness
    else:
        label, suggested = (np.array(data.classes)[c.astype(int)] for c in columns.values())
        columns = {"label": label, "suggested": suggested}
        columns |= {"P(label)": found.chances, "P(suggested)": found.sureness}
    columns["decision"] = shown.states
    cells = zip(shown.rows, *(column.tolist() for column in columns.values()), strict=True)
    rows: Rows = [[rank, data.row_name(row), *rest] for rank, (row, *rest) in enumerate(cells, 1)]
    return [["rank", "row", *columns], *rows]
