"""Rectangles of the plane, their mapping to a picture's pixels, and the numbers along an axis."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.text import TICK_SIZE, figure, fitted, text_width

Ticks = list[tuple[float, str]]  # values along an axis, each with its text
BESIDE_TICKS = 28  # pixels of the gutter that the y axis's name and the gaps take
_NARROWEST = 0.6  # the short side as a share of the long one, when both have one unit
_FAR = 1e5  # pixels; Qt and matplotlib are slow or wrong with coordinates far beyond the picture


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
        columns = np.ascontiguousarray(X.T)  # NumPy is slow along short rows
        low, high = columns.min(axis=1), columns.max(axis=1)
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


UNIT_SQUARE = Extent(-0.03, 1.03, -0.03, 1.03)  # of a chart of two shares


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


def log_ticks(low: float, high: float, most: float) -> Ticks:
    """Along an axis of powers of ten: at 1, 2 and 5 of each, at each, or at every nth."""
    every = max(1, math.ceil((high - low) / max(1, most)))
    factors = (1, 2, 5) if 3 * (high - low) <= most else (1,)
    powers = range(math.floor(low), math.floor(high) + 1, every)
    found = ((p + math.log10(f), f, p) for p in powers for f in factors)
    return [
        (value, figure(f * 10.0**p, 1) if abs(p) < 4 else f"{f}e{figure(p)}")
        for value, f, p in found
        if low <= value <= high
    ]


def named_ticks(names: tuple[str, ...], low: float, high: float, most: float, room: float) -> Ticks:
    """The categories in the range, or every nth of too many, each cut to `room` pixels."""
    every = math.ceil((high - low) / most)
    shown = (index for index in range(0, len(names), every) if low <= index <= high)
    return [(index, fitted(names[index], room, TICK_SIZE)) for index in shown]


@dataclass(frozen=True)
class Graph:
    """A rectangle of pixels, from the picture's top left corner, that shows an extent."""

    left: float
    top: float
    width: float
    height: float
    extent: Extent
    gutter: float = 48  # on the left, for the y axis's ticks and name
    spacing: float = 56  # the least pixels between ticks, where there is room for a few

    @classmethod
    @lru_cache(maxsize=8)
    def of_map(
        cls,
        size: tuple[float, float],
        extent: Extent,
        equal_axes: bool,
        names: tuple[str, ...] = (),
    ) -> Self:
        """With equal axes, the extent grows to the rectangle's shape. `names` label the y axis."""
        widest = max((text_width(name[:32], TICK_SIZE) for name in names), default=0)
        left = max(48 if equal_axes else 64, min(widest + BESIDE_TICKS, 0.28 * size[0]))
        area = np.maximum(np.array(size) - (left + 10, 38), 10)
        if equal_axes:
            extent = Extent.centred(extent.middle, area / 2 * (extent.size / area).max())
        return cls(left, 2, area[0], area[1], extent, left)

    @classmethod
    def within(
        cls,
        size: tuple[float, float],
        extent: Extent,
        equal_axes: bool,
        names: tuple[str, ...] = (),
    ) -> Self:
        """Of just this extent: with equal axes, the rectangle shrinks to its shape."""
        roomy = cls.of_map(size, extent, equal_axes, names)
        width, height = extent.size / roomy.extent.size * (roomy.width, roomy.height)
        left, top = roomy.left + (roomy.width - width) / 2, roomy.top + (roomy.height - height) / 2
        return cls(left, top, width, height, extent, roomy.gutter)

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.width, self.height

    def clamped(self, places: Array) -> Array:
        """In the data's units, and near enough to the picture to be drawn."""
        low, high = self._drawable
        return np.minimum(np.maximum(places, low), high)

    @cached_property
    def _drawable(self) -> tuple[Array, Array]:
        middle, reach = self.extent.middle, self.extent.size * _FAR / (self.width, self.height)
        return middle - reach, middle + reach

    def to_pixels(self, places: Array) -> Array:
        left, right, bottom, top = self.extent
        pixels = np.empty(np.shape(places))  # filled by coordinate: NumPy is slow along short rows
        pixels[..., 0] = (places[..., 0] - left) / (right - left) * self.width + self.left
        pixels[..., 1] = (top - places[..., 1]) / (top - bottom) * self.height + self.top
        return pixels.clip(-_FAR, _FAR)

    def to_places(self, pixels: Array) -> Array:
        share = (pixels - (self.left, self.top)) / (self.width, -self.height)
        return share * self.extent.size + (self.extent.left, self.extent.top)

    def holds(self, pixels: Array, slack: float = 0) -> Array:
        x, y = pixels[..., 0] - self.left, pixels[..., 1] - self.top
        return (np.minimum(x, y) >= -slack) & (x <= self.width + slack) & (y <= self.height + slack)

    @property
    def most_ticks(self) -> tuple[float, float]:
        across = self.width / self.spacing  # a narrow picture's are closer, or one might be alone
        return max(2.5, min(4.0, across / 0.75), across), max(4.0, self.height / self.spacing)

    @property
    def steps(self) -> Array:
        """Between the grid's lines, across and up."""
        return np.array([round_step(least) for least in self.extent.size / self.most_ticks])

    def snapped(self, places: Array) -> Array:
        """The nearest crossings of the grid, as the decimals that one would type."""
        crossings = np.round(places / self.steps) * self.steps + 0.0
        return np.reshape([float(f"{value:.14g}") for value in crossings.flat], places.shape)

    def describe(self, place: Array) -> list[str]:
        """Each coordinate, with the digits that tell one pixel from the next."""
        pixel = (self.extent.size / (self.width, self.height))[: len(place)]
        digits = (np.log10(np.abs(place) + pixel) // 1 - np.log10(pixel) // 1 + 1).astype(int)
        texts = (f"{float(f'{v:.{n}g}'):.15g}" for v, n in zip(place, digits, strict=True))
        return [text.replace("-", "−") for text in texts]
