"""A training that is written as a generator."""

from collections.abc import Generator
from time import perf_counter

import numpy as np

from kvis.core.devices import choose_device, one_blas_thread
from kvis.core.settings import Settings
from kvis.models.contracts import Model, Problem

Work = Generator[Model | None, None, Model]
ON_THE_CPU = "This model runs on the CPU; the device applies to networks and images."
FEW_POINTS = 2000  # up to here BLAS's threads gain little, and lose much if a core is busy


class StepwiseRun:
    """It runs on the CPU. The work yields None after each short piece, and a model at each step.

    The first model is step 0, and the last one is returned.
    """

    device = "cpu"
    converged: bool | None = True

    def __init__(self, work: Work, problem: Problem, device: str) -> None:
        self._gpu_asked = choose_device(device, worth_a_gpu=False) != "cpu"
        self._begin(work, problem)

    def _begin(self, work: Work, problem: Problem) -> None:
        self._work, self._is_small = work, len(problem.y) <= FEW_POINTS
        self._model: Model | None = None
        self.steps, self.finished = 0, False

    @property
    def ready(self) -> bool:
        return self._model is not None

    @property
    def warnings(self) -> tuple[str, ...]:
        return (ON_THE_CPU,) if self._gpu_asked else ()

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        with np.errstate(all="ignore"), one_blas_thread(self._is_small):
            while not self.finished and (not self.ready or self.steps < until_step):
                try:
                    model = next(self._work)
                except StopIteration as end:
                    model, self.finished = end.value, True
                if model is not None:
                    self.steps, self._model = self.steps + self.ready, model
                if perf_counter() > deadline:
                    return

    def freeze(self) -> Model:
        assert self._model
        return self._model
