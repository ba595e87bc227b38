"""A solver for each machine, with its own cache: for a small problem, or points in the plane."""

from collections import defaultdict, deque
from collections.abc import Collection
from functools import partial
from time import perf_counter

from kvis.core.arrays import Array
from kvis.core.steps import Steps
from kvis.kernels import Kernel
from kvis.models.contracts import Problem
from kvis.models.svm import smo
from kvis.models.svm.folds import held_out_scores, shuffle_ranks
from kvis.models.svm.machines import Machines
from kvis.models.svm.method import Method
from kvis.models.svm.solver import Solver
from kvis.models.svm.state import Start


class Separate(Method):
    """The machines take turns. All work on one, even setting it up, is done in `advance`."""

    def __init__(self, cache_bytes: int) -> None:
        self._cache_bytes = cache_bytes
        self._solvers: dict[int, Solver] = {}
        self._fold_starts: dict[int, dict[int, Start]] = defaultdict(dict)

    def pose(self, problem: Problem, machines: Machines, kernel: Kernel, cap: int) -> None:
        if self._solvers and self._machines.groups != machines.groups:
            self._solvers = {}  # their shares of the cache were for other pairs
            self._fold_starts.clear()
        super().pose(problem, machines, kernel, cap)
        count = len(machines.groups)
        self._iterations = [0] * count
        self._members: dict[int, Array] = {}  # the rows of the machines that have been set up
        self._folds: dict[int, Steps[Array]] = {}  # of those that are being cross-validated
        self._unready = set(range(count))
        self._unsolved = dict.fromkeys(range(count))  # in the order of their next turns
        self._not_converged = set(range(count))

    def _set_up(self, machine: int) -> None:
        rows = self._machines.rows(machine)
        X = self._problem.X.take(rows, axis=0).astype(float, copy=False)
        form = self._machines.form(machine, rows, self._machines.bounds[rows])
        posed = self._kernel, X, form, self._problem.keys[rows]
        if machine in self._solvers:
            self._solvers[machine].update(*posed)
        else:
            self._solvers[machine] = Solver(*posed, self._cache_bytes // len(self._iterations))
        self._members[machine] = rows

    def advance(self, until: int, deadline: float) -> None:
        waiting = deque(machine for machine in self._unsolved if not self._is_at(machine, until))
        turn = max(0.002, 0.1 / max(1, len(waiting)))  # seconds
        while waiting:
            machine = waiting.popleft()
            self._take_turn(machine, until, min(deadline, perf_counter() + turn))
            if machine in self._unsolved and not self._is_at(machine, until):
                waiting.append(machine)
            if perf_counter() > deadline:
                break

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
        else:
            self._unsolved[machine] = self._unsolved.pop(machine)

    def _solve(self, machine: int, until: int, deadline: float) -> bool:
        """True once it is solved, or has reached the cap."""
        if machine not in self._members:
            self._set_up(machine)
        rows, solver = self._members[machine], self._solvers[machine]
        solver.advance(until, self._machines.tol, deadline)
        if solver.inseparable:
            self._unready.add(machine)  # so that it is never taken for a result
            raise self._inseparable(machine, rows)
        if solver.ready:
            self._machines.store(machine, rows, solver.solution(), solver.outcome == smo.CONVERGED)
            self._unready.discard(machine)
        if solver.is_at(0):
            self._iterations[machine] = solver.iterations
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
    def iterations(self) -> list[int]:
        return self._iterations

    @property
    def unsolved(self) -> Collection[int]:
        return self._unsolved

    @property
    def is_cross_validating(self) -> bool:
        return bool(self._folds) and len(self._folds) == len(self._unsolved)

    def hand_over(self) -> None:
        """Each turn has done so."""
