"""Maps made of the cosines and sines of random projections (Rahimi and Recht, 2007)."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.cancel import check_cancelled
from kvis.features.base import FeatureMap

HALF = 0.5**0.5


@dataclass(frozen=True, eq=False)
class Waves(FeatureMap):
    """The cosines of Vx, then their sines.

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

    def map_block(self, X: Array) -> Array:
        """φ(x) = √(2/width)·(cos Vx, sin Vx)."""
        pairs, angles = self.width // 2, self.project(X)
        features = np.empty((len(X), self.width), angles.dtype)
        np.cos(angles[:, :pairs], out=features[:, :pairs])
        np.sin(angles[:, :pairs], out=features[:, pairs : 2 * pairs])
        if self.width % 2:
            features[:, -1] = np.cos(angles[:, -1] + np.pi / 4)
        features *= (2 / self.width) ** 0.5
        return features

    def grid_sums(self, weights: Array, xs: Array, ys: Array) -> Array:
        """cos(u + v) and sin(u + v) factor, so a field is one matrix product."""
        pairs, unit = self.width // 2, (2 / self.width) ** 0.5
        along_x, along_y = self.project(np.eye(2))
        result = np.zeros((len(weights), len(ys), len(xs)))
        for some in blocks(len(along_x), len(xs) + len(ys)):
            u, v = np.outer(along_x[some], xs), np.outer(ys, along_y[some])
            across, cos, sin = np.vstack([np.cos(u), np.sin(u)]), np.cos(v), np.sin(v)
            for field, own in zip(result, weights, strict=True):
                check_cancelled()
                lone = HALF * own[2 * pairs :]
                a = unit * np.append(own[:pairs], lone)[some]
                b = unit * np.append(own[pairs : 2 * pairs], -lone)[some]
                field += np.hstack([a * cos + b * sin, b * cos - a * sin]) @ across
        return result


def frequencies(n_components: int) -> int:
    return (n_components + 1) // 2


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
