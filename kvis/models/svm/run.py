"""Training an SVM: one solver for each pair of classes."""

import math
from itertools import combinations

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import choose_device
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.kernels import Kernel
from kvis.models.contracts import Problem
from kvis.models.svm import smo
from kvis.models.svm.model import SvmModel
from kvis.models.svm.separation import Inseparable
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.solver import Solver

CACHE_BYTES = 256 << 20  # for all pairs together


class SvmRun:
    """A step is one SMO iteration in every machine that is not yet solved."""

    device = "cpu"

    def __init__(self, problem: Problem, settings: SvmSettings, device: str = "auto") -> None:
        self.device_asked = device
        self._gpu_asked = choose_device(device, worth_a_gpu=False) != "cpu"
        self._solvers: dict[tuple[int, int], Solver] = {}
        self._members: list[Array] = []
        self._pose(problem, settings, settings.kernel.resolved(problem.X))

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if not isinstance(settings, SvmSettings) or _form(problem) != _form(self._problem):
            return False
        kernel = settings.kernel.resolved(problem.X)
        # An indefinite problem has many local optima. Starting cold always finds the same one.
        if not kernel.definite:
            return False
        self._pose(problem, settings, kernel)
        return True

    def _pose(self, problem: Problem, settings: SvmSettings, kernel: Kernel) -> None:
        if math.isinf(settings.C) and not kernel.definite:
            raise KvisError(
                "A hard margin needs a feature space, and this kernel has none. "
                "Use a finite C or another kernel."
            )
        self._problem, self._settings, self._kernel, self.steps = problem, settings, kernel, 0
        self._labels = np.flatnonzero(np.bincount(problem.y))
        self._cap = (
            settings.max_iter if settings.max_iter >= 0 else max(10**7, 100 * len(problem.y))
        )
        self._pose_pairs(settings.C * settings.weights(problem)[problem.y])

    def _pose_pairs(self, bounds: Array) -> None:
        problem, pairs = self._problem, list(combinations(self._labels.tolist(), 2))
        earlier, self._solvers, self._members = self._solvers, {}, []
        for first, second in pairs:
            rows = np.flatnonzero((problem.y == first) | (problem.y == second))
            limits = np.where(problem.y[rows] == second, bounds[rows], -bounds[rows])
            posed = self._kernel, problem.X.take(rows, axis=0), limits, problem.keys[rows]
            solver = earlier.get((first, second))
            if solver and len(earlier) == len(pairs):
                solver.update(*posed)
            else:
                solver = Solver(*posed, cache_bytes=CACHE_BYTES // len(pairs))
            self._solvers[first, second] = solver
            self._members.append(rows)

    def advance(self, until_step: int, deadline: float) -> None:
        self._advance_solvers(min(until_step, self._cap), deadline)
        for (pair, solver), rows in zip(self._solvers.items(), self._members, strict=True):
            if solver.inseparable:
                first, second = (self._problem.classes[label] for label in pair)
                X, y = self._problem.X[rows], self._problem.y[rows]
                raise Inseparable.of(first, second, self._kernel, X, np.where(y == pair[1], 1, -1))
        behind = [solver.iterations for solver in self._unfinished()]
        self.steps = min(behind) if behind else max(self.iterations)

    def _advance_solvers(self, until: int, deadline: float) -> None:
        for solver in self._unfinished():
            solver.advance(until, self._settings.tol, deadline)

    def _unfinished(self) -> list[Solver]:
        return [
            solver
            for solver in self._solvers.values()
            if not solver.ready
            or solver.inseparable  # so that it is never taken for a result
            or (
                solver.outcome not in (smo.CONVERGED, smo.STALLED) and solver.iterations < self._cap
            )
        ]

    @property
    def iterations(self) -> list[int]:
        return [solver.iterations for solver in self._solvers.values()]

    @property
    def ready(self) -> bool:
        return all(solver.ready for solver in self._solvers.values())

    @property
    def finished(self) -> bool:
        return not self._unfinished()

    @property
    def converged(self) -> bool:
        return all(solver.outcome == smo.CONVERGED for solver in self._solvers.values())

    @property
    def warnings(self) -> tuple[str, ...]:
        found = []
        if self.finished and not self.converged:
            found.append(
                f"The solver did not converge in {self.steps:,} iterations. "
                "Scale the data, lower C, or raise the iteration cap or the tolerance."
            )
        return *found, *self._device_warnings()

    def _device_warnings(self) -> list[str]:
        if not self._gpu_asked:
            return []
        return ["On points, the SVM runs on the CPU; the device applies to networks and images."]

    def freeze(self) -> SvmModel:
        y, labels = self._problem.y, self._labels
        solutions = [solver.solution() for solver in self._solvers.values()]
        coefficients = np.zeros((len(labels) - 1, len(y)))
        pairs = combinations(range(len(labels)), 2)
        for (i, j), rows, solution in zip(pairs, self._members, solutions, strict=True):
            coefficients[np.where(y[rows] == labels[i], j - 1, i), rows] = solution.c
        support = np.flatnonzero(coefficients.any(axis=0))
        support = support[np.argsort(y[support], kind="stable")]
        moves = [(pair, *s.moved) for pair, s in enumerate(solutions) if len(s.moved)]
        return SvmModel(
            kernel=self._kernel,
            labels=labels,
            support=support,
            support_keys=self._problem.keys[support],
            vectors=self._problem.X[support],
            counts=np.bincount(y[support], minlength=labels[-1] + 1)[labels],
            coefficients=coefficients[:, support],
            biases=np.array([solution.bias for solution in solutions]),
            squared_norms=np.array([solution.squared_norm for solution in solutions]),
            objectives=np.array([solution.objective for solution in solutions]),
            moves=np.array(moves, dtype=np.int64).reshape(-1, 3),
        )


def _form(problem: Problem) -> tuple[int, bool]:
    return problem.X.shape[1], problem.images is None
