"""The mapping between the data's units and a picture's pixels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.extent import Extent, round_step

_FAR = 1e5  # pixels; Qt and matplotlib are slow or wrong with coordinates far beyond the picture


@dataclass(frozen=True)
class Graph:
    """A rectangle of pixels, from the picture's top left corner, that shows an extent."""

    left: float
    top: float
    width: float
    height: float
    extent: Extent
    gutter: float = 48  # on the left, for the y axis's ticks and name

    @classmethod
    @lru_cache(maxsize=8)
    def of_map(cls, size: tuple[float, float], extent: Extent, equal_axes: bool) -> Self:
        """With equal axes, the extent grows to the rectangle's shape."""
        left = 48 if equal_axes else 64
        area = np.maximum(np.array(size) - (left + 10, 38), 10)
        if equal_axes:
            extent = Extent.centred(extent.middle, area / 2 * (extent.size / area).max())
        return cls(left, 2, area[0], area[1], extent, left)

    @classmethod
    def within(cls, size: tuple[float, float], extent: Extent, equal_axes: bool) -> Self:
        """Of just this extent: with equal axes, the rectangle shrinks to its shape."""
        roomy = cls.of_map(size, extent, equal_axes)
        width, height = extent.size / roomy.extent.size * (roomy.width, roomy.height)
        left, top = roomy.left + (roomy.width - width) / 2, roomy.top + (roomy.height - height) / 2
        return cls(left, top, width, height, extent, roomy.gutter)

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.width, self.height

    def clamped(self, places: Array) -> Array:
        """In the data's units, and near enough to the picture to be drawn."""
        middle, reach = self.extent.middle, self.extent.size * _FAR / (self.width, self.height)
        return places.clip(middle - reach, middle + reach)

    def to_pixels(self, places: Array) -> Array:
        share = (places - (self.extent.left, self.extent.top)) / self.extent.size
        return (share * (self.width, -self.height) + (self.left, self.top)).clip(-_FAR, _FAR)

    def to_places(self, pixels: Array) -> Array:
        share = (pixels - (self.left, self.top)) / (self.width, -self.height)
        return share * self.extent.size + (self.extent.left, self.extent.top)

    def holds(self, pixels: Array, slack: float = 0) -> Array:
        offset = pixels - (self.left, self.top)
        within = (offset >= -slack) & (offset <= np.add((self.width, self.height), slack))
        return within[..., 0] & within[..., 1]

    @property
    def most_ticks(self) -> tuple[float, float]:
        return max(2.5, self.width / 56), max(4.0, self.height / 56)

    @property
    def steps(self) -> Array:
        """Between the grid's lines, across and up."""
        return np.array([round_step(least) for least in self.extent.size / self.most_ticks])

    def snapped(self, places: Array) -> Array:
        """The nearest crossings of the grid, as the decimals that one would type."""
        crossings = np.round(places / self.steps) * self.steps + 0.0
        return np.reshape([float(f"{value:.14g}") for value in crossings.flat], places.shape)

    def describe(self, place: Array) -> str:
        """With the digits that tell one pixel from the next."""
        pixel = (self.extent.size / (self.width, self.height))[: len(place)]
        digits = (np.log10(np.abs(place) + pixel) // 1 - np.log10(pixel) // 1 + 1).astype(int)
        texts = (f"{float(f'{v:.{n}g}'):.15g}" for v, n in zip(place, digits, strict=True))
        return f"({', '.join(texts)})".replace("-", "−")
