"""What the settings of the kernel machines other than the SVM share."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from kvis.core.errors import KvisError
from kvis.core.settings import setting_like
from kvis.kernels import Gaussian, Kernel
from kvis.models.contracts import Problem
from kvis.models.settings import ModelSettings
from kvis.models.svm.settings import SvmSettings


@dataclass(frozen=True)
class KernelSettings(ModelSettings):
    kernel: Kernel = setting_like(SvmSettings, "kernel", Gaussian())

    @property
    def formula(self) -> str:
        return self.kernel.mathtext

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(Gaussian.for_drawing())

    def resolved(self, problem: Problem) -> Self:
        return replace(self, kernel=self.kernel.resolved(problem.X))

    def suited_to(self, problem: Problem) -> Self:
        return replace(self, kernel=SvmSettings(self.kernel).suited_to(problem).kernel)

    def kernel_code(self, problem: Problem) -> tuple[tuple[str, ...], str]:
        """For a script: the imports, and an expression for the Gram matrix of A and B."""
        # The arguments of an SVC: either a function, or a name and its settings.
        imports, arguments = self.kernel.resolved(problem.X).code()
        if (body := arguments.removeprefix("kernel=lambda A, B: ")) != arguments:
            return imports, body
        call = f"pairwise_kernels(A, B, metric={arguments.removeprefix('kernel=')})"
        return (*imports, "from sklearn.metrics.pairwise import pairwise_kernels"), call


@dataclass(frozen=True)
class CholeskySettings(KernelSettings):
    """Of a model that factors the Gram matrix: memory grows as n², and time as n³."""

    most_points: ClassVar[int] = 5000

    def checked_kernel(self, problem: Problem) -> Kernel:
        """The resolved kernel. Raises at once if the model cannot take it, or so many points."""
        if len(problem.y) > self.most_points:
            raise KvisError(
                f"{self.title} takes at most {self.most_points:,} training points, not "
                f"{len(problem.y):,}, as it factors their whole Gram matrix. Choose Random "
                "features (--model features), which approximate the Gaussian kernel at any size."
            )
        return self.definite_kernel(problem)

    def definite_kernel(self, problem: Problem) -> Kernel:
        kernel = self.kernel.resolved(problem.X)
        if not kernel.definite:
            raise KvisError(
                f"{self.title} needs a feature space, and this kernel has none. "
                "Choose another kernel, or the support vector machine (--model svm)."
            )
        return kernel
