"""Kc for a change of many coefficients at once, by the fast Gauss transform."""

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import Gaussian
from kvis.kernels.fast_gauss import Frame, Placed

_MOST_MOVED = 256


class GridSums:
    """Among the points X. The owner may change rows of X in place, and then calls `refresh`."""

    def __init__(self, kernel: Gaussian, X: Array) -> None:
        self._kernel, self._X = kernel, X
        self._place()

    def _place(self) -> None:
        frame = Frame.around(float(self._kernel.gamma), self._X)
        self._placed = frame and Placed(frame, self._X)
        self._moved = np.empty(0, np.int64)  # since then, so they are summed one by one

    def refresh(self, points: Array) -> None:
        self._moved = np.union1d(self._moved, points)
        is_held = self._placed and self._placed.frame.holds(self._X[points])
        if len(self._moved) > _MOST_MOVED or not is_held:
            self._place()

    def sums(self, points: Array, weights: Array) -> Array:
        """Σ weight·k(point, X). The solver needs only absolute accuracy, so faint sums stand."""
        centres, weights = self._X.take(points, axis=0), weights[None]
        sums = self._placed.sums(centres, weights) if self._placed else None
        if sums is None:
            return self._kernel.sums(centres, weights, self._X)[0]
        sums[:, self._moved] = self._kernel.sums(centres, weights, self._X[self._moved])
        return sums[0]
