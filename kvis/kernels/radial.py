"""Kernels that fall with the distance between s and t."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels.base import GammaKernel

_LEAST_EXPONENT = -230.0  # products of smaller values are subnormal, which many CPUs do slowly


@dataclass(frozen=True)
class RadialKernel(GammaKernel):
    """exp(−γ·distance), for a distance that is a sum over the coordinates."""

    @abstractmethod
    def distances(self, A: Array, B: Array) -> Array: ...

    def __call__(self, A: Array, B: Array) -> Array:
        exponents = self.distances(A, B)
        exponents *= -float(self.gamma)
        np.maximum(exponents, _LEAST_EXPONENT, out=exponents)
        return np.exp(exponents, out=exponents)

    def diagonal(self, A: Array) -> Array:
        return np.ones(len(A))

    def grid_sums(self, centres: Array, weights: Array, xs: Array, ys: Array) -> Array:
        """The kernel is a factor in x times a factor in y, so a field is one matrix product."""
        along_x = self(centres[:, :1], xs[:, None])
        along_y = self(ys[:, None], centres[:, 1:])
        return np.stack([(along_y * row) @ along_x for row in weights])


@dataclass(frozen=True)
class Gaussian(RadialKernel):
    name = "rbf"
    title = "Gaussian (RBF) kernel"
    mathtext = r"k(s, t) = \exp(-\gamma\, \Vert s - t \Vert^2)"

    def distances(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import squared_euclidean

        return squared_euclidean(A, B)


@dataclass(frozen=True)
class Laplacian(RadialKernel):
    name = "laplacian"
    title = "Laplacian kernel"
    mathtext = r"k(s, t) = \exp(-\gamma\, \Vert s - t \Vert_1)"

    def distances(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import manhattan

        return manhattan(A, B)

    def code(self) -> tuple[tuple[str, ...], str]:
        function = f"kernel=lambda A, B: laplacian_kernel(A, B, gamma={self.gamma!r})"
        return ("from sklearn.metrics.pairwise import laplacian_kernel",), function
