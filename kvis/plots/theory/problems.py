"""The problem that a kernel classifier solves: the SVM's, logistic regression's or ridge's."""

from dataclasses import replace

import numpy as np

from kvis.models.fitted import NO_SPACE
from kvis.models.logistic import LogisticSettings
from kvis.models.rfm import RfmSettings
from kvis.models.ridge import RidgeSettings
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing
from kvis.plots.regression.mathematics import (
    Problem,
    primal_and_dual,
    ridge_problem,
    written_solution,
)
from kvis.plots.regression.terms import TrainingTerms
from kvis.plots.text import caption, shortened
from kvis.plots.theory.cards import card_drawing, scaling
from kvis.plots.theory.dual import draw_mathematics, signs_note, why_not_yet

_PRIMAL = (
    r"\min_{w,\,b}\;\; \frac{1}{2}\Vert w\Vert^2 + C\,\Sigma_i\, \log(1 + e^{-y_i f(x_i)})",
    r"f(x) = \langle w, \varphi(x)\rangle - b",
)
_DUAL = (
    r"\max_{\alpha}\;\; C\,\Sigma_i\, H(\alpha_i / C) - \frac{1}{2}\,\Sigma_{i,j}\, "
    r"\alpha_i \alpha_j\, y_i y_j\, k(x_i, x_j)",
    r"0 \leq \alpha_i \leq C,\;\; \Sigma_i\, \alpha_i y_i = 0",
)
_ROUNDING = 1e-6  # of α/C


def draw_class_mathematics(context: PlotContext) -> Drawing:
    settings = context.settings
    if context.fitted and not context.fitted.has_space:
        return Drawing(hint=NO_SPACE)
    if not isinstance(settings, LogisticSettings | RidgeSettings | RfmSettings):
        return draw_mathematics(context)
    if hint := why_not_yet(context):
        return Drawing(hint=hint)
    if isinstance(settings, RidgeSettings | RfmSettings):
        terms, c = pair_terms(context, context.labels), "αᵢ"
        cards, gap, said = ridge_problem(context, settings.penalty, terms, definite=True)
    else:
        terms, c = pair_terms(context, context.pair), "αᵢ yᵢ"
        cards, gap, said = logistic_problem(settings.C, terms)
        name = shortened(context.data.classes[context.pair[1]], 16)
        among = ", among these two classes" * (len(context.labels) > 2)
        said.append(("Probability", f"P({name}) = 1/(1 + exp(−f(x))){among}"))
    statements = [scaling(context), *said, *written_solution(context, terms, c)]
    others = "0 for the other classes" * (not terms.y.all())
    return card_drawing(context, cards, gap, statements, caption(signs_note(context), others))


def pair_terms(context: PlotContext, among: tuple[int, ...]) -> TrainingTerms:
    """Of the training points in these classes. y is ±1 in the pair's classes, and 0 in others."""
    data, expansion, pair = context.data, context.expansion, context.pair
    assert context.fitted
    assert expansion
    rows, c = np.flatnonzero(~context.held_out & np.isin(data.y, among)), np.zeros(len(data))
    c[np.searchsorted(data.ids, expansion.keys)] = expansion.c
    y = np.select([data.y[rows] == label for label in pair], [-1.0, 1.0])
    f = context.fitted.classifier.between(context.scores_of(rows), *pair)
    return TrainingTerms(rows, y, c[rows], f, expansion.bias, None, 0)


def logistic_problem(C: float, terms: TrainingTerms) -> Problem:
    """The dual is that of Keerthi, Duan, Shevade and Poo (2005). H is the entropy of a coin.

    Newton's steps pass outside the dual's bounds, where it has no value.
    """
    half, shares = terms.squared_norm / 2, terms.y * terms.c / C
    primal = [half, C * float(np.logaddexp(0, -terms.y * terms.f).sum())]
    both = np.append(shares, 1 - shares)
    entropy = -float(both[both > 0] @ np.log(both[both > 0]))
    cards, gap = primal_and_dual(_PRIMAL, primal, _DUAL, [C * entropy, -half], definite=True)
    if both.min() < -_ROUNDING:
        unknown = replace(cards[1], value=None, terms="α is still out of bounds")
        cards, gap = (cards[0], unknown), None
    said = [
        ("Entropy", "H(p) = −p log p − (1 − p) log(1 − p)"),
        ("Optimum", "αᵢ/C is the probability of the wrong class at point i"),
    ]
    return cards, gap, said
