"""The finite network whose tangent kernel has a limit (Jacot, Gabriel and Hongler, 2018).

A layer is z = σw·Wh/√fan_in + σb·β, and every entry of W and β starts as a draw from N(0, 1).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, SavedArrays, blocks
from kvis.core.steps import Pieces
from kvis.kernels.networks import BIAS_VARIANCE, WEIGHT_VARIANCE, Ntk
from kvis.models.nets.tangent import DenseNetwork

_CACHED_CELLS = 1 << 14  # of one layer's outputs, which then stay in the processor's cache
_FEW, _FUSED_ROWS = 8, 512  # inputs and outputs that need no matrix product, and rows at a time


@dataclass(frozen=True, eq=False)
class Gradient:
    """Of ½·mean‖F − y‖² by the stored weights, divided by α."""

    weights: list[Array]
    biases: list[Array]
    residuals: Array  # F − y, shape (points, outputs)
    diagonal: float  # the mean of the tangent kernel's, if it was asked for

    @property
    def loss(self) -> float:
        return float(np.vdot(self.residuals, self.residuals)) / len(self.residuals) / 2


@dataclass(frozen=True, eq=False)
class ScaledNetwork:
    """It stores σw·W/√fan_in and σb·β, and so multiplies their steps by those factors squared."""

    weights: tuple[Array, ...]  # (outputs, inputs) for each layer
    biases: tuple[Array, ...]
    activation: str

    @classmethod
    def drawn(cls, widths: tuple[int, ...], activation: str, seed: int) -> Self:
        """`widths` begins with the inputs and ends with the outputs."""
        random = np.random.default_rng(seed)
        layers = [random.standard_normal((b, a + 1)) for a, b in pairwise(widths)]
        weights = (W[:, 1:] * (WEIGHT_VARIANCE / (W.shape[1] - 1)) ** 0.5 for W in layers)
        return cls(tuple(weights), tuple(W[:, 0] * BIAS_VARIANCE**0.5 for W in layers), activation)

    @classmethod
    def thaw(cls, stored: SavedArrays, name: str, widths: tuple[int, ...], activation: str) -> Self:
        layers = list(enumerate(pairwise(widths)))
        weights = tuple(stored.take(f"{name}weights{n}", float, b, a) for n, (a, b) in layers)
        biases = tuple(stored.take(f"{name}biases{n}", float, b) for n, (_, b) in layers)
        return cls(weights, biases, activation)

    def arrays(self, name: str) -> dict[str, Array]:
        parts = ("weights", self.weights), ("biases", self.biases)
        return {f"{name}{kind}{n}": array for kind, each in parts for n, array in enumerate(each)}

    @property
    def size(self) -> int:
        return sum(array.size for array in (*self.weights, *self.biases))

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(WEIGHT_VARIANCE / weights.shape[1] for weights in self.weights)

    @property
    def limit(self) -> Ntk:
        return Ntk(len(self.weights) - 1, self.activation)

    def dense(self, mix: Array) -> DenseNetwork:
        """The network of mix·f. With ‖mix‖ = 1 its kernel has the same limit as one output's."""
        return DenseNetwork(
            (*self.weights[:-1], (mix @ self.weights[-1])[None]),
            (*self.biases[:-1], (mix @ self.biases[-1])[None]),
            lambda z: self._bent(z, with_slopes=False)[0],
            lambda z: self._bent(z, with_slopes=True)[1],
            self.factors,
            (BIAS_VARIANCE,) * len(self.weights),
            self.limit,
        )

    def _bent(self, z: Array, *, with_slopes: bool) -> tuple[Array, Array]:
        if self.activation == "relu":
            return np.maximum(z, 0), z > 0 if with_slopes else z[:0]
        from kvis.models.nets.erf import erf  # which loads numba

        return erf(z, with_slopes=with_slopes)

    def _blocks(self, count: int) -> Iterator[slice]:
        """A square layer is read once for each block, so with one the blocks are longer."""
        rows = max(_CACHED_CELLS // len(self.biases[0]), 64 if self.weights[2:] else 16)
        return blocks(count, 1, min(rows, max(8, BLOCK_WORK // (3 * self.size))))

    def _forward(self, X: Array, *, with_slopes: bool = False) -> tuple[list[Array], list[Array]]:
        """The inputs of every layer, and the activation's slopes in every hidden one."""
        inputs, slopes = [X], []
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            z = inputs[-1] @ weights.T
            z += biases
            h, slope = self._bent(z, with_slopes=with_slopes)
            inputs.append(h)
            slopes.append(slope)
        return inputs, slopes

    def _backward(self, top: Array, slopes: list[Array]) -> list[Array]:
        """The derivatives of Σ top·f by each layer's z."""
        deltas = [top]
        for weights, slope in zip(self.weights[:0:-1], slopes[::-1], strict=True):
            deltas.insert(0, np.dot(deltas[0], weights))
            deltas[0] *= slope
        return deltas

    def _head(self, h: Array) -> Array:
        return h @ self.weights[-1].T + self.biases[-1]

    def last_layer(self, X: Array) -> Array:
        result = np.empty((len(X), len(self.biases[-2])))
        for rows in self._blocks(len(X)):
            result[rows] = self._forward(X[rows])[0][-1]
        return result

    def __call__(self, X: Array) -> Array:
        """f, shape (len(X), outputs)."""
        result = np.empty((len(X), len(self.biases[-1])))
        if len(self.weights) == 2 and X.shape[1] + result.shape[1] <= _FEW:
            from kvis.models.nets.erf import add_units  # which loads numba

            (W, V), (b, c) = map(np.ascontiguousarray, self.weights), self.biases
            for rows in blocks(len(X), 1, _FUSED_ROWS):
                sums = np.repeat(c[:, None], rows.stop - rows.start, axis=1)
                add_units(X[rows].T.copy(), W, b, V, self.activation == "erf", sums)
                result[rows] = sums.T
            return result
        for rows in self._blocks(len(X)):
            result[rows] = self._head(self._forward(X[rows])[0][-1])
        return result

    def gradient(
        self, X: Array, y: Array, f0: Array, alpha: float, *, with_diagonal: bool
    ) -> Pieces[Gradient]:
        """For F = α(f − f₀). `y` and `f0` have the shape (points, outputs)."""
        weights, biases = ([np.zeros_like(a) for a in part] for part in (self.weights, self.biases))
        residuals, trace = np.empty_like(y), 0.0
        for rows in self._blocks(len(X)):
            inputs, slopes = self._forward(X[rows], with_slopes=True)
            own = residuals[rows] = alpha * (self._head(inputs[-1]) - f0[rows]) - y[rows]
            for layer, delta in enumerate(self._backward(own / len(X), slopes)):
                weights[layer] += delta.T @ inputs[layer]
                biases[layer] += delta.sum(axis=0)
            if with_diagonal:
                deltas = self._backward(np.full_like(own, y.shape[1] ** -0.5), slopes)
                for h, delta, factor in zip(inputs, deltas, self.factors, strict=True):
                    trace += float(_squares(delta) @ (factor * _squares(h) + BIAS_VARIANCE))
            yield None
        return Gradient(weights, biases, residuals, trace / len(X))

    def stepped(self, gradient: Gradient, length: float) -> Self:
        """After W and β have each moved by −length times their own gradient."""
        layers = zip(self.weights, gradient.weights, self.factors, strict=True)
        biases = zip(self.biases, gradient.biases, strict=True)
        return replace(
            self,
            weights=tuple(W - length * factor * step for W, step, factor in layers),
            biases=tuple(b - length * BIAS_VARIANCE * step for b, step in biases),
        )


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)
