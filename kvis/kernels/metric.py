"""The kernel of the Recursive Feature Machine, which it makes itself and no user chooses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.kernels.base import Kernel


@dataclass(frozen=True)
class Exponential(Kernel):
    title = "Exponential kernel"
    mathtext = r"k(s, t) = \exp(-\Vert s - t \Vert\, /\, L)"

    bandwidth: float

    def distances(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import squared_euclidean

        squares = squared_euclidean(A, B)
        return np.sqrt(squares, out=squares)

    def of_distances(self, distances: Array) -> Array:
        """In place."""
        from kvis.kernels.distances import decay

        decay(distances.reshape(-1), 1 / self.bandwidth)
        return distances

    def __call__(self, A: Array, B: Array) -> Array:
        return self.of_distances(self.distances(A, B))

    def diagonal(self, A: Array) -> Array:
        return np.ones(len(A))


@dataclass(frozen=True, eq=False)
class MetricKernel(Kernel):
    """The exponential kernel of the points √M·x."""

    name = "metric"
    title = "Kernel with a learned metric"
    mathtext = r"k(s, t) = \exp(-\sqrt{(s - t)^\top M\, (s - t)}\, /\, L)"
    # The inherited ones would ignore M.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    plain: Exponential
    M: Array  # (features, features), positive semidefinite
    centre: Array  # distances are the same from anywhere, but keep most digits from here

    @cached_property
    def root(self) -> Array:
        values, vectors = np.linalg.eigh(self.M)
        return vectors * np.sqrt(values.clip(min=0)) @ vectors.T

    def stretched(self, X: Array) -> Array:
        result = np.empty(X.shape)
        for rows in blocks(len(X), self.M.size, BLOCK_WORK):
            result[rows] = (X[rows] - self.centre) @ self.root
        return result

    def __call__(self, A: Array, B: Array) -> Array:
        return self.plain(self.stretched(A), self.stretched(B))

    def diagonal(self, A: Array) -> Array:
        return self.plain.diagonal(A)

    def sums(self, centres: Array, weights: Array, X: Array) -> Array:
        return self.plain.sums(self.stretched(centres), weights, self.stretched(X))
