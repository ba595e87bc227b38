"""The settings of the support vector machine."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import ClassWeights, Number, Variant, Weighting, setting
from kvis.kernels import KERNELS, Gaussian, Kernel
from kvis.models.contracts import Code, ModelSettings, Problem, Run
from kvis.models.svm.model import SvmModel
from kvis.models.svm.script import svm_code


@dataclass(frozen=True)
class SvmSettings(ModelSettings):
    name = "svm"
    title = "Support vector machine"

    kernel: Kernel = setting(
        Gaussian(), Variant(KERNELS), "Kernel", "How the machine measures likeness of two points."
    )
    C: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-2, 1e4), log=True, infinite=True),
        "C",
        "The price of a point inside the margin: a larger C fits the training points more tightly, "
        "and inf is the hard margin.",
    )
    class_weight: Weighting = setting(
        "none",
        ClassWeights(),
        "Class weights",
        "Multiplies C for each class; balanced gives rare classes as much say as common ones.",
        rare=True,
    )
    tol: float = setting(
        1e-3,
        Number(1e-15, 1, slider=(1e-8, 1e-1), log=True),
        "Tolerance",
        "The solver stops when no pair of points breaks the optimality conditions by more.",
        rare=True,
    )
    max_iter: int = setting(
        -1,
        Number(-1, 10**12, whole=True),
        "Iteration cap",
        "The most iterations for one pair of classes; −1 means ten million, or 100 per point.",
        rare=True,
    )

    @property
    def formula(self) -> str:
        return self.kernel.mathtext

    def start(self, problem: Problem, device: str = "auto") -> Run:
        if problem.images is not None:
            from kvis.models.svm.image_run import ImageSvmRun

            return ImageSvmRun(problem, self, device)

        from kvis.models.svm.run import SvmRun

        return SvmRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> SvmModel:
        return SvmModel.thaw(stored, self.kernel, features)

    def code(self, problem: Problem, steps: int) -> Code:
        return svm_code(self, problem)

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(kernel=Gaussian.for_drawing(), C=10.0)

    def resolved(self, problem: Problem) -> Self:
        return replace(self, kernel=self.kernel.resolved(problem.X))

    def suited_to(self, problem: Problem) -> Self:
        if "gamma" not in self.kernel.declarations():
            return self
        gamma = float(1 / (problem.X.shape[1] * (problem.X.var() or 1)))  # as gamma=scale has it
        if problem.images is not None:  # they are a sample, so more digits would mean nothing
            gamma = float(f"{gamma:.2g}")
        return self.with_value("gamma", min(1e12, gamma))

    def with_class_renamed(self, old: str, new: str) -> Self:
        if isinstance(self.class_weight, str):
            return self
        weights = tuple((new if name == old else name, w) for name, w in self.class_weight)
        return replace(self, class_weight=weights)

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        if isinstance(self.class_weight, str):
            return self
        kept = tuple(pair for pair in self.class_weight if pair[0] in classes)
        return replace(self, class_weight=kept or "none")

    def weights(self, problem: Problem) -> Array:
        """The factor on C for each class."""
        weights = np.ones(len(problem.classes))
        if self.class_weight == "balanced":
            counts = np.bincount(problem.y, minlength=len(weights))
            weights = len(problem.y) / (np.count_nonzero(counts) * np.maximum(counts, 1))
        elif not isinstance(self.class_weight, str):
            for name, weight in self.class_weight:
                if name not in problem.classes:
                    known = ", ".join(problem.classes)
                    raise KvisError(f"class_weight names {name!r}, but the classes are {known}.")
                weights[problem.classes.index(name)] = weight
        return weights
