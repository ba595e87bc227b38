"""The record of a training, from which the learning curves are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kvis.models.dqn.policy import History
from kvis.models.fitted import Fitted, Score
from kvis.studies.base import StudyInput


@dataclass(frozen=True)
class Reading:
    """One moment of the learning curves."""

    step: int
    objective: float | None  # what the solver minimises
    training: Score
    held_out: Score | None

    @property
    def dual(self) -> float | None:
        """Σα − ½‖w‖², which training maximises."""
        return None if self.objective is None else 0.0 - self.objective

    @property
    def numbers(self) -> tuple[float | None, ...]:
        held_out = (self.held_out.metric, self.held_out.loss) if self.held_out else (None, None)
        return self.step, self.objective, self.training.metric, self.training.loss, *held_out

    @classmethod
    def of_numbers(cls, numbers: Sequence[float], tested: int = 0) -> Self:
        """NaN stands for None. `tested` is the number of held-out points that were scored."""
        objective, _, loss, held_out, held_out_loss = (
            None if np.isnan(number) else number for number in numbers[1:]
        )
        second = None if held_out is None else Score(held_out, held_out_loss, count=tested)
        return cls(int(numbers[0]), objective, Score(numbers[2], loss), second)


@dataclass(frozen=True)
class Curves:
    readings: Sequence[Reading] = ()
    step_name: str = ""
    now: int | None = None
    note: str = ""
    # A game has no readings, but the history that its latest network carries.
    history: History | None = None
    earlier: tuple[str, History] | None = None  # of the training before, and how that differed
    # The timeline's steps and models, and what they were trained with, whatever has changed since.
    frames: Sequence[tuple[int, Fitted]] = field(default=(), compare=False, repr=False)
    source: StudyInput | None = field(default=None, compare=False, repr=False)
