"""A crowd of points as a shade of their colours, which deepens with their density.

Every point is counted in a small square cell of the picture. Those with few neighbours are also
drawn as markers, so an outlier looks as it does among few points.
"""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import PAINT_COUNT, Theme, marker_paints, rgb
from kvis.plots.marks import Points

MOST_MARKERS = 6000  # in view; more are a crowd
_CELL = 2  # pixels
_BLOCK, _MOST_NEAR = 3, 4  # a lone point has at most 4 cells in use in the 3 × 3 blocks round it
_MOST_PARTS = 3
_FAINT = 0.25  # as a faint marker's opacity
_Box = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Density:
    points: Points
    pixels: Array  # (n, 2): where they are in the picture
    area: _Box  # those outside it are left out
    opacities: Array | None = None  # of each point
    parts: int = 1  # of a cell's side, for an image with many pixels
    _images: dict[Theme, tuple[_Box, Array]] = field(default_factory=dict, init=False)

    def for_scale(self, scale: float) -> Self:
        """The same look, with smooth edges at this many pixels of a figure to each of its own."""
        return replace(self, parts=min(_MOST_PARTS, int(np.ceil(scale))))

    @property
    def _shape(self) -> tuple[int, int]:
        rows, columns = (max(1, int(side // (_CELL * _BLOCK))) for side in self.area[:1:-1])
        return _BLOCK * self.parts * rows, _BLOCK * self.parts * columns

    @cached_property
    def _cells(self) -> Array:
        """Each point's, row by row. One more cell stands for all that is outside."""
        (left, top, width, height), (rows, columns) = self.area, self._shape
        with np.errstate(over="ignore", invalid="ignore"):  # far outside
            x = (self.pixels[:, 0] - left).astype(np.float32) * np.float32(columns / width)
            y = (self.pixels[:, 1] - top).astype(np.float32) * np.float32(rows / height)
            cells = np.floor(y) * columns + np.floor(x)
        is_inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        return np.where(is_inside, cells, rows * columns).astype(int)

    def _summed(self, weights: Array | None = None) -> Array:
        rows, columns = self._shape
        return np.bincount(self._cells, weights, rows * columns + 1)[:-1].reshape(rows, columns)

    @cached_property
    def _counts(self) -> Array:
        return self._summed()

    @property
    def is_crowd(self) -> bool:
        return bool(self._counts.sum() > MOST_MARKERS)

    @property
    def lone(self) -> Array:
        """Which points are clear of the crowd. Points in one place count as one."""
        used: Any = (self._counts > 0).view(np.uint8)
        used = sum(used[start::_BLOCK] for start in range(_BLOCK))
        near = np.pad(sum(used[:, start::_BLOCK] for start in range(_BLOCK)), 1)
        near = near[:-2] + near[1:-1] + near[2:]
        is_clear = near[:, :-2] + near[:, 1:-1] + near[:, 2:] <= _MOST_NEAR
        return np.append(is_clear.repeat(_BLOCK, 0).repeat(_BLOCK, 1), False)[self._cells]

    def image(self, theme: Theme) -> tuple[_Box, Array]:
        """The box that holds the points, and its RGBA bytes, with rows from the top."""
        if theme not in self._images:
            self._images[theme] = self._image(theme)
        return self._images[theme]

    def _image(self, theme: Theme) -> tuple[_Box, Array]:
        passes = self.parts**2  # of the blur, which then reaches as far as in whole cells
        down, across = (_span(self._counts.any(axis=axis), passes + 1) for axis in (1, 0))
        (left, top, width, height), (rows, columns) = self.area, self._shape
        wide, high = width / columns, height / rows
        box = across.start * wide + left, down.start * high + top

        def spread(weights: Array | None) -> Array:
            sums = self._counts if weights is None else self._summed(weights)
            return _blurred(sums[down, across].astype(np.float32), passes) * passes

        weights, paints = self.opacities, self.points.labels
        if self.points.faint.any():
            weights = np.where(self.points.faint, _FAINT, 1) * (1 if weights is None else weights)
        total = spread(weights)
        used = np.flatnonzero(total > 0)
        count = total.take(used)

        def mean(values: Array) -> Array:
            return spread(values if weights is None else values * weights).take(used) / count

        table, first = _colours(theme), paints.min()
        if paints.max() - first == 1:  # two classes need only the share of the second
            one, other = table[:, first : first + 2].T.astype(np.float32)[..., None]
            colours = one + (other - one) * mean((paints != first).astype(float))
        else:
            colours = np.array([mean(channel.take(paints)) for channel in table])
        # A cell is as opaque as most of what shows in it, however many faint points lie behind.
        opacity = 1 if weights is None else spread(weights * weights).take(used) / count
        image = np.zeros((*total.shape, 4), np.uint8)
        shaded = _shaded(colours, count / opacity, opacity, theme)
        image.reshape(-1).view("<u4")[used] = shaded
        return (*box, total.shape[1] * wide, total.shape[0] * high), image


def _span(is_used: Any, room: int) -> slice:
    used = np.flatnonzero(is_used)
    return slice(max(0, used[0] - room), used[-1] + room + 1)


def _blurred(cells: Array, passes: int) -> Array:
    """Each cell gives a share to its neighbours, so that a point is a soft dot."""
    for _ in range(2 * passes):
        share, cells = cells * np.float32(0.22), cells * np.float32(0.56)
        cells[1:] += share[:-1]
        cells[:-1] += share[1:]
        cells = cells.T
    return cells


@cache
def _colours(theme: Theme) -> Array:
    """(3, paints): those of the markers."""
    paints = (marker_paints(paint)[0] for paint in range(PAINT_COUNT))
    return np.array([rgb(theme.colour(paint)) for paint in paints]).T.copy()


def _shaded(colours: Array, count: Array, opacity: Array | float, theme: Theme) -> Array:
    """RGBA as one number a cell. A few points cover the ground, and more deepen the colour."""
    most = max(4.0, float(np.quantile(count[:: 1 + len(count) // 2000], 0.995)))
    depth = np.minimum(np.log1p(count) / np.float32(np.log1p(most)), 1) ** 2
    cover = (0.72 * count / (count + 0.18) + 0.25 * depth) * opacity
    if theme.marker_gain:  # on dark paper, towards white
        colours = colours + (1 - colours) * (0.36 * depth)
    else:  # towards the square, which keeps orange from turning to mud
        colours = colours * (1 - (1 - 0.85 * colours) * (0.8 * depth))
    red, green, blue = (colours * 255 + 0.5).astype(np.uint32)
    return red | green << 8 | blue << 16 | (cover * 255 + 0.5).astype(np.uint32) << 24
