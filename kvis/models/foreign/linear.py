"""Models whose scores are Wz + b, on the numbers z that the pipeline's last step receives."""

from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.models.contracts import Detector, Fact, FeatureSpace, Regressor, Weight
from kvis.models.foreign.opaque import Unsaved
from kvis.models.multiclass import HighestScore


@dataclass(frozen=True, eq=False)
class Linear(Unsaved):
    weights: Array  # (outputs, inputs)
    biases: Array

    def scores(self, X: Array) -> Array:
        return self.weights @ X.T + self.biases[:, None]

    def plane(self, *classes: int) -> tuple[Array, float]:
        """w and b of f = w·z − b."""
        return self.weights[0], -float(self.biases[0])

    def space(self, *classes: int) -> FeatureSpace:
        w, b = self.plane(*classes)
        norm = float(np.linalg.norm(w))
        return FeatureSpace(lambda A, B: A @ B.T, lambda X: X @ w - b, norm, self.support_keys)

    def facts(self) -> tuple[Fact, ...]:
        return (Fact("bias", "Bias b", self.plane()[1] + 0.0, "f(x) = ⟨w, φ(x)⟩ − b."),)

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        return _named(inputs, "f", self.weights[0], self.biases[0])


class LinearRegressor(Linear, Regressor):
    pass


class LinearDetector(Linear, Detector):
    @property
    def bias(self) -> float:
        return self.plane()[1]


@dataclass(frozen=True, eq=False)
class LinearClassifier(Linear, HighestScore):
    """With two classes, the first row of weights is 0 and the second gives f."""

    labels: Array
    link: str = ""  # from scores to probabilities: "softmax", "sigmoids" or none

    def plane(self, *classes: int) -> tuple[Array, float]:
        pair = classes or self.labels[:2]
        return self.between(self.weights, *pair), -float(self.between(self.biases, *pair))

    def probabilities(self, scores: Array) -> Array | None:
        if not self.link:
            return None
        # With "sigmoids", each class is against the rest, and their chances are scaled to sum to 1.
        logs = scores if self.link == "softmax" else -np.logaddexp(0, -scores)
        return np.exp(logs - np.logaddexp.reduce(logs, axis=0))

    def facts(self) -> tuple[Fact, ...]:
        return super().facts() if len(self.labels) == 2 else ()

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        names = [classes[label] for label in self.labels]
        if len(names) == 2:
            target = f"f: {names[1]} against {names[0]}"
            return _named(inputs, target, self.weights[1], self.biases[1])
        rows = zip(names, self.weights, self.biases, strict=True)
        return [one for name, w, b in rows for one in _named(inputs, f"score of {name}", w, b)]


class LinearWithMargins(LinearClassifier):
    """Two classes and a hinge loss, as LinearSVC has."""

    has_margins = True

    def facts(self) -> tuple[Fact, ...]:
        norm = float(np.linalg.norm(self.plane()[0]))
        help = "The margin's width in feature space."
        return Fact("margin", "Margin 2/‖w‖", 2 / norm if norm else None, help), *super().facts()


def _named(inputs: tuple[str, ...], target: str, w: Array, bias: float) -> list[Weight]:
    values = *w.tolist(), float(bias)
    return [(name, target, value) for name, value in zip((*inputs, "1"), values, strict=True)]
