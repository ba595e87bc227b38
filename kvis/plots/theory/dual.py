"""One pair's SVM problem with every quantity of the textbook, for f(x) = ⟨w, φ(x)⟩ − b."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import Linear
from kvis.models.contracts import Problem
from kvis.models.svm.model import SvmModel
from kvis.models.svm.single import SingleMachine
from kvis.plots.context import MOST_POINTS_DRAWN, PlotContext
from kvis.plots.items import Drawing
from kvis.plots.table import TablePicture
from kvis.plots.text import caption, figure, shortened
from kvis.plots.theory.cards import Card, Gap, Statement, card_drawing, is_scaled, scaling
from kvis.plots.theory.weights import MOST_WRITTEN, Weights, tidy_bias, vector

OUTSIDE, ON, INSIDE, WRONG = "outside", "on the margin", "inside", "inside, wrong side"
_SOFT = (
    r"\min_{w,\,b,\,\xi}\;\; \frac{1}{2}\Vert w\Vert^2 + C\,\Sigma_i\, \xi_i",
    r"y_i\,(\langle w, \varphi(x_i)\rangle - b) \geq 1 - \xi_i,\;\; \xi_i \geq 0",
    r"0 \leq \alpha_i \leq C,\;\; \Sigma_i\, \alpha_i y_i = 0",
)
_HARD = (
    r"\min_{w,\,b}\;\; \frac{1}{2}\Vert w\Vert^2",
    r"y_i\,(\langle w, \varphi(x_i)\rangle - b) \geq 1",
    r"\alpha_i \geq 0,\;\; \Sigma_i\, \alpha_i y_i = 0",
)
_DUAL = (
    r"\max_{\alpha}\;\; \Sigma_i\, \alpha_i - \frac{1}{2}\,\Sigma_{i,j}\, "
    r"\alpha_i \alpha_j\, y_i y_j\, k(x_i, x_j)"
)
# In LIBSVM's scaling, which is n times that of Schölkopf, Smola, Williamson and Bartlett (2000).
_NU_PRIMAL = (
    r"\min_{w,\,b,\,\xi,\,\rho}\;\; \frac{1}{2}\Vert w\Vert^2 + \Sigma_i\, \xi_i - \nu n\, \rho",
    r"y_i\,(\langle w, \varphi(x_i)\rangle - b) \geq \rho - \xi_i,\;\; \xi_i \geq 0",
)
_NU_DUAL = (
    _DUAL.replace(r"\Sigma_i\, \alpha_i - ", "-"),
    r"0 \leq \alpha_i \leq 1,\;\; \Sigma_i\, \alpha_i y_i = 0,\;\; \Sigma_i\, \alpha_i = \nu n",
)
_KINDS = ("α", "dual"), ("slack", "slacks")  # of a table's columns, by how their titles start
_VISIBLE_GAP = 5e-5  # of the primal: the least that is shown as more than 0.00%
OTHER_ROWS = (
    "This view needs the problem that your SVM solved, but it was fitted on other rows or with "
    "sample weights. Press Train to fit a copy to these rows."
)
NOT_DEFINITE = "the kernel is not definite: there is no w, and no bound"


def why_not_yet(context: PlotContext) -> str:
    """For a view that needs f at every training point."""
    if not context.fitted:
        return context.hint
    training = (~context.held_out).sum()
    if training > max(context.most_examined, MOST_POINTS_DRAWN):
        return f"With {training:,} training points, this is worked out when training rests."
    return ""


def why_no_dual(context: PlotContext) -> str:
    if not context.fitted or context.svm_settings:
        return why_not_yet(context)
    if isinstance(context.fitted.model, SvmModel | SingleMachine) and context.is_foreign:
        return OTHER_ROWS
    return "This view is of the support vector machine. Choose it in the Model menu."


@dataclass(frozen=True, eq=False)
class Dual:
    rows: Array  # of the data: the pair's training points
    y: Array  # ±1
    alpha: Array
    price: Array  # C, times the class's weight
    f: Array
    bias: float
    tolerance: float
    rho: float | None = None  # of ν-SVC, whose α, f and b are here divided by it

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        data, settings, expansion = context.data, context.svm_settings, context.expansion
        assert context.fitted
        assert expansion
        assert settings
        training = ~context.held_out
        rows = np.flatnonzero(training & np.isin(data.y, context.pair))
        alpha = np.zeros(len(data))
        alpha[np.searchsorted(data.ids, expansion.keys)] = np.abs(expansion.c)
        weights = settings.weights(Problem(data.X[:0], data.y[training], rows, data.classes))
        are_all_shown = len(context.shown) == len(data)
        scores = context.scores[:, rows] if are_all_shown else context.scores_of(rows)
        y, shares = np.where(data.y[rows] == context.pair[1], 1, -1), weights[data.y[rows]]
        f = context.fitted.classifier.between(scores, *context.pair)
        price, model, r = settings.C * shares, context.fitted.model, None
        if isinstance(model, SvmModel) and model.r is not None:  # ν-SVC is C-SVC with C = 1/r
            r = float(model.r[model.pair(*context.pair)])
            price = np.full(len(rows), 1 / r if r else alpha.max())
        return cls(rows, y, alpha[rows], price, f, expansion.bias, settings.tol, r)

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
    def meets_tolerance(self) -> bool:
        """Whether each α suits its point's role, as it does when the solver has ended."""
        is_short = np.isin(self.roles, (INSIDE, WRONG)) & (self.alpha < self.price * (1 - 1e-9))
        return not (is_short | ((self.roles == OUTSIDE) & (self.alpha > 0))).any()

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
        return Gap(self.primal, self.dual).size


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
    dual = Dual.of(context)
    on, inside, outside = (np.isin(dual.roles, r).sum() for r in (ON, (INSIDE, WRONG), OUTSIDE))
    counts = f"{on:,} on the margin, {inside:,} inside, {outside:,} outside"
    said = caption(context.pair_note, counts)
    return point_table(context, dual.rows, alpha_columns(context, dual), said)


def point_table(
    context: PlotContext, rows: Array, columns: dict[str, Array], said: str
) -> TablePicture:
    """Of these rows of the data, in the order that the viewpoint asks for."""
    data, (title, downwards) = context.data, context.viewpoint.order
    ranks = np.unique(columns.get(title, rows), return_inverse=True)[1]
    order = np.argsort(-ranks if downwards else ranks, kind="stable")
    kinds = {name: kind for name in columns for start, kind in _KINDS if name.startswith(start)}
    left_out = [name for name, kind in kinds.items() if not context.shows(kind)]
    return TablePicture(
        caption=said,
        kinds=frozenset(kinds.values()),
        columns={name: values[order] for name, values in columns.items() if name not in left_out},
        ids=data.ids[rows[order]],
        labels=context.task.paints(data, rows[order]),
        order=(title, downwards),
        lit=context.lit[0],
    )


def draw_mathematics(context: PlotContext) -> Drawing:
    """The primal and the dual problem with their present values, and the solution written out."""
    if hint := why_no_dual(context):
        return Drawing(hint=hint)
    assert context.expansion
    dual, definite = Dual.of(context), context.expansion.kernel.definite
    cards, gap = _cards(dual, definite), Gap(dual.primal, dual.dual)
    said = list(solution(context, dual))
    if dual.rho is not None:
        assert context.svm_settings
        cards, gap, said[1:1] = nu_problem(dual, float(context.svm_settings.nu), definite)
    is_explained = definite and gap.share >= _VISIBLE_GAP and dual.meets_tolerance
    is_explained &= all(map(context.shows, ("dual", "gap", "solver")))
    return card_drawing(
        context,
        cards,
        gap if definite else None,
        said,
        caption=caption(
            signs_note(context),
            "" if len(np.unique(dual.price)) == 1 else "C differs by class",
            "" if definite else NOT_DEFINITE,
            f"the gap is left by the solver's tolerance of {figure(dual.tolerance)}" * is_explained,
        ),
    )


def signs_note(context: PlotContext) -> str:
    negative, positive = (shortened(context.data.classes[label], 16) for label in context.pair)
    own = "at the model's own threshold" * bool(context.threshold)
    return caption(f"y = +1 for {positive}, −1 for {negative}", own)


def _cards(dual: Dual, definite: bool) -> tuple[Card, Card]:
    objective, constraint, bounds = _HARD if dual.is_hard else _SOFT
    half = figure(dual.squared_norm / 2)
    if not dual.is_hard:
        parts = f"{half} + {figure(dual.penalty)}"
    elif np.isinf(dual.primal):
        parts = "no b meets the constraints yet"
    else:
        parts = "w stretched to meet them" if dual.gap > 1e-6 * dual.primal else ""
    terms = f"{figure(float(dual.alpha.sum()))} − {half}"
    return (
        Card("PRIMAL", objective, constraint, dual.primal if definite else None, parts * definite),
        Card("DUAL", _DUAL, bounds, dual.dual, terms * definite),
    )


def nu_problem(
    dual: Dual, nu: float, definite: bool
) -> tuple[tuple[Card, Card], Gap, list[Statement]]:
    """The cards, gap and statements of ν-SVC, before its solution is divided by ρ."""
    rho, short = dual.rho or 0.0, (1 - dual.y * dual.f).clip(min=0)
    half, slack = rho * rho * dual.squared_norm / 2, rho * float(short.sum())
    reward = nu * len(short) * rho
    gap = Gap(half + slack - reward, -half)
    terms = f"{figure(half)} + {figure(slack)} − {figure(reward)}"
    known = (gap.primal, terms) if definite else (None, "")
    cards = Card("PRIMAL", *_NU_PRIMAL, *known), Card("DUAL", *_NU_DUAL, gap.dual)
    if not rho:
        return cards, gap, [("Margin", "ρ = 0: no margin is left at this ν. Raise it.")]
    inside, support = np.isin(dual.roles, (INSIDE, WRONG)).mean(), (dual.alpha > 0).mean()
    shares = f"{inside:.1%} inside the margin", f"ν = {100 * nu:.4g}%"
    same = f"with ν off, C = 1/ρ = {figure(1 / rho)} gives the same model"
    said = [
        ("Shares", "     ".join([*shares, f"{support:.1%} support vectors"])),
        ("Margin", f"ρ = {figure(rho)}     {same}"),
        ("", "below, and in the other views, w, b, α and ξ are divided by ρ"),
    ]
    return cards, gap, said


def solution(context: PlotContext, dual: Dual) -> Iterator[Statement]:
    assert context.expansion
    assert context.fitted
    kernel, scaler, weights = context.expansion.kernel, context.fitted.scaler, Weights.of(context)
    norm = np.sqrt(max(0, dual.squared_norm))
    if is_scaled(context) or context.shows("kernel"):  # else the formulas are in plain x
        yield scaling(context)
    if kernel.definite:
        count = len(context.expansion.c)
        w = vector(weights.w, MOST_WRITTEN) if weights else f"Σ αᵢ yᵢ φ(xᵢ), {count:,} terms"
        margin = f"     margin 2/‖w‖ = {figure(2 / norm, 5)}" if norm else ""
        yield "Weights", f"w = {w}     ‖w‖ = {figure(norm)}{margin}"
    b = tidy_bias(dual.bias)
    yield "Bias", f"b = {figure(b)}     (a book that adds b has {figure(-b)})"
    if dual.is_hard and context.shows("dual"):  # the primal gives b itself
        high, low = dual.extremes
        mean = f"(b⁺ + b⁻)/2 = {figure(round((high + low) / 2, 13))}"
        yield "", f"b⁺ = {figure(round(high, 13))}     b⁻ = {figure(round(low, 13))}     {mean}"
    if weights and is_scaled(context) and isinstance(kernel, Linear) and scaler.is_affine:
        weights = weights.unscaled(scaler)
        yield "Original units", f"w = {vector(weights.w, MOST_WRITTEN)}     b = {figure(weights.b)}"
    elif is_scaled(context):
        yield "", "below, x is the scaled point"
    sum_of_terms = f"Σ αᵢ yᵢ k(xᵢ, x) {'+' if b < 0 else '−'} {figure(abs(b))} = 0"
    yield "Boundary", weights.equation if weights else sum_of_terms
