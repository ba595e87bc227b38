"""The training of the user's estimator: one call of its fit."""

import weakref
from concurrent.futures import wait
from time import perf_counter

from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.models.contracts import Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.foreign.fitting import Fit, Outcome
from kvis.models.foreign.processes import GRACE, Call, Crashed, Pool
from kvis.models.foreign.structure import title_of


class EstimatorRun:
    """While a window is open it fits in a child process, and a run that is dropped ends its fit.

    Elsewhere, such as in joblib's workers, `advance` returns only when the fit has ended.
    """

    device, steps = "cpu", 0
    # A newer edit waits so long for this fit. Otherwise no fit of a forest would end during a drag.
    set_up_time = GRACE

    def __init__(self, fit: Fit) -> None:
        self._fit, self._title = fit, title_of(fit.estimator)
        self._call: Call | None = None
        self._outcome: Outcome | None = None

    @property
    def ready(self) -> bool:
        return self._outcome is not None

    @property
    def finished(self) -> bool:
        return self.ready

    @property
    def converged(self) -> bool | None:
        return self._outcome.is_converged if self._outcome else None

    @property
    def phase(self) -> str:
        if self.ready or not self._call:
            return ""
        started = self._call.started
        return "starting" if started is None else f"{perf_counter() - started:.0f} s"

    @property
    def warnings(self) -> tuple[str, ...]:
        own = self._outcome.warnings if self._outcome else ()
        if not (self._call and self._call.obstacle):
            return own
        why = " ".join(self._call.obstacle.split())[:120]
        return *own, (
            f"Your {self._title} cannot be fitted in another process ({why}), so a new fit must "
            "wait for the last to end."
        )

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        if self.ready:
            return
        if not self._call:
            if not Pool.current:
                self._outcome = self._fit()
                return
            self._call = Pool.current.start(self._fit)
            weakref.finalize(self, self._call.give_up)
        if wait([self._call.result], max(0, deadline - perf_counter())).done:
            try:
                self._outcome = self._call.result.result()
            except Crashed as error:
                raise KvisError(
                    f"Your {self._title} has crashed while fitting ({error}). It may have run out "
                    "of memory."
                ) from None
            if not self._outcome:
                raise KvisError("The window has closed, which ended the fit.")

    def pause(self) -> None:
        """A fit cannot be held, so it is ended. The next `advance` starts it again."""
        if self._call and not self.ready:
            self._call.give_up()
            self._call = None

    def freeze(self) -> Model:
        assert self._outcome
        return self._outcome.fitted.model

    def fitted(self) -> Fitted:
        assert self._outcome
        return self._outcome.fitted
