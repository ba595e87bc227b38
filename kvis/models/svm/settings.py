"""The settings of the support vector machine."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, ClassWeights, Number, Variant, Weighting, setting
from kvis.data.dataset import TaskName
from kvis.kernels import KERNELS, Gaussian, Kernel
from kvis.models.contracts import Problem
from kvis.models.settings import Code, ModelSettings, Run
from kvis.models.svm.model import SvmModel
from kvis.models.svm.script import svm_code
from kvis.models.svm.single import OneClassModel, SingleMachine, SvrModel

FIRST_NU = 0.1  # in the window, where LIBSVM's 0.5 would call half of the points odd


@dataclass(frozen=True)
class SvmSettings(ModelSettings):
    name = "svm"
    title = "Support vector machine"
    takes = ("points", "images", "values", "unlabelled points", "unlabelled images")

    kernel: Kernel = setting(
        Gaussian(), Variant(KERNELS), "Kernel", "How the machine measures likeness of two points."
    )
    C: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-2, 1e4), log=True, infinite=True),
        "C",
        "The price of a point inside the margin, or outside a regression's tube: a larger C fits "
        "the training points more tightly. For classes, inf is the hard margin.",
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
    epsilon: float = setting(
        0.1,
        Number(0, 1e100, slider=(0, 100), log=True),
        "Tube ε",
        "Regression ignores errors up to this size, so a wider tube leaves fewer support vectors.",
    )
    nu: float | str = setting(
        "off",
        Number(1e-9, 1, slider=(0.01, 1), words=("off",)),
        "ν",
        "At most this share of the points are outliers, inside the margin or outside the tube, and "
        "at least this share are support vectors. Unless it is off, it takes the place of C for "
        "classes and of ε for values. To find outliers, off means 0.5.",
        rare=True,
    )
    probability: str = setting(
        "off",
        Choice({"off": "Off", "on": "On"}),
        "Probabilities",
        "Also estimates probabilities as LIBSVM does: for classes and values, by five more fits.",
        rare=True,
    )

    @property
    def formula(self) -> str:
        return self.kernel.mathtext

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.svm.run import SvmRun

        return SvmRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> SvmModel | SingleMachine:
        if stored.has("labels") or stored.has("biases"):  # either, so that a missing one is named
            return SvmModel.thaw(stored, self.kernel, features)
        kind = SvrModel if stored.has("epsilon") else OneClassModel
        return kind.thaw(stored, self.kernel, features)

    def code(self, problem: Problem, steps: int) -> Code:
        return svm_code(self, problem)

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(kernel=Gaussian.for_drawing(), C=10.0)

    def unused(self, task: TaskName) -> tuple[str, ...]:
        is_nu = not isinstance(self.nu, str)
        if task == "regress":
            return ("class_weight", "epsilon") if is_nu else ("class_weight",)
        return ("epsilon", "C", "class_weight") if is_nu or task == "novelty" else ("epsilon",)

    def prominent(self, task: TaskName) -> tuple[str, ...]:
        return () if task == "classify" and self.nu == "off" else ("nu",)

    def for_task(self, task: TaskName) -> Self:
        first, nu = self.for_drawing(), FIRST_NU if task == "novelty" else "off"
        return replace(self, C=first.C, epsilon=first.epsilon, nu=nu)

    @property
    def one_class_nu(self) -> float:
        return 0.5 if isinstance(self.nu, str) else self.nu

    def tolerance(self, problem: Problem) -> float:
        """`tol`, which is in the values' units, but is scaled with very small or large values.

        It would otherwise stop the solver at once, or be lost in rounding.
        """
        spread = spread_of(problem.y) if problem.task == "regress" else 1.0
        return self.tol * float(np.clip(1, spread / 1e4, spread))

    def resolved(self, problem: Problem) -> Self:
        nu = self.one_class_nu if problem.task == "novelty" else self.nu
        return replace(self, kernel=self.kernel.resolved(problem.X), nu=nu)

    def suited_to(self, problem: Problem) -> Self:
        suited = self.suited_to_values(problem.y) if problem.task == "regress" else self
        if "gamma" not in self.kernel.declarations():
            return suited
        gamma = float(1 / (problem.X.shape[1] * (problem.X.var() or 1)))  # as gamma=scale has it
        if problem.images is not None:  # they are a sample, so more digits would mean nothing
            gamma = float(f"{gamma:.2g}")
        return suited.with_value("gamma", min(1e12, gamma))

    def suited_to_values(self, values: Array) -> Self:
        """C is their deviation, to one digit, and ε a tenth: the defaults, if they were scaled."""
        spread = spread_of(values)
        C, epsilon = (float(f"{size:.1g}") for size in (spread, spread / 10))
        return replace(self, C=min(1e12, max(1e-12, C)), epsilon=epsilon)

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


def spread_of(values: Array) -> float:
    """Their standard deviation, or 1 if they are all the same."""
    return float(np.ptp(values) and values.std()) or 1.0
