"""A finite network's own kernels: the tangent kernel, and the kernel of its last hidden layer.

With Hₗ the inputs of layer l, a row for each point, and Δₗ = ∂f/∂zₗ,

    Θ = Σₗ (ΔₗΔₗᵀ) ∘ (wₗ HₗHₗᵀ + bₗ)

which needs one backward pass, and no Jacobian. The last layer's term is the conjugate kernel.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import check_cancelled
from kvis.kernels.networks import Ntk

Function = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class DenseNetwork:
    """f(x), from layers z = Wh + b, as its gradients see it."""

    weights: tuple[Array, ...]  # (outputs, inputs) for each layer; the last has one output
    biases: tuple[Array, ...]
    activation: Function
    slope: Function  # its derivative, also of z
    # wₗ and bₗ for each layer: the squares of the factors between a parameter and its part in z.
    weight_factors: tuple[float, ...]
    bias_factors: tuple[float, ...]
    limit: Ntk | None = None  # what Θ becomes as the width grows, if it has such a limit
    activation_title: str = ""  # without a limit, it chooses the infinite network to compare with

    def forward(self, X: Array) -> tuple[list[Array], list[Array]]:
        """The inputs Hₗ of every layer, and the sums zₗ of every hidden one; (len(X), units)."""
        inputs, sums = [np.asarray(X, dtype=self.weights[0].dtype)], []
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            check_cancelled()
            sums.append(inputs[-1] @ weights.T + biases)
            inputs.append(self.activation(sums[-1]))
        return inputs, sums

    def gradients(self, X: Array) -> list[tuple[Array, Array]]:
        """Hₗ and Δₗ of each layer. f's gradient by a layer's weights is their outer product."""
        inputs, sums = self.forward(X)
        deltas = [np.ones((len(X), 1), inputs[0].dtype)]
        for weights, z in zip(self.weights[:0:-1], sums[::-1], strict=True):
            check_cancelled()
            deltas.insert(0, (deltas[0] @ weights.astype(z.dtype, copy=False)) * self.slope(z))
        return list(zip(inputs, deltas, strict=True))

    def tangent(self, A: Array, B: Array) -> Array:
        """∇f(a)·∇f(b) for all rows of both, shape (len(A), len(B))."""
        return self.kernels(A, B)[1]

    def kernels(self, A: Array, B: Array) -> tuple[Array, Array]:
        """`conjugate` and `tangent`, from one pass."""
        left, gram = self.gradients(A), np.zeros((len(A), len(B)))
        right = left if B is A else self.gradients(B)
        layers = zip(left, right, self.weight_factors, self.bias_factors, strict=True)
        for (h, delta), (g, other), w, b in layers:
            term = (delta @ other.T) * (w * (h @ g.T) + b)
            gram += term
        return term.astype(float), gram

    def conjugate(self, A: Array, B: Array) -> Array:
        """The part of `tangent` that the output layer's parameters give."""
        h = self.forward(A)[0][-1]
        g = h if B is A else self.forward(B)[0][-1]
        return self.weight_factors[-1] * (h @ g.T).astype(float) + self.bias_factors[-1]


def alignment(first: Array, second: Array) -> float:
    """CKA: the cosine between two Gram matrices, each centred along its rows and its columns."""
    a, b = (M - M.mean(axis=0) - M.mean(axis=1)[:, None] + M.mean() for M in (first, second))
    size = float(np.linalg.norm(a) * np.linalg.norm(b))
    return float((a * b).sum()) / size if size else 0.0
