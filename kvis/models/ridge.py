"""Kernel ridge: least squares in the feature space, with a penalty on ‖w‖²."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, Settings, setting
from kvis.core.steps import Pieces
from kvis.kernels import Gaussian, Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.cholesky import Factor, Gram, Singular
from kvis.models.contracts import (
    Code,
    Expansion,
    Fact,
    FeatureSpace,
    Model,
    Problem,
    Regressor,
    Run,
    Weight,
)
from kvis.models.kernel_settings import CholeskySettings
from kvis.models.kernel_sum import KernelSum
from kvis.models.multiclass import HighestScore
from kvis.models.stepwise import StepwiseRun

LOST_PENALTY = (
    "The penalty is lost in the rounding of this Gram matrix. Raise it, or scale the data."
)
_VALUES = """\
def k(A, B):
    return {kernel}

model = KernelRidge(alpha={penalty!r}, kernel="precomputed").fit(k(X, X), y - y.mean())
return lambda points: model.predict(k(points, X)) + y.mean()"""
_CLASSES = """\
def k(A, B):
    return {kernel}

classes = np.unique(y)
Z = (y[:, None] == classes).astype(float)  # a column for each class
model = KernelRidge(alpha={penalty!r}, kernel="precomputed").fit(k(X, X), Z - Z.mean(axis=0))
return lambda points: classes[(model.predict(k(points, X)) + Z.mean(axis=0)).argmax(axis=1)]"""
_F = "lambda points: np.diff(model.predict(k(points, X)) + Z.mean(axis=0))[:, 0]"


@dataclass(frozen=True, eq=False)
class RidgeModel(KernelSum, Regressor):
    keeps_every_point = True

    def facts(self) -> tuple[Fact, ...]:
        norm = max(0.0, self.squared_norm) ** 0.5
        return (Fact("norm", "‖w‖", norm, "The slope of the plane in feature space."),)


@dataclass(frozen=True, eq=False)
class RidgeClassifier(HighestScore):
    """A class's score is the ridge regression on 1 for its own points and 0 for the others.

    The difference of two scores is then the regression on +1 and −1.
    """

    keeps_every_point = True
    loss_name = "one-hot squared error"
    clear_lead = 1.3

    kernel: Kernel
    labels: Array
    vectors: Array  # (n, features), scaled
    support_keys: Array
    c: Array  # (classes, n)
    biases: Array
    squared_norms: Array  # (classes, classes): ‖wᵢ − wⱼ‖², and ‖wᵢ‖² on the diagonal

    def _sum(self, c: Array, bias: Array, squared_norm: Array) -> RidgeModel:
        parts = self.kernel, self.vectors, self.support_keys
        return RidgeModel(*parts, c, float(bias), float(squared_norm))

    @cached_property
    def _of_classes(self) -> list[RidgeModel]:
        return list(map(self._sum, self.c, self.biases, self.squared_norms.diagonal()))

    def _of_pair(self, *classes: int) -> RidgeModel:
        c, bias = self.between(self.c, *classes), self.between(self.biases, *classes)
        return self._sum(c, bias, self.squared_norms[tuple(self.labels.searchsorted(classes))])

    def scores(self, X: Array) -> Array:
        return self.kernel.sums(self.vectors, self.c, X) - self.biases[:, None]

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        others = np.vstack([one.grid_scores(xs, ys) for one in self._of_classes[1:]])
        return np.vstack([1 - others.sum(axis=0), others])  # like the targets, they add up to 1

    def loss(self, scores: Array, y: Array) -> float:
        return float(np.square(scores - (self.labels[:, None] == y)).sum(axis=0).mean())

    def space(self, *classes: int) -> FeatureSpace:
        return self._of_pair(*classes).space()

    def expansion(self, *classes: int) -> Expansion:
        return self._of_pair(*classes).expansion()

    def check_domain(self, X: Array) -> None:
        self._of_classes[0].check_domain(X)

    def facts(self) -> tuple[Fact, ...]:
        return self._of_pair(*self.labels).facts() if len(self.labels) == 2 else ()

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        return [
            (source, f"score of {classes[label]}", weight)
            for label, one in zip(self.labels, self._of_classes, strict=True)
            for source, _, weight in one.named_weights(inputs, classes)
        ]

    def arrays(self) -> dict[str, Array]:
        names = "labels", "vectors", "support_keys", "c", "biases", "squared_norms"
        arrays = {name: getattr(self, name) for name in names}
        return arrays | {"gamma": np.array(float(getattr(self.kernel, "gamma", 0)))}

    @classmethod
    def thaw(cls, stored: SavedArrays, kernel: Kernel, features: int) -> Self:
        if "gamma" in kernel.declarations():
            kernel = kernel.with_value("gamma", stored.take("gamma", float).item())
        labels = stored.take("labels", int, None)
        vectors, count = stored.take("vectors", float, None, features), len(labels)
        require(len(vectors), "the training points")
        return cls(
            kernel.resolved(vectors),
            labels,
            vectors,
            stored.take("support_keys", int, len(vectors)),
            stored.take("c", float, count, len(vectors)),
            stored.take("biases", float, count),
            stored.take("squared_norms", float, count, count),
        )


GramOf = Callable[[Kernel, Array, float], Pieces[Gram]]  # as `Gram.of`


@runtime_checkable
class SolvedWithGram(Protocol):
    def fitting(self, problem: Problem, gram_of: GramOf) -> Pieces[Model]: ...


class RidgeRun(StepwiseRun):
    """Of ridge or a Gaussian process. After an edit it starts from the last Gram matrix."""

    def __init__(self, settings: SolvedWithGram, problem: Problem, device: str) -> None:
        self._gram: Gram | None = None
        super().__init__(settings.fitting(problem, self._gram_of), problem, device)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if not isinstance(settings, SolvedWithGram):
            return False
        self._begin(settings.fitting(problem, self._gram_of), problem)
        return True

    def _gram_of(self, kernel: Kernel, X: Array, shift: float) -> Pieces[Gram]:
        self._gram = yield from Gram.of(kernel, X, shift, self._gram)
        return self._gram


@dataclass(frozen=True)
class RidgeSettings(CholeskySettings):
    name = "ridge"
    title = "Kernel ridge"
    step_name = "step"
    has_steps = False
    takes = ("points", "values")
    most_points = 10_000

    penalty: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-4, 1e2), log=True),
        "Penalty λ",
        "The price of ‖w‖²: a larger one gives a smoother function.",
    )

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(Gaussian.for_drawing(), 0.1)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return RidgeRun(self, problem, device)

    def fitting(self, problem: Problem, gram_of: GramOf) -> Pieces[Model]:
        return self._fitting(self.checked_kernel(problem), problem, gram_of)

    def _fitting(self, kernel: Kernel, problem: Problem, gram_of: GramOf) -> Pieces[Model]:
        try:
            if problem.task == "regress":
                fields, _ = yield from fitting_values(kernel, problem, self.penalty, gram_of)
                return RidgeModel(**fields)
            return (yield from fitting_classes(kernel, problem, self.penalty, gram_of))
        except Singular:
            raise KvisError(LOST_PENALTY) from None

    def thaw(self, stored: SavedArrays, features: int) -> Model:
        if stored.prefix + "labels" in stored.arrays:
            return RidgeClassifier.thaw(stored, self.kernel, features)
        return RidgeModel(**KernelSum.saved_fields(stored, self.kernel, features))

    def code(self, problem: Problem, steps: int) -> Code:
        imports, kernel = self.kernel_code(problem)
        body = _VALUES if problem.task == "regress" else _CLASSES
        imports = *imports, "from sklearn.kernel_ridge import KernelRidge"
        body = body.format(kernel=kernel, penalty=self.penalty)
        return Code(imports, self.kernel.definition + body, _F)


def _solving(
    kernel: Kernel, X: Array, Z: Array, penalty: float, gram_of: GramOf
) -> Pieces[tuple[Array, Array, Factor]]:
    """C = (K + λI)⁻¹(Z − its mean) and KC, both (n, outputs) like Z, and the factor of K + λI.

    C minimises ‖KC − (Z − its mean)‖² + λ·CᵀKC (Saunders, Gammerman and Vovk, 1998).
    """
    gram = yield from gram_of(kernel, X, penalty)
    factor = yield from gram.factored(penalty)
    C = factor.solve(Z - Z.mean(axis=0)) * (np.ptp(Z, axis=0) > 0)  # a mean has rounding too
    return C, (yield from gram.times(C)), factor


def _squared_norm(c: Array, sums: Array, diagonal: Array) -> float:
    """‖w‖² = cᵀKc. With a tiny λ rounding can swamp that, but ‖w‖² ≥ (Kc)ᵢ²/Kᵢᵢ always holds."""
    least = (np.square(sums[diagonal > 0]) / diagonal[diagonal > 0]).max(initial=0)
    if not np.isfinite(squared_norm := max(float(c @ sums), float(least))):
        raise KernelOverflow
    return squared_norm


def fitting_values(
    kernel: Kernel, problem: Problem, penalty: float, gram_of: GramOf = Gram.of
) -> Pieces[tuple[dict[str, Any], Factor]]:
    """The fields of the `KernelSum` that is the ridge regression, and the factor of K + λI."""
    X, z = problem.X, problem.y.astype(float)
    C, sums, factor = yield from _solving(kernel, X, z[:, None], penalty, gram_of)
    squared_norm = _squared_norm(C[:, 0], sums[:, 0], kernel.diagonal(X))
    fields = {"kernel": kernel, "vectors": X, "support_keys": problem.keys, "c": C[:, 0]}
    return fields | {"bias": -float(z.mean()), "squared_norm": squared_norm}, factor


def fitting_classes(
    kernel: Kernel, problem: Problem, penalty: float, gram_of: GramOf
) -> Pieces[RidgeClassifier]:
    X, labels = problem.X, np.unique(problem.y)
    Z, diagonal = (problem.y[:, None] == labels).astype(float), kernel.diagonal(X)
    C, sums, _ = yield from _solving(kernel, X, Z, penalty, gram_of)
    c, sums, norms = C.T.copy(), sums.T.copy(), np.empty((len(labels), len(labels)))
    for i in range(len(labels)):
        norms[i, i] = _squared_norm(c[i], sums[i], diagonal)
        for j in range(i):
            norms[i, j] = norms[j, i] = _squared_norm(c[i] - c[j], sums[i] - sums[j], diagonal)
        yield None
    return RidgeClassifier(kernel, labels, X, problem.keys, c, -Z.mean(axis=0), norms)
