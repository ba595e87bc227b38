"""The problem that a kernel regression solves, with its present numbers."""

from collections.abc import Iterator

import numpy as np

from kvis.kernels import Linear
from kvis.models.gp import GpModel
from kvis.models.large_ridge.model import LargeRidge
from kvis.models.rfm import RfmSettings
from kvis.models.ridge import RidgeSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing
from kvis.plots.regression.points import value_name
from kvis.plots.regression.terms import TrainingTerms, why_no_terms
from kvis.plots.text import caption, figure, shortened
from kvis.plots.theory.cards import Card, Gap, Statement, card_drawing, is_scaled, scaling
from kvis.plots.theory.dual import NOT_DEFINITE, why_no_dual
from kvis.plots.theory.weights import MOST_WRITTEN, Weights, vector

_HALF_NORM, _SLACKS = r"\frac{1}{2}\Vert w\Vert^2", r"\Sigma_i\, (\xi_i + \xi_i^*)"
_IN_TUBE = (
    r"-\varepsilon - \xi_i^* \leq y_i - f(x_i) \leq \varepsilon + \xi_i,\;\; \xi, \xi^* \geq 0"
)
_QUADRATIC = r"\frac{1}{2}\, \beta^\top K \beta"
_BOX = r"\beta = \alpha - \alpha^*,\;\; 0 \leq \alpha, \alpha^* \leq C,\;\; \Sigma_i\, \beta_i = 0"
_DUAL = r"\max_{\alpha,\,\alpha^*}\;\; y^\top \beta"
_EPSILON_SVR = (
    rf"\min_{{w,\,b,\,\xi}}\;\; {_HALF_NORM} + C\,{_SLACKS}",
    rf"{_DUAL} - \varepsilon\,\Sigma_i\, |\beta_i| - {_QUADRATIC}",
    _BOX,
)
_NU_SVR = (
    rf"\min_{{w,\,b,\,\xi,\,\varepsilon}}\;\; {_HALF_NORM} + C\,(n\nu\varepsilon + {_SLACKS})",
    rf"{_DUAL} - {_QUADRATIC}",
    rf"{_BOX},\;\; \Sigma_i\, |\beta_i| \leq Cn\nu",
)
_RIDGE_PRIMAL = (
    r"\min_{w}\;\; \Sigma_i\, (y_i - f(x_i))^2 + \lambda \Vert w\Vert^2",
    r"f(x) = \langle w, \varphi(x)\rangle + \bar{y}",
)
_RIDGE_DUAL = (
    r"\max_{\alpha}\;\; \lambda\,(2\alpha^\top (y - \bar{y})"
    r" - \alpha^\top (K + \lambda I)\,\alpha)",
    r"\alpha = (K + \lambda I)^{-1} (y - \bar{y})",
)
_AT_OPTIMUM = "yᵢ − f(xᵢ) = λαᵢ     "
_IN_SPAN = (
    r"w = \Sigma_{j=1}^{m}\, \alpha_j\, \varphi(x_j)",
    r"\alpha \to (K_{nm}^\top K_{nm} + \lambda K_{mm})^{-1} K_{nm}^\top (y - \bar{y})",
)
_POSTERIOR = (
    r"f(x) = \bar{y} + k_x^\top (K + \lambda I)^{-1} (y - \bar{y})",
    r"\mathrm{var}\, f(x) = \mathrm{amplitude} \cdot (k(x, x) - k_x^\top (K + \lambda I)^{-1} k_x)",
)
_EVIDENCE = (
    r"-\frac{1}{2} (y - \bar{y})^\top M^{-1} (y - \bar{y}) - \frac{1}{2} \log\det 2\pi M",
    r"M = \mathrm{amplitude} \cdot K + \sigma^2 I",
)
_OTHER_MODEL = (
    "This view is of the SVM, ridge or the Gaussian process. Choose one in the Model menu."
)
_FROM_FILE = "A LIBSVM model file holds neither the values nor ε, which this view needs."

Problem = tuple[tuple[Card, Card], Gap | None, list[Statement]]


def draw_value_mathematics(context: PlotContext) -> Drawing:
    if hint := why_no_terms(context):
        return Drawing(hint=hint)
    assert context.fitted
    assert context.expansion
    terms, settings = TrainingTerms.of(context), context.svm_settings or context.settings
    definite = context.expansion.kernel.definite
    if isinstance(context.fitted.model, GpModel):
        cards, gap, said = _gaussian_process(context.fitted.model, terms)
    elif isinstance(settings, RidgeSettings | RfmSettings):
        cards, gap, said = ridge_problem(context, settings.penalty, terms, definite)
    elif isinstance(settings, SvmSettings) and terms.tube is not None:
        cards, gap, said = _svr(settings, terms, definite)
    elif context.is_foreign:
        return Drawing(hint=why_no_dual(context) or _OTHER_MODEL)
    else:
        return Drawing(hint=_FROM_FILE if isinstance(settings, SvmSettings) else _OTHER_MODEL)
    name, c = shortened(value_name(context), 24), "αᵢ" if terms.tube is None else "βᵢ"
    return card_drawing(
        context,
        cards,
        gap,
        [scaling(context), *said, *written_solution(context, terms, c)],
        caption("" if name == "y" else f"y is {name}", "" if definite else NOT_DEFINITE),
    )


def svr_objectives(settings: SvmSettings, terms: TrainingTerms) -> tuple[list[float], list[float]]:
    """The terms that add up to the primal objective, and those of the dual."""
    half, epsilon, count = terms.squared_norm / 2, terms.tube or 0.0, len(terms.y)
    slack, fit = float(terms.beyond.clip(min=0).sum()), float(terms.y @ terms.c)
    if np.isinf(settings.C):  # no point may lie outside, but for the solver's tolerance
        primal = [half, np.inf if terms.beyond.max() > terms.tolerance else 0.0]
    else:
        primal = [half, settings.C * slack]
    if isinstance(settings.nu, str):
        return primal, [fit, -epsilon * float(np.abs(terms.c).sum()), -half]
    return [half, settings.C * count * settings.nu * epsilon, primal[1]], [fit, -half]


def _svr(settings: SvmSettings, terms: TrainingTerms, definite: bool) -> Problem:
    is_nu = not isinstance(settings.nu, str)
    aim, dual_aim, box = _NU_SVR if is_nu else _EPSILON_SVR
    primal, dual = svr_objectives(settings, terms)
    found = ", found from ν" * is_nu
    said = [("Tube", f"ε = {figure(terms.tube or 0)}{found}     {terms.counts}")]
    if is_nu:
        outside, support = (terms.beyond > terms.tolerance).mean(), (terms.c != 0).mean()
        shares = f"{outside:.1%} outside     ν = {100 * float(settings.nu):.4g}%"
        said.append(("Shares", f"{shares}     {support:.1%} support vectors"))
    return (*primal_and_dual((aim, _IN_TUBE), primal, (dual_aim, box), dual, definite), said)


def ridge_problem(
    context: PlotContext, penalty: float, terms: TrainingTerms, definite: bool
) -> Problem:
    assert context.fitted
    model, c, norm = context.fitted.model, terms.c, terms.squared_norm
    primal = [float(terms.residuals @ terms.residuals), penalty * norm]
    dual = [
        2 * penalty * float(c @ (terms.y + terms.bias)),
        -penalty * (norm + penalty * float(c @ c)),
    ]
    cards, gap = primal_and_dual(_RIDGE_PRIMAL, primal, _RIDGE_DUAL, dual, definite)
    numbers = f"λ = {figure(penalty)}     ȳ = {figure(-terms.bias)}"
    said = [("Penalty", numbers) if model.is_iterated else ("Residuals", f"{_AT_OPTIMUM}{numbers}")]
    if isinstance(model, LargeRidge) and model.method.solver == "falkon":
        # Its α are not the dual's, so their dual value would say nothing.
        count = len(model.support_keys)
        cards, gap = (cards[0], Card("CENTRES", *_IN_SPAN, count, "m, the number of centres")), None
    notes = model.method_notes()
    return cards, gap, [*(("Method" * (not at), note) for at, note in enumerate(notes)), *said]


def _gaussian_process(model: GpModel, terms: TrainingTerms) -> Problem:
    """The model's c is amplitude·M⁻¹(y − ȳ)."""
    fit = -0.5 * float((terms.y + terms.bias) @ terms.c) / model.amplitude
    parts = _written([fit, model.log_evidence - fit])
    cards = (
        Card("POSTERIOR", *_POSTERIOR, -terms.bias, "is the mean ȳ"),
        Card("LOG EVIDENCE", *_EVIDENCE, model.log_evidence, parts),
    )
    prior = f"f has the mean ȳ and the covariance {figure(model.amplitude)}·k"
    penalty = f"λ = σ²/amplitude = {figure(model.noise / model.amplitude)}"
    said = [
        ("Prior", f"{prior}     noise σ² = {figure(model.noise)}"),
        ("", f"the mean is ridge regression's, with {penalty}"),
    ]
    return cards, None, said


def primal_and_dual(
    primal_formulas: tuple[str, str],
    primal: list[float],
    dual_formulas: tuple[str, str],
    dual: list[float],
    definite: bool,
) -> tuple[tuple[Card, Card], Gap | None]:
    """Without a feature space there is no primal problem."""
    known = (sum(primal), _written(primal)) if definite else (None, "")
    cards = (
        Card("PRIMAL", *primal_formulas, *known),
        Card("DUAL", *dual_formulas, sum(dual), _written(dual)),
    )
    return cards, Gap(sum(primal), sum(dual)) if definite else None


def _written(terms: list[float]) -> str:
    later = (f"{'−' if np.signbit(term) else '+'} {figure(abs(term))}" for term in terms[1:])
    return " ".join([figure(terms[0]), *later])


def written_solution(context: PlotContext, terms: TrainingTerms, c: str) -> Iterator[Statement]:
    """`c` is the name of a point's coefficient."""
    assert context.fitted
    assert context.expansion
    kernel, weights = context.expansion.kernel, Weights.of(context)
    if kernel.definite:
        count = len(context.expansion.c)
        w = vector(weights.w, MOST_WRITTEN) if weights else f"Σ {c} φ(xᵢ), {count:,} terms"
        yield "Weights", f"w = {w}     ‖w‖ = {figure(max(0.0, terms.squared_norm) ** 0.5)}"
    is_affine = context.fitted.scaler.is_affine
    if weights and is_scaled(context) and isinstance(kernel, Linear) and is_affine:
        weights = weights.unscaled(context.fitted.scaler)
        yield "", "below, the inputs are in their original units"
    elif is_scaled(context):
        yield "", "below, x is the scaled point"
    sum_of_terms = f"Σ {c} k(xᵢ, x) {'+' if terms.bias < 0 else '−'} {figure(abs(terms.bias))}"
    yield "Function", f"f(x) = {weights.terms if weights else sum_of_terms}"
