"""Training an SVM: one solver for each pair of classes."""

import math
from collections import deque
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import SMALL_BYTES, choose_device, one_blas_thread
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.kernels import Kernel
from kvis.models.contracts import Problem
from kvis.models.svm import smo
from kvis.models.svm.duals import Duals
from kvis.models.svm.model import SvmModel
from kvis.models.svm.separation import Inseparable
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.solver import Solver

CACHE_BYTES = 256 << 20  # for all pairs together


class SvmRun:
    """A step is one SMO iteration for every pair that is not yet solved.

    100 classes have 4,950 pairs, so all work on a pair, even setting it up, is done in `advance`.
    """

    device = "cpu"
    _duals: Duals
    _takes_turns = True  # or else each pair is solved before the next starts

    def __init__(self, problem: Problem, settings: SvmSettings, device: str = "auto") -> None:
        self.device_asked = device
        self._gpu_asked = choose_device(device, worth_a_gpu=False) != "cpu"
        self._solvers: dict[int, Solver] = {}
        self._set_problem(problem, settings, settings.kernel.resolved(problem.X))

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if not isinstance(settings, SvmSettings) or _form(problem) != _form(self._problem):
            return False
        kernel = settings.kernel.resolved(problem.X)
        # An indefinite problem has many local optima. Starting cold always finds the same one.
        if not kernel.definite:
            return False
        self._set_problem(problem, settings, kernel)
        return True

    def _set_problem(self, problem: Problem, settings: SvmSettings, kernel: Kernel) -> None:
        if math.isinf(settings.C) and not kernel.definite:
            raise KvisError(
                "A hard margin needs a feature space, and this kernel has none. "
                "Use a finite C or another kernel."
            )
        self._problem, self._settings, self._kernel, self.steps = problem, settings, kernel, 0
        usual_cap = max(10**7, 100 * len(problem.y))  # as in LIBSVM
        self._cap = settings.max_iter if settings.max_iter >= 0 else usual_cap
        self._bounds = settings.C * settings.weights(problem)[problem.y]
        old_pairs, self._duals = self._solvers and self._duals.pairs, Duals(problem)
        pairs = self._duals.pairs
        if pairs != old_pairs:
            self._solvers = {}  # their shares of the cache were for other pairs
        self.iterations = [0] * len(pairs)
        self._members: dict[int, Array] = {}  # the rows of the pairs that have been set up
        self._unready = set(range(len(pairs)))
        self._unsolved = dict.fromkeys(range(len(pairs)))  # in the order of their next turns
        self._not_converged = set(range(len(pairs)))

    def _set_up(self, pair: int) -> Array:
        """Give the pair's solver the current problem. Returns the rows in the solver's order."""
        rows, signs = self._duals.members(pair)
        points = self._kernel, self._problem.X.take(rows, axis=0)
        self._load(pair, Solver, *points, signs * self._bounds[rows], self._problem.keys[rows])
        return rows

    def _load(
        self, pair: int, kind: type[Solver], kernel: Kernel, X: Array, limits: Array, keys: Array
    ) -> None:
        if pair in self._solvers:
            self._solvers[pair].update(kernel, X, limits, keys)
        else:
            self._solvers[pair] = kind(kernel, X, limits, keys, CACHE_BYTES // len(self.iterations))

    def advance(self, until_step: int, deadline: float) -> None:
        until = min(until_step, self._cap)
        waiting = deque(pair for pair in self._unsolved if not self._is_at(pair, until))
        turn = max(0.002, 0.1 / max(1, len(waiting))) if self._takes_turns else math.inf  # seconds
        with one_blas_thread(self._problem.X.nbytes <= SMALL_BYTES):
            while waiting:
                pair = waiting.popleft()
                self._advance_pair(pair, until, min(deadline, perf_counter() + turn))
                if pair in self._unsolved and not self._is_at(pair, until):
                    waiting.append(pair)
                if perf_counter() > deadline:
                    break
        counts = self.iterations
        self.steps = min((counts[pair] for pair in self._unsolved), default=max(counts))

    def _is_at(self, pair: int, iteration: int) -> bool:
        return pair not in self._unready and self._solvers[pair].is_at(iteration)

    def _advance_pair(self, pair: int, until: int, deadline: float) -> None:
        if pair not in self._members:
            self._members[pair] = self._set_up(pair)
        labels, rows = self._duals.pairs[pair], self._members[pair]
        solver = self._solvers[pair]
        solver.advance(until, self._settings.tol, deadline)
        if solver.inseparable:
            self._unready.add(pair)  # so that it is never taken for a result
            first, second = (self._problem.classes[label] for label in labels)
            signs = np.where(self._problem.y[rows] == labels[1], 1, -1)
            raise Inseparable.of(first, second, self._kernel, self._problem.X[rows], signs)
        if solver.ready:
            self._duals.store(pair, rows, solver.solution())
            self._unready.discard(pair)
        if solver.is_at(0):
            self.iterations[pair] = solver.iterations
        if solver.outcome == smo.CONVERGED:
            self._not_converged.discard(pair)
        if solver.finished or solver.is_at(self._cap):
            del self._unsolved[pair]
        elif self._takes_turns:
            self._unsolved[pair] = self._unsolved.pop(pair)

    @property
    def ready(self) -> bool:
        return not self._unready

    @property
    def finished(self) -> bool:
        return not self._unsolved

    @property
    def converged(self) -> bool:
        return not self._not_converged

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
        return self._duals.model(self._kernel)


def _form(problem: Problem) -> tuple[int, bool]:
    return problem.X.shape[1], problem.images is None
