"""The training of the user's estimator: one call of its fit."""

from kvis.core.settings import Settings
from kvis.data.scaling import Scaler
from kvis.models.contracts import Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.foreign.fitting import Fit, Outcome


class EstimatorRun:
    device, steps = "cpu", 0

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._outcome: Outcome | None = None

    @property
    def ready(self) -> bool:
        return self._outcome is not None

    @property
    def finished(self) -> bool:
        return self.ready

    @property
    def converged(self) -> bool | None:
        return False if self._outcome and not self._outcome.is_converged else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._outcome.warnings if self._outcome else ()

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        self._outcome = self._outcome or self._fit()

    def freeze(self) -> Model:
        assert self._outcome
        return self._outcome.fitted.model

    def fitted(self, scaler: Scaler) -> Fitted:
        assert self._outcome
        return self._outcome.fitted.after(scaler)
