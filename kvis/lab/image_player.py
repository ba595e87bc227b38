"""Training on images, which is too slow to follow edits: changes wait for Train."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.data.images.imageset import ImageSet
from kvis.lab.experiment import Experiment
from kvis.lab.player import Player, Progress, State
from kvis.lab.timeline import Frame
from kvis.lab.training import FOREVER, Training

_SLICE = 0.1  # seconds
_LEAST_WAIT, _WORK_PER_FRAME = 0.4, 3  # seconds between frames, and times what a cheap frame costs


class ImagePlayer(Player):
    """The last model stays on show until a new training has one."""

    def __init__(self) -> None:
        super().__init__()
        self._coming: Training | None = None
        self._posed: Experiment | None = None  # what the newest training is for
        self._unread = np.empty(0, int)
        self._drawn: Frame | None = None
        self._running = False
        self._recorded_at: float | None = None

    def adopt(self, experiment: Experiment, device: str) -> None:
        old, self._experiment, moved = self._experiment, experiment, device != self._device
        self._device = device
        if experiment is not old and experiment.trained:
            self.drop()
            saved, seen = experiment.as_trained(), experiment.trained.seen
            self.training, self._posed = Training(saved, device, experiment.trained), saved
            if seen is not None and not np.array_equal(seen, saved.data.ids[~saved.held_out]):
                self._posed = None
        elif not old or old.data.origin != experiment.data.origin or self._has_lost_classes():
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
            self._unread = np.flatnonzero(experiment.held_out & (not experiment.model.reads_pixels))
            if self.training:
                self.training.retire()
        self._posed, self._position = experiment, None
        self._drawn, self._running = self.frame, True
        self._stop, self._due = FOREVER, perf_counter()

    def pause(self) -> None:
        self._stop, self._due = 0, 0.0

    def step(self) -> None:
        self.play()
        if training := self._coming or self.training:
            self._stop = training.run.steps + 1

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
        if self._stop and self._has_unread(training):
            self._read_on(training)
        elif self._stop:
            training.advance(min(self._stop, mark), perf_counter() + _SLICE)
        if self._has_unread(training):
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

    def _has_unread(self, training: Training) -> bool:
        return training is self._coming and training.run.ready and len(self._unread) > 0

    def _read_on(self, training: Training) -> None:
        """A model that makes its own features meets the held-out images here, where it can stop."""
        model, data = training.run.freeze(), training.experiment.data
        deadline = perf_counter() + _SLICE
        assert isinstance(data, ImageSet)
        while len(self._unread) and perf_counter() < deadline:
            rows, self._unread = np.split(self._unread, [model.images_at_once])
            model.read(data.stills(rows))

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
            phase = getattr(training.run, "phase", "")
            if self._has_unread(training):
                phase = f"reading {len(self._unread):,} held-out images"
            return replace(progress, state=state, phase=phase, device=training.run.device)
        if self.frame and progress.state == "training":
            progress = replace(progress, state="paused" if self._position is None else "rewound")
        return replace(progress, outdated=bool(self.frame) and self._is_outdated)
