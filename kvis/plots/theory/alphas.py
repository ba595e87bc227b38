"""Each training point's α, slack and role."""

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.ledger import Ledger
from kvis.plots.subject import Subject
from kvis.plots.text import caption
from kvis.plots.theory.dual import INSIDE, ON, OUTSIDE, WRONG, Dual, why_no_dual


def alpha_columns(subject: Subject, dual: Dual) -> dict[str, Array]:
    return {
        "point": dual.rows + 1,
        "y": dual.y,
        "α": dual.alpha,
        "y·f(x)": dual.y * dual.f,
        "slack ξ": dual.slack,
        "role": dual.roles,
    }


def draw_alphas(subject: Subject) -> Ledger:
    if hint := why_no_dual(subject):
        return Ledger(hint=hint)
    data, dual = subject.data, Dual.of(subject)
    columns, (title, downwards) = alpha_columns(subject, dual), subject.viewpoint.order
    ranks = np.unique(columns.get(title, dual.rows), return_inverse=True)[1]
    order = np.argsort(-ranks if downwards else ranks, kind="stable")
    on, inside, outside = (np.isin(dual.roles, r).sum() for r in (ON, (INSIDE, WRONG), OUTSIDE))
    return Ledger(
        caption=caption(
            subject.pair_note, f"{on:,} on the margin, {inside:,} inside, {outside:,} outside"
        ),
        columns={name: values[order] for name, values in columns.items()},
        ids=data.ids[dual.rows[order]],
        labels=data.y[dual.rows[order]],
        order=(title, downwards),
        lit=subject.lit[0],
    )
