"""What each task asks of the solver, and the model that it makes of the answers."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import TaskName
from kvis.kernels import Kernel
from kvis.models.contracts import Problem
from kvis.models.probability import fit_sigmoid
from kvis.models.svm import forms
from kvis.models.svm.duals import Duals, Solution
from kvis.models.svm.forms import Form
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings, spread_of
from kvis.models.svm.single import DENSITY_MARKS, OneClassModel, SingleMachine, SvrModel


class Machines(ABC):
    """One for each pair of classes, or else one for all points. `rows` are a machine's points."""

    groups: list[tuple[int, ...]]  # the classes of each
    y: Array  # the class of each point
    rounding = 1e-11  # of a sum of kernel values, relative to its size

    def __init__(self, problem: Problem, settings: SvmSettings, earlier: "Machines | None") -> None:
        self.problem, self.settings, self.tol = problem, settings, settings.tolerance(problem)
        self.bounds = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        self.needs_folds = settings.probability == "on"
        self.solution: Solution | None = None  # as last stored, if there is only one machine

    @abstractmethod
    def rows(self, machine: int) -> Array: ...

    @abstractmethod
    def form(self, machine: int, rows: Array, bounds: Array) -> Form: ...

    def fold(self, machine: int, rows: Array, kept: Array) -> Form | float:
        """The problem of the points that the mask keeps, or a constant f if they make none."""
        return self.form(machine, rows, np.where(kept, self.bounds[rows], 0.0))

    @abstractmethod
    def store(self, machine: int, rows: Array, solution: Solution, is_solved: bool) -> None: ...

    def calibrate(self, machine: int, rows: Array, held_out: Array) -> None:
        """Take the points' cross-validated scores."""
        raise NotImplementedError

    @abstractmethod
    def model(self, kernel: Kernel) -> SvmModel | SingleMachine: ...

    def warnings(self) -> list[str]:
        """On the finished model."""
        return []


class Pairs(Machines):
    def __init__(self, problem: Problem, settings: SvmSettings, earlier: Machines | None) -> None:
        super().__init__(problem, settings, earlier)
        self._duals, self.y = Duals(problem), problem.y
        self.groups = list(self._duals.pairs)
        if isinstance(settings.nu, str):
            self.bounds = self.bounds * (settings.C * settings.weights(problem)[problem.y])
        else:
            self._check_nu(settings.nu)
        self._r = np.zeros(len(self.groups))
        self._training: dict[int, tuple[Array, Array]] = {}  # by pair, its rows and their f
        self._sigmoids: dict[int, tuple[float, float]] = {}
        if isinstance(earlier, Pairs) and earlier.groups == self.groups and self.needs_folds:
            self._sigmoids = earlier._sigmoids  # they stand in until the folds are solved again

    def _check_nu(self, nu: float) -> None:
        labels = self._duals.labels
        sizes = np.bincount(self.y, self.bounds)[labels]
        largest = 2 * sizes.min() / (sizes.min() + sizes.max())
        if nu > largest * (1 + 1e-12):
            few, many = (self.problem.classes[labels[i]] for i in (sizes.argmin(), sizes.argmax()))
            digit = 10.0 ** (math.floor(math.log10(largest)) - 2)
            raise KvisError(
                f"ν = {nu:g} is infeasible, as class {few} is too small beside class {many}. "
                f"The largest ν that works is {(largest * (1 + 1e-13)) // digit * digit:.3g}."
            )

    def rows(self, machine: int) -> Array:
        return self._duals.members(machine)[0]

    def _is_later(self, machine: int, rows: Array) -> Array:
        return self.y[rows] == self.groups[machine][1]

    def form(self, machine: int, rows: Array, bounds: Array) -> Form:
        signs, nu = np.where(self._is_later(machine, rows), 1.0, -1.0), self.settings.nu
        if isinstance(nu, str):
            return forms.c_svc(signs, bounds)
        return forms.nu_svc(signs, bounds, nu)

    def fold(self, machine: int, rows: Array, kept: Array) -> Form | float:
        is_later = self._is_later(machine, rows[kept])
        if is_later.all() or not is_later.any():
            return 1.0 if is_later.any() else -1.0
        return super().fold(machine, rows, kept)

    def store(self, machine: int, rows: Array, solution: Solution, is_solved: bool) -> None:
        self._duals.store(machine, rows, solution)
        self._r[machine] = solution.r
        self.solution = solution if len(self.groups) == 1 else None
        if self.needs_folds and machine not in self._sigmoids:
            self._training[machine] = rows, solution.sums - solution.bias

    def store_all(self, coefficients: Array, figures: Array, moves: dict[int, Array]) -> None:
        """As `Duals.store_all`, with a last row of figures for r."""
        self._duals.store_all(coefficients, figures[:3], moves)
        self._r = figures[3]

    def calibrate(self, machine: int, rows: Array, held_out: Array) -> None:
        self._sigmoids[machine] = fit_sigmoid(held_out, self._is_later(machine, rows))
        self._training.pop(machine, None)

    def _sigmoid(self, machine: int) -> tuple[float, float]:
        """Until a pair has been cross-validated, its own training scores stand in."""
        if machine not in self._training:
            return self._sigmoids.get(machine, (0.0, 0.0))
        rows, f = self._training[machine]
        return fit_sigmoid(f, self._is_later(machine, rows))

    def model(self, kernel: Kernel) -> SvmModel:
        more: dict[str, Any] = {} if isinstance(self.settings.nu, str) else {"r": self._r.copy()}
        if self.needs_folds:
            more["sigmoids"] = np.array([self._sigmoid(pair) for pair in range(len(self.groups))])
        model = self._duals.model(kernel)
        return replace(model, **more) if more else model

    def warnings(self) -> list[str]:
        if isinstance(self.settings.nu, str) or self._r.all():
            return []
        first, second = (self.problem.classes[c] for c in self.groups[int(self._r.argmin())])
        return [
            f"Classes {first} and {second} overlap too much for ν = {self.settings.nu:g} to leave "
            "a margin, so f = 0. Raise ν, or choose a kernel that bends more."
        ]


class Whole(Machines):
    solution: Solution

    def __init__(self, problem: Problem, settings: SvmSettings, earlier: Machines | None) -> None:
        super().__init__(problem, settings, earlier)
        self.groups, self.y = [(0,)], np.zeros(len(problem.y), dtype=np.int64)
        none = np.zeros(len(self.y))
        self.solution = Solution(none, 0.0, 0.0, 0.0, problem.keys[:0], 0.0, none)

    def rows(self, machine: int) -> Array:
        return np.arange(len(self.y))

    def store(self, machine: int, rows: Array, solution: Solution, is_solved: bool) -> None:
        self.solution = solution

    def _fields(self, kernel: Kernel) -> dict[str, Any]:
        c, bias, squared_norm, objective, moved, *_ = self.solution
        support = np.flatnonzero(c)
        return {
            "kernel": kernel,
            "vectors": self.problem.X[support],
            "support_keys": self.problem.keys[support],
            "c": c[support],
            "bias": bias,
            "squared_norm": squared_norm,
            "minimum": objective,
            "moves": moved,
        }


class Regression(Whole):
    def __init__(self, problem: Problem, settings: SvmSettings, earlier: Machines | None) -> None:
        super().__init__(problem, settings, earlier)
        if math.isinf(settings.C):
            raise KvisError("Regression has no hard margin. Use a finite C.")
        self.bounds, self._spread = self.bounds * settings.C, spread_of(problem.y)
        # A power of two divides exactly, and one of 2⁸ seldom changes with an edit.
        self._unit = 256.0 ** round(math.log(self._spread, 256))
        self.tol /= self._unit
        self._laplace: float | None = None
        if self.needs_folds and isinstance(earlier, Regression):
            self._laplace = earlier._laplace  # it stands in until the folds are solved again

    def form(self, machine: int, rows: Array, bounds: Array) -> Form:
        if isinstance(nu := self.settings.nu, str):
            return forms.epsilon_svr(self.problem.y, bounds, self.settings.epsilon, self._unit)
        return forms.nu_svr(self.problem.y, bounds, nu, self._unit)

    def fold(self, machine: int, rows: Array, kept: Array) -> Form | float:
        return super().fold(machine, rows, kept) if kept.any() else 0.0

    def calibrate(self, machine: int, rows: Array, held_out: Array) -> None:
        """σ is the mean absolute error, without those beyond five deviations, which are √2σ."""
        errors = np.abs(self.problem.y - held_out)
        self._laplace = float(errors[errors <= 5 * 2**0.5 * errors.mean()].mean())

    def model(self, kernel: Kernel) -> SvrModel:
        is_nu = not isinstance(self.settings.nu, str)
        epsilon = max(0.0, -self.solution.r) if is_nu else self.settings.epsilon
        return SvrModel(**self._fields(kernel), epsilon=epsilon, is_nu=is_nu, laplace=self._laplace)

    def warnings(self) -> list[str]:
        settings, usual = self.settings, SvmSettings()
        is_unset = (settings.C, settings.epsilon) == (usual.C, usual.epsilon)
        if not is_unset or 0.2 <= self._spread <= 10:
            return []
        suited = settings.suited_to_values(self.problem.y)
        epsilon = f" and epsilon={suited.epsilon:g}" if isinstance(settings.nu, str) else ""
        return [
            f"The values have a deviation of {self._spread:.3g}, and the default C and ε suit one "
            f"of about 1. Try C={suited.C:g}{epsilon}."
        ]


class OneClass(Whole):
    def __init__(self, problem: Problem, settings: SvmSettings, earlier: Machines | None) -> None:
        super().__init__(problem, settings, earlier)
        self._has_marks, self.needs_folds = self.needs_folds, False

    def form(self, machine: int, rows: Array, bounds: Array) -> Form:
        return forms.one_class(bounds, self.settings.one_class_nu)

    def store(self, machine: int, rows: Array, solution: Solution, is_solved: bool) -> None:
        """b is lowered within the tolerance, until the points on the boundary count as inside.

        Rounding would otherwise put half of them outside, and ν would not bound that share.
        """
        if is_solved and len(inside := solution.sums[solution.c < self.bounds]):
            error = self.rounding * np.abs(solution.sums).max() + 1e-13 * solution.c.sum()
            solution = solution._replace(bias=min(solution.bias, float(inside.min() - error)))
        self.solution = solution

    def model(self, kernel: Kernel) -> OneClassModel:
        return OneClassModel(**self._fields(kernel), marks=self._marks())

    def _marks(self) -> Array | None:
        """The middles of ten ranges of the training scores: five of equal size on each side of 0.

        They are LIBSVM's `prob_density_marks`.
        """
        if not self._has_marks:
            return None
        f, half = np.sort(self.solution.sums - self.solution.bias), DENSITY_MARKS // 2
        odd, steps = int((f < 0).sum()), np.arange(half)
        if min(odd, len(f) - odd) < half:
            return None
        usual = odd - 1 + (steps + 1) * (len(f) - odd) // half
        ends = np.concatenate([f[steps * odd // half], [0], f[usual]])
        return (ends[:-1] + ends[1:]) / 2

    def warnings(self) -> list[str]:
        if self._has_marks and self._marks() is None:
            return ["There are no probabilities, as they need five points outside and five inside."]
        return []


MACHINES: dict[TaskName, type[Machines]] = {
    "classify": Pairs,
    "regress": Regression,
    "novelty": OneClass,
}
