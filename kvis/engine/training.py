"""One model learning from an experiment. The window, the command line and the tests all use it."""

from copy import copy
from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import gpu_faults
from kvis.core.errors import KvisError
from kvis.core.steps import Steps, cancellable
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.engine.experiment import Experiment
from kvis.engine.timeline import Frame, Timeline
from kvis.engine.trained import Ending, RestoredRun, Trained
from kvis.kernels import Gaussian
from kvis.models.contracts import Classifier
from kvis.models.dqn.policy import History, Policy
from kvis.models.fitted import Fitted, Score
from kvis.models.settings import Run
from kvis.models.svm.settings import SvmSettings
from kvis.plots.context import MOST_POINTS_DRAWN
from kvis.plots.known_scores import KnownScores
from kvis.plots.readings import Curves, Reading
from kvis.plots.text import caption, shortened

FOREVER = 2**62
_SLICE = 0.2  # seconds
_MANY_CLASSES = 30  # scoring all their pairs makes a frame slow, so a solver leaves fewer
_MANY_POINTS = 20_000  # for an exact SVM, whose time grows with their square


class Training:
    def __init__(
        self,
        experiment: Experiment,
        device: str = "auto",
        trained: Trained | None = None,
        earlier: Fitted | None = None,
    ) -> None:
        """With `trained`, it stands where that model was saved. An `earlier` one may save time."""
        if experiment.obstacle and not trained:
            raise KvisError(experiment.obstacle)
        trained = trained or experiment.given
        self.experiment, self.device = experiment, device
        self.timeline = Timeline()
        self.warm = False
        self.seen = experiment.data.ids[~experiment.held_out]  # every point it has trained on
        if trained and trained.seen is not None:
            self.seen = trained.seen
        self.has_model = trained is not None  # whether the timeline has a frame since the last edit
        self.is_recorded = self.has_model  # whether its last frame is the run as it stands
        self._unread = np.empty(0, int)  # rows of held-out images whose features are still to make
        self._earlier: tuple[str, History] | None = None
        self._gpu_faults: list[str] = []
        self.run: Run
        if trained:
            trained.fitted.model.use_device(device)
            self.run, self._scaler = RestoredRun(trained), trained.fitted.scaler
            self.timeline.frames.append(Frame(trained.step, trained.fitted))
            # A given model of images is restored at every edit, and has no curves to score for.
            is_spared = experiment.model.is_given and experiment.waits_for_train
            if experiment.policy.sample and not is_spared:
                self.timeline.readings += trained.readings or [self._reading(trained.fitted)]
        else:
            problem, self._scaler = experiment.problem()
            model = earlier.model if earlier else None
            with gpu_faults() as self._gpu_faults:
                self.run = experiment.model.start_after(model, problem, device)

    def carry_on(self, experiment: Experiment) -> bool:
        """Go on with an edited experiment. False means that only a new training can."""
        if experiment.data.origin != self.experiment.data.origin:
            return False
        ids, held_out = experiment.data.ids, experiment.held_out
        # A network cannot unlearn a point, so its score on it would be no test.
        if not experiment.model.is_solver and np.isin(ids[held_out], self.seen).any():
            return False
        if isinstance(self.run, RestoredRun):
            saved = self.experiment
            if (
                saved.obstacle
                or saved.model.is_solver
                or type(saved.model) is not type(experiment.model)
            ):
                return False
            model, steps = self.run.freeze(), self.run.steps
            earlier = saved.problem()[0]
            if (
                isinstance(model, Classifier)
                and not earlier.game
                and not np.array_equal(model.labels, np.unique(earlier.y))
            ):
                return False
            with gpu_faults() as self._gpu_faults:
                self.run = saved.model.resume(earlier, self.device, model, steps)
        problem, scaler = experiment.problem()
        if not self.run.carry_on(problem, experiment.model):
            return False
        self.experiment, self._scaler = experiment, scaler
        self.warm, self.has_model, self.is_recorded = True, False, False
        if experiment.model.is_solver:
            self.timeline = Timeline()
        else:
            self.seen = np.union1d(self.seen, problem.keys)
        return True

    def continued(self, experiment: Experiment) -> "Training | None":
        """Like `carry_on`, but this one keeps its frames. The run goes to the new one."""
        twin = copy(self)
        twin.timeline = Timeline()
        twin.timeline.frames += self.timeline.frames
        twin.timeline.readings += self.timeline.readings
        ending = self.ending if self.run.finished else "paused"
        if not twin.carry_on(experiment):
            return None
        self.retire(ending)
        return twin

    def retire(self, ending: Ending | None = None) -> None:
        """Let go of the run and its memory. The last frame stands for it."""
        ending = ending or (self.ending if self.run.finished else "paused")
        self.run = RestoredRun(replace(self.trained(), ending=ending))
        self.is_recorded, self._unread = True, self._unread[:0]

    def take_over_from(self, shown: "Training | None") -> None:
        """Prepare to replace the manual training on show, which is retired."""
        experiment = self.experiment
        self._unread = np.flatnonzero(experiment.held_out & (not experiment.model.reads_pixels))
        if shown and not self.warm:  # a game's curves are drawn against those of other settings
            history = shown.curves.history
            changes = _changes(shown.experiment, experiment) if history else ""
            self._earlier = (changes, history) if history and changes else None
        if shown:
            shown.retire()

    @property
    def unread(self) -> int:
        """How many held-out images a model that makes its own features has yet to meet."""
        return len(self._unread) if self.run.ready else 0

    def read_held_out(self, deadline: float) -> None:
        """Scoring would make these features too, but without showing its progress."""
        model, data = self.run.freeze(), self.experiment.data
        assert isinstance(data, ImageSet)
        while len(self._unread) and perf_counter() < deadline:
            model.read(data.batch(self._unread[: model.images_at_once]))
            self._unread = self._unread[model.images_at_once :]

    @property
    def warnings(self) -> tuple[str, ...]:
        return *self._gpu_faults, *self.run.warnings

    @property
    def phase(self) -> str:
        if self.unread:
            return f"reading {self.unread:,} held-out images"
        return getattr(self.run, "phase", "")

    @property
    def ending(self) -> Ending:
        if isinstance(self.run, RestoredRun):
            return self.run.trained.ending
        converged = self.run.converged
        return "finished" if converged is None else "converged" if converged else "stopped"

    @property
    def next_stop(self) -> int:
        """The next step worth a frame."""
        if not self.timeline.frames:
            return self.run.steps
        steps = self.timeline.frames[-1].step
        is_solver = self.experiment.model.is_solver
        gap = self.experiment.policy.frame_gap(steps, is_solver)
        if is_solver and len(self.experiment.data.classes) > _MANY_CLASSES:
            gap = max(gap, 1 + steps // 3)
        return steps + gap

    def advance(self, until_step: int, deadline: float) -> None:
        """Work until that step, the end of training or the deadline, whichever is first."""
        self.is_recorded = False
        with cancellable(None):  # a run that was interrupted in mid-step could not go on
            self.run.advance(until_step, deadline)
            while not (self.reached(until_step) or self.run.finished or perf_counter() > deadline):
                self.run.advance(until_step, deadline)

    def pause(self) -> None:
        """Most runs work only within `advance`. One in another process must be told."""
        if pause := getattr(self.run, "pause", None):
            pause()

    def reached(self, step: int) -> bool:
        return self.run.ready and self.run.steps >= step

    def freeze(self) -> Fitted:
        return Fitted.of(self.run, self._scaler)

    def record(self) -> None:
        fitted = self.freeze()
        last = self.timeline.frames[-1] if self.has_model and not self.run.finished else None
        if last and last.step == self.run.steps and fitted.is_same_model(last.fitted):
            pass  # in the middle of a long step; a new frame would have all views drawn again
        elif self.experiment.policy.sample:
            self._pass_on_scores(fitted)
            self.timeline.add(fitted, self._reading(fitted))
        else:
            self.timeline.keep(Frame(self.run.steps, fitted))
        self.has_model = self.is_recorded = True

    def _pass_on_scores(self, fitted: Fitted) -> None:
        """After an edit, scoring the points again would take longer than solving did."""
        data, own = self.experiment.data, getattr(self.run, "training_scores", None)
        is_wanted = self.warm and data.has_coordinates and len(data) <= MOST_POINTS_DRAWN
        if is_wanted and own and (scores := own()) is not None:
            KnownScores.of(fitted, data).add(np.flatnonzero(~self.experiment.held_out), scores)

    def _reading(self, fitted: Fitted) -> Reading:
        return _reading_of(self.experiment, fitted, self.run.steps)

    def to_the_end(self, *, recording: bool = True) -> Steps[None]:
        """Without recording, which takes time, the timeline gets only the end."""
        due, by_the_clock = 0.0, recording and self.experiment.waits_for_train
        while True:
            stop = self.next_stop if recording else FOREVER
            self.advance(stop, perf_counter() + _SLICE)
            started = perf_counter()
            is_due = by_the_clock and self.run.ready and started > due
            if self.reached(stop) or self.run.finished or is_due:
                self.record()
                due = perf_counter() + 10 * (perf_counter() - started)
            if self.run.finished:
                return
            yield None

    @property
    def curves(self) -> Curves:
        latest = self.timeline.frames[-1].fitted.model if self.timeline.frames else None
        history = latest.history if isinstance(latest, Policy) else None
        experiment, most = self.experiment, self.experiment.policy.sample
        is_warm = self.warm and experiment.model.is_solver
        samples = f"on samples of {most:,} {experiment.kind}"
        note = caption(
            "warm start, since the last edit" if is_warm else "",
            samples if most and is_sampled(experiment.held_out, most) else "",
        )
        readings, step_name = tuple(self.timeline.readings), experiment.model.step_name
        curves = Curves(readings, step_name, note=note, history=history, earlier=self._earlier)
        frames = tuple((frame.step, frame.fitted) for frame in self.timeline.frames)
        return replace(curves, frames=frames, source=experiment.study_input)

    def trained(self) -> Trained:
        frame = self.timeline.frames[-1]
        return Trained(frame.fitted, self.ending, frame.step, tuple(self.timeline.readings))


def is_sampled(held_out: Array, most: int) -> bool:
    return bool(max(held_out.sum(), (~held_out).sum()) > most)


def _changes(old: Experiment, new: Experiment) -> str:
    """The old one's settings, where they differ."""
    before, after = ([*e.shown_model.entries(), *e.preparation.entries()] for e in (old, new))
    differing = (
        f"{declaration.label} {declaration.kind.show(value)}"
        for (_, declaration, value), (_, _, other) in zip(before, after, strict=True)
        if value != other
    )
    return shortened(", ".join(differing), 40)


def advice(experiment: Experiment, how: str = "choose Model ▸ Random features") -> str:
    """A faster way, if this training may be slow; else empty."""
    count, model = int((~experiment.held_out).sum()), experiment.model
    if count < _MANY_POINTS or not isinstance(model, SvmSettings):
        return ""
    if isinstance(model.kernel, Gaussian) and len(experiment.data.features) <= 2:
        return ""  # its sums are made on a grid
    return (
        f"An exact SVM on {count:,} points can take minutes. A linear SVM on random features "
        f"approximates the Gaussian kernel in seconds: {how}."
    )


def with_test_set(experiment: Experiment, test: Dataset) -> Experiment:
    """In place of the held-out share. A saved model stays, as it is what the rows are to test."""
    whole = replace(experiment.preparation, holdout=0)
    tested = replace(experiment, data=experiment.data.with_test_set(test), preparation=whole)
    if not (trained := experiment.trained):
        return tested
    # The earlier held-out scores were on other points.
    past = [replace(r, held_out=None) for r in trained.readings if r.step < trained.step]
    now = _reading_of(tested, trained.fitted, trained.step)
    return tested.with_trained(replace(trained, readings=(*past, now)))


def _reading_of(experiment: Experiment, fitted: Fitted, step: int) -> Reading:
    """At the model's own threshold, so that a curve does not jump where the user moved it."""
    training, held_out = evaluate(experiment.with_threshold(0), fitted, experiment.policy.sample)
    # Only a held-out score has an interval, and so only its count comes back from a project.
    return Reading(step, fitted.model.objective, replace(training, count=0), held_out)


def evaluate(
    experiment: Experiment,
    fitted: Fitted,
    most: int = FOREVER,
) -> tuple[Score, Score | None]:
    """The scores on the training points and on the held-out points, if there are any."""
    context = experiment.context(fitted, most_examined=most)
    training, held_out = context.score(~experiment.held_out), context.score(experiment.held_out)
    assert training is not None
    return training, held_out
