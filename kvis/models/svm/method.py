"""What a run asks of a way to solve its machines."""

from abc import ABC, abstractmethod
from collections.abc import Collection

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import Kernel
from kvis.models.contracts import Problem
from kvis.models.svm.machines import Machines
from kvis.models.svm.separation import Inseparable


class Method(ABC):
    single_on: str | None = None  # the device, if kernel values are in single precision

    def pose(self, problem: Problem, machines: Machines, kernel: Kernel, cap: int) -> None:
        """Quickly. A later problem goes on from the solution of the one before."""
        self._problem, self._machines, self._kernel, self._cap = problem, machines, kernel, cap

    @abstractmethod
    def advance(self, until: int, deadline: float) -> None:
        """Bring each machine to that iteration, which is at most the cap."""

    @property
    @abstractmethod
    def iterations(self) -> list[int]: ...

    @property
    @abstractmethod
    def unsolved(self) -> Collection[int]: ...

    @property
    @abstractmethod
    def ready(self) -> bool: ...

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def converged(self) -> bool: ...

    @property
    @abstractmethod
    def is_cross_validating(self) -> bool:
        """Whether only that is left to do."""

    @abstractmethod
    def hand_over(self) -> None:
        """Make sure that the machines have stored the solutions as they stand."""

    def _inseparable(self, machine: int, rows: Array) -> Inseparable:
        labels, problem = self._machines.groups[machine], self._problem
        first, second = (problem.classes[label] for label in labels)
        signs = np.where(problem.y[rows] == labels[1], 1, -1)
        return Inseparable.of(first, second, self._kernel, problem.X[rows], signs)
