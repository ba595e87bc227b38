"""A ridge model that knows how it was found, and sums its many terms quickly."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.devices import memory_explained
from kvis.core.errors import counted
from kvis.core.steps import finish
from kvis.kernels import Gaussian, Kernel
from kvis.models.contracts import Expansion, Fact, FeatureSpace, Model, Regressor, Weight
from kvis.models.large_ridge.centres import Centres
from kvis.models.large_ridge.reduction import ReducedKernel, Reduction
from kvis.models.multiclass import HighestScore
from kvis.models.ridge import RidgeClassifier, RidgeModel, thaw_exact

Solver = Literal["exact", "eigenpro", "falkon"]
_SOLVERS: tuple[Solver, ...] = get_args(Solver)  # a saved model has the index
_MANY = 1024  # points; for fewer, a sum on a grid saves nothing


@dataclass(frozen=True)
class Method:
    solver: Solver
    rows: int  # of the training data
    passes: float  # the most that it may take; EigenPro may stop halfway through one
    is_first: bool = False  # whether it is the model of a sample that training begins with
    converged: bool = False


@dataclass(frozen=True, eq=False)
class LargeRidge(Model):
    keeps_every_point = True  # nor does a random centre stand out

    plain: RidgeModel | RidgeClassifier  # the same function, of reduced rows
    centres: Centres  # the first of which are its vectors
    method: Method
    reduction: Reduction | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "support_keys", self.plain.support_keys)

    @property
    def is_iterated(self) -> bool:
        return self.method.solver != "exact"

    def _reduced(self, X: Array) -> Array:
        return self.reduction(X) if self.reduction else X

    def _sums(self, c: Array, X: Array) -> Array:
        X, c, kernel = self._reduced(X), np.atleast_2d(c), self.plain.kernel
        if len(X) > _MANY and kernel.has_fast_sums(X[:: len(X) // _MANY]):
            return kernel.sums(np.asarray(self.plain.vectors, float), c, np.asarray(X, float))
        with memory_explained("fewer points"):
            return finish(self.centres.summing(X, c.T)).T

    def scores(self, X: Array) -> Array:
        plain = self.plain
        biases = plain.biases[:, None] if isinstance(plain, RidgeClassifier) else plain.bias
        return self._sums(plain.c, X) - biases

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        return super().grid_scores(xs, ys) if self.reduction else self.plain.grid_scores(xs, ys)

    def loss(self, scores: Array, y: Array) -> float | None:
        return self.plain.loss(scores, y)

    def space(self, *classes: int) -> FeatureSpace:
        space, pair = self.plain.space(*classes), self._of_pair(*classes)
        return replace(
            space,
            inner=lambda A, B: space.inner(self._reduced(A), self._reduced(B)),
            f=lambda X: self._sums(pair.c, X)[0] - pair.bias,
            support_keys=self.support_keys[:0],
            sums=None if self.reduction else space.sums,
        )

    def _of_pair(self, *classes: int) -> RidgeModel:
        plain = self.plain
        return plain.of_pair(*classes) if isinstance(plain, RidgeClassifier) else plain

    def expansion(self, *classes: int) -> Expansion:
        pair, kernel = self._of_pair(*classes), self.plain.kernel
        kernel = ReducedKernel(kernel, self.reduction) if self.reduction else kernel
        return Expansion(kernel, pair.vectors, self.support_keys, pair.c, pair.bias)

    def check_domain(self, X: Array) -> None:
        self.plain.check_domain(self._reduced(X))

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        return self.plain.named_weights(inputs, classes)

    def facts(self) -> tuple[Fact, ...]:
        facts, method, count = [*self.plain.facts()], self.method, len(self.support_keys)
        if self.is_iterated:
            title = "EigenPro" if method.solver == "eigenpro" else "Falkon"
            text = "exact, on a sample" if method.is_first else title
            facts.append(Fact("solver", "Solver", None, self._solver_note, text=text))
            facts.append(Fact("centres", "Centres", count, "The points that f is a sum over."))
        if self.reduction:
            features, kept = self.reduction.directions.shape
            text, note = f"{kept} of {features:,}", self._reduction_note
            facts.append(Fact("components", "Components", kept, note, text=text))
        return tuple(facts)

    def method_notes(self) -> tuple[str, ...]:
        return tuple(filter(None, (self._solver_note, self._reduction_note)))

    @property
    def _solver_note(self) -> str:
        method, count = self.method, len(self.support_keys)
        if method.solver == "exact":
            return ""
        title = "EigenPro" if method.solver == "eigenpro" else "Falkon"
        if method.is_first:
            return (
                f"This first model is the exact solve on {count:,} of the {method.rows:,} points. "
                f"{title} goes on to fit them all."
            )
        if method.solver == "falkon":
            return (
                f"Falkon fits all {method.rows:,} points with the same penalty as the exact solve, "
                f"but builds f from a random {count:,} of them, so it can miss fine detail."
            )
        if method.converged:
            return f"EigenPro has reached the exact solve on {method.rows:,} points in small steps."
        return (
            f"EigenPro nears the exact solve in small steps, and stops after "
            f"{method.passes:g} pass{'es' * (method.passes > 1)} over the {method.rows:,} points. "
            "Stopping early regularises the model, much as a larger penalty would."
        )

    @property
    def _reduction_note(self) -> str:
        if not self.reduction:
            return ""
        features, kept = self.reduction.directions.shape
        return (
            f"The kernel sees only {counted(kept, 'principal component')} of the {features:,} "
            f"features, with {self.reduction.share:.0%} of their variance."
        )

    def arrays(self) -> dict[str, Array]:
        method, is_single = self.method, self.centres.device is not None
        own = {
            "method": np.array([_SOLVERS.index(method.solver), method.rows]),
            "passes": np.array(float(method.passes)),
            "flags": np.array([method.is_first, method.converged, is_single]),
        }
        return self.plain.arrays() | own | (self.reduction.arrays() if self.reduction else {})

    @property
    def nbytes(self) -> int:
        """The frames of one training share their centres."""
        return self.plain.c.nbytes + self.support_keys.nbytes


class LargeRegressor(LargeRidge, Regressor):
    pass


class LargeClassifier(LargeRidge, HighestScore):
    loss_name, clear_lead = RidgeClassifier.loss_name, RidgeClassifier.clear_lead

    def __post_init__(self) -> None:
        assert isinstance(self.plain, RidgeClassifier)
        super().__post_init__()
        object.__setattr__(self, "labels", self.plain.labels)


def large_model(plain: RidgeModel | RidgeClassifier, *parts: Any) -> LargeRidge:
    kind = LargeClassifier if isinstance(plain, RidgeClassifier) else LargeRegressor
    return kind(plain, *parts)


def thaw_large(stored: SavedArrays, kernel: Kernel, features: int) -> LargeRidge:
    reduction = Reduction.thaw(stored, features)
    plain = thaw_exact(stored, kernel, reduction.directions.shape[1] if reduction else features)
    solver, rows = stored.take("method", int, 2).tolist()
    passes = stored.take("passes", float).item()
    is_first, converged, is_single = stored.take("flags", bool, 3).tolist()
    require(0 <= solver < len(_SOLVERS) and 0 < len(plain.vectors) <= rows, "the solver")
    require(isinstance(kernel, Gaussian) or not (is_single or reduction), "the kernel")
    centres = Centres(plain.kernel, plain.vectors, "cpu" if is_single else None)
    method = Method(_SOLVERS[solver], rows, passes, is_first, converged)
    return large_model(plain, centres, method, reduction)
