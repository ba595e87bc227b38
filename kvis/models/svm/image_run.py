"""Training an SVM on rows as long as images."""

from dataclasses import replace
from itertools import combinations
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import choose_device, memory_explained
from kvis.kernels.single import is_single_enough
from kvis.models.contracts import Problem
from kvis.models.svm.model import SvmModel
from kvis.models.svm.run import SvmRun
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.shared import Numbered, Pool, PooledSolver

_GPU_WORK = 10**10  # multiplications in the Gram matrix
_LARGEST_SINGLE_C = 1e4  # larger coefficients would magnify the rounding of single precision


class ImageSvmRun(SvmRun):
    """Kernel blocks are float32 products on the device, where that is accurate enough."""

    _pool: Pool | None = None
    _keys: Array

    def __init__(self, problem: Problem, settings: SvmSettings, device: str = "auto") -> None:
        work = len(problem.X) * problem.X.size
        self._chosen = choose_device(device, worth_a_gpu=work >= _GPU_WORK)
        super().__init__(problem, settings, device)

    def _pose_pairs(self, bounds: Array) -> None:
        problem, kernel, pool = self._problem, self._kernel, self._pool
        single = bounds.max() <= _LARGEST_SINGLE_C and is_single_enough(kernel, problem.X)
        device = self._chosen if single else None
        self.device = device or "cpu"
        if not (
            pool
            and (pool.kernel, pool.device) == (kernel, device)
            and np.array_equal(pool.y, problem.y)
            and np.array_equal(pool.X, problem.X)
        ):
            pool = Pool(kernel, problem.X, problem.y, device)
        elif not np.array_equal(self._keys, problem.keys):
            self._solvers = {}
        pool.X, self._pool, self._keys = problem.X, pool, problem.keys
        earlier, self._solvers, self._members = self._solvers, {}, []
        for pair in combinations(self._labels.tolist(), 2):
            numbered = Numbered(pool, pair)
            rows = numbered.rows
            limits = np.where(problem.y[rows] == pair[1], bounds[rows], -bounds[rows])
            posed = numbered, rows[:, None], limits, problem.keys[rows]
            if solver := earlier.get(pair):
                solver.update(*posed)
            self._solvers[pair] = solver or PooledSolver(*posed, cache_bytes=0)
            self._members.append(rows)

    def _advance_solvers(self, until: int, deadline: float) -> None:
        """One after the other, so that no result depends on where the deadlines fall."""
        assert self._pool
        with memory_explained("fewer or smaller images"):
            while self._pool.prepared < 1:
                self._pool.prepare()
                if perf_counter() > deadline:
                    return
            for solver in self._unfinished():
                if solver.ready and solver.iterations >= until:
                    continue
                solver.advance(until, self._settings.tol, deadline)
                if perf_counter() > deadline:
                    return

    @property
    def phase(self) -> str:
        if self._pool and self._pool.prepared < 1:
            return f"computing the kernel, {self._pool.prepared:.0%}"
        left, count = len(self._unfinished()), len(self._solvers)
        if not left or count == 1:
            return ""
        return f"solving, {count - left} of {count} pairs of classes"

    def _device_warnings(self) -> list[str]:
        if self.device == self._chosen:
            return []
        return ["With this kernel, γ or C, the SVM needs double precision, and runs on the CPU."]

    def freeze(self) -> SvmModel:
        assert self._pool
        model = super().freeze()
        if self._pool.device:
            return replace(
                model, vectors=model.vectors.astype(np.float32, copy=False), device=self.device
            )
        return replace(model, vectors=model.vectors.astype(float))
