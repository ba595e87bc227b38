"""Training a kernel perceptron, mistake by mistake."""

from collections import deque
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import choose_device
from kvis.core.settings import Settings
from kvis.kernels import Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Problem
from kvis.models.perceptron.model import PerceptronModel
from kvis.models.perceptron.settings import PerceptronSettings
from kvis.models.svm.duals import Duals, Solution

CACHE_BYTES = 128 << 20  # for all pairs together


class _Machine:
    """One pair of classes. It knows f at all its points, and so goes straight to a mistake."""

    def __init__(self, rows: Array, y: Array, has_bias: bool, cache_bytes: int) -> None:
        self.rows, self._y, self._has_bias = rows, y, has_bias
        self.c, self._sums = np.zeros((2, len(rows)))
        self.bias, self.mistakes = 0.0, 0
        self.last, self.next = 0, 0  # `next` is −1 once every point is right
        self._cached: dict[int, Array] = {}
        self._room = cache_bytes // (8 * len(rows))

    def correct(self, kernel: Kernel, X: Array) -> None:
        """At the next mistake i: f += yᵢ k(xᵢ, ·), and b −= yᵢ. Then find the one after it."""
        i = self.last = self.next
        row = self._cached.get(i)
        if row is None:
            row = kernel(X[self.rows[i], None], X)[0, self.rows]
            if len(self._cached) < self._room:
                self._cached[i] = row
        self.c[i] += self._y[i]
        self._sums += self._y[i] * row
        self.bias -= self._y[i] * self._has_bias
        self.mistakes += 1
        if not np.isfinite(self.squared_norm):
            raise KernelOverflow
        wrong = np.flatnonzero(self._y * (self._sums - self.bias) <= 0)
        self.next = int(wrong[wrong.searchsorted(i + 1) % len(wrong)]) if len(wrong) else -1

    @property
    def squared_norm(self) -> float:
        return float(self.c @ self._sums)


class PerceptronRun:
    """A step is one mistake. The points come round in a seeded order; the pairs take turns."""

    device = "cpu"
    ready = True

    def __init__(
        self, problem: Problem, settings: PerceptronSettings, device: str = "auto"
    ) -> None:
        self._gpu_asked = choose_device(device, worth_a_gpu=False) != "cpu"
        self._problem, self._cap = problem, settings.max_iter
        self._kernel = settings.kernel.resolved(problem.X)
        # Unlike a permutation, random sort keys keep the earlier points' order when one is added.
        self._order = np.random.default_rng(problem.seed).random(len(problem.y)).argsort()
        self._duals, self._has_bias = Duals(problem), settings.has_bias
        self._machines: dict[int, _Machine] = {}  # each is made on its first turn
        self._waiting = deque(range(len(self._duals.pairs)))
        self.steps = 0

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Old mistakes would stay in f for ever, so an edit starts it again."""
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        changed: set[int] = set()
        with np.errstate(over="ignore", invalid="ignore"):
            while self._waiting and self.steps < until_step:
                changed.add(pair := self._waiting[0])
                self._correct(pair)
                if perf_counter() > deadline:
                    break
        for each in changed:
            machine = self._machines[each]
            last = self._problem.keys[machine.rows[[machine.last] * 2]]
            solution = Solution(machine.c, machine.bias, machine.squared_norm, 0, last)
            self._duals.store(each, machine.rows, solution)
        if changed:
            self._duals.moves = {pair: self._duals.moves[pair]}

    def _correct(self, pair: int) -> None:
        if pair not in self._machines:
            room = CACHE_BYTES // len(self._duals.pairs)
            rows, signs = self._duals.members(pair, self._order)
            self._machines[pair] = _Machine(rows, signs, self._has_bias, room)
        machine = self._machines[pair]
        machine.correct(self._kernel, self._problem.X)
        self.steps += 1
        self._waiting.popleft()
        if machine.next >= 0 and machine.mistakes < self._cap:
            self._waiting.append(pair)

    @property
    def finished(self) -> bool:
        return not self._waiting

    @property
    def converged(self) -> bool:
        return self.finished and all(machine.next < 0 for machine in self._machines.values())

    @property
    def warnings(self) -> tuple[str, ...]:
        found = []
        if self.finished and not self.converged:
            found.append(
                f"The perceptron stopped after {self.steps:,} mistakes: with this kernel the "
                "classes overlap or barely separate. Try another kernel, a larger γ or mistake "
                "cap, or the SVM."
            )
        if self._gpu_asked:
            found.append("The perceptron runs on the CPU; the device applies to networks.")
        return tuple(found)

    def freeze(self) -> PerceptronModel:
        return PerceptronModel(self._duals.model(self._kernel))
