"""How a training went, for the curves."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require


@dataclass(frozen=True, eq=False)
class History:
    """Two tables, whose first column is the step. NaN stands for nothing to measure yet."""

    # The step; the mean return, loss and highest Q-value of a frame since the row before; and ε.
    readings: Array = field(default_factory=lambda: np.empty((0, 5)))
    # The step, and the mean return of greedy play on the episodes that pick the checkpoint.
    checks: Array = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def steps(self) -> Array:
        return self.readings[:, 0]

    @property
    def returns(self) -> Array:
        """Of the episodes played in training, random moves and all."""
        return self.readings[:, 1]

    @property
    def losses(self) -> Array:
        return self.readings[:, 2]

    @property
    def values(self) -> Array:
        return self.readings[:, 3]

    @property
    def check_returns(self) -> Array:
        return self.checks[:, 1]

    def with_reading(self, *row: float) -> Self:
        return replace(self, readings=np.vstack([self.readings, row]))

    def with_check(self, step: int, mean_return: float) -> Self:
        return replace(self, checks=np.vstack([self.checks, (step, mean_return)]))

    def arrays(self) -> dict[str, Array]:
        return {"readings": self.readings, "checks": self.checks}

    @classmethod
    def thaw(cls, stored: SavedArrays) -> Self:
        readings = stored.take("readings", float, None, 5, gaps=True)
        checks = stored.take("checks", float, None, 2)
        for table in readings, checks:
            require((np.diff(table[:, 0], prepend=0) >= 0).all(), "the steps of the curves")
        return cls(readings, checks)
