"""A trained multilayer perceptron, as plain arrays: drawing it needs no torch and no GPU."""

from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.models.contracts import Classifier, Fact, FeatureSpace, Weight
from kvis.models.nets.activations import ACTIVATIONS


@dataclass(frozen=True, eq=False)
class MlpModel(Classifier):
    """The scores are the logits, one for each class."""

    loss_name = "cross-entropy"
    support_keys = np.empty(0, dtype=np.int64)

    labels: Array
    weights: tuple[Array, ...]  # (outputs, inputs) for each layer; the last gives the logits
    biases: tuple[Array, ...]
    activation: str

    def features(self, X: Array) -> Array:
        """φ: the last hidden layer, shape (len(X), units)."""
        bend = ACTIVATIONS[self.activation].function
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            X = bend(X @ weights.T + biases)
        return X

    def scores(self, X: Array) -> Array:
        logits = np.empty((len(self.labels), len(X)))
        for rows in blocks(len(X), 4 * max(map(len, self.biases))):
            logits[:, rows] = self.weights[-1] @ self.features(X[rows]).T
        return logits + self.biases[-1][:, None]

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        return self.scores(grid_points(xs, ys))

    def decide(self, scores: Array) -> tuple[Array, Array]:
        best, runner_up = scores[0], np.full(scores.shape[1], -np.inf)
        winner = np.zeros(scores.shape[1], dtype=int)
        for index, logits in enumerate(scores[1:], start=1):
            winner[logits > best] = index
            runner_up = np.maximum(runner_up, np.minimum(best, logits))
            best = np.maximum(best, logits)
        return self.labels[winner], best - runner_up

    def between(self, scores: Array, first: int, second: int) -> Array:
        """Takes any array with a row per class: logits, the output weights or their biases."""
        i, j = np.searchsorted(self.labels, (first, second))
        return scores[j].astype(float) - scores[i]

    def loss(self, scores: Array, y: Array) -> float:
        own = scores[np.searchsorted(self.labels, y), np.arange(len(y))]
        return float((np.logaddexp.reduce(scores, axis=0) - own).mean())

    def space(self, first: int, second: int) -> FeatureSpace:
        return FeatureSpace(
            inner=lambda A, B: self.features(A) @ self.features(B).T,
            f=lambda X: self.between(self.scores(X), first, second),
            norm=float(np.linalg.norm(self.between(self.weights[-1], first, second))),
            support_keys=self.support_keys,
        )

    def facts(self) -> tuple[Fact, ...]:
        size = sum(array.size for array in self.weights + self.biases)
        count = Fact("n_parameters", "Parameters", size, "All weights and biases.")
        if len(self.labels) > 2:
            return (count,)
        bias = -float(self.between(self.biases[-1], *self.labels)) + 0.0
        help = "f(x) = ⟨w, φ(x)⟩ − b, the log of the odds."
        return count, Fact("output_bias", "Bias b", bias, help)

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        hidden = enumerate(self.biases[:-1], 1)
        units = [[f"layer {n} unit {u + 1}" for u in range(len(b))] for n, b in hidden]
        names = [list(inputs), *units, [f"logit of {classes[label]}" for label in self.labels]]
        return [
            (source, target, weight)
            for sources, targets, weights, biases in zip(
                names, names[1:], self.weights, self.biases, strict=False
            )
            for target, row in zip(
                targets, np.column_stack([weights, biases]).tolist(), strict=True
            )
            for source, weight in zip([*sources, "1"], row, strict=True)
        ]

    def arrays(self) -> dict[str, Array]:
        arrays = {"labels": self.labels}
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights{layer}": weights, f"biases{layer}": biases}
        return arrays

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.weights + self.biases)
