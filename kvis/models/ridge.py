"""Kernel ridge regression: least squares in the feature space, with a penalty on ‖w‖²."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import Number, Settings, setting, setting_like
from kvis.kernels import Gaussian, Kernel
from kvis.models.contracts import Code, Fact, ModelSettings, Problem, Regressor, Run
from kvis.models.kernel_sum import KernelSum
from kvis.models.svm.settings import SvmSettings

MOST_POINTS = 5000  # the Gram matrix is held whole


@dataclass(frozen=True, eq=False)
class RidgeModel(KernelSum, Regressor):
    def facts(self) -> tuple[Fact, ...]:
        norm = max(0.0, self.squared_norm) ** 0.5
        return (Fact("norm", "‖w‖", norm, "The slope of the plane in feature space."),)


@dataclass(frozen=True)
class RidgeSettings(ModelSettings):
    name = "ridge"
    title = "Kernel ridge"
    takes = ("values",)

    kernel: Kernel = setting_like(SvmSettings, "kernel", Gaussian())
    penalty: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-4, 1e2), log=True),
        "Penalty λ",
        "The price of ‖w‖²: a larger one gives a smoother function.",
    )

    @property
    def formula(self) -> str:
        return self.kernel.mathtext

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(Gaussian.for_drawing(), 0.1)

    def resolved(self, problem: Problem) -> Self:
        return replace(self, kernel=self.kernel.resolved(problem.X))

    def suited_to(self, problem: Problem) -> Self:
        return replace(self, kernel=SvmSettings(self.kernel).suited_to(problem).kernel)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        if len(problem.y) > MOST_POINTS:
            raise KvisError(f"Kernel ridge takes at most {MOST_POINTS:,} points.")
        return RidgeRun(problem, self)

    def thaw(self, stored: SavedArrays, features: int) -> RidgeModel:
        return RidgeModel(**KernelSum.saved_fields(stored, self.kernel, features))

    def code(self, problem: Problem, steps: int) -> Code:
        raise KvisError("Kernel ridge cannot be exported as a script.")


class RidgeRun:
    """c = (K + λI)⁻¹(z − mean z), in one go."""

    steps, device, ready, finished, converged = 0, "cpu", True, True, True
    warnings: tuple[str, ...] = ()

    def __init__(self, problem: Problem, settings: RidgeSettings) -> None:
        X, kernel, mean = problem.X, settings.kernel.resolved(problem.X), float(problem.y.mean())
        gram = kernel(X, X)
        c = np.linalg.solve(gram + settings.penalty * np.eye(len(X)), problem.y - mean)
        self._model = RidgeModel(kernel, X, problem.keys, c, -mean, float(c @ gram @ c))

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        pass

    def freeze(self) -> RidgeModel:
        return self._model
