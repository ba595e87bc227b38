"""One model learning from an experiment. The window, the command line and the tests all use it."""

from collections.abc import Callable
from time import perf_counter

from kvis.core.errors import KvisError
from kvis.lab.experiment import Experiment
from kvis.lab.timeline import Timeline
from kvis.models.fitted import Fitted, Score
from kvis.plots.subject import Reading

FOREVER = 2**62
CURVE_SAMPLE = 1000  # the curves are measured on at most this many points of each kind


class Training:
    def __init__(self, experiment: Experiment, device: str = "auto") -> None:
        if experiment.obstacle:
            raise KvisError(experiment.obstacle)
        self.experiment = experiment
        problem, self._scaler = experiment.problem()
        self.run = experiment.model.start(problem, device)
        self.timeline = Timeline()
        self.warm = False
        self.recorded = False  # whether the timeline has a frame since the last edit

    def carry_on(self, experiment: Experiment) -> bool:
        """Go on with an edited experiment. False means that only a new training can."""
        if experiment.data.origin != self.experiment.data.origin:
            return False
        problem, scaler = experiment.problem()
        if not self.run.carry_on(problem, experiment.model):
            return False
        self.experiment, self._scaler = experiment, scaler
        self.warm, self.recorded = True, False
        if experiment.model.is_solver:
            self.timeline = Timeline()
        return True

    @property
    def next_stop(self) -> int:
        """The next step worth a frame. A solver does most in its first iterations."""
        if not self.timeline.frames:
            return self.run.steps
        steps = self.timeline.frames[-1].step
        return steps + 1 + (steps // 12 if self.experiment.model.is_solver else 0)

    def advance(self, until_step: int, deadline: float) -> None:
        """Work until that step, the end of training or the deadline, whichever is first."""
        self.run.advance(until_step, deadline)
        while not (self.reached(until_step) or self.run.finished or perf_counter() > deadline):
            self.run.advance(until_step, deadline)

    def reached(self, step: int) -> bool:
        return self.run.ready and self.run.steps >= step

    def freeze(self) -> Fitted:
        return Fitted(self.run.freeze(), self._scaler)

    def record(self) -> None:
        fitted = self.freeze()
        training, held_out = evaluate(self.experiment, fitted, most=CURVE_SAMPLE)
        self.timeline.add(
            fitted, Reading(self.run.steps, fitted.model.objective, training, held_out)
        )
        self.recorded = True


def evaluate(
    experiment: Experiment,
    fitted: Fitted,
    most: int = FOREVER,
    pause: Callable[[], None] | None = None,
) -> tuple[Score, Score | None]:
    """The scores on the training points and on the held-out points, if there are any."""
    data = experiment.data
    training, held_out = (
        fitted.score(data.X[rows], data.y[rows], pause)
        for rows in (
            data.sample(most, ~experiment.held_out),
            data.sample(most, experiment.held_out),
        )
    )
    assert training is not None
    return training, held_out
