"""Training the network: learn each layer's filters, encode the images, and fit a linear SVM."""

import math
from dataclasses import replace
from itertools import combinations
from time import perf_counter
from typing import TypeVar

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import choose_device, memory_explained
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Steps, within
from kvis.models.ckn.forward import Network
from kvis.models.ckn.layer import Bank, gradient_bank
from kvis.models.ckn.learning import learning, sampling
from kvis.models.ckn.model import CknModel, Encoder
from kvis.models.ckn.settings import CknSettings
from kvis.models.ckn.stored import Stored
from kvis.models.contracts import Problem
from kvis.models.features.descent import Descent

MOST_BYTES = 5 << 29  # of features
MOST_ROUNDS = 1000
FIRST_IMAGES = 1000  # the SVM starts on so many, and takes in three times as many after each round
_STEPS_IN_A_ROUND = 9
_GPU_WORK = 10**10

Machines = dict[tuple[int, int], Descent]
Result = TypeVar("Result")


class CknRun:
    """A step is a round of the SVM's descent for some pairs of classes."""

    def __init__(self, problem: Problem, settings: CknSettings, device: str = "auto") -> None:
        if problem.stills is None:
            raise KvisError("A Convolutional Kernel Network takes images, not points or tables.")
        self._layouts = settings.layouts(problem.stills.shape)
        count, width = len(problem.y), math.prod(self._layouts[-1].gives)
        if 4 * count * width > MOST_BYTES:
            raise KvisError(
                f"{width:,} features for each of {count:,} images take too much memory. "
                "Use fewer filters in the last layer, a smaller grid or fewer images."
            )
        work = count * sum(layout.cost for layout in self._layouts)
        self.device = choose_device(device, worth_a_gpu=work >= _GPU_WORK)
        self._stored = Stored(count, width)
        self._encoder: Encoder | None = None
        self._machines: Machines = {}
        self._pose(problem, settings)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """The filters and the features depend on neither C nor the labels."""
        old = self._problem
        if not (
            isinstance(settings, CknSettings)
            and replace(settings, C=self._settings.C) == self._settings
            and problem.stills is not None
            and (problem.stills.shape, problem.seed) == (self._layouts[0].takes, old.seed)
            and np.array_equal(problem.X, old.X)
        ):
            return False
        self._pose(problem, settings)
        return True

    def _pose(self, problem: Problem, settings: CknSettings) -> None:
        self._problem, self._settings, self._work = problem, settings, self._working()
        self.steps, self.phase = 0, "starting"
        self.ready = self.finished = self.converged = False

    def advance(self, until_step: int, deadline: float) -> None:
        while not self.finished and (self.steps < until_step or not self.ready):
            with memory_explained("fewer filters or smaller images"):
                next(self._work)
            if perf_counter() > deadline:
                return

    def _working(self) -> Steps[None]:
        if self._encoder is None:
            self._encoder = Encoder((yield from self._layers()))
        network = Network(self._encoder.banks, self.device)
        order = _in_shares(self._problem.y, self._problem.seed)
        count = max(FIRST_IMAGES, len(self._problem.classes), int(self._stored.filled.sum()))
        while count < len(order) / 1.5:
            yield from self._taking_in(network, order[:count])
            yield from self._round(f"fitting the SVM to {count:,} of {len(order):,} images")
            count *= 3
        yield from self._taking_in(network, order)
        for _ in range(MOST_ROUNDS):
            yield from self._round("fitting the SVM")
            self.converged = all(machine.converged for machine in self._machines.values())
            if self.converged:
                break
        self.finished, self.phase, self.steps = True, "", self.steps + 1
        yield None

    def _layers(self) -> Steps[tuple[Bank, ...]]:
        settings, random = self._settings, np.random.default_rng(self._problem.seed)
        sigma = None if settings.sigma == "auto" else float(settings.sigma)
        banks: list[Bank] = []
        for number, layout in enumerate(self._layouts, 1):
            if layout.method == "gradient":
                banks.append(gradient_bank(layout))
                continue
            words = f"learning layer {number}'s filters"
            drawing = sampling(
                self._problem.X, banks, layout, settings.patches, random, self.device
            )
            patches = yield from self._saying(words, within(drawing, 0, 0.2))
            fitting = within(learning(layout, patches, sigma, random), 0.2, 1)
            banks.append((yield from self._saying(words, fitting)))
        return tuple(banks)

    def _saying(self, words: str, steps: Steps[Result]) -> Steps[Result]:
        while True:
            try:
                self.phase = f"{words}, {next(steps):.0%}"
            except StopIteration as stop:
                return stop.value
            yield None

    def _taking_in(self, network: Network, rows: Array) -> Steps[None]:
        """Encode these images, and go on with machines that have them all."""
        stored, problem = self._stored, self._problem
        new = rows[~stored.filled[rows]]
        for some in network.pieces(len(new)):
            stored.features[new[some]] = network.features(problem.X[new[some]])
            stored.filled[new[some]] = True
            self.phase = f"encoding images, {stored.filled.mean():.0%}"
            yield None
        self.phase, machines = "fitting the SVM", {}
        rows, C = np.sort(rows), self._settings.C
        for pair in combinations(np.unique(problem.y).tolist(), 2):
            own = rows[np.isin(problem.y[rows], pair)]
            signs = np.where(problem.y[own] == pair[1], 1.0, -1.0)
            machine = machines[pair] = Descent(stored, own, signs, C, problem.seed)
            if earlier := self._machines.get(pair):
                c = np.zeros(len(problem.y))
                c[earlier.rows] = earlier.c * min(1, C / earlier.C)
                yield from machine.adopting(c[machine.rows])
            yield None
        self._machines, self.ready = machines, True
        yield None

    def _round(self, phase: str) -> Steps[None]:
        self.phase = phase
        share = math.ceil(len(self._machines) / _STEPS_IN_A_ROUND)
        unsolved = [machine for machine in self._machines.values() if not machine.converged]
        for done, machine in enumerate(unsolved, 1):
            yield from machine.round()
            if done % share == 0 or done == len(unsolved):
                self.steps += 1
                yield None

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.finished and not self.converged:
            return (f"The solver did not converge in {self.steps:,} iterations. Lower C.",)
        return ()

    def freeze(self) -> CknModel:
        assert self._encoder
        machines = self._machines.values()
        supports = [machine.rows[machine.c != 0] for machine in machines]
        support = np.unique(np.concatenate(supports))
        return CknModel(
            self._encoder,
            labels=np.unique(self._problem.y),
            weights=np.array([machine.w for machine in machines], np.float32),
            biases=np.array([machine.bias for machine in machines]),
            objectives=np.array([machine.objective for machine in machines]),
            support_keys=self._problem.keys[support],
            supporting=np.array([np.isin(support, own) for own in supports]),
        )


def _in_shares(y: Array, seed: int) -> Array:
    """The rows in a random order whose every start has all classes, in their shares."""
    order, places = np.random.default_rng(seed).permutation(len(y)), np.empty(len(y))
    for label in np.unique(y):
        own = y[order] == label
        places[own] = np.arange(own.sum()) / own.sum()
    return order[np.argsort(places, kind="stable")]
