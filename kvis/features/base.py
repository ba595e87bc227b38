"""What every feature map offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from kvis.core.arrays import Array, SavedArrays
from kvis.core.steps import Steps, finish


@dataclass(frozen=True, eq=False)
class Plan:
    """What a map is drawn from."""

    X: Array
    gamma: float
    n_components: int
    seed: int = 0
    keys: Array | None = None  # of the rows, so that an edit changes few of those chosen


class FeatureMap(ABC):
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

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of features."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the multiplications for one point, to size a slice of work by."""

    @abstractmethod
    def __call__(self, X: Array) -> Array:
        """φ of each row, shape (len(X), width)."""

    @abstractmethod
    def sums(self, weights: Array, X: Array) -> Array:
        """weights @ φ(X).T, in bounded memory."""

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
