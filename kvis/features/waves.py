"""Maps made of the cosines and sines of random projections (Rahimi and Recht, 2007)."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.features.base import FeatureMap

HALF = 0.5**0.5


@dataclass(frozen=True, eq=False)
class Waves(FeatureMap):
    """The cosines of Vx, then their sines. Points of float32 give features of float32.

    With an odd count, the last frequency has the one column (cos − sin)/√2. Unlike a lone cosine,
    it leaves the estimate of the kernel unbiased.
    """

    n_components: int

    @abstractmethod
    def project(self, X: Array) -> Array:
        """Vx for each row."""

    @property
    def width(self) -> int:
        return self.n_components

    def __call__(self, X: Array) -> Array:
        pairs = self.width // 2
        result: Array = np.empty((len(X), self.width), precision(X))
        for rows in self._blocks(X):
            angles, part = self.project(X[rows]), result[rows]
            np.cos(angles[:, :pairs], out=part[:, :pairs])
            np.sin(angles[:, :pairs], out=part[:, pairs : 2 * pairs])
            if self.width % 2:
                part[:, -1] = np.cos(angles[:, -1] + np.pi / 4)
            part *= (2 / self.width) ** 0.5
        return result

    def _blocks(self, X: Array) -> list[slice]:
        return list(blocks(len(X), max(self.width, X.shape[1])))

    def sums(self, weights: Array, X: Array) -> Array:
        result = np.empty((len(weights), len(X)))
        for rows in self._blocks(X):
            result[:, rows] = weights @ self(X[rows]).T
        return result

    def grid_sums(self, weights: Array, xs: Array, ys: Array) -> Array:
        """cos(u + v) and sin(u + v) factor, so a field is one matrix product."""
        pairs, weights = self.width // 2, weights * (2 / self.width) ** 0.5
        lone = HALF * weights[:, 2 * pairs :]
        on_cos = np.hstack([weights[:, :pairs], lone])
        on_sin = np.hstack([weights[:, pairs : 2 * pairs], -lone])
        along_x, along_y = self.project(np.eye(2))
        result = np.zeros((len(weights), len(ys), len(xs)))
        for some in blocks(len(along_x), len(xs) + len(ys)):
            u, v = np.outer(along_x[some], xs), np.outer(ys, along_y[some])
            across, cos, sin = np.vstack([np.cos(u), np.sin(u)]), np.cos(v), np.sin(v)
            for field, a, b in zip(result, on_cos[:, some], on_sin[:, some], strict=True):
                field += np.hstack([a * cos + b * sin, b * cos - a * sin]) @ across
        return result


def frequencies(n_components: int) -> int:
    return (n_components + 1) // 2


def precision(X: Array) -> type:
    return np.float32 if X.dtype == np.float32 else np.float64


def waves_code(n_components: int, angles: str) -> str:
    """`angles` is the Python for Vx."""
    columns = "np.cos(angles), np.sin(angles)"
    if n_components % 2:
        columns = (
            "np.cos(angles[:, :-1]), np.sin(angles[:, :-1]), np.cos(angles[:, -1:] + np.pi / 4)"
        )
    return (
        f"def features(X):\n    angles = {angles}\n"
        f"    return np.hstack([{columns}]) * (2 / {n_components}) ** 0.5\n"
    )
