"""What every feature map offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kvis.core.arrays import BLOCK_CELLS, BLOCK_WORK, Array, SavedArrays, blocks
from kvis.core.steps import Steps, finish


@dataclass(frozen=True, eq=False)
class Plan:
    """What a map is drawn from."""

    X: Array
    gamma: float
    n_components: int
    seed: int = 0
    keys: Array | None = None  # of the rows, so that an edit changes few of those chosen


class Mapping(ABC):
    """A function φ from rows to features: a feature map, or its copy on a device."""

    block_cells = BLOCK_CELLS

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of features."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the multiplications for one point, to size a block of work by."""

    @abstractmethod
    def map_block(self, X: Array) -> Array:
        """φ of a few rows."""

    def blocks(self, X: Array, more_cost: int = 0) -> Iterator[slice]:
        """Slices of X that are small and quick to map. The loop can be cancelled."""
        cells = (self.cost + more_cost) * self.block_cells // BLOCK_WORK
        return blocks(len(X), max(self.width, X.shape[1], cells), self.block_cells)

    def __call__(self, X: Array) -> Array:
        """φ of each row, shape (len(X), width)."""
        result = np.empty((len(X), self.width), self.precision(X))
        for rows in self.blocks(X):
            result[rows] = self.map_block(X[rows])
        return result

    def precision(self, X: Array) -> type[np.floating]:
        """Points of float32 give features of float32."""
        return np.float32 if X.dtype == np.float32 else np.float64

    def sums(self, weights: Array, X: Array) -> Array:
        """weights @ φ(X).T, shape (len(weights), len(X)), in bounded memory."""
        result = np.empty((len(weights), len(X)))
        for rows in self.blocks(X, weights.size):
            result[:, rows] = weights @ self.map_block(X[rows]).T
        return result


class FeatureMap(Mapping):
    """A frozen φ with ⟨φ(s), φ(t)⟩ ≈ exp(−γ‖s − t‖²)."""

    name: ClassVar[str]
    title: ClassVar[str]
    mathtext: ClassVar[str]

    @classmethod
    def make(
        cls, X: Array, gamma: float, n_components: int, seed: int = 0, keys: Array | None = None
    ) -> Self:
        return finish(cls.making(Plan(X, gamma, n_components, seed, keys)))

    @classmethod
    @abstractmethod
    def making(cls, plan: Plan) -> Steps[Self]:
        """`make` in short steps."""

    def on(self, device: str | None) -> Mapping:
        """Its copy on a torch device. Points have no device, and need no torch."""
        if device is None:
            return self
        from kvis.features.tensors import Placed

        return Placed(self, device)

    @abstractmethod
    def grid_sums(self, weights: Array, xs: Array, ys: Array) -> Array:
        """`sums` over a grid, shape (len(weights), len(ys), len(xs))."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What `thaw` makes it from again. The names are part of the file format."""

    @classmethod
    @abstractmethod
    def thaw(cls, stored: SavedArrays, features: int, n_components: int) -> Self:
        """A saved map. Raises if the arrays do not fit these sizes."""

    @classmethod
    @abstractmethod
    def code(cls, plan: Plan) -> tuple[tuple[str, ...], str]:
        """The imports and the Python that define this very map, as `features(X)`."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())
