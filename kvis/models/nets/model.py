"""A trained multilayer perceptron, as plain arrays: drawing it needs no torch and no GPU."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.cancel import check_cancelled
from kvis.models.contracts import Weight
from kvis.models.layered import Layer, Network


@dataclass(frozen=True)
class Activation:
    title: str
    symbol: str  # in mathtext
    torch_name: str
    function: Callable[[Array], Array]


def _logistic(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(z / 2)  # this form cannot overflow


ACTIVATIONS = {
    "tanh": Activation("Tanh", r"\tanh", "Tanh", np.tanh),
    "relu": Activation("ReLU", r"\mathrm{ReLU}", "ReLU", lambda z: np.maximum(z, 0)),
    "silu": Activation("SiLU", r"\mathrm{SiLU}", "SiLU", lambda z: z * _logistic(z)),
    "sigmoid": Activation("Sigmoid", r"\sigma", "Sigmoid", _logistic),
    "linear": Activation("None (linear)", "", "Identity", lambda z: z),
}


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

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        hidden = enumerate(self.biases[:-1], 1)
        units = [[f"layer {n} unit {u + 1}" for u in range(len(b))] for n, b in hidden]
        names = [list(inputs), *units, [f"logit of {classes[label]}" for label in self.labels]]
        layers = zip(pairwise(names), self.weights, self.biases, strict=True)
        return [
            (source, target, weight)
            for (sources, targets), W, b in layers
            for target, row in zip(targets, np.column_stack([W, b]).tolist(), strict=True)
            for source, weight in zip([*sources, "1"], row, strict=True)
        ]

    def arrays(self) -> dict[str, Array]:
        arrays = {"labels": self.labels}
        if self.image:
            arrays["image"] = np.array(self.image)
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights{layer}": weights, f"biases{layer}": biases}
        return arrays
