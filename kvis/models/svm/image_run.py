"""Training an SVM on rows as long as images."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import choose_device, memory_explained
from kvis.kernels import Kernel
from kvis.kernels.single import is_single_enough
from kvis.models.contracts import Problem
from kvis.models.svm.model import SvmModel
from kvis.models.svm.run import SvmRun
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.shared import Numbered, Pool, PooledSolver
from kvis.models.svm.single import SingleMachine

_GPU_WORK = 10**10  # multiplications in the Gram matrix
_LARGEST_SINGLE_C = 1e4  # larger coefficients would magnify the rounding of single precision
_SINGLE_ROUNDING = 1e-5


class ImageSvmRun(SvmRun):
    """Kernel blocks are float32 products on the device, where that is accurate enough."""

    _takes_turns = False  # Pairs share the pool, so turns would make results depend on timing.
    _solver_type = PooledSolver
    _pool: Pool | None = None
    _keys: Array

    def __init__(self, problem: Problem, settings: SvmSettings, device: str = "auto") -> None:
        work = len(problem.X) * problem.X.size
        self._chosen = choose_device(device, worth_a_gpu=work >= _GPU_WORK)
        super().__init__(problem, settings, device)

    def _set_problem(self, problem: Problem, settings: SvmSettings, kernel: Kernel) -> None:
        super()._set_problem(problem, settings, kernel)
        pool, y, largest = self._pool, self._machines.y, self._machines.bounds.max()
        # ν-SVC's coefficients are divided by r, so their size is not known beforehand.
        is_known = problem.task != "classify" or isinstance(settings.nu, str)
        single = is_known and largest <= _LARGEST_SINGLE_C and is_single_enough(kernel, problem.X)
        if single:
            self._machines.rounding = _SINGLE_ROUNDING
        device = self._chosen if single else None
        self.device = device or "cpu"
        if not (
            pool
            and (pool.kernel, pool.device) == (kernel, device)
            and np.array_equal(pool.y, y)
            and np.array_equal(pool.X, problem.X)
        ):
            pool = Pool(kernel, problem.X, y, device)
        elif not np.array_equal(self._keys, problem.keys):
            self._solvers = {}
        pool.X, self._pool, self._keys = problem.X, pool, problem.keys

    def _points(self, machine: int) -> tuple[Array, Kernel, Array]:
        assert self._pool
        numbered = Numbered(self._pool, self._machines.groups[machine])
        return numbered.rows, numbered, numbered.rows[:, None]

    @memory_explained("fewer or smaller images")
    def advance(self, until_step: int, deadline: float) -> None:
        assert self._pool
        while self._pool.prepared < 1:
            self._pool.prepare()
            if perf_counter() > deadline:
                return
        super().advance(until_step, deadline)

    @property
    def phase(self) -> str:
        if self._pool and self._pool.prepared < 1:
            return f"computing the kernel, {self._pool.prepared:.0%}"
        left, count = len(self._unsolved), len(self.iterations)
        if not left or count == 1:
            return super().phase
        return f"solving, {count - left} of {count} pairs of classes"

    def _device_warnings(self) -> list[str]:
        if self.device == self._chosen:
            return []
        return ["With this kernel, γ, C or ν, the SVM needs double precision, and runs on the CPU."]

    def freeze(self) -> SvmModel | SingleMachine:
        assert self._pool
        model = super().freeze()
        if self._pool.device:
            return replace(
                model, vectors=model.vectors.astype(np.float32, copy=False), device=self.device
            )
        return replace(model, vectors=model.vectors.astype(float))
