"""Training a kernel perceptron, mistake by mistake."""

from collections import deque
from itertools import combinations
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
from kvis.models.svm.model import SvmModel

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
        self._problem, self._cap, y = problem, settings.max_iter, problem.y
        self._kernel = settings.kernel.resolved(problem.X)
        self._labels = np.flatnonzero(np.bincount(y))
        # Unlike a permutation, lots leave the earlier points in their order when one is added.
        order = np.random.default_rng(problem.seed).random(len(y)).argsort()
        pairs, ordered = list(combinations(self._labels, 2)), y[order]
        self._machines = []
        for first, second in pairs:
            rows = order[(ordered == first) | (ordered == second)]
            signs = np.where(y[rows] == second, 1.0, -1.0)
            self._machines.append(
                _Machine(rows, signs, settings.has_bias, CACHE_BYTES // len(pairs))
            )
        self._waiting = deque(range(len(pairs)))
        self.steps = self._last = 0

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Old mistakes would stay in f for ever, so an edit starts it again."""
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            while self._waiting and self.steps < until_step:
                self._last = self._waiting.popleft()
                machine = self._machines[self._last]
                machine.correct(self._kernel, self._problem.X)
                self.steps += 1
                if machine.next >= 0 and machine.mistakes < self._cap:
                    self._waiting.append(self._last)
                if perf_counter() > deadline:
                    return

    @property
    def finished(self) -> bool:
        return not self._waiting

    @property
    def converged(self) -> bool:
        return all(machine.next < 0 for machine in self._machines)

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
        problem, y, labels, machines = self._problem, self._problem.y, self._labels, self._machines
        coefficients = np.zeros((len(labels) - 1, len(y)))
        for (i, j), machine in zip(combinations(range(len(labels)), 2), machines, strict=True):
            coefficients[np.where(y[machine.rows] == labels[i], j - 1, i), machine.rows] = machine.c
        support = np.flatnonzero(coefficients.any(axis=0))
        support = support[np.argsort(y[support], kind="stable")]
        key = problem.keys[machines[self._last].rows[machines[self._last].last]]
        sums = SvmModel(
            kernel=self._kernel,
            labels=labels,
            support=support,
            support_keys=problem.keys[support],
            vectors=problem.X[support],
            counts=np.bincount(y[support], minlength=labels[-1] + 1)[labels],
            coefficients=coefficients[:, support],
            biases=np.array([machine.bias for machine in machines]),
            squared_norms=np.array([machine.squared_norm for machine in machines]),
            objectives=np.zeros(len(machines)),
            moves=np.array([[self._last, key, key]], dtype=np.int64)[: min(self.steps, 1)],
        )
        return PerceptronModel(sums)
