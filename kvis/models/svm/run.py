"""Training an SVM: one solver for each pair of classes, or one for values or for novelty."""

import math
from collections import defaultdict, deque
from functools import partial
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import SMALL_BYTES, choose_device, one_blas_thread
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.kernels import Kernel
from kvis.models.contracts import Problem
from kvis.models.svm import smo
from kvis.models.svm.folds import held_out_scores, shuffle_ranks
from kvis.models.svm.machines import MACHINES, Machines
from kvis.models.svm.model import SvmModel
from kvis.models.svm.separation import Inseparable
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.single import SingleMachine
from kvis.models.svm.solver import Solver
from kvis.models.svm.state import Start

CACHE_BYTES = 256 << 20  # for all machines together


class SvmRun:
    """A step is one SMO iteration for every machine that is not yet solved.

    100 classes have 4,950 machines, so all work on one, even setting it up, is done in `advance`.
    For probabilities, a solved machine is then cross-validated, which counts no steps.
    """

    device = "cpu"
    _machines: Machines
    _takes_turns = True  # or else each machine is solved before the next starts
    _solver_type = Solver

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
        self.device_asked, self.cache_bytes = device, cache_bytes or CACHE_BYTES
        self._gpu_asked = choose_device(device, worth_a_gpu=False) != "cpu"
        self._solvers: dict[int, Solver] = {}
        self._fold_starts: dict[int, dict[int, Start]] = defaultdict(dict)
        self._set_problem(problem, settings, kernel or settings.kernel.resolved(problem.X))

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if not isinstance(settings, SvmSettings) or _shape(problem) != _shape(self._problem):
            return False
        kernel = settings.kernel.resolved(problem.X)
        # An indefinite problem has many local optima. Starting cold always finds the same one.
        if not kernel.definite:
            return False
        self._set_problem(problem, settings, kernel)
        return True

    def _set_problem(self, problem: Problem, settings: SvmSettings, kernel: Kernel) -> None:
        earlier = self._machines if self._solvers else None
        machines = MACHINES[problem.task](problem, settings, earlier)
        if not kernel.definite and np.isinf(machines.bounds).any():
            raise KvisError(
                "A hard margin needs a feature space, and this kernel has none. "
                "Use a finite C or another kernel."
            )
        if earlier and earlier.groups != machines.groups:
            self._solvers = {}  # their shares of the cache were for other pairs
            self._fold_starts.clear()
        self._problem, self._machines, self._kernel, self.steps = problem, machines, kernel, 0
        usual_cap = max(10**7, 100 * len(problem.y))  # as in LIBSVM
        self._cap = settings.max_iter if settings.max_iter >= 0 else usual_cap
        count = len(machines.groups)
        self.iterations = [0] * count
        self._members: dict[int, Array] = {}  # the rows of the machines that have been set up
        self._folds: dict[int, Steps[Array]] = {}  # of those that are being cross-validated
        self._unready = set(range(count))
        self._unsolved = dict.fromkeys(range(count))  # in the order of their next turns
        self._not_converged = set(range(count))

    def _points(self, machine: int) -> tuple[Array, Kernel, Array]:
        """Its rows, and the kernel and the points that its solver gets for them."""
        rows = self._machines.rows(machine)
        return rows, self._kernel, self._problem.X.take(rows, axis=0)

    def _set_up(self, machine: int) -> None:
        rows, kernel, X = self._points(machine)
        form = self._machines.form(machine, rows, self._machines.bounds[rows])
        posed = kernel, X, form, self._problem.keys[rows]
        if machine in self._solvers:
            self._solvers[machine].update(*posed)
        else:
            share = self.cache_bytes // len(self.iterations)
            self._solvers[machine] = self._solver_type(*posed, share)
        self._members[machine] = rows

    def advance(self, until_step: int, deadline: float) -> None:
        until = min(until_step, self._cap)
        waiting = deque(machine for machine in self._unsolved if not self._is_at(machine, until))
        turn = max(0.002, 0.1 / max(1, len(waiting))) if self._takes_turns else math.inf  # seconds
        with one_blas_thread(self._problem.X.nbytes <= SMALL_BYTES):
            while waiting:
                machine = waiting.popleft()
                self._take_turn(machine, until, min(deadline, perf_counter() + turn))
                if machine in self._unsolved and not self._is_at(machine, until):
                    waiting.append(machine)
                if perf_counter() > deadline:
                    break
        counts = self.iterations
        self.steps = min((counts[machine] for machine in self._unsolved), default=max(counts))

    def _is_at(self, machine: int, iteration: int) -> bool:
        is_waiting = machine in self._unready or machine in self._folds
        return not is_waiting and self._solvers[machine].is_at(iteration)

    def _take_turn(self, machine: int, until: int, deadline: float) -> None:
        if machine in self._folds:
            is_done = self._cross_validate(machine, deadline)
        elif (is_done := self._solve(machine, until, deadline)) and self._machines.needs_folds:
            rows, tol, is_done = self._members[machine], self._machines.tol, False
            ranks = shuffle_ranks(self._problem.keys[rows], self._problem.seed)
            pose, starts = partial(self._machines.fold, machine, rows), self._fold_starts[machine]
            solver = self._solvers[machine]
            self._folds[machine] = held_out_scores(solver, ranks, pose, starts, tol, self._cap)
        if is_done:
            del self._unsolved[machine]
        elif self._takes_turns:
            self._unsolved[machine] = self._unsolved.pop(machine)

    def _solve(self, machine: int, until: int, deadline: float) -> bool:
        """True once it is solved, or has reached the cap."""
        if machine not in self._members:
            self._set_up(machine)
        rows, solver = self._members[machine], self._solvers[machine]
        solver.advance(until, self._machines.tol, deadline)
        if solver.inseparable:
            self._unready.add(machine)  # so that it is never taken for a result
            labels = self._machines.groups[machine]
            first, second = (self._problem.classes[label] for label in labels)
            signs = np.where(self._problem.y[rows] == labels[1], 1, -1)
            raise Inseparable.of(first, second, self._kernel, self._problem.X[rows], signs)
        if solver.ready:
            self._machines.store(machine, rows, solver.solution(), solver.outcome == smo.CONVERGED)
            self._unready.discard(machine)
        if solver.is_at(0):
            self.iterations[machine] = solver.iterations
        if solver.outcome == smo.CONVERGED:
            self._not_converged.discard(machine)
        return solver.finished or solver.is_at(self._cap)

    def _cross_validate(self, machine: int, deadline: float) -> bool:
        """True once all its folds are solved."""
        try:
            next(self._folds[machine])
            while perf_counter() <= deadline:
                next(self._folds[machine])
        except StopIteration as stop:
            self._machines.calibrate(machine, self._members[machine], stop.value)
            del self._folds[machine]
        return machine not in self._folds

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
    def phase(self) -> str:
        is_all = self._folds and len(self._folds) == len(self._unsolved)
        return "cross-validating for probabilities" if is_all else ""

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
        if not self._gpu_asked:
            return []
        return ["On points, the SVM runs on the CPU; the device applies to networks and images."]

    def freeze(self) -> SvmModel | SingleMachine:
        return self._machines.model(self._kernel)


def _shape(problem: Problem) -> tuple[object, ...]:
    return problem.task, problem.X.shape[1], problem.images is None
