"""The threshold in words: as a value of f and as a probability, and read back from either."""

import numpy as np

from kvis.core.errors import KvisError, quoted
from kvis.core.settings import Number
from kvis.models.fitted import Fitted
from kvis.plots.text import figure

THRESHOLDS = Number(-1e100, 1e100)
NEEDS_TWO = "a threshold needs two classes"
NO_PROBABILITIES = (
    "This model gives no probabilities. Train the SVM with probability=on, or choose logistic "
    "regression, a network or a baseline."
)
_REACH = 1e30  # no probability changes beyond this value of f
_HALVINGS = 200  # take that range down to the rounding of f


def no_probabilities(fitted: Fitted) -> str:
    if not fitted.is_foreign:
        return NO_PROBABILITIES
    return (
        "Your model gives no probabilities. Wrap it in scikit-learn's "
        "CalibratedClassifierCV(model, ensemble=False)."
    )


def probability_at(fitted: Fitted, f: float) -> float | None:
    """Of the second of two classes, where f(x) has this value."""
    model = fitted.classifier
    with np.errstate(over="ignore"):
        chances = model.probabilities(model.scores_at(np.array([f], dtype=float)))
    return None if chances is None else float(chances[1, 0])


def percent(share: float) -> str:
    """With three digits, and more where it would otherwise be rounded up to 100%."""
    digits = 3 if share < 0.999 or share == 1 else min(15, 2 - int(np.log10(1 - share)))
    return f"{100 * share:.{digits}g}%".replace("-", "−")


def threshold_text(fitted: Fitted) -> str:
    """Such as "0.85 (P = 70.1%)"."""
    chance = probability_at(fitted, fitted.threshold)
    return figure(fitted.threshold) + ("" if chance is None else f" (P = {percent(chance)})")


def threshold_note(fitted: Fitted | None) -> str:
    """For a caption. It is empty while the threshold is the model's own."""
    is_moved = fitted and fitted.threshold
    return f"threshold moved to f(x) = {threshold_text(fitted)}" if fitted and is_moved else ""


def read_threshold(text: str) -> tuple[float, bool]:
    """The number in a text such as "0.5" or "80%", and whether it is a probability."""
    number, is_probability = text.strip().removesuffix("%"), text.strip().endswith("%")
    try:
        value = float(THRESHOLDS.check(THRESHOLDS.parse(number)))
        if is_probability and not 0 < value < 100:
            raise ValueError(value)
    except ValueError:
        raise KvisError(
            "A threshold is a value of f(x) such as 0.5, or a probability between 0% and 100% "
            f"such as 80%, not {quoted(text)}."
        ) from None
    return value / 100 if is_probability else value + 0.0, is_probability


def threshold_for(fitted: Fitted, text: str) -> float:
    """The value of f that a typed threshold stands for. A probability is found by bisection."""
    value, is_probability = read_threshold(text)
    if not fitted.has_two_classes:
        raise KvisError(f"{NEEDS_TWO.capitalize()}, and a model that tells them apart.")
    if not is_probability:
        return value
    if not fitted.has_probabilities:
        raise KvisError(f"{no_probabilities(fitted)} Or give the threshold as f(x), with no %.")

    def is_above(f: float) -> bool:
        return (probability_at(fitted, f) or 0) > value

    low, high = -_REACH, _REACH
    if is_above(low) or not is_above(high):
        raise KvisError(
            f"This model's probability does not rise through {percent(value)} as f(x) grows. "
            "Give the threshold as a value of f(x), with no %."
        )
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_above(middle) else (middle, high)
    return 0.0 if abs(low) < 1e-12 else float(f"{low:.12g}")
