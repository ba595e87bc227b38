"""A kernel regression's training points with their coefficients, and the table of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.models.svm.settings import SvmSettings
from kvis.plots.context import PlotContext
from kvis.plots.regression.points import tolerance_of, tube_of
from kvis.plots.table import TablePicture
from kvis.plots.theory.dual import point_table, why_no_dual, why_not_yet

INSIDE, ON, ABOVE, BELOW = "inside the tube", "on the tube", "above the tube", "below the tube"
_NO_SUM = "This view is of a kernel model. Choose the SVM, ridge or the Gaussian process."


def why_no_terms(context: PlotContext) -> str:
    if context.is_foreign:
        return why_no_dual(context)
    return why_not_yet(context) or ("" if context.expansion else _NO_SUM)


@dataclass(frozen=True, eq=False)
class TrainingTerms:
    """f(x) = Σ cᵢ k(xᵢ, x) − b. For an SVR, c = α − α*."""

    rows: Array  # of the data
    y: Array
    c: Array
    f: Array
    bias: float
    tube: float | None
    tolerance: float

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        data, expansion, rows = context.data, context.expansion, np.flatnonzero(~context.held_out)
        assert expansion
        c = np.zeros(len(data))
        c[np.searchsorted(data.ids, expansion.keys)] = expansion.c
        f = (
            context.scores[0, rows]
            if len(context.shown) == len(data)
            else context.scores_of(rows)[0]
        )
        tube, tolerance = tube_of(context), tolerance_of(context)
        return cls(rows, data.targets[rows], c[rows], f, expansion.bias, tube, tolerance)

    @cached_property
    def residuals(self) -> Array:
        return self.y - self.f

    @cached_property
    def squared_norm(self) -> float:
        """Σ cᵢ cⱼ k(xᵢ, xⱼ), which is ‖w‖² if the kernel is definite."""
        return float(self.c @ (self.f + self.bias))

    @cached_property
    def beyond(self) -> Array:
        """|y − f| − ε, which is negative inside the tube."""
        return np.abs(self.residuals) - (self.tube or 0)

    @cached_property
    def roles(self) -> Array:
        cases = np.abs(self.beyond) <= self.tolerance, self.beyond < 0, self.residuals > 0
        return np.select(cases, [ON, INSIDE, ABOVE], BELOW)

    @property
    def counts(self) -> str:
        on, inside = (int((self.roles == role).sum()) for role in (ON, INSIDE))
        return f"{on:,} on the tube, {len(self.y) - on - inside:,} outside, {inside:,} inside"

    @property
    def columns(self) -> dict[str, Array]:
        point, residuals = {"point": self.rows + 1}, {"y − f(x)": self.residuals}
        if self.tube is None:
            return point | {"α": self.c, "y": self.y, "f(x)": self.f} | residuals
        alphas = {"α": self.c.clip(min=0), "α*": (-self.c).clip(min=0) + 0.0}
        slack = np.where(self.beyond > self.tolerance, self.beyond, 0)
        return point | alphas | residuals | {"slack ξ": slack, "role": self.roles}


def draw_value_alphas(context: PlotContext) -> TablePicture:
    """Each training point's coefficient and residual, and for an SVR its slack and role."""
    if hint := why_no_terms(context):
        return TablePicture(hint=hint)
    terms = TrainingTerms.of(context)
    said = (
        "every point counts, in proportion to its residual" if terms.tube is None else terms.counts
    )
    if context.fitted and context.fitted.model.is_iterated:
        said = f"f is a sum over {len(context.fitted.model.support_keys):,} centres"
    if terms.tube is None and isinstance(context.settings, SvmSettings):
        said = "the support vectors of a LIBSVM model, whose file holds neither y nor ε"
    return point_table(context, terms.rows, terms.columns, said)
