"""Drawing shapes and the items of 2D pictures on a matplotlib figure, in logical pixels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from kvis.core.arrays import Array
from kvis.core.palette import TONES, Theme, rgb, tone_table
from kvis.export import monochrome
from kvis.export.fonts import families, printable
from kvis.export.page import Size
from kvis.export.typesetting import outlines
from kvis.plots.density import Density
from kvis.plots.extent import Graph
from kvis.plots.items import Annotations, Axes, Box, Heatmap, Item, Markers, Maths, Photo, Polygon
from kvis.plots.markers import Part, parts
from kvis.plots.marks import Field, Line, Paint
from kvis.plots.shapes import corners
from kvis.plots.text import TICK_GAP, Label, has_marks

_SHAPES_AT_ONCE = 200  # matplotlib holds the interpreter while it draws them, and the window waits
CLEAR = (0.0, 0.0, 0.0, 0.0)
_HATCHING = (0.5, 0.5, 0.5, 1.0)
_LUMA = np.array([0.299, 0.587, 0.114])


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

    def __init__(self, size: Size, scale: float, theme: Theme, kind: type[Figure] = Figure) -> None:
        width, height = size.pixels
        inches = width / size.per_inch, height / size.per_inch
        self.figure = kind(inches, facecolor=theme.paper)
        self.theme, self._size, self._order = theme, (width / scale, height / scale), count()
        self._points = 72 * scale / size.per_inch  # in a logical pixel
        self._line_points = self._points  # in a pixel of a line's width
        self.scale, self._marker_scale = scale, 1.0
        self.dashes: Mapping[Paint, monochrome.Dashes] = {}  # for lines of these paints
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

    @contextmanager
    def marks_scaled(self, markers: float, lines: float) -> Iterator[None]:
        usual = self._marker_scale, self._line_points
        self._marker_scale, self._line_points = markers, lines * self._line_points
        yield
        self._marker_scale, self._line_points = usual

    def rgba(self, paint: Paint | None, opacity: float = 1.0) -> Sequence[float]:
        return CLEAR if paint is None else (*rgb(self.theme.colour(paint)), opacity)

    def _printed(self, colours: Array) -> Array:
        """RGB or RGBA. In black and white, a colour that is not the theme's turns grey too."""
        if not self.theme.is_monochrome:
            return colours
        grey = colours.copy()
        levels = (colours[..., :3] @ _LUMA)[..., None]
        grey[..., :3] = levels.round() if colours.dtype == np.uint8 else levels.clip(0, 1)
        return grey

    def shapes(self, shapes: Sequence[Shape], within: Path | None = None) -> None:
        for start in range(0, len(shapes), _SHAPES_AT_ONCE):
            some = shapes[start : start + _SHAPES_AT_ONCE]
            widths = [shape.width * self._line_points for shape in some]
            collection = PathCollection(
                [shape.path for shape in some],
                facecolors=self._printed(np.array([shape.fill for shape in some])),
                edgecolors=self._printed(np.array([shape.edge for shape in some])),
                linewidths=widths[:1] if len(set(widths)) == 1 else widths,  # one is much quicker
                joinstyle="round",
            )
            self._add(collection)
            if within is not None:
                collection.set_clip_path(within, self._transform)

    def hatch(self, region: Path, label: int) -> None:
        """In black and white, with the lines of that class."""
        corner = region.vertices.min(axis=0)  # type: ignore[union-attr]
        lines = monochrome.hatch_lines(label, (*corner, *np.ptp(region.vertices, axis=0)))
        if self.theme.is_monochrome and len(lines):
            path = Path(lines.reshape(-1, 2), [Path.MOVETO, Path.LINETO] * len(lines))
            self.shapes([Shape(path, edge=_HATCHING, width=0.45)], within=region)

    def swatch(self, box: Box, label: int) -> None:
        """A sample of a class's region."""
        outline, tone = (
            polygon(corners(box)[:4]),
            tone_table(self.theme)[label * TONES + TONES // 2],
        )
        self.shapes([Shape(outline, (*tone, 1), self.rgba("rule"), 0.5)])
        self.hatch(outline, label)

    def markers(self, marker: Iterable[Part], places: Array) -> list[list[Shape]]:
        """The shapes of one marker, for each of the places."""
        markers: list[list[Shape]] = [[] for _ in places]
        if self.theme.is_monochrome:
            marker = monochrome.outlined(list(marker), self.theme)
        # The edges of a smaller marker are thinner too, but not as much, or they would fade.
        thinner = self._marker_scale**0.7 * self._points / self._line_points
        for part in marker:
            outlines = part.outline * self._marker_scale + places[:, None]
            paths = map(Path, outlines) if part.fill is None else polygons(outlines)
            look = self.rgba(part.fill, part.opacity), self.rgba(part.edge, part.opacity)
            for shapes, path in zip(markers, paths, strict=True):
                shapes.append(Shape(path, *look, part.width * thinner))
        return markers

    def points(self, styles: Array, radius: float, places: Array) -> list[list[Shape]]:
        """The shapes of each point, in its own style."""
        drawn = {
            style: iter(self.markers(parts(style, radius), places[styles == style]))
            for style in np.unique(styles).tolist()
        }
        return [next(drawn[style]) for style in styles.tolist()]

    def line(self, line: Line) -> None:
        own = None if line.kind else self.dashes.get(line.paint)  # in a pale grey they would fade
        colour, dashes = (
            self.theme.colour("muted" if own else line.paint),
            (4, 3) if line.dashed else own,
        )
        drawn = Line2D(*line.places.T, color=colour, alpha=line.opacity)
        drawn.set(
            linewidth=line.width * self._line_points, linestyle=(0, dashes) if dashes else "-"
        )
        self._add(drawn)

    def image(self, box: Box, colours: Array, smooth: bool) -> None:
        bounds = TransformedBbox(Bbox.from_bounds(*box), self._transform)
        interpolation = "bilinear" if smooth else "nearest"
        image = BboxImage(bounds, interpolation=interpolation, zorder=next(self._order))
        image.set_data(self._printed(colours))
        self.figure.add_artist(image)

    def label(self, label: Label) -> None:
        words, size = printable(label.text), label.size
        if label.room and (width := measure(label.text, 100) * size / (86 if label.bold else 100)):
            size *= min(1, label.room / width)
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

    @property
    def smallest_text(self) -> float:
        """In points; a picture that is dense, such as the Gram matrix, shrinks its own."""
        texts = (artist for artist in self.figure.artists if isinstance(artist, Text))
        return min((float(t.get_fontsize()) for t in texts if t.get_text()), default=np.inf)

    def _add(self, artist: Artist) -> None:
        artist.set(transform=self._transform, zorder=next(self._order), snap=False)
        if self._clip:
            artist.set_clip_box(self._clip)
        self.figure.add_artist(artist)


def outline_marked_text(figure: Figure) -> None:
    """In a PDF, matplotlib gives the invisible marks of direction a width, unless so drawn."""
    for text in figure.findobj(Text):
        if has_marks(text.get_text()):
            text.set_path_effects([Normal()])


def draw_items(canvas: Canvas, items: Iterable[Item]) -> None:
    for item in items:
        match item:
            case Line():
                canvas.line(item)
            case Label():
                canvas.label(item)
            case Polygon():
                canvas.shapes([Shape(polygon(item.outline), canvas.rgba(item.paint, item.opacity))])
            case Markers():
                markers = canvas.points(item.styles, item.radius, item.places)
                canvas.shapes([shape for shapes in markers for shape in shapes])
            case Density():
                canvas.image(*item.for_scale(canvas.scale).image(canvas.theme), smooth=True)
            case Axes():
                draw_items(canvas, _tick_labels(item))
                with canvas.clipped(item.graph.box if item.clips else None):
                    _draw_marks(canvas, item)
            case Heatmap(is_table=True):
                canvas.shapes(_cells(canvas, item))
            case Heatmap():
                canvas.image(item.box, monochrome.heat(item, canvas.theme), item.smooth)
            case Photo():
                canvas.image(item.box, item.colours, item.smooth)
            case Maths() if glyphs := outlines(item.source):
                size = min(item.size, item.room / max(0.1, *(part[:, 0].max() for part in glyphs)))
                paths = (polygon(glyph * size + (item.x, item.y)) for glyph in glyphs)
                canvas.shapes([Shape(Path.make_compound_path(*paths), canvas.rgba(item.paint))])


def _draw_marks(canvas: Canvas, axes: Axes) -> None:
    to_pixels = axes.graph.to_pixels
    for mark in axes.marks:
        match mark:
            case Field():
                _draw_field(canvas, mark, axes.graph)
            case Line() | Markers():
                draw_items(canvas, [replace(mark, places=to_pixels(mark.places))])
            case Polygon():
                draw_items(canvas, [replace(mark, outline=to_pixels(mark.outline))])
            case Heatmap():
                start, end = to_pixels(corners(mark.box)[[0, 2]])
                draw_items(canvas, [replace(mark, box=(*start, *(end - start)))])
            case Density():
                draw_items(canvas, [mark])
            case Annotations():
                draw_items(canvas, mark.items)


def _tick_labels(axes: Axes) -> Iterator[Label]:
    (left, top, _, height), look = axes.graph.box, (axes.tick_size, axes.tick_paint)
    gap = TICK_GAP + axes.tick_size / 2
    for side, ticks in axes.ticks.items():
        for value, text in ticks:
            x, y = axes.graph.to_pixels(np.array([value, value]))
            if side == "left":
                yield Label(left - TICK_GAP, y, text, *look, align="right")
            else:
                yield Label(x, top - gap if side == "top" else top + height + gap, text, *look)


def _cells(canvas: Canvas, table: Heatmap) -> list[Shape]:
    size = np.divide(table.box[2:], table.values.shape[::-1])
    steps = np.array([*np.ndindex(table.values.shape)])[:, None, ::-1]
    cells = polygons((corners((0, 0, 1, 1))[:4] + steps) * size + table.box[:2])
    colours = monochrome.heat(table, canvas.theme).reshape(-1, 3) / 255
    return [Shape(cell, (*colour, 1)) for cell, colour in zip(cells, colours, strict=True)]


def _draw_field(canvas: Canvas, field: Field, graph: Graph) -> None:
    """The field as vectors. Each stronger band lies on top of the weaker, so no seams show."""
    winners, steps = np.divmod(field.tones, TONES)
    xs, ys = field.extent.grid(*field.tones.shape[::-1])
    shapes, regions = list[Shape](), dict[int, Path]()
    for label in np.unique(winners).tolist():
        own = np.where(winners == label, steps, -1)
        contours = contour_generator(xs, ys, own, fill_type="ChunkCombinedCode")
        for step in range(0, own.max() + 1, 2):
            [places], [codes] = contours.filled(step - 0.5, TONES)[:2]
            colour = tone_table(canvas.theme)[label * TONES + step]
            outline = Path(graph.to_pixels(np.asarray(places)), np.asarray(codes))
            shapes.append(Shape(outline, (*colour, 1)))
            regions.setdefault(label, outline)
    canvas.shapes(shapes)
    for label, region in regions.items():
        canvas.hatch(region, label)
