"""Rectangles of the plane, and the numbers along an axis."""

import math
from typing import NamedTuple, Self

import numpy as np

from kvis.core.arrays import Array

Ticks = list[tuple[float, str]]  # values along an axis, each with its text
_NARROWEST = 0.6  # the short side as a share of the long one, when both have one unit


class Extent(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, X: Array, padding: float, *, equal_axes: bool) -> Self:
        """The points' range with relative padding. It is never flat, whatever the points."""
        if not len(X):
            return cls(-2.5, 2.5, -2.5, 2.5)
        low, high = X.min(axis=0), X.max(axis=0)
        middle, half = (low + high) / 2, (high - low) / 2
        if equal_axes:
            half = np.maximum(half, _NARROWEST * half.max())
        flat = half <= 1e-12 * np.abs(middle)
        half = np.where(flat, np.maximum(1, 1e-3 * np.abs(middle)), half) * (1 + 2 * padding)
        return cls.centred(middle, half)

    @classmethod
    def centred(cls, middle: Array, half: Array) -> Self:
        return cls(*np.column_stack([middle - half, middle + half]).ravel().tolist())

    @property
    def size(self) -> Array:
        return np.array([self.right - self.left, self.top - self.bottom])

    @property
    def middle(self) -> Array:
        return np.array([self.left + self.right, self.bottom + self.top]) / 2

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, width and height. The height is negative, since y points up."""
        return self.left, self.top, self.right - self.left, self.bottom - self.top

    def shifted(self, by: Array) -> Self:
        return self.centred(self.middle + by, self.size / 2)

    def zoomed(self, factor: float, about: Array | None = None) -> Self:
        """It stops before its numbers run out of digits or of range."""
        about = self.middle if about is None else about
        size = self.size / factor
        too_small = (size < 1e-9 * np.abs(self.middle) + 1e-100).any()
        if too_small if factor > 1 else size.max() > 1e101:
            return self
        return self.centred(about + (self.middle - about) / factor, size / 2)

    def grid(self, columns: int, rows: int) -> tuple[Array, Array]:
        return np.linspace(self.left, self.right, columns), np.linspace(self.bottom, self.top, rows)


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def ticks(low: float, high: float, most: float) -> Ticks:
    """Round values in the range, each with just enough digits to tell it from the next."""
    step = round_step((high - low) / most)
    largest = max(abs(low), abs(high), step)
    digits = max(math.floor(math.log10(largest)) - math.floor(math.log10(step)) + 1, 1)
    shown = f".{digits if largest >= 1e6 else max(digits, 6)}g"
    values = (index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [(value, format(value, shown).replace("-", "−")) for value in values]
