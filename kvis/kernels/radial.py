"""Kernels that fall with the distance between s and t."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels.base import GammaKernel


@dataclass(frozen=True)
class RadialKernel(GammaKernel):
    """exp(−γ·distance), for a distance that is a sum over the coordinates."""

    @abstractmethod
    def distances(self, A: Array, B: Array) -> Array: ...

    def __call__(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import to_exponents

        exponents = self.distances(A, B)
        to_exponents(exponents.reshape(-1), float(self.gamma))
        return np.exp(exponents, out=exponents)

    def diagonal(self, A: Array) -> Array:
        return np.ones(len(A))

    def grid_sums(self, centres: Array, weights: Array, xs: Array, ys: Array) -> Array:
        """The kernel is a factor in x times a factor in y, so a field is one matrix product."""
        along_x, along_y = self(xs[:, None], centres[:, :1]), self(ys[:, None], centres[:, 1:])
        return (along_y * weights[:, None]) @ along_x.T


@dataclass(frozen=True)
class Gaussian(RadialKernel):
    name = "rbf"
    title = "Gaussian (RBF) kernel"
    mathtext = r"k(s, t) = \exp(-\gamma\, \Vert s - t \Vert^2)"

    def distances(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import squared_euclidean

        return squared_euclidean(A, B)

    def nodes_needed(self, width: float) -> float:
        return 6 * float(self.gamma) ** 0.5 * width + 14  # later coefficients are below 1e-15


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
