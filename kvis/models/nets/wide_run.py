"""Full-batch gradient descent on a wide network, with its closed form taking the same steps."""

from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.core.devices import SMALL_BYTES, choose_device, one_blas_thread
from kvis.core.settings import Settings
from kvis.core.steps import Pieces
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Problem
from kvis.models.nets.closed_form import ClosedForm, Race
from kvis.models.nets.scaled import Gradient, ScaledNetwork
from kvis.models.nets.wide import Wide, WideClassifier, WideRegressor, WideSettings
from kvis.models.stepwise import ON_THE_CPU
from kvis.models.svm.settings import spread_of

RENEWAL = 5  # steps at one rate
# A step is tried again at half the rate if its loss exceeds the least so far by this factor. The
# loss may rise a little at a ReLU's corner, however short the step.
MOST_RISE, ROUNDING = 1.25, 1e-12
_MOST_HALVINGS = 200
_PROBES = 200  # places at which the gap is measured

Row = tuple[int, float, float, float, Array, Array]  # of the race's record


def targets_of(problem: Problem) -> Array:
    """Shape (points, outputs): ±1, or standardised values."""
    y = problem.y[:, None]
    if problem.task == "regress":
        return (y - y.mean()) / spread_of(y) * (np.ptp(y) > 0)  # a mean has rounding too
    labels = np.unique(y)
    return np.where(y == (labels if len(labels) > 2 else labels[1:]), 1.0, -1.0)


class WideRun:
    """The weights move at the rate η/laziness², so that F moves as fast at any laziness.

    η never exceeds n/μ for the largest μ of the infinite kernel, so the closed form is stable too.
    """

    device, converged = "cpu", None

    def __init__(self, problem: Problem, settings: WideSettings, device: str) -> None:
        self._problem, self._settings, self._y = problem, settings, targets_of(problem)
        settings.check_size(problem, self._y.shape[1])
        is_gpu_asked = choose_device(device, worth_a_gpu=False) != "cpu"
        self.warnings: tuple[str, ...] = (ON_THE_CPU,) * is_gpu_asked
        self._X = np.ascontiguousarray(problem.X, dtype=float)
        widths = settings.widths(self._X.shape[1], self._y.shape[1])
        self._start = self._now = ScaledNetwork.drawn(widths, settings.activation, problem.seed)
        self._record: list[Row] = []
        self.steps, self.ready, self._time = 0, False, 0.0
        self._work = self._descending()

    @property
    def finished(self) -> bool:
        return self.steps >= self._settings.steps

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        with np.errstate(all="ignore"), one_blas_thread(8 * self._now.size <= SMALL_BYTES):
            while not self.finished and (not self.ready or self.steps < until_step):
                next(self._work)
                if perf_counter() > deadline:
                    return

    def _descending(self) -> Pieces[None]:
        yield from self._preparing()
        least = self._gradient.loss
        while True:
            if self.steps % RENEWAL == 0:
                self._rate = self._renewed_rate()
            if not self._record or self.steps > self._record[-1][0] * 13 // 12:
                self._record.append(self._row())
            self.ready = True
            yield None
            yield from self._stepping(MOST_RISE * least + ROUNDING)
            least = min(least, self._gradient.loss)

    def _preparing(self) -> Pieces[None]:
        X, kernel = self._X, self._start.limit
        self._closed = yield from ClosedForm.of(kernel, X, self._y)
        self._modes = self._closed.modes
        self._vectors = self._closed.vectors[:, self._modes]
        yield None
        shares = np.random.default_rng(0).random((_PROBES, X.shape[1]))
        self._probes = X.min(axis=0) + shares * np.ptp(X, axis=0)
        self._to_probes, self._f0_at_probes = kernel(self._probes, X), self._start(self._probes)
        yield None
        self._f0 = self._start(X)
        self._gradient = yield from self._gradient_of(self._start, 0)
        if not (np.isfinite(self._gradient.diagonal) and np.isfinite(self._to_probes).all()):
            raise KernelOverflow

    def _gradient_of(self, network: ScaledNetwork, step: int) -> Pieces[Gradient]:
        is_wanted = step % RENEWAL == 0 and self._settings.learning_rate == "auto"
        alpha = self._settings.laziness
        return network.gradient(self._X, self._y, self._f0, alpha, with_diagonal=is_wanted)

    def _renewed_rate(self) -> float:
        """The mean diagonal is at least μ/n for the network's own largest μ, however that grows."""
        rate = self._settings.learning_rate
        rate = 1 / self._gradient.diagonal if isinstance(rate, str) else rate
        return min(rate, 1 / float(self._closed.values[0]))

    def _stepping(self, most_loss: float) -> Pieces[None]:
        for _ in range(_MOST_HALVINGS):
            tried = self._now.stepped(self._gradient, self._rate / self._settings.laziness)
            gradient = yield from self._gradient_of(tried, self.steps + 1)
            if gradient.loss <= most_loss:
                self._now, self._gradient, self.steps = tried, gradient, self.steps + 1
                self._closed, self._time = self._closed.stepped(self._rate), self._time + self._rate
                return
            self._rate /= 2
        raise KernelOverflow

    def _row(self) -> Row:
        F = self._settings.laziness * (self._now(self._probes) - self._f0_at_probes)
        gap = np.sqrt(np.square(F - self._to_probes @ self._closed.coefficients).mean())
        first, parts = self._start.weights[0], self._closed.parts[self._modes]
        change = np.linalg.norm(self._now.weights[0] - first) / np.linalg.norm(first)
        along = -self._vectors.T @ self._gradient.residuals
        measured = (along * parts).sum(axis=1) / np.square(parts).sum(axis=1)
        rate = self._time / self.steps if self.steps else self._rate
        return self.steps, rate, gap, float(change), measured, self._closed.left[self._modes]

    def freeze(self) -> Wide:
        rows = self._record if self._record[-1][0] == self.steps else [*self._record, self._row()]
        closed, y = self._closed, self._problem.y
        race = Race(
            self._X,
            closed.coefficients,
            self._modes,
            closed.values[self._modes],
            self._vectors,
            *map(np.array, zip(*rows, strict=True)),
        )
        parts = self._now, self._start, self._settings.laziness, race
        if self._problem.task == "regress":
            return WideRegressor(*parts, mean=float(y.mean()), spread=spread_of(y))
        return WideClassifier(*parts, labels=np.unique(y))
