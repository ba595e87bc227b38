"""The points in the order of how odd they are, and the training points with their α."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.table import TablePicture
from kvis.plots.theory.dual import point_table, why_no_dual, why_not_yet

INSIDE, ON, OUTSIDE = "inside", "on the boundary", "outside"
ODDNESS = "oddness = −f(x), without a point’s own term"


def oddness_of(context: PlotContext, rows: Array, f: Array) -> Array:
    """−f at these rows, without each point's own term α k(x, x).

    f itself ranks training points badly. An outlier's own term lifts it, often exactly to the
    boundary, where it ties with every other support vector whose α is under 1.
    """
    expansion, own = context.expansion, np.zeros(len(context.data))
    if not expansion:
        return -f
    _, known, terms = np.intersect1d(context.data.ids, expansion.keys, return_indices=True)
    own[known] = (expansion.c * expansion.kernel.diagonal(expansion.vectors))[terms]
    return own[rows] - f


def draw_ranking(context: PlotContext) -> TablePicture:
    if hint := why_not_yet(context):
        return TablePicture(hint=hint)
    rows = np.arange(len(context.data))
    f = context.scores_of(rows)[0]
    oddness = oddness_of(context, rows, f)
    ranks = np.argsort(np.argsort(-oddness, kind="stable")) + 1
    sides = np.char.add(
        np.where(f < 0, OUTSIDE, INSIDE), np.where(context.held_out, ", held out", "")
    )
    columns: dict[str, Array] = {
        "rank": ranks,
        "point": rows + 1,
        "oddness": oddness,
        "f(x)": np.where(np.abs(f) < 1e-9, 0.0, f),  # on the boundary it is 0 but for rounding
        "side": sides,
    }
    if context.viewpoint.order[0] not in columns:
        context = replace(context, viewpoint=replace(context.viewpoint, order=("rank", False)))
    meaning = ODDNESS if context.expansion else "oddness = −f(x)"
    said = f"{(f < 0).sum():,} of {len(f):,} outside · {meaning}"
    return point_table(context, rows, columns, said)


@dataclass(frozen=True, eq=False)
class OneClassDual:
    """f(x) = Σ αᵢ k(xᵢ, x) − b, with 0 ≤ α ≤ 1 and Σα = νn, as in LIBSVM."""

    rows: Array  # of the data: the training points
    alpha: Array
    f: Array
    bias: float
    tolerance: float

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        data, expansion, rows = context.data, context.expansion, np.flatnonzero(~context.held_out)
        assert expansion
        alpha = np.zeros(len(data))
        alpha[np.searchsorted(data.ids, expansion.keys)] = expansion.c
        tolerance = max(getattr(context.svm_settings, "tol", 0), 1e-9 * abs(expansion.bias))
        return cls(rows, alpha[rows], context.scores_of(rows)[0], expansion.bias, tolerance)

    @cached_property
    def squared_norm(self) -> float:
        return float(self.alpha @ (self.f + self.bias))

    @cached_property
    def slack(self) -> Array:
        return (-self.f).clip(min=0) + 0.0

    @cached_property
    def roles(self) -> Array:
        return np.select([self.f < 0, self.f <= self.tolerance], [OUTSIDE, ON], INSIDE)

    @property
    def counts(self) -> str:
        return ", ".join(f"{(self.roles == role).sum():,} {role}" for role in (ON, OUTSIDE, INSIDE))

    @property
    def columns(self) -> dict[str, Array]:
        numbers = {"point": self.rows + 1, "α": self.alpha, "f(x)": self.f, "slack ξ": self.slack}
        return numbers | {"role": self.roles}


def draw_novelty_alphas(context: PlotContext) -> TablePicture:
    if hint := why_no_dual(context):
        return TablePicture(hint=hint)
    dual = OneClassDual.of(context)
    return point_table(context, dual.rows, dual.columns, dual.counts)
