"""Principal components, in which the Gaussian kernel of long rows takes far less time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, SavedArrays, blocks, require
from kvis.core.steps import Pieces
from kvis.kernels import Kernel

ROUNDS, SPARE = 3, 10  # of subspace iteration, and the vectors that it takes beyond those wanted
_LEAST, _MOST, _SHARE = 50, 128, 0.8  # of an automatic reduction
_LEAST_GAIN = 4  # it must shorten the rows so many times
_SAMPLE_ROWS, _SAMPLE_CELLS = 5000, 8_000_000


def top_eigenpairs(
    times: Callable[[Array], Array], size: int, count: int, seed: int
) -> Pieces[tuple[Array, Array]]:
    """Of a definite matrix M with `times(V)` = MV: about its largest eigenvalues and their vectors.

    By subspace iteration (Halko, Martinsson and Tropp, 2011). However few its rounds, the vectors U
    are orthonormal, and UᵀMU is the diagonal matrix of the values.
    """
    V = np.random.default_rng(seed).normal(size=(size, min(size, count + SPARE)))
    for _ in range(ROUNDS):
        V = np.linalg.qr(times(V).astype(float))[0]
        yield None
    values, turn = np.linalg.eigh(V.T @ times(V))
    return values[::-1][:count].clip(min=0), V @ turn[:, ::-1][:, :count]


@dataclass(frozen=True, eq=False)
class Reduction:
    """x ↦ (x − mean) @ directions."""

    mean: Array
    directions: Array  # (features, components), orthonormal
    share: float  # of the variance, in the sample that they were found on

    @staticmethod
    def sizes(shape: tuple[int, ...], wanted: int | str) -> tuple[int, int]:
        """The rows that it is found on, and the components that it looks for; 0 for none."""
        count, features = shape
        most = min(_MOST, features // _LEAST_GAIN) if wanted == "auto" else wanted
        if isinstance(most, str) or most >= features or (wanted == "auto" and most < _LEAST):
            return 0, 0
        return min(count, _SAMPLE_ROWS, max(2 * most, _SAMPLE_CELLS // features)), most

    @classmethod
    def of(cls, X: Array, order: Array, wanted: int | str, seed: int) -> Pieces[Self | None]:
        """From the first rows in that order. `auto` reduces only if it keeps most variance."""
        count, most = cls.sizes(X.shape, wanted)
        if not most:
            return None
        mean = X[order[:count]].mean(axis=0)
        sample = X[order[:count]] - mean
        values, vectors = yield from top_eigenpairs(
            lambda V: sample.T @ (sample @ V.astype(X.dtype)), X.shape[1], most, seed
        )
        whole = float(np.einsum("ij,ij->i", sample, sample).sum(dtype=float))
        shares = (values.cumsum() / whole).clip(max=1) if whole else np.ones(most)
        if wanted == "auto":
            if shares[-1] < _SHARE:
                return None
            most = max(_LEAST, int(shares.searchsorted(_SHARE)) + 1)
        return cls(mean, vectors[:, :most].astype(X.dtype), float(shares[most - 1]))

    def __call__(self, X: Array) -> Array:
        return (X - self.mean) @ self.directions

    def reducing(self, X: Array) -> Pieces[Array]:
        result = np.empty((len(X), self.directions.shape[1]), X.dtype)
        for rows in blocks(len(X), self.directions.size, BLOCK_WORK // 16):
            result[rows] = self(X[rows])
            yield None
        return result

    def arrays(self) -> dict[str, Array]:
        return {f"pca/{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def thaw(cls, stored: SavedArrays, features: int) -> Self | None:
        if not stored.has("pca/directions"):
            return None
        kind = np.float32 if stored.arrays[stored.prefix + "pca/mean"].itemsize == 4 else float
        directions = stored.take("pca/directions", kind, features, None)
        share = stored.take("pca/share", float).item()
        require(0 < directions.shape[1] < features and 0 <= share <= 1, "the principal components")
        return cls(stored.take("pca/mean", kind, features), directions, share)


@dataclass(frozen=True, eq=False)
class ReducedKernel(Kernel):
    """A kernel of the principal components. It takes whole rows, and rows that are reduced."""

    name = "reduced"
    title = "Gaussian kernel of the principal components"
    mathtext = r"k(s, t) = \exp(-\gamma\, \Vert P^\top (s - t) \Vert^2)"
    # The inherited ones would ignore the reduction.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    plain: Kernel
    reduction: Reduction

    def __call__(self, A: Array, B: Array) -> Array:
        whole = len(self.reduction.mean)
        return self.plain(*(self.reduction(X) if X.shape[1] == whole else X for X in (A, B)))

    def diagonal(self, A: Array) -> Array:
        return np.ones(len(A))
