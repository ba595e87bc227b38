"""The coefficients of all pairs of classes, collected pair by pair while they are trained."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import Kernel
from kvis.models.contracts import Problem
from kvis.models.svm.model import SvmModel


class Solution(NamedTuple):
    """Of one machine, such as that of a pair of classes."""

    c: Array  # yα for each point, in the order given; twins are added up
    bias: float
    squared_norm: float  # cᵀKc = ‖w‖², and 0 if that is lost in rounding
    objective: float
    moved: Array  # the keys of the last iteration's two points; none at the start or once solved
    r: float = 0.0  # of a ν form: 1/C for classes, and 0 if no margin is left; −ε for values
    sums: Array = np.empty(0)  # Kc = f + b at each point, even at one of no weight


class Duals:
    """A pair is named by its place in `pairs`. One that was never stored has f = 0."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.labels = problem, np.flatnonzero(np.bincount(problem.y))
        self.pairs: list[tuple[int, int]] = list(combinations(self.labels.tolist(), 2))
        self._coefficients = np.zeros((len(self.labels) - 1, len(problem.y)))
        self._figures = np.zeros((3, len(self.pairs)))  # b, ‖w‖² and the objective
        self.moves: dict[int, Array] = {}  # by pair, the keys of the two points that last changed

    def members(self, pair: int, order: Array | None = None) -> tuple[Array, Array]:
        """The pair's rows, as they come in `order`, and their y: +1 for its later class, or −1."""
        first, second = self.pairs[pair]
        y = self._problem.y if order is None else self._problem.y[order]
        places = np.flatnonzero((y == first) | (y == second))
        return places if order is None else order[places], np.where(y[places] == second, 1.0, -1.0)

    def store(self, pair: int, rows: Array, solution: Solution) -> None:
        i, j = self.labels.searchsorted(self.pairs[pair])
        is_first = self._problem.y[rows] == self.labels[i]
        self._coefficients[np.where(is_first, j - 1, i), rows] = solution.c
        self._figures[:, pair] = solution.bias, solution.squared_norm, solution.objective
        self.moves.pop(pair, None)
        if len(solution.moved):
            self.moves[pair] = solution.moved

    def store_all(self, coefficients: Array, figures: Array, moves: dict[int, Array]) -> None:
        """The coefficients in the model's layout, for all rows; b, ‖w‖² and the objectives."""
        self._coefficients, self._figures, self.moves = coefficients, figures, moves

    def model(self, kernel: Kernel) -> SvmModel:
        y, moves = self._problem.y, sorted(self.moves)
        support = np.flatnonzero(self._coefficients.any(axis=0))
        support = support[np.argsort(y[support], kind="stable")]
        biases, squared_norms, objectives = self._figures.copy()
        keys = np.array([self.moves[pair] for pair in moves], np.int64)
        return SvmModel(
            kernel=kernel,
            labels=self.labels,
            support=support,
            support_keys=self._problem.keys[support],
            vectors=self._problem.X[support],
            counts=np.bincount(y[support], minlength=self.labels[-1] + 1)[self.labels],
            coefficients=self._coefficients[:, support],
            biases=biases,
            squared_norms=squared_norms,
            objectives=objectives,
            moves=np.column_stack([np.array(moves, np.int64), keys.reshape(-1, 2)]),
        )
