"""Training on a pretrained network's features: load it, encode the images, and solve the SVM."""

from concurrent.futures import wait
from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.arrays import blocks
from kvis.core.devices import choose_device
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.models.contracts import Problem
from kvis.models.pretrained.backbone import WAIT, backbone, images_at_once, keys_of
from kvis.models.pretrained.model import (
    Pretrained,
    PretrainedSettings,
    Reader,
    stamp_of,
    with_reader,
)
from kvis.models.svm.run import SvmRun


class PretrainedRun:
    """Once the images are encoded, its steps and its state are the SVM's."""

    def __init__(
        self, problem: Problem, settings: PretrainedSettings, device: str, earlier: Reader | None
    ) -> None:
        if problem.images is None:
            raise KvisError("A pretrained model takes images, not points or tables.")
        self.device = choose_device(device, worth_a_gpu=True)
        self._reader = Reader(settings.source, self.device, stamp_of(settings.source))
        if earlier:
            self._reader.take_from(earlier)
        self._svm: SvmRun | None = None
        self._set_problem(problem, settings)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Only new images go through the network."""
        if not (
            isinstance(settings, PretrainedSettings)
            and settings.source == self._reader.source
            and problem.images is not None
            and stamp_of(settings.source) in (b"", self._reader.stamp)
        ):
            return False
        self._set_problem(problem, settings)
        return True

    def _set_problem(self, problem: Problem, settings: PretrainedSettings) -> None:
        self._given = problem, settings
        self._preparing: Steps[None] | None = self._prepared(problem, settings)
        self.steps, self.phase = 0, f"loading {settings.source}"
        self.ready = self.finished = self.converged = False
        self.warnings: tuple[str, ...] = ()

    def _prepared(self, problem: Problem, settings: PretrainedSettings) -> Steps[None]:
        assert problem.images is not None
        if not all(key in self._reader.seen for key in keys_of(problem.images)):
            loaded = backbone(settings.source).loaded
            while not wait([loaded], WAIT).done:
                yield None
            loaded.result()
        parts, count = [], len(problem.y)
        for rows in blocks(count, 1, images_at_once(self.device)):
            parts.append(self._reader(problem.images.take(rows)))
            self.phase = f"encoding images, {rows.stop / count:.0%}"
            yield None
        encoded = replace(problem, X=np.vstack(parts))
        if not (self._svm and self._svm.carry_on(encoded, settings.svm)):
            self._svm = SvmRun(encoded, settings.svm, self.device)

    def advance(self, until_step: int, deadline: float) -> None:
        while self._preparing:
            try:
                next(self._preparing)
            except StopIteration:
                self._preparing = None
            except Exception:
                self._set_problem(*self._given)  # a generator that has raised cannot go on
                raise
            if perf_counter() > deadline:
                return
        assert self._svm
        self._svm.advance(until_step, deadline)
        for name in "steps", "phase", "ready", "finished", "converged", "warnings":
            setattr(self, name, getattr(self._svm, name))

    def freeze(self) -> Pretrained:
        assert self._svm
        return with_reader(self._svm.freeze(), self._reader)
