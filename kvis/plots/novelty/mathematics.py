"""The problem that the one-class SVM solves, with its present numbers."""

from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing
from kvis.plots.novelty.points import Shares
from kvis.plots.novelty.ranking import OneClassDual
from kvis.plots.text import figure
from kvis.plots.theory.cards import Card, Gap, card_drawing, is_scaled, scaling
from kvis.plots.theory.dual import NOT_DEFINITE, why_no_dual
from kvis.plots.theory.weights import MOST_WRITTEN, Weights, vector

_PRIMAL = (
    r"\min_{w,\,b,\,\xi}\;\; \frac{1}{2}\Vert w\Vert^2 + \Sigma_i\, \xi_i - \nu n\, b",
    r"\langle w, \varphi(x_i)\rangle \geq b - \xi_i,\;\; \xi_i \geq 0",
)
_DUAL = (
    r"\max_{\alpha}\;\; -\frac{1}{2}\,\Sigma_{i,j}\, \alpha_i \alpha_j\, k(x_i, x_j)",
    r"0 \leq \alpha_i \leq 1,\;\; \Sigma_i\, \alpha_i = \nu n",
)


def objectives(dual: OneClassDual) -> Gap:
    half = dual.squared_norm / 2
    return Gap(half + float(dual.slack.sum() - dual.alpha.sum() * dual.bias), -half)


def draw_novelty_mathematics(context: PlotContext) -> Drawing:
    if hint := why_no_dual(context):
        return Drawing(hint=hint)
    assert context.expansion
    dual, weights = OneClassDual.of(context), Weights.of(context)
    gap, b, definite = objectives(dual), dual.bias, context.expansion.kernel.definite
    terms = (
        f"{figure(-gap.dual)} + {figure(float(dual.slack.sum()))} "
        f"{'+' if b < 0 else '−'} {figure(abs(b) * dual.alpha.sum())}"
    )
    known = (gap.primal, terms) if definite else (None, "")
    cards = Card("PRIMAL", *_PRIMAL, *known), Card("DUAL", *_DUAL, gap.dual)
    said = [scaling(context), ("Points", dual.counts)]
    if shares := Shares.of(context):
        said.append(("Shares", str(shares)))
    if definite:
        norm, count = max(0.0, dual.squared_norm) ** 0.5, len(context.expansion.c)
        w = vector(weights.w, MOST_WRITTEN) if weights else f"Σ αᵢ φ(xᵢ), {count:,} terms"
        distance = f"     b/‖w‖ = {figure(b / norm)}" if norm else ""
        said.append(("Weights", f"w = {w}     ‖w‖ = {figure(norm)}{distance}"))
    said += [("", "below, x is the scaled point")] * is_scaled(context)
    sum_of_terms = f"Σ αᵢ k(xᵢ, x) {'+' if b < 0 else '−'} {figure(abs(b))} = 0"
    said.append(("Boundary", weights.equation if weights else sum_of_terms))
    note = NOT_DEFINITE * (not definite)
    return card_drawing(context, cards, gap if definite else None, said, note)
