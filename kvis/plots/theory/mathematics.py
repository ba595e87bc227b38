"""The primal and the dual problem with their present values, and the solution written out."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.kernels import Linear
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing, Item, Maths, Size
from kvis.plots.shapes import rectangle
from kvis.plots.text import Label, caption, figure, shortened
from kvis.plots.theory.dual import Dual, why_no_dual
from kvis.plots.theory.weights import MOST_WRITTEN, Weights, tidy_bias, vector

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
_SCALINGS = {"standard": "(x − mean) / deviation", "range": "(x − middle) / half range"}
_CARD, _ROW, _EDGE = 124, 19, 12  # pixels
_LONGEST = 74  # characters
Statement = tuple[str, str]


def draw_mathematics(context: PlotContext) -> Drawing:
    if hint := why_no_dual(context):
        return Drawing(hint=hint)
    assert context.expansion
    dual, definite = Dual.of(context), context.expansion.kernel.definite
    said = list(solution(context, dual))
    wide, narrow = (_drawing(dual, definite, said, stacked) for stacked in (False, True))
    negative, positive = (shortened(context.data.classes[label], 16) for label in context.pair)
    return replace(
        wide,
        narrow=narrow,
        caption=caption(
            f"y = +1 for {positive}, −1 for {negative}",
            "" if len(np.unique(dual.price)) == 1 else "C differs by class",
            "" if definite else "the kernel is not definite: there is no w, and no bound",
        ),
    )


def _drawing(dual: Dual, definite: bool, said: list[Statement], stacked: bool) -> Drawing:
    statements = [
        (title * (not row), line)
        for title, text in said
        for row, line in enumerate(_wrapped(text, _LONGEST // (1 + stacked)))
    ]
    return Drawing(
        lay_out=partial(_lay_out, dual, definite, statements, stacked),
        least=(340 if stacked else 540, _cards_height(stacked) + 56 + _ROW * len(statements)),
    )


def _wrapped(text: str, most: int) -> list[str]:
    """Between its equations first."""
    parts = text.split("     ") if len(text) > most else [text]
    return [line for part in parts for line in textwrap.wrap(part, most, break_on_hyphens=False)]


def _cards_height(stacked: bool) -> int:
    return 2 * _CARD + _EDGE if stacked else _CARD


def solution(context: PlotContext, dual: Dual) -> Iterator[Statement]:
    assert context.expansion
    assert context.fitted
    assert context.study_input
    kernel, scaler, weights = context.expansion.kernel, context.fitted.scaler, Weights.of(context)
    norm, scaling = np.sqrt(max(0, dual.squared_norm)), _SCALINGS.get(context.study_input.scale)
    if scaling:
        centre, spread = vector(scaler.centre, MOST_WRITTEN), vector(scaler.spread, MOST_WRITTEN)
        yield "Scaling", f"x → {scaling} = (x − {centre}) / {spread}"
    else:
        yield "Scaling", "none: all is in the data's own units"
    if kernel.definite:
        count = len(context.expansion.c)
        w = vector(weights.w, MOST_WRITTEN) if weights else f"Σ αᵢ yᵢ φ(xᵢ), {count:,} terms"
        margin = f"     margin 2/‖w‖ = {figure(2 / norm, 5)}" if norm else ""
        yield "Weights", f"w = {w}     ‖w‖ = {figure(norm)}{margin}"
    b = tidy_bias(dual.bias)
    yield "Bias", f"b = {figure(b)}     (a book that adds b has {figure(-b)})"
    if dual.is_hard:
        high, low = dual.extremes
        mean = f"(b⁺ + b⁻)/2 = {figure(round((high + low) / 2, 13))}"
        yield "", f"b⁺ = {figure(round(high, 13))}     b⁻ = {figure(round(low, 13))}     {mean}"
    if weights and scaling and isinstance(kernel, Linear):
        weights = weights.unscaled(scaler)
        yield "Original units", f"w = {vector(weights.w, MOST_WRITTEN)}     b = {figure(weights.b)}"
    elif scaling:
        yield "", "below, x is the scaled point"
    yield "Sign", f"SMO minimises minus the dual, so the result lists {figure(-dual.dual)}"
    sum_of_terms = f"Σ αᵢ yᵢ k(xᵢ, x) {'+' if b < 0 else '−'} {figure(abs(b))} = 0"
    yield "Boundary", weights.equation if weights else sum_of_terms


def _lay_out(
    dual: Dual, definite: bool, statements: list[Statement], stacked: bool, size: Size
) -> Iterator[Item]:
    whole = min(size[0] - 2 * _EDGE, 760)
    left, width = (size[0] - whole) / 2, whole if stacked else (whole - _EDGE) / 2
    below = size[1] - _cards_height(stacked) - 56
    pitch = min(26, below / len(statements))
    top = max(2, (below - pitch * len(statements)) / 3)
    objective, constraint, bounds = _HARD if dual.is_hard else _SOFT
    half = figure(dual.squared_norm / 2)
    if not dual.is_hard:
        parts = f"{half} + {figure(dual.penalty)}"
    elif np.isinf(dual.primal):
        parts = "no b meets the constraints yet"
    else:
        parts = "w stretched to meet them" if dual.gap > 1e-6 * dual.primal else ""
    cards = (
        ("PRIMAL", objective, constraint, dual.primal, parts),
        ("DUAL", _DUAL, bounds, dual.dual, f"{figure(float(dual.alpha.sum()))} − {half}"),
    )
    for place, (title, aim, limits, value, terms) in enumerate(cards):
        number = figure(value, 6) if definite or place else "none"
        x = left + (not stacked) * place * (width + _EDGE)
        top += stacked * place * (_CARD + _EDGE)
        yield rectangle((x, top, width, _CARD), "window")
        yield Label(x + 10, top + 13, title, 10, "muted", align="left", bold=True)
        yield Maths(x + 10, top + 44, aim, 16, width - 20)
        yield Maths(x + 10, top + 80, limits, 14, width - 20, "muted")
        yield Label(x + 10, top + 105, number, 17, "accent", align="left", bold=True)
        right, room = x + width - 10, width - 110
        yield Label(right, top + 106, terms * definite, 11, "muted", align="right", room=room)

    y = top + _CARD + 22
    share = min(1, max(0, 1 - dual.dual / dual.primal)) if dual.primal > 0 else 1
    if definite:
        yield Label(left, y, "Gap", 12, "muted", align="left")
        yield Label(left + 92, y, figure(dual.gap, 3), 13, "ink", align="left", bold=True)
        yield rectangle((left + 180, y - 4, whole - 180, 8), "rule")
        yield rectangle((left + 180, y - 4, (whole - 180) * share, 8), "accent")
        yield Label(left + whole, y + 13, f"{share:.2%} of the primal", 10, "muted", align="right")
    boundary = [title for title, _ in statements].index("Boundary")
    for place, (title, text) in enumerate(statements):
        y, last = top + _CARD + 41 + (place + 0.5) * pitch, place >= boundary
        yield Label(left, y + 6, title, 12, "muted", align="left")
        yield Label(left + 92, y + 6, text, 12, "ink", align="left", bold=last, room=whole - 92)
