"""Kernels that fall with the distance between s and t."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks, grid_points
from kvis.kernels.base import GammaKernel

_MANY_VALUES = 1 << 20  # fewer take about a millisecond, so the grid's code need not be loaded
_MANY_CENTRES = 4000
# Within these, one loop that adds up its values as it goes is faster than matrix products.
_FEW_FEATURES, _FEW_SUMS, _FEW_POINTS = 8, 4, 32
_POINTS_AT_ONCE = 2048  # which stay in the processor's cache
_QUICK, _FEW_ROWS = 8 << 20, 400  # a fast sum costs less than so many values, or rows of K
_LEAST_SUM = 1000  # times the grid's error; a smaller sum is computed again, to be sure of its sign


@dataclass(frozen=True)
class RadialKernel(GammaKernel):
    """exp(−γ·distance), for a distance that is a sum over the coordinates."""

    is_squared: ClassVar[bool]  # whether that is a sum of squares, or else of absolute values

    @abstractmethod
    def distances(self, A: Array, B: Array) -> Array: ...

    def __call__(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import decay

        values = self.distances(A, B)
        decay(values.reshape(-1), float(self.gamma))
        return values

    def diagonal(self, A: Array) -> Array:
        return np.ones(len(A))

    def sums(self, centres: Array, weights: Array, X: Array) -> Array:
        is_thin = X.shape[1] <= _FEW_FEATURES and len(weights) <= _FEW_SUMS
        if not is_thin or len(X) < _FEW_POINTS or len(centres) >= _MANY_CENTRES:
            return super().sums(centres, weights, X)
        from kvis.kernels.distances import radial_sums

        result, shape = np.empty((len(weights), len(X))), (float(self.gamma), self.is_squared)
        for rows in blocks(len(X), 1, min(_POINTS_AT_ONCE, _MANY_VALUES // max(1, len(centres)))):
            result[:, rows] = radial_sums(centres, weights, X[rows], *shape)
        return result

    def grid_sums(self, centres: Array, weights: Array, xs: Array, ys: Array) -> Array:
        """k(c, (x, y)) = k(c₁, x)·k(c₂, y), so the sum over centres is a matrix product."""
        result = np.zeros((len(weights), len(ys), len(xs)))
        cost = len(weights) * len(ys) * (len(xs) + 64) + 64 * len(xs)
        for some in blocks(len(centres), cost, BLOCK_WORK):
            along_x = self(xs[:, None], centres[some, :1])
            along_y = self(ys[:, None], centres[some, 1:])
            result += (along_y * weights[:, None, some]) @ along_x.T
        return result

    def grid_error(self, centres: Array, sizes: Array, xs: Array, ys: Array) -> float:
        """Far away, k stops falling at a floor, and a product of two factors falls below it."""
        from kvis.kernels.distances import LEAST_VALUE

        return LEAST_VALUE * float(sizes.sum())


@dataclass(frozen=True)
class Gaussian(RadialKernel):
    name = "rbf"
    title = "Gaussian (RBF) kernel"
    mathtext = r"k(s, t) = \exp(-\gamma\, \Vert s - t \Vert^2)"
    is_squared = True

    def distances(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import squared_euclidean

        return squared_euclidean(A, B)

    def sums(self, centres: Array, weights: Array, X: Array) -> Array:
        is_small = len(centres) * len(X) < _MANY_VALUES and len(centres) < _MANY_CENTRES
        if is_small or X.shape[1] > 2:
            return super().sums(centres, weights, X)
        from kvis.kernels import fast_gauss

        result = fast_gauss.sums(float(self.gamma), centres, weights, X)
        if result is None:
            return super().sums(centres, weights, X)
        if len(faint := np.flatnonzero(_is_faint(result, weights))):
            result[:, faint] = super().sums(centres, weights, X[faint])
        return result

    def grid_sums(self, centres: Array, weights: Array, xs: Array, ys: Array) -> Array:
        if len(centres) < _MANY_CENTRES:
            return super().grid_sums(centres, weights, xs, ys)
        from kvis.kernels import fast_gauss

        result = fast_gauss.sums(float(self.gamma), centres, weights, grid_points(xs, ys))
        if result is None:
            return super().grid_sums(centres, weights, xs, ys)
        is_faint = _is_faint(result, weights).reshape(len(ys), len(xs))
        result = result.reshape(-1, len(ys), len(xs))
        if is_faint.any():
            rows, columns = (np.flatnonzero(is_faint.any(axis=axis)) for axis in (1, 0))
            again = super().grid_sums(centres, weights, xs[columns], ys[rows])
            result[:, rows[:, None], columns] = again
        return result

    def has_fast_sums(self, X: Array) -> bool:
        if X.shape[1] > 2:
            return False
        from kvis.kernels import fast_gauss

        frame = fast_gauss.Frame.around(float(self.gamma), X)
        return bool(frame and fast_gauss.Placed(frame, X).cost < max(_QUICK, _FEW_ROWS * len(X)))

    def nodes_needed(self, width: float) -> float:
        return 6 * float(self.gamma) ** 0.5 * width + 14  # later coefficients are below 1e-15


def _is_faint(sums: Array, weights: Array) -> Array:
    """For each point, whether a fast sum there is too near its own error to be trusted."""
    from kvis.kernels.fast_gauss import ERROR

    least = _LEAST_SUM * ERROR * np.abs(weights).sum(axis=1, keepdims=True)
    return np.any(np.abs(sums) < least, axis=0)


@dataclass(frozen=True)
class Laplacian(RadialKernel):
    name = "laplacian"
    title = "Laplacian kernel"
    mathtext = r"k(s, t) = \exp(-\gamma\, \Vert s - t \Vert_1)"
    is_squared = False

    def distances(self, A: Array, B: Array) -> Array:
        from kvis.kernels.distances import manhattan

        return manhattan(A, B)

    def cost(self, features: int) -> int:
        return 64 + 8 * features

    def code(self) -> tuple[tuple[str, ...], str]:
        function = f"kernel=lambda A, B: laplacian_kernel(A, B, gamma={self.gamma!r})"
        return ("from sklearn.metrics.pairwise import laplacian_kernel",), function
