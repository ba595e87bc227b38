"""Training that is too slow to follow edits: changes wait for Train."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import ClassVar

import numpy as np

from kvis.engine.experiment import Experiment
from kvis.engine.player import Player, Progress, State
from kvis.engine.timeline import Frame
from kvis.engine.training import FOREVER, Training
from kvis.plots.context import PlotContext
from kvis.plots.text import UNTRAINED

SLICE = 0.1  # seconds
_LEAST_WAIT, _WORK_PER_FRAME = 0.4, 3  # seconds between frames, and times what a cheap frame costs


class SlowPlayer(Player):
    """The last model stays on show until a new training has one."""

    stride: ClassVar[int] = 1  # of the run's steps, for each press of Step

    def __init__(self) -> None:
        super().__init__()
        self._coming: Training | None = None
        self._posed: Experiment | None = None  # what the newest training is for
        self._drawn: Frame | None = None
        self._running = False
        self._recorded_at: float | None = None

    def is_same_work(self, old: Experiment, new: Experiment) -> bool:
        return old.data.origin == new.data.origin

    def obey(self, command: Callable[[Player], None]) -> None:
        self.failure = ""
        command(self)

    def adopt(self, experiment: Experiment, device: str) -> None:
        old, self._experiment, moved = self._experiment, experiment, device != self._device
        self._device = device
        if experiment is not old and experiment.trained:
            self.drop()
            saved, seen = experiment.as_trained(), experiment.trained.seen
            self.training, self._posed = Training(saved, device, experiment.trained), saved
            if seen is not None and not np.array_equal(seen, saved.data.ids[~saved.held_out]):
                self._posed = None
        elif not (old and self.is_same_work(old, experiment)) or self._has_lost_classes():
            self.drop()
        elif moved:
            self._posed = None

    def _has_lost_classes(self) -> bool:
        assert self._experiment
        count = len(self._experiment.data.classes)
        return bool(self.frame and self.frame.fitted.model.labels.max() >= count)

    @property
    def _is_outdated(self) -> bool:
        now, posed = self._experiment, self._posed
        if not (now and posed):
            return True
        same_rows = now.data.X is posed.data.X and now.data.y is posed.data.y
        return not same_rows or (now.model, now.preparation) != (posed.model, posed.preparation)

    def drop(self) -> None:
        super().drop()
        self._coming = self._posed = None
        self._running = False

    def fail(self) -> None:
        """The frames so far are sound, but the run is not to be trusted."""
        self._coming = self._posed = self._stop = None
        self._running = False
        if self.training:
            self.training.retire()

    @property
    def has_failed(self) -> bool:
        return False

    @property
    def trouble(self) -> list[str]:
        return [*super().trouble, *filter(None, [self.failure])]

    def reset(self) -> None:
        self.drop()

    def play(self) -> None:
        experiment = self._experiment
        if experiment is None or experiment.obstacle:
            return
        training = self._coming or self.training
        if training is None or self._is_outdated or training.run.finished:
            again = not self._is_outdated and experiment.model.is_solver
            self._coming = None
            if again or not (training and training.device == self._device):
                self._coming = Training(experiment, self._device)
            else:
                self._coming = training.continued(experiment) or Training(experiment, self._device)
            self._expect(self._coming)
            if self.training:
                self.training.retire()
        self._posed, self._position = experiment, None
        self._drawn, self._running = self.frame, True
        self._stop, self._due = FOREVER, perf_counter()

    def _expect(self, coming: Training) -> None:
        """A training is about to take the place of the one on show."""

    def pause(self) -> None:
        self._stop, self._due = 0, 0.0

    def step(self) -> None:
        self.play()
        if training := self._coming or self.training:
            self._stop = training.run.steps + self.stride

    def seek(self, frame: int) -> None:
        if self.training:
            self._running = False
            past = max(0, frame) < len(self.training.timeline.frames) - 1
            self._position = max(0, frame) if past else None

    @property
    def caught_up(self) -> bool:
        return True

    @property
    def wait(self) -> float | None:
        return 0.0 if self._running else None

    def work(self) -> bool:
        training = self._coming or self.training
        if not self._running or training is None:
            return False
        if self._recorded_at is not None:  # since then, the frame has been drawn
            cost, self._recorded_at = perf_counter() - self._recorded_at, None
            self._due = perf_counter() + max(_LEAST_WAIT, min(_WORK_PER_FRAME * cost, 1 + cost))
        mark = training.next_stop
        if self._stop and self._chore(training):
            self._do_chore(training)
        elif self._stop:
            training.advance(min(self._stop, mark), perf_counter() + SLICE)
        if self._chore(training):
            self._running = bool(self._stop)
            return True
        self._running = not (
            training.run.finished or not self._stop or training.reached(self._stop)
        )
        is_due = not self._running or perf_counter() >= self._due
        if training.run.ready and (is_due or training.reached(mark)):
            training.record()
            if is_due:
                self._recorded_at = perf_counter() if self._running else None
                self.training, self._coming = training, None
                self._drawn = training.timeline.frames[-1]
        return True

    def _chore(self, training: Training) -> str:
        """What must be done before its first frame, in words; empty if nothing."""
        return ""

    def _do_chore(self, training: Training) -> None:
        """One slice of it."""

    @property
    def frame(self) -> Frame | None:
        """While it trains, more frames are taken than there is time to draw."""
        if self._running and self._drawn and self.training:
            return self._drawn
        return super().frame

    @property
    def progress(self) -> Progress:
        progress, training = super().progress, self._coming or self.training
        if self._running or (self._coming and not self._is_outdated):
            assert training
            state: State = "training" if self._running else "paused"
            phase = self._chore(training) or getattr(training.run, "phase", "")
            return replace(progress, state=state, phase=phase, device=training.run.device)
        if self.frame and progress.state == "training":
            progress = replace(progress, state="paused" if self._position is None else "rewound")
        return replace(progress, outdated=bool(self.frame) and self._is_outdated)

    def posed(self, context: PlotContext, draft: bool) -> PlotContext:
        return replace(context, hint=context.hint or ("Training…" if self._running else UNTRAINED))
