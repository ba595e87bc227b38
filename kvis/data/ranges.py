"""The range files that `svm-scale -s` writes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.limits import MOST_INDEX
from kvis.data.scaling import Scaler

# svm-scale turns a feature that the file omits into 0. Dividing by this spread does the same.
_HUGE_SPREAD = 1e300


@dataclass(frozen=True, eq=False)
class Ranges:
    name: str
    indices: Array  # the features that have a range, counted from 1
    centres: Array
    spreads: Array

    @classmethod
    def parse(cls, lines: list[str], name: str) -> Self:
        rows = [words for line in lines if (words := line.split())]
        if rows[:1] == [["y"]]:  # skip the range of a regression's targets
            rows = rows[3:]
        try:
            [mark], ends, *features = rows
            lower, upper = map(float, ends)
            numbers = np.array([(int(i), float(a), float(b)) for i, a, b in features], dtype=float)
        except (ValueError, OverflowError):
            raise _damaged(name) from None
        indices, low, high = numbers.reshape(-1, 3).T
        with np.errstate(all="ignore"):
            spreads = (high - low) / (upper - lower)
            centres = low - lower * spreads
        sound = (indices >= 1) & (indices <= MOST_INDEX) & (low <= high) & np.isfinite(centres)
        if mark != "x" or not (lower < upper and sound.all()):
            raise _damaged(name)
        varies = spreads > 0
        return cls(name, indices[varies].astype(int), centres[varies], spreads[varies])

    @property
    def width(self) -> int:
        return int(self.indices.max(initial=0))

    def scaler(self, scaled: Array, first_index: int) -> Scaler:
        """The scaler for `scaled`, (n, features), which are rows that svm-scale has scaled."""
        centre, spread = np.zeros(scaled.shape[1]), np.full(scaled.shape[1], _HUGE_SPREAD)
        columns = self.indices - first_index
        centre[columns], spread[columns] = self.centres, self.spreads
        if len(missing := np.flatnonzero(scaled.any(axis=0) & (spread == _HUGE_SPREAD))):
            raise KvisError(
                f"{self.name} has no range for feature {missing[0] + first_index}, which the model "
                "uses. If it is for another model, move it away."
            )
        return Scaler(centre, spread)


def _damaged(name: str) -> KvisError:
    return KvisError(f"{name} is not a range file of svm-scale. Mend it, or move it away.")
