"""Drawing on a matplotlib figure in logical pixels, in the order of the calls."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from kvis.core.arrays import Array
from kvis.core.palette import Theme, rgb
from kvis.export.fonts import families, printable
from kvis.export.page import Size
from kvis.plots.items import Box
from kvis.plots.markers import Part
from kvis.plots.markers import parts as marker_parts
from kvis.plots.marks import Line
from kvis.plots.text import Label

_SHAPES_AT_ONCE = 200  # matplotlib holds the interpreter while it draws them, and the window waits
CLEAR = (0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Shape:
    path: Path
    fill: Sequence[float] = CLEAR  # RGBA
    edge: Sequence[float] = CLEAR
    width: float = 0.0


def polygon(corners: Array) -> Path:
    return polygons(corners[None])[0]


def polygons(corners: Array) -> list[Path]:
    """From an array of shape (polygons, corners, 2)."""
    codes = np.array([Path.MOVETO, *[Path.LINETO] * (corners.shape[1] - 1), Path.CLOSEPOLY])
    return [Path(outline, codes) for outline in np.hstack([corners, corners[:, :1]])]


@lru_cache(maxsize=1024)
def measure(text: str, size: int) -> float:
    text = printable(text)
    font = FontProperties(family=families(text), size=size)
    return text_to_path.get_text_width_height_descent(text, font, False)[0]


class Canvas:
    """Pixels count from the top left corner of the part that `move_to` chose."""

    def __init__(self, size: Size, scale: float, theme: Theme) -> None:
        width, height = size.pixels
        inches = width / size.per_inch, height / size.per_inch
        self.figure = Figure(inches, facecolor=theme.paper)
        self.theme, self._size, self._order = theme, (width / scale, height / scale), count()
        self._points = 72 * scale / size.per_inch  # in a logical pixel
        self.move_to(0, 0)

    def move_to(self, left: float, top: float) -> None:
        width, height = self._size
        shares = Affine2D().translate(left, top - height).scale(1 / width, -1 / height)
        self._transform = shares + self.figure.transFigure
        self._clip: TransformedBbox | None = None

    def clip(self, left: float, top: float, width: float, height: float) -> None:
        # The result keeps this box's orientation, and text vanishes in an upside-down one.
        box = Bbox.from_bounds(left, top, width, height)
        self._clip = TransformedBbox(box, self._transform)

    @contextmanager
    def clipped(self, box: Box | None) -> Iterator[None]:
        outer = self._clip
        if box:
            self.clip(*box)
        yield
        self._clip = outer

    def shapes(self, shapes: Sequence[Shape]) -> None:
        for start in range(0, len(shapes), _SHAPES_AT_ONCE):
            some = shapes[start : start + _SHAPES_AT_ONCE]
            widths = [shape.width * self._points for shape in some]
            collection = PathCollection(
                [shape.path for shape in some],
                facecolors=np.array([shape.fill for shape in some]),
                edgecolors=np.array([shape.edge for shape in some]),
                linewidths=widths[:1] if len(set(widths)) == 1 else widths,  # one is much quicker
                joinstyle="round",
            )
            self._add(collection)

    def markers(self, parts: Iterable[Part], places: Array) -> list[list[Shape]]:
        """The shapes of one marker, for each of the places."""

        def rgba(paint: int | str | None, opacity: float) -> Sequence[float]:
            return CLEAR if paint is None else (*rgb(self.theme.colour(paint)), opacity)

        markers: list[list[Shape]] = [[] for _ in places]
        for part in parts:
            outlines = part.outline + places[:, None]
            paths = map(Path, outlines) if part.fill is None else polygons(outlines)
            look = rgba(part.fill, part.opacity), rgba(part.edge, part.opacity), part.width
            for shapes, path in zip(markers, paths, strict=True):
                shapes.append(Shape(path, *look))
        return markers

    def points(self, styles: Array, radius: float, places: Array) -> list[list[Shape]]:
        """The shapes of each point, in its own style."""
        drawn = {
            style: iter(self.markers(marker_parts(style, radius), places[styles == style]))
            for style in np.unique(styles).tolist()
        }
        return [next(drawn[style]) for style in styles.tolist()]

    def lines(self, lines: Iterable[Line]) -> None:
        for line in lines:
            drawn = Line2D(
                *line.places.T,
                color=self.theme.colour(line.paint),
                alpha=line.opacity,
                linewidth=line.width * self._points,
                linestyle=(0, (4, 3)) if line.dashed else "-",
            )
            self._add(drawn)

    def image(self, box: Box, colours: Array, smooth: bool) -> None:
        bounds = TransformedBbox(Bbox.from_bounds(*box), self._transform)
        image = BboxImage(
            bounds, interpolation="bilinear" if smooth else "nearest", zorder=next(self._order)
        )
        image.set_data(colours)
        self.figure.add_artist(image)

    def labels(self, labels: Iterable[Label]) -> None:
        for label in labels:
            words = printable(label.text)
            width = label.room and measure(label.text, 100) * label.size / (
                86 if label.bold else 100
            )
            size = label.size * (min(1, label.room / width) if width and label.room else 1)
            text = Text(
                label.x,
                label.y,
                words,
                fontfamily=families(words),
                color=self.theme.colour(label.paint),
                fontsize=size * self._points,
                fontweight="bold" if label.bold else "normal",
                rotation=label.angle,
                rotation_mode="anchor",
                horizontalalignment=label.align,
                verticalalignment="center_baseline",
                parse_math=False,
            )
            self._add(text)

    def write(
        self, x: float, baseline: float, text: str, font: FontProperties, size: float
    ) -> None:
        words = Text(x, baseline, text, color=self.theme.ink, fontproperties=font, parse_math=False)
        words.set_fontsize(size * self._points)
        self._add(words)

    def _add(self, artist: Artist) -> None:
        artist.set(transform=self._transform, zorder=next(self._order), snap=False)
        if self._clip:
            artist.set_clip_box(self._clip)
        self.figure.add_artist(artist)
