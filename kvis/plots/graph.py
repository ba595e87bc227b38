"""The layout of flat pictures in pixels: where the data goes, and the ticks and names round it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.extent import Extent, round_step, ticks
from kvis.plots.marks import Charts, Line
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, shortened, text_width

_FAR = 1e5  # pixels; painters choke on coordinates far beyond the picture


@dataclass(frozen=True)
class Graph:
    """A rectangle of pixels, from the picture's top left corner, that shows an extent."""

    left: float
    top: float
    width: float
    height: float
    extent: Extent
    gutter: float = 48  # on the left, for the upright axis's ticks and name

    @classmethod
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
    def _most_ticks(self) -> tuple[float, float]:
        return max(2.5, self.width / 56), max(4.0, self.height / 56)

    @property
    def steps(self) -> Array:
        """Between the grid's lines, across and up."""
        return np.array([round_step(least) for least in self.extent.size / self._most_ticks])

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

    def in_pixels(self, lines: tuple[Line, ...]) -> list[Line]:
        return [replace(line, places=self.to_pixels(line.places)) for line in lines]

    def map_axes(self, names: tuple[str, ...]) -> tuple[Line, list[Label]]:
        return self.axes(names[0], names[1] or None)

    def axes(
        self, x_name: str, y_name: str | None, *, whole_x: bool = False
    ) -> tuple[Line, list[Label]]:
        """The grid, in pixels, and the text. Points on a line have no upright axis."""
        extent, right, bottom = self.extent, self.left + self.width, self.top + self.height
        grid, labels, gap = [], [], (np.nan, np.nan)
        across, up = self._most_ticks
        for value, text in ticks(*extent[:2], min(across, extent.size[0]) if whole_x else across):
            x = self.to_pixels(np.array([value, extent.top]))[0]
            grid += [(x, self.top), (x, bottom), gap]
            if x + text_width(text, TICK_SIZE) / 2 < right + 10:
                labels.append(Label(x, bottom + 10, text, TICK_SIZE, "muted"))
        for value, text in ticks(*extent[2:], up) if y_name is not None else ():
            y = self.to_pixels(np.array([extent.left, value]))[1]
            grid += [(self.left, y), (right, y), gap]
            x = self.left - 6 - text_width(text, TICK_SIZE) / 2
            labels.append(Label(x, max(y, self.top + 3), text, TICK_SIZE, "muted"))
        middle = self.left + self.width / 2, self.top + self.height / 2
        labels.append(Label(middle[0], bottom + 25, shortened(x_name, 60), NAME_SIZE, "ink"))
        if y_name:
            x, angle = self.left - self.gutter + 13, 90 if y_name[2:] else 0
            labels.append(Label(x, middle[1], shortened(y_name, 60), NAME_SIZE, "ink", angle))
        return Line(np.reshape(grid, (-1, 2)), opacity=0.07), labels


def lay_out_charts(picture: Charts, size: tuple[float, float]) -> tuple[list[Line], list[Label]]:
    """All of the picture as lines and text in pixels."""
    lines: list[Line] = []
    labels: list[Label] = []
    share = size[0] / max(1, len(picture.charts))
    for index, chart in enumerate(picture.charts):
        left, width, height = index * share + 48, max(10, share - 62), max(10, size[1] - 54)
        if chart.square:
            side = min(width, height + 12)
            top = 4 + (height + 12 - side) / 2
            graph = Graph(left + (width - side) / 2, top, side, side, chart.extent)
            title = Label(graph.left - 36, top + side / 2, chart.title, NAME_SIZE, "ink", 90)
        else:
            graph = Graph(left, 20, width, height, chart.extent)
            title = Label(left + width / 2, 8, chart.title, NAME_SIZE, "ink")
        grid, text = graph.axes(picture.across, "", whole_x=picture.whole_steps)
        drawn = chart.lines
        if picture.now is not None:
            now = np.array([(picture.now, chart.extent.bottom), (picture.now, chart.extent.top)])
            drawn += (Line(now, "muted"),)
        lines += [replace(grid, opacity=0.1), *graph.in_pixels(drawn)]
        labels += [*text, title]
    return lines, labels
