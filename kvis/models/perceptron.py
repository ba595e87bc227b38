"""The kernel perceptron: the potential functions of Aizerman, Braverman and Rozonoer (1964)."""

from collections import deque
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.devices import choose_device
from kvis.core.settings import Number, Settings, setting
from kvis.kernels import Kernel
from kvis.kernels.base import KernelOverflow
from kvis.kernels.radial import RadialKernel
from kvis.models.contracts import Fact, Problem
from kvis.models.kernel_settings import KernelSettings
from kvis.models.settings import Code, Run
from kvis.models.svm.duals import Duals, Solution
from kvis.models.svm.model import SvmModel

CACHE_BYTES = 128 << 20  # for all pairs together


@dataclass(frozen=True, eq=False)
class PerceptronModel(SvmModel):
    """f(x) = Σ cᵢ k(xᵢ, x) − b, where |cᵢ| counts the mistakes at xᵢ. There is no margin."""

    has_margins = False
    loss_name = "perceptron loss"
    objective = None

    def moved(self, *classes: int) -> Array:
        return super().moved(*classes)[:1]

    def facts(self) -> tuple[Fact, ...]:
        mistakes, points = int(abs(self.coefficients).sum()), len(self.support_keys)
        counts = (
            Fact("n_mistakes", "Mistakes", mistakes, "Each one added y·k(xᵢ, ·) to f."),
            Fact("n_support", "Points in f", points, "Those on which it has made a mistake."),
        )
        if len(self.labels) > 2:
            return counts
        return *counts, Fact("bias", "Bias b", float(self.biases[0]), "f = Σ α y k − b.")


@dataclass(frozen=True)
class PerceptronSettings(KernelSettings):
    name = "perceptron"
    title = "Kernel perceptron"
    step_name = "mistake"
    takes = ("points",)

    max_iter: int = setting(
        5000,
        Number(1, 10**9, whole=True),
        "Mistake cap",
        "The most mistakes for one pair of classes; classes that overlap would never end.",
        rare=True,
    )

    @property
    def has_bias(self) -> bool:
        """A radial kernel separates any distinct points without one, and a bias would swamp it."""
        return not isinstance(self.kernel, RadialKernel)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return PerceptronRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> PerceptronModel:
        return PerceptronModel.thaw(stored, self.kernel, features)

    def code(self, problem: Problem, steps: int) -> Code:
        """NumPy code that makes the same mistakes as kvis."""
        imports, kernel = self.kernel_code(problem)
        if self.has_bias:
            kernel += " + 1  # the 1 learns the bias"
        body = _BODY.format(kernel=kernel, seed=problem.seed, cap=self.max_iter)
        imports = *imports, "from itertools import combinations"
        return Code(imports, self.kernel.definition + body, _F)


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

    def __init__(self, problem: Problem, settings: PerceptronSettings, device: str) -> None:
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
        return PerceptronModel.like(self._duals.model(self._kernel))


_F = "lambda X: machines[0][3] @ k(machines[0][2], X)"
_BODY = """\
def k(A, B):
    return {kernel}

classes, machines = np.unique(y), []
order = np.random.default_rng({seed}).random(len(y)).argsort()
for first, second in combinations(classes, 2):
    rows = order[np.isin(y[order], (first, second))]
    points, signs = X[rows], np.where(y[rows] == second, 1, -1)
    c, f, i = np.zeros(len(rows)), np.zeros(len(rows)), -1
    for _ in range({cap}):
        wrong = np.flatnonzero(signs * f <= 0)
        if not len(wrong):
            break
        i = wrong[np.searchsorted(wrong, i + 1) % len(wrong)]  # the next one, going round
        c[i] += signs[i]
        f += signs[i] * k(points[[i]], points)[0]
    machines.append((first, second, points[c != 0], c[c != 0]))

def predict(X):
    winners = np.array([np.where(c @ k(P, X) > 0, b, a) for a, b, P, c in machines])
    return classes[(winners[:, :, None] == classes).sum(axis=0).argmax(axis=1)]

return predict"""
