"""The settings of the kernel perceptron."""

from dataclasses import dataclass, replace
from typing import Self

from kvis.core.arrays import SavedArrays
from kvis.core.settings import Number, Variant, setting
from kvis.kernels import KERNELS, Gaussian, Kernel
from kvis.kernels.radial import RadialKernel
from kvis.models.contracts import Code, ModelSettings, Problem, Run
from kvis.models.perceptron.model import PerceptronModel
from kvis.models.perceptron.script import perceptron_code
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings


@dataclass(frozen=True)
class PerceptronSettings(ModelSettings):
    name = "perceptron"
    title = "Kernel perceptron"
    family = "Kernel machine"
    step_name = "mistake"
    is_solver = True

    kernel: Kernel = setting(
        Gaussian(), Variant(KERNELS), "Kernel", SvmSettings.declarations()["kernel"].help
    )
    max_iter: int = setting(
        5000,
        Number(1, 10**9, whole=True),
        "Mistake cap",
        "The most mistakes for one pair of classes; classes that overlap would never end.",
        rare=True,
    )

    @property
    def formula(self) -> str:
        return self.kernel.mathtext

    @property
    def has_bias(self) -> bool:
        """A radial kernel separates any distinct points without one, and a bias would swamp it."""
        return not isinstance(self.kernel, RadialKernel)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.perceptron.run import PerceptronRun

        return PerceptronRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> PerceptronModel:
        return PerceptronModel(SvmModel.thaw(stored, self.kernel, features))

    def code(self, problem: Problem, steps: int) -> Code:
        return perceptron_code(self.resolved(problem), problem.seed)

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(Gaussian.for_drawing())

    def resolved(self, problem: Problem) -> Self:
        return replace(self, kernel=self.kernel.resolved(problem.X))

    def suited_to(self, problem: Problem) -> Self:
        return replace(self, kernel=SvmSettings(self.kernel).suited_to(problem).kernel)
