"""Train, pause, step, reset and scrub: which moment of which training is on show."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.engine.experiment import Experiment
from kvis.engine.messages import Command, Progress, State
from kvis.engine.other_sizes import OtherSizes
from kvis.engine.scheduler import TrainerStatus
from kvis.engine.timeline import MOST_BYTES, Frame
from kvis.engine.trained import Trained
from kvis.engine.training import FOREVER, Training
from kvis.plots.readings import Curves

SET_UP_TIME = 0.25  # seconds that an edit may take to give a model, before other work has a turn
_QUICK_EDIT = 0.004  # seconds in which a solver tries to answer an edit in one go
_SOLVER_PACE, _EPOCH_PACE = 24, 200  # frames a second, slow enough to watch
_ENOUGH_FRAMES = 12  # for a timeline


class Trainer:
    """Trains in short slices, live or manually as the experiment's policy says.

    A solver answers an edit warm and at full speed, which leaves no path worth showing. So once
    the user rests, it is replayed from α = 0 for the timeline and the curves.
    """

    def __init__(self, experiment: Experiment, device: str = "auto") -> None:
        """Nothing trains until `adopt` is called."""
        self.experiment, self._device = experiment, device
        self._other_sizes = OtherSizes()
        self._drop()

    def _drop(self) -> None:
        self.training: Training | None = None  # the one on show
        self.frame: Frame | None = None  # the moment on show; only `show` moves it on
        self._coming: Training | None = None  # a manual training that is not on show yet
        self._replay: Training | None = None
        self._trained_for: Experiment | None = None  # by the newest manual training
        self._position: int | None = None  # of a past frame, after scrubbing
        self._goal: int | None = None  # the step to train to; None while paused or at the end
        self._is_watched = True  # if not, a solver runs at full speed and leaves few frames
        self._needs_set_up = self._needs_replay = self._has_progress = False

    @property
    def _is_live(self) -> bool:
        return self.experiment.policy.is_live

    @property
    def _newest(self) -> Training | None:
        return self._coming or self.training

    def adopt(self, experiment: Experiment, device: str) -> None:
        """Follow an edit, or a change of device."""
        old, has_moved = self.experiment, device != self._device
        self.experiment, self._device = experiment, device
        if self._newest and experiment.trains_as(old) and not has_moved:
            return
        same_size = self._other_sizes.follow(old, experiment, self.training)
        if not experiment.follows(old) or (self._is_live and experiment.obstacle):
            self._drop()
        if self._is_live and experiment.obstacle:
            return
        if experiment.model.is_given:
            self._drop()  # or an earlier model would stay on show if this one does not suit
            self._restore(experiment.with_trained(experiment.given))
        elif same_size:
            self._restore(experiment.with_trained(same_size))
        elif experiment.trained and (self._is_live or experiment is not old or not self.training):
            self._restore(experiment)
        elif self._is_live:
            self._retrain(None if has_moved else self.training)
        elif self.frame and not self.frame.fitted.suits(experiment.data.classes):
            self._drop()
        elif has_moved:
            self._trained_for = None
            for frame in self.training.timeline.frames if self.training else ():
                frame.fitted.model.use_device(device)

    @property
    def other_size(self) -> Trained | None:
        """The last model of these images at another size, while there is none of this size."""
        return None if self.frame else self._other_sizes.last

    def _restore(self, experiment: Experiment) -> None:
        self._drop()
        saved = experiment.as_trained()
        self.training = Training(saved, self._device, saved.trained)
        self.frame = self.training.timeline.frames[-1]
        if np.array_equal(self.training.seen, saved.data.ids[~saved.held_out]):
            self._trained_for = saved

    def _retrain(self, training: Training | None) -> None:
        is_solver = self.experiment.model.is_solver
        # Only a network that was paused in mid-training stays paused through an edit.
        is_paused = self._goal != FOREVER and self._position is None and not self._is_at_end
        self._drop()
        if not (training and training.carry_on(self.experiment)):
            training, is_paused = Training(self.experiment, self._device), False
        self.training, self._needs_set_up = training, True
        self._is_watched, self._needs_replay = not is_solver, is_solver
        self._goal = training.run.steps if is_paused and not is_solver else FOREVER

    def obey(self, command: Command) -> None:
        if self.experiment.model.is_given:
            return
        match command.action:
            case "reset":
                self._reset()
            case "pause":
                self._goal = None
                if self._newest:
                    self._newest.pause()
            case "seek":
                self._seek(command.frame)
            case "play" | "step":
                self._play(is_one_step=command.action == "step")
            case "start" if self.progress.state in ("waiting", "paused", "rewound"):
                self._play(is_one_step=False)

    @property
    def _is_at_end(self) -> bool:
        return self.training is None or (self._position is None and self.training.run.finished)

    def _reset(self) -> None:
        self._drop()
        self._other_sizes = OtherSizes()
        if self._is_live and not self.experiment.obstacle:
            self.training = Training(self.experiment, self._device)
            self._goal, self._needs_set_up = 0, True

    def _seek(self, position: int) -> None:
        """The timeline's last frame is the present."""
        if self.training:
            is_past = max(0, position) < len(self.training.timeline.frames) - 1
            self._position = max(0, position) if is_past else None
            self._goal = self._replay = None

    def _play(self, *, is_one_step: bool) -> None:
        if self.experiment.obstacle:
            return
        training = self.training
        if not self._is_live:
            self._prepare_manual_training()
        elif self._is_at_end and not (
            training and not self.experiment.model.is_solver and training.carry_on(self.experiment)
        ):  # from the end, a network gets more epochs and a solver starts again
            self._reset()
        assert self._newest
        if not is_one_step:
            self._goal = FOREVER
        elif self._position is not None:
            self._seek(self._position + 1)
        else:
            waiting = 0 if self._goal in (None, FOREVER) else self._goal
            self._goal = max(waiting or 0, self._newest.run.steps)
            self._goal += self.experiment.policy.steps_per_press

    def _prepare_manual_training(self) -> None:
        experiment, newest = self.experiment, self._newest
        if newest is None or self._is_outdated or newest.run.finished:
            is_solved = experiment.model.is_solver and not self._is_outdated
            can_continue = newest and newest.device == self._device and not is_solved
            self._coming, self._goal = None, None
            coming = newest.continued(experiment) if newest and can_continue else None
            last = self.frame or self.other_size
            earlier = last.fitted if last else None
            self._coming = coming or Training(experiment, self._device, earlier=earlier)
            self._coming.take_over_from(self.training)
        self._trained_for, self._position = experiment, None

    @property
    def _is_outdated(self) -> bool:
        now, then = self.experiment, self._trained_for
        if then is None:
            return True
        has_same_rows = now.data.X is then.data.X and now.data.y is then.data.y
        return not has_same_rows or (now.model, now.preparation) != (then.model, then.preparation)

    def fail(self) -> None:
        """After an exception the run cannot be trusted. Manual training keeps its frames."""
        training, frame = (None, None) if self._is_live else (self.training, self.frame)
        self._drop()
        self.training, self.frame = training, frame
        if training:
            training.retire()

    @property
    def status(self) -> TrainerStatus:
        is_watched = self._is_watched or self._position is not None
        pace = _SOLVER_PACE if self.experiment.model.is_solver else _EPOCH_PACE
        return TrainerStatus(
            is_live=self._is_live,
            is_training=self._goal is not None or self._needs_set_up,
            pace=pace if self._is_live and is_watched and self._goal == FOREVER else None,
            has_progress=self._has_progress,
            wants_replay=self._needs_replay and self._goal is None and self._is_at_end,
        )

    def train(self, seconds: float, most_frames: float) -> int:
        """One slice. Returns the number of frames that it has added or played back."""
        training, count = self._newest, 0
        assert training
        self._has_progress = True
        if self._needs_set_up:  # even if paused, so that there is a model to show
            self._needs_set_up = False
            if training.warm and self._goal == FOREVER and not self._is_watched:
                training.advance(FOREVER, perf_counter() + _QUICK_EDIT)  # most end within it
            if not training.run.ready:
                patience = getattr(training.run, "set_up_time", SET_UP_TIME)
                training.advance(training.run.steps, perf_counter() + patience)
            if self._goal is None:
                training.pause()
        deadline = perf_counter() + seconds
        while self._goal is not None and count < most_frames:
            is_first = not (training.timeline.frames or training.warm)
            if not self._next_frame(training, self._goal, deadline, is_first=is_first):
                break
            count += 1
            if is_first and not self._is_watched:
                # The first step may load compiled code. If that ate the slice, α = 0 would flash.
                training.advance(1, perf_counter() + SET_UP_TIME)
                deadline = perf_counter() + seconds
            elif perf_counter() > deadline:
                break
        return count

    def _next_frame(self, training: Training, goal: int, deadline: float, is_first: bool) -> bool:
        """False if the deadline came first."""
        if self._position is not None:
            self._seek(self._position + 1)
            self._goal = None if self._is_at_end else goal
            return True
        stop = min(goal, training.next_stop) if self._is_watched or is_first else goal
        if training.unread:
            training.read_held_out(deadline)
        elif not training.run.finished:
            training.advance(stop, deadline)
        if training.unread or not (training.reached(stop) or training.run.finished):
            return False
        training.record()
        if training.reached(goal) or training.run.finished:
            self._goal = None
            has_gaps = len(training.timeline.frames) < min(_ENOUGH_FRAMES, training.run.steps + 1)
            has_room = 2 * training.timeline.nbytes <= MOST_BYTES  # or a replay would keep no more
            self._needs_replay &= training.warm or (has_gaps and has_room)
        return True

    def replay(self, seconds: float) -> bool:
        """One slice of solving again from α = 0. True once that has replaced the warm solution."""
        deadline = perf_counter() + seconds
        replay = self._replay = self._replay or Training(self.experiment, self._device)
        while perf_counter() < deadline:
            stop = replay.next_stop
            replay.advance(stop, deadline)
            if replay.reached(stop) or replay.run.finished:
                replay.record()
            if replay.run.finished:
                self.training, self._replay, self._needs_replay = replay, None, False
                return True
        return False

    def show(self) -> None:
        """Put the newest moment on show, or the one that the user has scrubbed to."""
        newest = self._newest
        if newest and self._position is None and newest.run.ready and not newest.unread:
            if not newest.is_recorded:
                newest.record()
            self.training, self._coming = newest, None
        self.frame, self._has_progress = None, False
        if self.training and self.training.has_model:
            frames = self.training.timeline.frames
            self.frame = frames[-1 if self._position is None else self._position]

    @property
    def progress(self) -> Progress:
        newest, training, frame = self._newest, self.training, self.frame
        if newest is None:
            return Progress()
        is_outdated = not self._is_live and self._is_outdated
        state: State = "paused"
        if self._goal == FOREVER or (self._goal is not None and not self._is_live):
            state, is_outdated = "training", False
        elif self._position is not None:
            state = "rewound"
        elif self._coming and not is_outdated:
            pass
        elif training is None:
            return Progress()
        elif training.run.finished:
            state = training.ending
        phase = newest.phase if state in ("training", "paused") and not is_outdated else ""
        if not (training and frame):
            return Progress(state, device=newest.run.device, phase=phase)
        count = len(training.timeline.frames)
        position = count - 1 if self._position is None else self._position
        return Progress(state, frame.step, position, count, newest.run.device, phase, is_outdated)

    @property
    def curves(self) -> Curves:
        if not (self.training and self.frame):
            return Curves()
        curves = self.training.curves
        now = None if self._position is None else self.frame.step
        return replace(curves, now=now, earlier=None if self._coming else curves.earlier)
