"""The trained machines that have one function: support vector regression and the one-class SVM."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.kernels import Kernel
from kvis.models.contracts import Detector, Fact, Regressor, objective_fact
from kvis.models.kernel_sum import KernelSum

DENSITY_MARKS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class SingleMachine(KernelSum):
    minimum: float | None  # of the dual; a LIBSVM file does not tell a regression's
    # The keys of the two points that the last iteration moved, while it is being solved.
    moves: Array = field(default_factory=lambda: np.zeros(0, dtype=np.int64))

    def moved(self, *classes: int) -> Array:
        return self.moves

    @property
    def objective(self) -> float | None:
        return self.minimum

    @property
    def _norm(self) -> float:
        return max(self.squared_norm, 0.0) ** 0.5 if self.kernel.definite else 0.0

    def facts(self) -> tuple[Fact, ...]:
        return (
            Fact("n_support", "Support vectors", len(self.c), "The points with α > 0."),
            Fact("bias", "Bias b", self.bias, "f(x) = ⟨w, φ(x)⟩ − b."),
        )

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"objective": _number(self.minimum), "moves": self.moves}

    @classmethod
    def _saved(cls, stored: SavedArrays, kernel: Kernel, features: int) -> dict[str, Any]:
        own = {"minimum": _taken(stored, "objective"), "moves": stored.take("moves", int, None)}
        return cls.saved_fields(stored, kernel, features) | own


@dataclass(frozen=True, eq=False, kw_only=True)
class SvrModel(SingleMachine, Regressor):
    """c = α − α*, which is positive for a point on or above the tube, and negative below it."""

    loss_name = "ε-insensitive loss"
    coefficient = "β", r"\beta_i"  # on screen, c is the offset of a neuron

    epsilon: float | None  # a LIBSVM file does not tell it
    is_nu: bool = False  # whether ν was given, and ε was found
    laplace: float | None = None  # σ of the errors' density exp(−|z − f|/σ)/2σ

    @property
    def tube(self) -> float | None:
        return self.epsilon

    def loss(self, scores: Array, y: Array) -> float | None:
        """The mean of max(0, |z − f| − ε)."""
        return float((np.abs(scores[0] - y) - (self.epsilon or 0)).clip(min=0).mean())

    def facts(self) -> tuple[Fact, ...]:
        count, bias = super().facts()
        tube = "Errors up to this size cost nothing." + " It follows from ν." * self.is_nu
        scale = "Cross-validated errors have about the density exp(−|error|/σ)/2σ."
        formula = "½‖w‖² − Σcz" + " + εΣ|c|" * (not self.is_nu)
        return (
            count,
            Fact("epsilon", "Tube ε", self.epsilon, tube),
            *[Fact("laplace", "Laplace scale σ", self.laplace, scale)] * (self.laplace is not None),
            bias,
            objective_fact(self.minimum, formula),
        )

    def arrays(self) -> dict[str, Array]:
        numbers = {"epsilon": _number(self.epsilon), "laplace": _number(self.laplace)}
        return super().arrays() | numbers | {"is_nu": np.array(self.is_nu)}

    @classmethod
    def thaw(cls, stored: SavedArrays, kernel: Kernel, features: int) -> Self:
        epsilon, laplace = _taken(stored, "epsilon"), _taken(stored, "laplace")
        require(min(epsilon or 0, laplace or 0) >= 0, "the tube")
        is_nu, common = stored.take("is_nu", bool).item(), cls._saved(stored, kernel, features)
        return cls(**common, epsilon=epsilon, is_nu=is_nu, laplace=laplace)


@dataclass(frozen=True, eq=False, kw_only=True)
class OneClassModel(SingleMachine, Detector):
    """As in LIBSVM, 0 ≤ c ≤ 1 and Σc = νn."""

    marks: Array | None = None  # ten values of f, at which `usualness` steps up by a tenth

    def usualness(self, scores: Array) -> Array | None:
        """LIBSVM's probability that each point is usual, shape (n,), if it has the marks."""
        if self.marks is None:
            return None
        steps = np.searchsorted(self.marks, scores[0], side="right")
        return (steps / DENSITY_MARKS).clip(0.001, 0.999)

    def facts(self) -> tuple[Fact, ...]:
        count, bias = super().facts()
        distance = self.bias / self._norm if self._norm else None
        help = "How far the plane lies from the origin of feature space."
        plane = Fact("distance", "Distance b/‖w‖", distance, help)
        return count, plane, bias, objective_fact(self.minimum, "½‖w‖²")

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | ({} if self.marks is None else {"marks": self.marks})

    @classmethod
    def thaw(cls, stored: SavedArrays, kernel: Kernel, features: int) -> Self:
        marks = stored.take("marks", float, DENSITY_MARKS) if stored.has("marks") else None
        require(marks is None or (np.diff(marks) >= 0).all(), "marks")
        return cls(**cls._saved(stored, kernel, features), marks=marks)


def _number(value: float | None) -> Array:
    return np.array(np.nan if value is None else value, dtype=float)


def _taken(stored: SavedArrays, name: str) -> float | None:
    value = stored.take(name, float, gaps=True).item()
    return None if np.isnan(value) else value
