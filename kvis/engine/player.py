"""Train, pause, step, reset and scrub: which moment of which training is on show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Literal

from kvis.core.arrays import Array
from kvis.engine.experiment import Experiment
from kvis.engine.timeline import Frame
from kvis.engine.training import FOREVER, Training, curve_sample
from kvis.models.fitted import Score
from kvis.plots.context import Curves, PlotContext
from kvis.plots.text import caption

NO_MODEL = "There is no model. The message says why."
SLICE = 0.008  # seconds of training between two pictures, just after an edit
_SOLVER_SLICE, _EPOCH_SLICE = 0.25, 0.06  # what that may grow to, or pictures take all the time
_SOLVER_PACE, _EPOCH_PACE = 24, 60  # frames a second, slow enough to watch
_QUIET = 0.3  # seconds without an edit before a solver's path is traced
_FULL_STORY = 12  # frames

State = Literal["waiting", "training", "paused", "rewound", "converged", "finished", "stopped"]


@dataclass(frozen=True)
class Progress:
    state: State = "waiting"
    step: int = 0
    frame: int = 0
    frames: int = 0
    device: str = "cpu"
    phase: str = ""
    outdated: bool = False  # there are changes that wait for Train


class Player:
    """An edit is solved warm and at full speed, which leaves no path worth showing. So once the
    user rests, the player solves again from α = 0 for the timeline and the curves.
    """

    def __init__(self) -> None:
        self.training: Training | None = None
        self.failure = ""  # the last, in words
        self.picture_time = 0.0  # seconds that the last draft took
        self._experiment: Experiment | None = None
        self._device = "auto"
        self._paused = self._watched = False
        self._position: int | None = None  # a frame of the past
        self._stop: int | None = None  # the step that the work in hand is heading for
        self._traced = False
        self._tracing: Training | None = None
        self._due, self._slice = 0.0, SLICE

    def is_same_work(self, old: Experiment, new: Experiment) -> bool:
        """Whether the pictures of the new experiment should follow on from the old one's."""
        return old.data.origin == new.data.origin and type(old.model) is type(new.model)

    def obey(self, command: Callable[["Player"], None]) -> None:
        command(self)

    def adopt(self, experiment: Experiment, device: str) -> None:
        if experiment is self._experiment and device == self._device:
            return
        training = self.training if device == self._device else None
        self._experiment, self._device = experiment, device
        # Only a network that was paused in mid-training stays so through an edit.
        if self._at_end or self._position is not None or experiment.model.is_solver:
            self._paused = False
        self.drop()
        self._slice = SLICE
        if experiment.obstacle:
            return
        if experiment.trained:
            self.training = Training(experiment, device, experiment.trained)
            self._paused, self._watched, self._traced = False, True, True
            return
        if training and training.carry_on(experiment):
            self.training = training
        else:
            self.training, self._paused = Training(experiment, device), False
        self._watched = self._traced = not experiment.model.is_solver
        self._stop = self.training.run.steps if self._paused or self._watched else FOREVER
        self._due = min(self._due, perf_counter())

    def drop(self) -> None:
        self.training = self._tracing = self._position = self._stop = None

    def fail(self) -> None:
        """After a failure, the training cannot be trusted."""
        self.drop()

    @property
    def has_failed(self) -> bool:
        """Whether there should be a model, and is none."""
        return self.training is None and not (self._experiment and self._experiment.obstacle)

    @property
    def trouble(self) -> list[str]:
        warnings = self.training.run.warnings if self.training else ()
        return [*warnings, *([self.failure] if self.has_failed else [])]

    @property
    def caught_up(self) -> bool:
        """Whether there is a frame since the last edit."""
        return self.training is None or self.training.recorded

    def reset(self) -> None:
        self.drop()
        if self._experiment and not self._experiment.obstacle:
            self.training = Training(self._experiment, self._device)
            self._paused = self._watched = self._traced = True
            self._stop = 0

    def play(self) -> None:
        self._go_on()
        self._paused, self._due = False, perf_counter()

    def pause(self) -> None:
        self._paused, self._stop = not self._at_end, None

    def step(self) -> None:
        self._go_on()
        self._paused = True
        if self._position is not None:
            self.seek(self._position + 1)
        elif self.training:
            waiting = self._stop if self._stop not in (None, FOREVER) else None
            self._stop = (waiting or self.training.run.steps) + 1

    def seek(self, frame: int) -> None:
        """Show a frame of the timeline. The last one is the present."""
        if self.training:
            past = max(0, frame) < len(self.training.timeline.frames) - 1
            self._position = max(0, frame) if past else None
            self._paused = not self._at_end
            self._stop = self._tracing = None

    @property
    def _at_end(self) -> bool:
        return self.training is None or (self._position is None and self.training.run.finished)

    def _go_on(self) -> None:
        """From the end, a solver starts again and a network gets more epochs."""
        training = self.training
        if self._at_end and (
            not training
            or training.experiment.model.is_solver
            or not training.carry_on(training.experiment)
        ):
            self.reset()

    @property
    def wait(self) -> float | None:
        """Seconds until there is work; None if there will be none."""
        training = self.training
        if training is None:
            return None
        if self._stop is not None or not training.recorded:
            return 0.0
        if self._paused or (self._at_end and self._traced):
            return None
        return max(0.0, self._due - perf_counter())

    def work(self) -> bool:
        """One short slice. True if there is something new to show."""
        training = self.training
        if training is None or self.wait != 0:
            return False
        deadline = perf_counter() + self._slice
        longest = _SOLVER_SLICE
        if not training.experiment.model.is_solver:  # its way is the show, so it shares the time
            longest = min(_EPOCH_SLICE, max(SLICE, self.picture_time))
        self._slice = min(longest, 1.5 * self._slice)
        if self._position is not None:
            if not training.recorded:
                training.record()
                return True
            self._position += 1
            if self._position >= len(training.timeline.frames) - 1:
                self._position = None
            self._pace(training)
            return True
        if self._stop is None and training.run.finished:
            return self._trace(training, perf_counter() + SLICE)
        self._train(training, deadline)
        while self._watched and self.wait == 0 and perf_counter() < deadline:
            self._train(training, deadline)
        return training.recorded

    def _train(self, training: Training, deadline: float) -> None:
        if self._stop is None:
            free = training.next_stop if self._watched else FOREVER
            self._stop = training.run.steps if self._paused else free
            self._pace(training)
        if not training.timeline.frames and not training.warm:
            training.advance(0, deadline)
            if not training.run.ready:
                return
            training.record()
            if not self._watched:
                # The first step may load compiled code. If that ate the slice, α = 0 would flash.
                training.advance(min(1, self._stop), perf_counter() + _SOLVER_SLICE)
                deadline = perf_counter() + SLICE
        training.advance(self._stop, deadline)
        if not training.run.ready:
            return
        training.record()
        if training.reached(self._stop) or training.run.finished:
            self._stop = None
        if training.run.finished:
            self._paused, self._due = False, perf_counter() + _QUIET
            self._traced |= not training.warm and len(training.timeline.frames) >= _FULL_STORY

    def _pace(self, training: Training) -> None:
        """Running a little late is made up for; a long rest is not."""
        if self._watched or self._position is not None:
            pace = _SOLVER_PACE if training.experiment.model.is_solver else _EPOCH_PACE
            self._due = max(self._due, perf_counter() - 0.1) + 1 / pace
        else:
            self._due = 0.0

    def _trace(self, training: Training, deadline: float) -> bool:
        tracing = self._tracing = self._tracing or Training(training.experiment, self._device)
        while perf_counter() < deadline:
            stop = tracing.next_stop
            tracing.advance(stop, deadline)
            if tracing.reached(stop) or tracing.run.finished:
                tracing.record()
            if tracing.run.finished:
                self.training, self._tracing, self._traced = tracing, None, True
                return True
        return False

    @property
    def frame(self) -> Frame | None:
        if self.training is None or not self.training.timeline.frames:
            return None
        return self.training.timeline.frames[-1 if self._position is None else self._position]

    @property
    def progress(self) -> Progress:
        if self.training is None or self.frame is None:
            return Progress()
        run, count = self.training.run, len(self.training.timeline.frames)
        state: State
        if self._position is not None:
            state = "rewound" if self._paused else "training"
        elif not run.finished:
            state = "paused" if self._paused else "training"
        else:
            state = self.training.ending
        index = count - 1 if self._position is None else self._position
        return Progress(state, self.frame.step, index, count, run.device)

    @property
    def seen(self) -> Array | None:
        """The ids that the model on show was trained on, if they may not be the experiment's."""
        return None

    @property
    def curves(self) -> Curves:
        training, progress = self.training, self.progress
        if training is None:
            return Curves()
        experiment, most = training.experiment, curve_sample(training.experiment)
        note = caption(
            "warm start, since the last edit"
            if training.warm and experiment.model.is_solver
            else "",
            f"on samples of {most:,} {experiment.kind}"
            if is_sampled(experiment.held_out, most)
            else "",
        )
        now = progress.step if progress.frame < progress.frames - 1 else None
        return replace(training.curves, now=now, note=note)

    def posed(self, context: PlotContext, draft: bool) -> PlotContext:
        """The subject as the plots should get it."""
        return replace(context, hint=NO_MODEL) if self.has_failed else context

    def scores(self, context: PlotContext, draft: bool) -> tuple[Score | None, Score | None]:
        """Of the model on show, on the training rows and on the held-out ones."""
        if draft and context.curves.now is None:
            return context.curves.readings[-1].training, context.curves.readings[-1].held_out
        return context.score(~context.held_out), context.score(context.held_out)


def is_sampled(held_out: Array, most: int) -> bool:
    return bool(max(held_out.sum(), (~held_out).sum()) > most)
