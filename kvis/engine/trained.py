"""A model as it was saved, which stands in for its training until the next edit."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from kvis.core.arrays import Array
from kvis.core.settings import Settings
from kvis.data.images.batch import Framing
from kvis.models.contracts import Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.settings import ModelSettings
from kvis.plots.readings import Reading

Ending = Literal["converged", "finished", "stopped", "paused"]


@dataclass(frozen=True, eq=False)
class Trained:
    fitted: Fitted
    ending: Ending = "converged"
    step: int = 0
    readings: tuple[Reading, ...] = ()
    alignment: tuple[Array, Array] | None = None  # landmarks, and where the lift showed them
    # With manual training, its settings and training ids may differ from the experiment's.
    settings: ModelSettings | None = None
    seen: Array | None = None
    framing: Framing | None = None  # of its images, if they have been resized since

    def at_threshold(self, threshold: float) -> Self:
        fitted = self.fitted.at_threshold(threshold)
        return self if fitted is self.fitted else replace(self, fitted=fitted)

    @property
    def framing_note(self) -> str:
        return f"The model is kept for images as {self.framing}. Go back to that, or press Train."


class RestoredRun:
    """A run with nothing left to do. It loads neither the solver nor torch."""

    device, ready, finished = "cpu", True, True
    warnings: tuple[str, ...] = ()

    def __init__(self, trained: Trained) -> None:
        self.trained, self.steps = trained, trained.step

    @property
    def converged(self) -> bool | None:
        return {"converged": True, "stopped": False}.get(self.trained.ending)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        return False

    def advance(self, until_step: int, deadline: float) -> None:
        pass

    def freeze(self) -> Model:
        return self.trained.fitted.model
