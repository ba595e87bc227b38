"""What EigenPro and Falkon are given, and what they give back."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import Pieces
from kvis.kernels import Kernel
from kvis.kernels.base import KernelOverflow
from kvis.models.cholesky import FullFactor, Singular
from kvis.models.contracts import Problem
from kvis.models.large_ridge.centres import Centres

FIRST_ROWS = 1000
FIRST_PENALTY = 0.03  # the least for the first model, as a share of the mean of k(x, x)


@dataclass(frozen=True, eq=False)
class Targets:
    """The columns Z to regress on: centred, and of a size that single precision can hold."""

    y: Array
    labels: Array | None  # None for values
    means: Array  # for each of the model's outputs
    outputs: Array  # (columns, outputs): the model's outputs from the columns

    @classmethod
    def of(cls, problem: Problem) -> Self:
        y = problem.y
        if problem.task == "regress":
            mean = y.mean() if np.ptp(y) else y[0]  # a mean has rounding too
            return cls(y, None, np.array([mean], float), np.array([[np.ptp(y) or 1]], float))
        labels, counts = np.unique(y, return_counts=True)
        # The first of two classes has minus the column of the second.
        outputs = np.array([[-1.0, 1.0]]) if len(labels) == 2 else np.eye(len(labels))
        return cls(y, labels, counts / len(y), outputs)

    def __getitem__(self, rows: Array | slice) -> Array:
        if self.labels is None:
            return (self.y[rows, None] - self.means) / self.outputs
        return ((self.y[rows, None] == self.labels) - self.means)[:, -len(self.outputs) :]


@dataclass(frozen=True, eq=False)
class System:
    kernel: Kernel
    X: Array  # reduced, if the model has principal components
    Z: Targets
    order: Array  # a shuffle of the rows; every sample is the first few in this order
    penalty: float
    seed: int


@dataclass(frozen=True, eq=False)
class Solution:
    """The columns of Z are about k(x, the first len(C) centres) @ C."""

    centres: Centres
    rows: Array  # of X: those len(C) centres
    C: Array
    products: Array  # CᵀKC: the inner products of the columns' w
    converged: bool = False


Solving = Generator[Solution | None, None, Solution]  # None after each piece within a step


def first_solution(system: System) -> Pieces[Solution]:
    """The exact solve on a small sample, to have a model at once."""
    rows = system.order[:FIRST_ROWS]
    centres, K = Centres(system.kernel, system.X[rows], None), np.empty((len(rows), len(rows)))
    X = np.asarray(centres.vectors, float)
    for down, across in system.kernel.tiles(X, X):
        K[down, across] = system.kernel(X[down], X[across])
        yield None
    check_finite(K)
    penalty = max(system.penalty, FIRST_PENALTY * K.diagonal().mean())
    try:
        factor = yield from FullFactor.of(K + penalty * np.eye(len(K)))
    except Singular:  # a typed formula may only have seemed to be definite
        raise KvisError("This kernel has no feature space. Choose another.") from None
    C = factor.solve(system.Z[rows])
    return Solution(centres, rows, C, C.T @ K @ C)


def check_finite(values: Array) -> None:
    if not np.isfinite(values).all():
        raise KernelOverflow
