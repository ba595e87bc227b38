"""Training on random features: draw the map, map the points, and fit a linear SVM to them."""

from collections.abc import Iterator
from itertools import combinations
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import choose_device
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.features import MAPS, FeatureMap
from kvis.models.contracts import Problem
from kvis.models.features.descent import Descent
from kvis.models.features.mapped import Mapped
from kvis.models.features.model import FeaturesModel, FeaturesSettings

MOST_ROUNDS = 1000
_GPU_WORK = 10**10
_PIECES = 12  # of work in one step, at most

Earlier = dict[tuple[int, int], tuple[Array, Array]]  # for each pair, the keys and their yα
Machines = dict[tuple[int, int], Descent]
Piece = tuple[bool, str]  # of work: whether it ends a round, and its phase


class FeaturesRun:
    """A step is a round of the descent in every unsolved machine, or part of a long round."""

    ready: bool
    _earlier: Earlier
    _map: FeatureMap
    _work: Iterator[Piece]

    def __init__(self, problem: Problem, settings: FeaturesSettings, device: str = "auto") -> None:
        images = problem.images is not None
        large = images and problem.X.size * settings.n_components >= _GPU_WORK
        self._chosen = choose_device(device, worth_a_gpu=large)
        self._placing = self._chosen if images else None
        self.device = self._placing or "cpu"
        self._set_problem(problem, settings, {})

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """The seed gives the same map again, and the points keep their α."""
        if not isinstance(settings, FeaturesSettings) or problem.task != "classify":
            return False
        if (problem.images is None) != (self._placing is None):
            return False
        earlier = {
            pair: (self._problem.keys[machine.rows], machine.c * min(1, settings.C / self._C))
            for pair, machine in self._machines.items()
        }
        self._set_problem(problem, settings, earlier if self.ready else self._earlier)
        return True

    def _set_problem(self, problem: Problem, settings: FeaturesSettings, earlier: Earlier) -> None:
        self._problem, self._C, self._earlier = problem, settings.C, earlier
        self._preparing = _prepared(problem, settings, earlier, self._placing)
        self._machines: Machines = {}
        self._work = iter(())  # which frees the old features
        self.steps = self._rounds = self._pieces = 0
        self.ready, self.phase = False, "drawing the features"

    def advance(self, until_step: int, deadline: float) -> None:
        while not self.ready or (self.steps < until_step and not self.finished):
            if self.ready:
                self._descend()
            else:
                self._prepare()
            if perf_counter() > deadline:
                return

    def _prepare(self) -> None:
        try:
            next(self._preparing)
        except StopIteration as stop:
            self._map, self._machines, self._work = stop.value
            self.ready = True

    def _descend(self) -> None:
        ended, self.phase = next(self._work)
        self._rounds, self._pieces = self._rounds + ended, self._pieces + 1
        if ended or self._pieces == _PIECES or self.converged:
            self.steps, self._pieces = self.steps + 1, 0

    @property
    def converged(self) -> bool:
        return self.ready and all(machine.converged for machine in self._machines.values())

    @property
    def finished(self) -> bool:
        return self.converged or self._rounds >= MOST_ROUNDS

    @property
    def warnings(self) -> tuple[str, ...]:
        found = []
        if self.finished and not self.converged:
            found.append(f"The solver did not converge in {self.steps:,} iterations. Lower C.")
        if self.device != self._chosen:
            found.append("On points, random features are fitted on the CPU, whatever the device.")
        return tuple(found)

    def freeze(self) -> FeaturesModel:
        y, machines = self._problem.y, self._machines.values()
        support = np.zeros(len(y), dtype=bool)
        for machine in machines:
            support[machine.rows[machine.c != 0]] = True
        parts = zip(*((each.w, each.bias, each.objective) for each in machines), strict=True)
        weights, biases, objectives = map(np.array, parts)
        solved = weights, biases, objectives, int(support.sum())
        return FeaturesModel(self._map, np.flatnonzero(np.bincount(y)), *solved, self._placing)


def _prepared(
    problem: Problem, settings: FeaturesSettings, earlier: Earlier, device: str | None
) -> Steps[tuple[FeatureMap, Machines, Iterator[Piece]]]:
    """A cold start can be shown, as w = 0, before any point is mapped."""
    map = yield from MAPS[settings.map].making(settings.plan(problem))
    mapped, y, machines = Mapped(map.on(device), problem.X), problem.y, {}
    filling = mapped.filling()
    for pair in combinations(np.unique(y).tolist(), 2):
        rows = np.flatnonzero((y == pair[0]) | (y == pair[1]))
        signs = np.where(y[rows] == pair[1], 1.0, -1.0)
        machine = machines[pair] = Descent(mapped, rows, signs, settings.C, problem.seed)
        if pair in earlier:
            (keys, c), start = earlier[pair], np.zeros(len(rows))
            _, old, new = np.intersect1d(keys, problem.keys[machine.rows], True, True)
            start[new] = c[old]
            yield from filling
            yield from machine.adopting(start)
        yield None
    return map, machines, _working(filling, machines)


def _working(filling: Steps[None], machines: Machines) -> Iterator[Piece]:
    yield from ((False, f"computing the features, {share:.0%}") for share in filling)
    while True:
        for machine in machines.values():
            if not machine.converged:
                yield from ((False, "") for _ in machine.round())
        yield True, ""
