"""Each training point's α, slack and role."""

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.table import TablePicture
from kvis.plots.text import caption
from kvis.plots.theory.dual import INSIDE, ON, OUTSIDE, WRONG, Dual, why_no_dual


def alpha_columns(context: PlotContext, dual: Dual) -> dict[str, Array]:
    return {
        "point": dual.rows + 1,
        "y": dual.y,
        "α": dual.alpha,
        "y·f(x)": dual.y * dual.f,
        "slack ξ": dual.slack,
        "role": dual.roles,
    }


def draw_alphas(context: PlotContext) -> TablePicture:
    if hint := why_no_dual(context):
        return TablePicture(hint=hint)
    data, dual = context.data, Dual.of(context)
    columns, (title, downwards) = alpha_columns(context, dual), context.viewpoint.order
    ranks = np.unique(columns.get(title, dual.rows), return_inverse=True)[1]
    order = np.argsort(-ranks if downwards else ranks, kind="stable")
    on, inside, outside = (np.isin(dual.roles, r).sum() for r in (ON, (INSIDE, WRONG), OUTSIDE))
    return TablePicture(
        caption=caption(
            context.pair_note, f"{on:,} on the margin, {inside:,} inside, {outside:,} outside"
        ),
        columns={name: values[order] for name, values in columns.items()},
        ids=data.ids[dual.rows[order]],
        labels=data.y[dual.rows[order]],
        order=(title, downwards),
        lit=context.lit[0],
    )
