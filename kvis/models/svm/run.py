"""Training an SVM: a machine for each pair of classes, or one for values or for novelty."""

import math
from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import SMALL_BYTES, choose_device, one_blas_thread
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.kernels import Kernel
from kvis.kernels.blocks import SingleBlocks
from kvis.models.contracts import Problem
from kvis.models.svm.joint.method import Joint
from kvis.models.svm.machines import MACHINES, Machines
from kvis.models.svm.method import Method
from kvis.models.svm.model import SvmModel
from kvis.models.svm.separate import Separate
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.single import SingleMachine

CACHE_BYTES = 256 << 20  # for all machines together
WIDE_CACHE_BYTES = 1 << 30  # where a kernel value costs far more to compute than to keep
_FEW, _WIDE = 12, 256  # columns; with few, a model predicts on the CPU, in double precision
_SMALL_ROWS, _SMALL_CELLS, _SMALL_MACHINES = 1000, 1 << 16, 45
_PLANE_MACHINES = 6
_GRID_ROWS = 8000  # of a machine, from which sums on a grid are faster than shared rows
_GPU_WORK = 3 * 10**11  # multiplications in the Gram matrix: on a CPU, longer than loading torch
_LONG_WORK = 10**9  # from which it says how far it has come


class SvmRun:
    """A step is one SMO iteration for every machine that is not yet solved.

    For probabilities, the machines are then cross-validated, which counts no steps.
    """

    _method: Method

    def __init__(
        self,
        problem: Problem,
        settings: SvmSettings,
        device: str = "auto",
        cache_bytes: int = 0,
        *,
        kernel: Kernel | None = None,
    ) -> None:
        """A `kernel` that no settings can name takes the place of theirs."""
        self.device_asked, self.cache_bytes = device, cache_bytes
        self._is_named, kernel = kernel is None, kernel or settings.kernel.resolved(problem.X)
        self._has_few_columns = problem.X.shape[1] <= _FEW
        is_worth = not self._has_few_columns and _work(problem) >= _GPU_WORK
        self._chosen = choose_device(device, worth_a_gpu=is_worth and SingleBlocks.can_take(kernel))
        self._device = "cpu" if self._has_few_columns else self._chosen
        self._set_problem(problem, settings, kernel, None)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if not isinstance(settings, SvmSettings) or _shape(problem) != _shape(self._problem):
            return False
        kernel = settings.kernel.resolved(problem.X)
        # An indefinite problem has many local optima. Starting cold always finds the same one.
        if not kernel.definite:
            return False
        self._set_problem(problem, settings, kernel, self._machines)
        return True

    def _set_problem(
        self, problem: Problem, settings: SvmSettings, kernel: Kernel, earlier: Machines | None
    ) -> None:
        machines = MACHINES[problem.task](problem, settings, earlier)
        if not kernel.definite and np.isinf(machines.bounds).any():
            raise KvisError(
                "A hard margin needs a feature space, and this kernel has none. "
                "Use a finite C or another kernel."
            )
        self._problem, self._machines, self._kernel, self.steps = problem, machines, kernel, 0
        usual_cap = max(10**7, 100 * len(problem.y))  # as in LIBSVM
        self._cap = settings.max_iter if settings.max_iter >= 0 else usual_cap
        is_wide, is_separate = problem.X.shape[1] >= _WIDE, self._suits_separate_solvers()
        size = self.cache_bytes or (WIDE_CACHE_BYTES if is_wide else CACHE_BYTES)
        if not (earlier and isinstance(self._method, Separate) == is_separate):
            self._method = Separate(size) if is_separate else Joint(self._device, size)
        self._method.pose(problem, machines, kernel, self._cap)

    def _suits_separate_solvers(self) -> bool:
        """They end exactly, follow an edit at its own cost, and have fast sums in the plane."""
        (rows, columns), machines = self._problem.X.shape, len(self._machines.groups)
        if self._device != "cpu" and SingleBlocks.can_take(self._kernel):
            return False
        if columns <= 2 and self._is_named and machines <= _PLANE_MACHINES:
            return True
        is_large = rows > _GRID_ROWS * math.sqrt(machines / 2)  # a pair has 2/classes of the rows
        if is_large and self._kernel.has_fast_sums(self._problem.X):
            return True
        return (
            rows <= _SMALL_ROWS and rows * columns <= _SMALL_CELLS and machines <= _SMALL_MACHINES
        )

    @property
    def _has_small_products(self) -> bool:
        """Each is with the rows of one class."""
        X = self._problem.X
        if X.shape[1] >= _WIDE:
            return X.nbytes <= SMALL_BYTES
        return self._has_few_columns or X.nbytes <= SMALL_BYTES * len(self._problem.classes)

    def advance(self, until_step: int, deadline: float) -> None:
        with one_blas_thread(self._has_small_products):
            self._method.advance(min(until_step, self._cap), deadline)
        counts = self.iterations
        self.steps = min(
            (counts[machine] for machine in self._method.unsolved), default=max(counts)
        )

    @property
    def device(self) -> str:
        return self._method.single_on or "cpu"

    @property
    def iterations(self) -> list[int]:
        return self._method.iterations

    @property
    def ready(self) -> bool:
        return self._method.ready

    @property
    def finished(self) -> bool:
        return self._method.finished

    @property
    def converged(self) -> bool:
        return self._method.converged

    @property
    def phase(self) -> str:
        if self._method.is_cross_validating:
            return "cross-validating for probabilities"
        left, count = len(self._method.unsolved), len(self._machines.groups)
        if not left or count == 1 or _work(self._problem) < _LONG_WORK:
            return ""
        return f"solving, {count - left:,} of {count:,} pairs of classes"

    @property
    def warnings(self) -> tuple[str, ...]:
        return *self.solver_warnings, *(self._machines.warnings() if self.finished else ())

    @property
    def solver_warnings(self) -> list[str]:
        """Those on how it ran, without the advice on the model."""
        if self.converged or not self.finished:
            return self._device_warnings()
        has_no_c = "C" in self._machines.settings.unused(self._problem.task)
        remedy = "raise ν" if has_no_c else "lower C"
        return [
            f"The solver did not converge in {self.steps:,} iterations. Scale the data, "
            f"{remedy}, or raise the iteration cap or the tolerance.",
            *self._device_warnings(),
        ]

    def _device_warnings(self) -> list[str]:
        if self.device == self._chosen:
            return []
        return [
            "With so few features, or with this kernel, γ, C or ν, the SVM works in double "
            "precision, and so runs on the CPU."
        ]

    def training_scores(self) -> Array | None:
        """f at the problem's points, shape (1, n), if one exact solver has kept them up to date."""
        solution = self._machines.solution
        if not (isinstance(self._method, Separate) and solution and solution.squared_norm):
            return None
        return (solution.sums - solution.bias)[None]

    def freeze(self) -> SvmModel | SingleMachine:
        self._method.hand_over()
        model, device = self._machines.model(self._kernel), self._method.single_on
        if device and not self._has_few_columns:
            return replace(model, device=device)
        is_double = model.vectors.dtype == float
        return model if is_double else replace(model, vectors=model.vectors.astype(float))


def _shape(problem: Problem) -> tuple[object, ...]:
    return problem.task, problem.X.shape[1]


def _work(problem: Problem) -> int:
    return len(problem.X) * problem.X.size
