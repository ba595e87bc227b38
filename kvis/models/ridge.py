"""Kernel ridge: least squares in the feature space, with a penalty on ‖w‖²."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol, Self, runtime_checkable

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, Settings, setting
from kvis.core.steps import Pieces
from kvis.data.dataset import TaskName
from kvis.kernels import Gaussian, Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.cholesky import Factor, Gram, Singular
from kvis.models.contracts import Expansion, Fact, FeatureSpace, Model, Problem, Regressor, Weight
from kvis.models.kernel_settings import CholeskySettings
from kvis.models.kernel_sum import KernelSum
from kvis.models.multiclass import HighestScore
from kvis.models.settings import Code, Run
from kvis.models.stepwise import StepwiseRun

LOST_PENALTY = (
    "The penalty is lost in the rounding of this Gram matrix. Raise it, or scale the data."
)
_SOLVERS = {"auto": "Automatic", "exact": "Exact", "eigenpro": "EigenPro", "falkon": "Falkon"}
_EIGENPRO_POINTS, _EIGENPRO_FEATURES = 100_000, 50  # the most, and the least
_IMAGE_GAMMA, _IMAGE_PENALTY = 2, 0.01  # γ is a multiple of gamma=scale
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

    def of_pair(self, *classes: int) -> RidgeModel:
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
        return self.of_pair(*classes).space()

    def expansion(self, *classes: int) -> Expansion:
        return self.of_pair(*classes).expansion()

    def check_domain(self, X: Array) -> None:
        self._of_classes[0].check_domain(X)

    def facts(self) -> tuple[Fact, ...]:
        return self.of_pair(*self.labels).facts() if len(self.labels) == 2 else ()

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
        kind = np.float32 if stored.arrays[stored.prefix + "vectors"].itemsize == 4 else float
        vectors, count = stored.take("vectors", kind, None, features), len(labels)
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
        if isinstance(settings, RidgeSettings) and not settings.is_plain(problem):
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
    takes = ("points", "values", "images")
    most_points = 10_000

    penalty: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-4, 1e2), log=True),
        "Penalty λ",
        "The price of ‖w‖²: a larger one gives a smoother function.",
    )
    solver: str = setting(
        "auto",
        Choice(_SOLVERS),
        "Solver",
        "Automatic solves exactly up to 10,000 points. Beyond that it takes EigenPro for up to "
        "100,000 points of 50 or more features, and otherwise Falkon.",
        rare=True,
    )
    components: int | str = setting(
        "auto",
        Number(1, 500, whole=True, words=("auto", "all")),
        "Components",
        "The Gaussian kernel sees only so many principal components. With auto, EigenPro and "
        "Falkon reduce long rows if 50 to 128 components hold 80% of their variance.",
        rare=True,
    )
    centres: int = setting(
        2000,
        Number(1, 4000, slider=(100, 4000), log=True, whole=True),
        "Centres",
        "Falkon builds f from at most so many points. More can follow finer detail, in more time.",
        rare=True,
    )
    passes: int | str = setting(
        "auto",
        Number(1, 1000, whole=True, words=("auto",)),
        "Passes",
        "The most passes of EigenPro or Falkon over the points. With auto, EigenPro takes 1.5 to "
        "20, the more for fewer points, and Falkon up to 30.",
        rare=True,
    )

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(Gaussian.for_drawing(), 0.1)

    def unused(self, task: TaskName) -> tuple[str, ...]:
        keys = {"exact": ("centres", "passes"), "eigenpro": ("centres",)}.get(self.solver, ())
        return keys if isinstance(self.kernel, Gaussian) else (*keys, "components")

    def suited_to(self, problem: Problem) -> Self:
        """Images have little noise in their labels, so a closer fit predicts them better."""
        suited = super().suited_to(problem)
        if problem.images is None:
            return suited
        if isinstance(kernel := suited.kernel, Gaussian):
            suited = suited.with_value("gamma", min(1e12, _IMAGE_GAMMA * float(kernel.gamma)))
        is_usual = self.penalty in (type(self).penalty, self.for_drawing().penalty)
        return replace(suited, penalty=_IMAGE_PENALTY) if is_usual else suited

    def solver_for(self, problem: Problem) -> Literal["exact", "eigenpro", "falkon"]:
        """With many features no few centres can stand for all points, and EigenPro keeps all."""
        count, features = problem.X.shape
        if self.solver == "exact" or (self.solver == "auto" and count <= self.most_points):
            return "exact"
        is_wide = count <= _EIGENPRO_POINTS and features >= _EIGENPRO_FEATURES
        is_eigenpro = is_wide if self.solver == "auto" else self.solver == "eigenpro"
        return "eigenpro" if is_eigenpro else "falkon"

    def components_for(self, problem: Problem) -> int | str:
        """Principal components keep distances, which are all that the Gaussian kernel sees."""
        is_needless = self.components == "auto" and self.solver_for(problem) == "exact"
        return "all" if is_needless or not isinstance(self.kernel, Gaussian) else self.components

    def is_plain(self, problem: Problem) -> bool:
        """Whether it is the exact solve, on the rows as they are, in double precision."""
        is_whole = self.components_for(problem) == "all" and problem.X.dtype != np.float32
        return is_whole and self.solver_for(problem) == "exact"

    def checked_kernel(self, problem: Problem) -> Kernel:
        if self.solver == "exact" and len(problem.y) > self.most_points:
            raise KvisError(
                f"The exact solve takes at most {self.most_points:,} training points, not "
                f"{len(problem.y):,}, as it factors their whole Gram matrix. Set solver to auto."
            )
        return self.definite_kernel(problem)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        if self.is_plain(problem):
            return RidgeRun(self, problem, device)
        from kvis.models.large_ridge.run import LargeRun

        return LargeRun(self, problem, device)

    def fitting(self, problem: Problem, gram_of: GramOf) -> Pieces[Model]:
        return self.solving(self.checked_kernel(problem), problem, gram_of)

    def solving(
        self, kernel: Kernel, problem: Problem, gram_of: GramOf
    ) -> Pieces[RidgeModel | RidgeClassifier]:
        try:
            if problem.task == "regress":
                fields, _ = yield from fitting_values(kernel, problem, self.penalty, gram_of)
                return RidgeModel(**fields)
            return (yield from fitting_classes(kernel, problem, self.penalty, gram_of))
        except Singular:
            raise KvisError(LOST_PENALTY) from None

    def thaw(self, stored: SavedArrays, features: int) -> Model:
        if not stored.has("method"):
            return thaw_exact(stored, self.kernel, features)
        from kvis.models.large_ridge.model import thaw_large

        return thaw_large(stored, self.kernel, features)

    def code(self, problem: Problem, steps: int) -> Code:
        if not self.is_plain(problem):
            from kvis.models.large_ridge.script import large_code

            return large_code(self, problem)
        imports, kernel = self.kernel_code(problem)
        body = _VALUES if problem.task == "regress" else _CLASSES
        imports = *imports, "from sklearn.kernel_ridge import KernelRidge"
        body = body.format(kernel=kernel, penalty=self.penalty)
        return Code(imports, self.kernel.definition + body, _F)


def thaw_exact(stored: SavedArrays, kernel: Kernel, features: int) -> RidgeModel | RidgeClassifier:
    if stored.has("labels"):
        return RidgeClassifier.thaw(stored, kernel, features)
    return RidgeModel(**KernelSum.saved_fields(stored, kernel, features))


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
