"""One pair's SVM problem with every quantity of the textbook, for f(x) = ⟨w, φ(x)⟩ − b."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.models.contracts import Problem
from kvis.models.svm.settings import SvmSettings
from kvis.plots.context import MOST_POINTS_DRAWN, PlotContext
from kvis.plots.table import TablePicture
from kvis.plots.text import caption

OUTSIDE, ON, INSIDE, WRONG = "outside", "on the margin", "inside", "inside, wrong side"


def why_no_dual(context: PlotContext) -> str:
    if not context.fitted:
        return context.hint
    if not isinstance(context.settings, SvmSettings):
        return "This view is of the support vector machine. Choose it in the Model menu."
    training = (~context.held_out).sum()
    if training > max(context.most_examined, MOST_POINTS_DRAWN):
        return f"With {training:,} training points, this is worked out when training rests."
    return ""


@dataclass(frozen=True, eq=False)
class Dual:
    rows: Array  # of the data: the pair's training points
    y: Array  # ±1
    alpha: Array
    price: Array  # C, times the class's weight
    f: Array
    bias: float
    tolerance: float

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        data, settings, expansion = context.data, context.settings, context.expansion
        assert context.fitted
        assert expansion
        assert isinstance(settings, SvmSettings)
        training = ~context.held_out
        rows = np.flatnonzero(training & np.isin(data.y, context.pair))
        alpha = np.zeros(len(data))
        alpha[np.searchsorted(data.ids, expansion.keys)] = np.abs(expansion.c)
        weights = settings.weights(Problem(data.X[:0], data.y[training], rows, data.classes))
        are_all_shown = len(context.shown) == len(data)
        scores = context.scores[:, rows] if are_all_shown else context.scores_of(rows)
        return cls(
            rows,
            np.where(data.y[rows] == context.pair[1], 1, -1),
            alpha[rows],
            settings.C * weights[data.y[rows]],
            context.fitted.model.between(scores, *context.pair),
            expansion.bias,
            settings.tol,
        )

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.price).any())

    @cached_property
    def squared_norm(self) -> float:
        """Σ αᵢ αⱼ yᵢ yⱼ k(xᵢ, xⱼ), which is ‖w‖² if the kernel is definite."""
        return float((self.alpha * self.y) @ (self.f + self.bias))

    @property
    def slack(self) -> Array:
        """A point on the margin is short of it only by the solver's tolerance."""
        slack = (1 - self.y * self.f).clip(min=0)
        return np.where(self.roles == ON, 0, slack)

    @cached_property
    def roles(self) -> Array:
        reach = self.y * self.f
        is_on = np.abs(reach - 1) <= max(self.tolerance, 1e-9)
        is_right = (self.f > 0) == (self.y > 0)
        return np.select([is_on, reach > 1, is_right], [ON, OUTSIDE, INSIDE], WRONG)

    @property
    def extremes(self) -> tuple[float, float]:
        """b⁺ and b⁻: the least ⟨w, φ(x)⟩ in the positive class, and the most in the negative."""
        along = self.f + self.bias
        return float(along[self.y > 0].min()), float(along[self.y < 0].max())

    @property
    def penalty(self) -> float:
        return 0.0 if self.is_hard else float(self.price @ (1 - self.y * self.f).clip(min=0))

    @property
    def primal(self) -> float:
        """The hard margin has no slack, so w is first stretched until every point is clear."""
        if not self.is_hard:
            return self.squared_norm / 2 + self.penalty
        clear = (self.extremes[0] - self.extremes[1]) / 2
        return self.squared_norm / 2 / clear**2 if clear > 0 else np.inf

    @property
    def dual(self) -> float:
        return float(self.alpha.sum()) - self.squared_norm / 2

    @property
    def gap(self) -> float:
        gap = self.primal - self.dual
        return 0.0 if abs(gap) <= 1e-11 * abs(self.dual) else gap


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
    """Each training point's α, slack and role."""
    if hint := why_no_dual(context):
        return TablePicture(hint=hint)
    data, dual = context.data, Dual.of(context)
    columns, (title, downwards) = alpha_columns(context, dual), context.viewpoint.order
    ranks = np.unique(columns.get(title, dual.rows), return_inverse=True)[1]
    order = np.argsort(-ranks if downwards else ranks, kind="stable")
    on, inside, outside = (np.isin(dual.roles, r).sum() for r in (ON, (INSIDE, WRONG), OUTSIDE))
    counts = f"{on:,} on the margin, {inside:,} inside, {outside:,} outside"
    return TablePicture(
        caption=caption(context.pair_note, counts),
        columns={name: values[order] for name, values in columns.items()},
        ids=data.ids[dual.rows[order]],
        labels=data.y[dual.rows[order]],
        order=(title, downwards),
        lit=context.lit[0],
    )
