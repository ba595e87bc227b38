"""What every kernel offers, and the interpolation of its sums over a grid."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from typing import Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks, grid_points
from kvis.core.errors import KvisError
from kvis.core.settings import Number, Settings, setting

TILE_CELLS = 1 << 16  # a kernel's passes over so many values stay in the processor's cache
_TILE_ROWS = 128
_MOST_NODES, _LONGEST_AXIS = 256, 2048  # these bound the weights that are kept


class KernelOverflow(KvisError):
    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "The kernel overflows on these coordinates. "
            "Scale the data, or lower γ or the degree."
        )


@dataclass(frozen=True)
class Kernel(Settings, ABC):
    @property
    @abstractmethod
    def mathtext(self) -> str:
        """The definition, for matplotlib to typeset."""

    @abstractmethod
    def __call__(self, A: Array, B: Array) -> Array:
        """k(a, b) for all rows of A and B, shape (len(A), len(B))."""

    def with_gaps(self, A: Array, B: Array) -> Array:
        """The same, but a typed formula gives NaN or inf outside its domain, and does not raise."""
        return self(A, B)

    def check_domain(self, A: Array, B: Array) -> None:
        """Raises FormulaError if a typed formula has no value for some pair of these rows."""
        self(A, B)

    @abstractmethod
    def diagonal(self, A: Array) -> Array:
        """k(a, a) for each row."""

    @property
    def definite(self) -> bool:
        """Whether every Gram matrix is positive semidefinite, so that a feature space exists."""
        return True

    def resolved(self, X: Array) -> Self:
        """This kernel with the settings that depend on the training data turned into numbers."""
        return self

    def code(self) -> tuple[tuple[str, ...], str]:
        """The imports and the arguments that give scikit-learn's SVC this kernel."""
        values = (f"{key}={getattr(self, key)!r}" for key in self.declarations())
        return (), ", ".join([f'kernel="{self.name}"', *values])

    @property
    def definition(self) -> str:
        """Python that a script needs before it uses `code`, followed by an empty line."""
        return ""

    def cost(self, features: int) -> int:
        """The time that one value takes, in multiplications of a matrix product."""
        return 64 + features

    def tiles(self, A: Array, B: Array) -> Iterator[tuple[slice, slice]]:
        """Rows of A and of B for small, quick pieces of k(A, B). The loop can be cancelled."""
        cells = min(TILE_CELLS, BLOCK_WORK // self.cost(A.shape[1]))
        for across in blocks(len(B), min(len(A), _TILE_ROWS), cells):
            for down in blocks(len(A), across.stop - across.start, cells):
                yield down, across

    def sums(self, centres: Array, weights: Array, X: Array) -> Array:
        """weights @ k(centres, X), shape (len(weights), len(X)), in bounded memory."""
        result = np.zeros((len(weights), len(X)))
        for some, rows in self.tiles(centres, X):
            result[:, rows] += weights[:, some] @ self.with_gaps(centres[some], X[rows])
        return result

    def has_fast_sums(self, X: Array) -> bool:
        """Whether `sums` among these points is quick however many of them are centres."""
        return False

    def grid_sums(self, centres: Array, weights: Array, xs: Array, ys: Array) -> Array:
        """`sums` over a grid, shape (len(weights), len(ys), len(xs))."""
        return self.sums(centres, weights, grid_points(xs, ys)).reshape(-1, len(ys), len(xs))

    def grid_error(self, centres: Array, sizes: Array, xs: Array, ys: Array) -> Array | float:
        """A bound on the error that `grid_sums` adds to the rounding of `sums`.

        It holds for any weights whose absolute values are at most `sizes`, shape (len(centres),).
        It is one number, or one for each node, shape (len(ys), len(xs)).
        """
        return 0.0

    def nodes_needed(self, width: float) -> float:
        """How many Chebyshev nodes fix k to within rounding, over that width of one coordinate."""
        return inf


@dataclass(frozen=True)
class GammaKernel(Kernel):
    gamma: float | str = setting(
        "scale",
        Number(0, 1e12, slider=(1e-3, 1e3), log=True, words=("scale", "auto")),
        "γ",
        "A larger γ makes the kernel react to smaller differences, so the boundary bends more.",
    )

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(gamma=1.0)

    def resolved(self, X: Array) -> Self:
        if not isinstance(self.gamma, str):
            return self
        variance = X.var() if self.gamma == "scale" else 1.0
        gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
        if gamma > 1e12:
            raise KvisError("The features vary too little for gamma=scale. Scale the data.")
        return replace(self, gamma=gamma)


@dataclass(frozen=True, eq=False)
class Axis:
    """A sum of smooth kernels on a fine grid follows from its values at a few Chebyshev nodes."""

    nodes: Array
    weights: Array | None = None  # (places, nodes); None if the nodes are the places themselves


def axis_for(kernel: Kernel, places: Array) -> Axis:
    """With enough nodes for any sum of this kernel, or the places if nodes would save little."""
    count = kernel.nodes_needed(places.max() - places.min())
    if count < min(len(places) / 2, _MOST_NODES) and len(places) <= _LONGEST_AXIS:
        return _chebyshev(places.astype(float).tobytes(), int(count))
    return Axis(places)


def interpolated(fields: Array, across: Axis, up: Axis) -> Array:
    """From the nodes to the places. The last two dimensions are up and across."""
    if across.weights is not None:
        fields = fields @ across.weights.T
    return fields if up.weights is None else up.weights @ fields


@lru_cache(maxsize=8)  # the views keep their grids while points are dragged
def _chebyshev(packed: bytes, count: int) -> Axis:
    """The barycentric formula. It is for the nodes as rounded, so it holds far from the origin."""
    places = np.frombuffer(packed)
    middle, half = (places.max() + places.min()) / 2, np.ptp(places) / 2
    nodes = np.unique(middle + half * np.cos(np.linspace(0, np.pi, count)))
    apart, offsets = ((each[:, None] - nodes) / (half or 1) for each in (nodes, places))
    np.fill_diagonal(apart, 1)
    offsets[offsets == 0] = 1e-100  # a place on a node takes that node's value
    weights = 1 / apart.prod(axis=1) / offsets
    return Axis(nodes, weights / weights.sum(axis=1, keepdims=True))
