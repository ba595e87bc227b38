"""Kernel logistic regression: the SVM's problem, with the log loss in place of the hinge.

For each pair of classes it minimises ½cᵀKc + C·Σ log(1 + exp(−yf)), where f = Kc − b.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.errors import KvisError
from kvis.core.settings import Number, Settings, setting
from kvis.core.steps import Pieces
from kvis.kernels import Gaussian, Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.cholesky import Gram, Singular
from kvis.models.contracts import Fact, Problem
from kvis.models.kernel_settings import CholeskySettings
from kvis.models.probability import couple, sigmoid
from kvis.models.settings import Code, Run
from kvis.models.stepwise import StepwiseRun, Work
from kvis.models.svm.duals import Duals, Solution
from kvis.models.svm.model import SvmModel

MOST_STEPS = 100
# It stops when a step has gained less than this share of the objective. Near the optimum each of
# Newton's steps doubles the correct digits, so the next would be lost in rounding.
_GAIN = 1e-10
_STALLED = 1e-6  # the share that a step may promise, and not deliver because of rounding
_SHORTEST_STEP = 1e-9


@dataclass(frozen=True, eq=False)
class LogisticModel(SvmModel):
    """A pair's f is the log of the odds of its later class."""

    has_margins = False
    keeps_every_point = True
    loss_name = "log loss"
    objective = None

    def loss(self, scores: Array, y: Array) -> float:
        """The mean of log(1 + exp(−y·f)) over points and their pairs."""
        return float(np.logaddexp(0, -self.signed_scores(scores, y)).mean())

    def probabilities(self, scores: Array) -> Array:
        if len(self.labels) == 2:
            return sigmoid(np.vstack([-scores, scores]), -1.0, 0.0)
        return couple(sigmoid(scores, -1.0, 0.0))

    def facts(self) -> tuple[Fact, ...]:
        if len(self.labels) > 2:
            return ()
        norm = max(0.0, float(self.squared_norms[0])) ** 0.5
        bias = "f(x) = ⟨w, φ(x)⟩ − b, the log of the odds."
        return (
            Fact("norm", "‖w‖", norm, "How fast the log of the odds rises in feature space."),
            Fact("bias", "Bias b", float(self.biases[0]), bias),
        )


@dataclass(frozen=True)
class LogisticSettings(CholeskySettings):
    name = "logistic"
    title = "Kernel logistic regression"
    step_name = "Newton step"
    takes = ("points",)

    C: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-2, 1e4), log=True),
        "C",
        "The price of the log loss: a larger C fits the training points more tightly.",
    )

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(Gaussian.for_drawing(), 10.0)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return LogisticRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> LogisticModel:
        return LogisticModel.thaw(stored, self.kernel, features)

    def code(self, problem: Problem, steps: int) -> Code:
        imports, kernel = self.kernel_code(problem)
        more = (
            "from itertools import combinations",
            "from sklearn.linear_model import LogisticRegression",
        )
        body = self.kernel.definition + _BODY.format(kernel=kernel, C=self.C)
        has_two = len(np.unique(problem.y)) == 2
        body += f"{_PROBABILITIES * has_two}\nreturn predict"
        return Code((*imports, *more), body, _F, has_probabilities=has_two)


class _Newton:
    """One pair of classes, whose `y` are ±1. It starts from f = 0."""

    def __init__(self, gram: Gram, y: Array, C: float) -> None:
        self._gram, self._y, self._C = gram, y, C
        self.c, self._sums, self.bias = np.zeros(len(y)), np.zeros(len(y)), 0.0
        self.finished = self.converged = False

    def _objective(self, c: Array, sums: Array, bias: float) -> float:
        """Divided by C."""
        return float(c @ sums / (2 * self._C) + np.logaddexp(0, self._y * (bias - sums)).sum())

    def adopting(self, c: Array, bias: float) -> Pieces[None]:
        """Start from these, unless f = 0 is better."""
        c = c - c.mean()
        sums = (yield from self._gram.times(c[:, None]))[:, 0]
        if self._objective(c, sums, bias) < self._objective(self.c, self._sums, 0):
            self.c, self._sums, self.bias = c, sums, bias

    def stepping(self) -> Pieces[None]:
        """One step towards c/C = t − p and Σc = 0, halved until the objective falls.

        Here t is 1 or 0, p = sigmoid(f), and W = S² holds p(1 − p). With r = t − p − c/C, the step
        solves (I/C + WK)·dc − W1·db = r, by (I/C + WK)⁻¹ = C·(I − S(SKS + I/C)⁻¹SK). That is
        algorithm 3.1 of Rasmussen and Williams (2006), with a bias.
        """
        gram, y, C = self._gram, self._y, self._C
        reach = y * (self._sums - self.bias)
        wrong = sigmoid(reach, 1.0, 0.0)  # the probability of the other class
        s, r = np.sqrt(wrong * sigmoid(reach, -1.0, 0.0)), y * wrong - self.c / C
        factor = yield from gram.factored(1 / C, s)
        Kr = (yield from gram.times(r[:, None]))[:, 0]
        pulled, per_bias = s * factor.solve(np.column_stack([s * Kr, s])).T
        dc = C * (r - pulled)
        db = -float((self.c + dc).sum() / per_bias.sum())
        dc += db * per_bias
        Kdc = (yield from gram.times(dc[:, None]))[:, 0]
        gain = float(Kr @ dc - db * (y * wrong).sum())  # Newton's decrement, squared
        if not np.isfinite(gain):
            raise KernelOverflow
        objective, step = self._objective(self.c, self._sums, self.bias), 1.0
        self.finished = self.converged = abs(gain) <= _GAIN * objective
        while step >= _SHORTEST_STEP:
            new = self.c + step * dc, self._sums + step * Kdc, self.bias + step * db
            if self.converged or self._objective(*new) < objective - 1e-4 * step * abs(gain):
                self.c, self._sums, self.bias = new
                return
            step /= 2
        self.finished, self.converged = True, abs(gain) <= _STALLED * objective

    def solution(self) -> Solution:
        objective = self._C * self._objective(self.c, self._sums, self.bias)
        squared_norm = max(0.0, float(self.c @ self._sums))
        return Solution(self.c, self.bias, squared_norm, objective, np.empty(0, np.int64))


# For a pair of classes: its points' keys, their c, and b.
_Start = dict[tuple[int, int], tuple[Array, Array, float]]


class LogisticRun(StepwiseRun):
    """A step is one of Newton's for every pair that is not yet solved."""

    def __init__(self, problem: Problem, settings: LogisticSettings, device: str) -> None:
        self._last: _Start = {}
        super().__init__(self._fitting_of(problem, settings), problem, device)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if not isinstance(settings, LogisticSettings):
            return False
        self._begin(self._fitting_of(problem, settings), problem)
        return True

    def _fitting_of(self, problem: Problem, settings: LogisticSettings) -> Work:
        self.converged = False
        return self._fitting(problem, settings.checked_kernel(problem), settings.C)

    def _fitting(self, problem: Problem, kernel: Kernel, C: float) -> Work:
        duals, unsolved, converged = Duals(problem), {}, True
        for pair, labels in enumerate(duals.pairs):
            rows, y = duals.members(pair)
            gram = yield from Gram.of(kernel, problem.X[rows], 4 / C)  # as p(1 − p) ≤ 1/4
            machine = _Newton(gram, y, C)
            if labels in self._last:
                (keys, c, bias), start = self._last[labels], np.zeros(len(rows))
                _, old, new = np.intersect1d(keys, problem.keys[rows], True, True)
                start[new] = c[old]
                yield from machine.adopting(start, bias)
            unsolved[pair] = rows, machine
            duals.store(pair, rows, machine.solution())
            yield None
        for _ in range(MOST_STEPS):
            yield LogisticModel.like(duals.model(kernel))
            for pair, (rows, machine) in list(unsolved.items()):
                try:
                    yield from machine.stepping()
                except Singular:
                    raise KvisError(
                        "1/C is lost in the rounding of this Gram matrix. Lower C, or scale the "
                        "data."
                    ) from None
                duals.store(pair, rows, machine.solution())
                self._last[duals.pairs[pair]] = problem.keys[rows], machine.c, machine.bias
                if machine.finished:
                    converged &= unsolved.pop(pair)[1].converged
                yield None
            if not unsolved:
                break
        self.converged = converged and not unsolved
        return LogisticModel.like(duals.model(kernel))

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.converged or not self.finished:
            return super().warnings
        note = f"The solver did not converge in {self.steps} steps. Scale the data, or lower C."
        return note, *super().warnings


_F = "lambda X: model.decision_function(k(X, machines[0][0]) @ basis)"
_BODY = """\
def k(A, B):
    return {kernel}

classes, machines = np.unique(y), []
for first, second in combinations(classes, 2):
    rows = np.isin(y, (first, second))
    values, vectors = np.linalg.eigh(k(X[rows], X[rows]))
    kept = values > 1e-12 * values.max()
    basis = vectors[:, kept] / np.sqrt(values[kept])  # k(x, points) @ basis is the lifted x
    model = LogisticRegression(C={C!r}, solver="newton-cholesky", tol=1e-10)
    machines.append((X[rows], basis, model.fit(k(X[rows], X[rows]) @ basis, y[rows])))

def predict(X):
    winners = np.array([model.predict(k(X, points) @ basis) for points, basis, model in machines])
    return classes[(winners[:, :, None] == classes).sum(axis=0).argmax(axis=1)]
"""
_PROBABILITIES = """
def probabilities(X):
    points, basis, model = machines[0]
    return model.predict_proba(k(X, points) @ basis)

predict.probabilities = probabilities"""
