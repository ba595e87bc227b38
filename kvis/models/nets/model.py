"""A trained multilayer perceptron, as plain arrays: drawing it needs no torch and no GPU."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.cancel import check_cancelled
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
        depth = range(len(self.weights) - 1)[layer] + 1
        result = np.empty((len(X), len(self.biases[depth - 1])), np.result_type(X, np.float32))
        for rows in self._blocks(X):
            result[rows] = self._forward(X[rows], depth).T
        return result

    def scores(self, X: Array) -> Array:
        logits = np.empty((len(self.labels), len(X)))
        for rows in self._blocks(X):
            logits[:, rows] = self.weights[-1] @ self._forward(X[rows], len(self.weights) - 1)
        return logits + self.biases[-1][:, None]

    def _forward(self, X: Array, depth: int) -> Array:
        """h ← σ(Wh + b) for so many layers, from h = Xᵀ. Shape (units, len(X))."""
        h = X.T
        for weights, biases in zip(self.weights[:depth], self.biases, strict=False):
            check_cancelled()
            h = weights @ h
            h += biases[:, None]
            h = ACTIVATIONS[self.activation].function(h)
        return h

    def _blocks(self, X: Array) -> Iterator[slice]:
        """Narrow layers take as many rows as stay in the cache, and wide ones 256 at a time."""
        quick = max(8, BLOCK_WORK // max(weights.size for weights in self.weights))
        return blocks(len(X), 1, min(quick, max(256, (1 << 14) // max(map(len, self.biases)))))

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
