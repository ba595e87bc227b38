"""A trained multilayer perceptron, as plain arrays: drawing it needs no torch and no GPU."""

from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.models.contracts import Weight
from kvis.models.layered import Layer
from kvis.models.nets.activations import ACTIVATIONS
from kvis.models.nets.network import Network


@dataclass(frozen=True, eq=False)
class MlpModel(Network):
    labels: Array
    weights: tuple[Array, ...]  # (outputs, inputs) for each layer; the last gives the logits
    biases: tuple[Array, ...]
    activation: str
    image: tuple[int, ...] = ()  # channels, rows and columns, if the inputs are pixels

    @property
    def head(self) -> tuple[Array, Array]:
        return self.weights[-1], self.biases[-1]

    def activations(self, X: Array, layer: int) -> Array:
        bend = ACTIVATIONS[self.activation].function
        for index in range(range(len(self.weights) - 1)[layer] + 1):
            X = bend(X @ self.weights[index].T + self.biases[index])
        return X

    def features(self, X: Array) -> Array:
        return self.activations(X, -1)

    def scores(self, X: Array) -> Array:
        logits = np.empty((len(self.labels), len(X)))
        for rows in blocks(len(X), 4 * max(map(len, self.biases))):
            logits[:, rows] = self.weights[-1] @ self.features(X[rows]).T
        return logits + self.biases[-1][:, None]

    def layers(self) -> tuple[Layer, ...]:
        filters = self.weights[0].reshape(-1, *self.image) if self.image else None
        return tuple(
            Layer("dense", biases.shape, weights.size + biases.size, None if index else filters)
            for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True))
        )[:-1]

    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> None:
        return None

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
        if self.image:
            arrays["image"] = np.array(self.image)
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights{layer}": weights, f"biases{layer}": biases}
        return arrays

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.weights + self.biases)
