"""The figures' canvas, writing SVG for a page. Its text stays text, in the reader's own fonts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape

import numpy as np
from matplotlib.path import Path

from kvis.core.arrays import Array
from kvis.core.palette import Theme
from kvis.export.canvas import Canvas, Shape, draw_items, measure
from kvis.export.fonts import printable
from kvis.export.page import Size
from kvis.export.web.store import Store, data_address, png
from kvis.plots.items import Box, Hotspot, Item
from kvis.plots.marks import Line
from kvis.plots.text import Label

_FINE = 20  # steps of a path in a pixel
_SHARPNESS = 2  # of a density's image
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_FONTS = "Inter, system-ui, sans-serif"


def path_data(outlines: Iterable[Array], fine: float, *, closed: bool) -> str:
    """In whole steps of 1 / fine, each from the last, so that equal shapes compress."""
    texts = []
    for outline in outlines:
        steps = np.round(outline * fine).astype(int)
        steps[1:] = np.diff(steps, axis=0)
        x, y, *rest = steps.ravel().tolist()
        texts.append(f"M{x} {y}l{' '.join(map(str, rest)) or '0 0'}{'z' * closed}")
    return "".join(texts).replace(" -", "-")


def css_colour(rgba: Sequence[float]) -> str:
    channels = rgba[:3] if rgba[3] == 1 else rgba
    return "#" + bytes(round(255 * channel) for channel in channels).hex() if rgba[3] else "none"


def _unbroken(places: Array) -> Iterator[Array]:
    """The runs of places between the rows of NaN."""
    edges = np.flatnonzero(np.diff(np.isfinite(places).all(axis=1), prepend=False, append=False))
    return (places[start:stop] for start, stop in edges.reshape(-1, 2) if stop > start + 1)


class SvgCanvas(Canvas):
    """Its images go into the store, or without one into the SVG itself."""

    def __init__(self, theme: Theme, store: Store | None = None) -> None:
        super().__init__(Size((100, 100)), _SHARPNESS, theme)
        self._store, self._elements = store, list[str]()

    def markup(self, box: Box, fit: str = "xMidYMid") -> str:
        """With this box in view. A `fit` of none stretches it to any shape."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{_numbers(box)}" '
            f'preserveAspectRatio="{fit}" font-family="{_FONTS}" stroke-linejoin="round" '
            f'fill="none">{"".join(self._elements)}</svg>'
        )

    def draw(self, items: Iterable[Item]) -> None:
        """An area that has a tip in the window has it in the page too."""
        items = list(items)
        draw_items(self, items)
        for item in items:
            if isinstance(item, Hotspot) and item.tip:
                tip = escape("\n".join(map(printable, item.tip.splitlines())))
                self._elements.append(f'<rect {_at(item.box)} fill="#0000" data-tip="{tip}"/>')

    @contextmanager
    def clipped(self, box: Box | None) -> Iterator[None]:
        if box:
            self._elements.append(f'<svg {_at(box)} viewBox="{_numbers(box)}">')
        yield
        if box:
            self._elements.append("</svg>")

    def shapes(self, shapes: Sequence[Shape], within: Path | None = None) -> None:
        assert within is None  # only hatching is clipped so, and a page is never black and white
        for shape in shapes:
            places, codes = np.asarray(shape.path.vertices), np.asarray(shape.path.codes)
            if not (places.size and np.isfinite(places).all()):
                continue
            is_closed = shape.path.codes is not None
            starts = np.flatnonzero(codes == Path.MOVETO)[1:]
            data = path_data(np.split(places, starts), _FINE, closed=is_closed)
            self._path(data, css_colour(shape.fill), css_colour(shape.edge), shape.width)

    def line(self, line: Line) -> None:
        data = path_data(_unbroken(line.places), _FINE, closed=False)
        dashes = _numbers((4 * line.width * _FINE, 3 * line.width * _FINE))
        more = f' stroke-dasharray="{dashes}"' if line.dashed else ""
        self._path(data, "none", css_colour(self.rgba(line.paint, line.opacity)), line.width, more)

    def _path(self, data: str, fill: str, edge: str, width: float, more: str = "") -> None:
        if width and edge != "none":
            more += f' stroke="{edge}" stroke-width="{width * _FINE:.3g}"'
        self._elements.append(
            f'<path transform="scale({1 / _FINE})" fill="{fill}"{more} d="{data}"/>'
        )

    def image(self, box: Box, colours: Array, smooth: bool) -> None:
        if box[3] < 0:
            box, colours = (box[0], box[1] + box[3], box[2], -box[3]), colours[::-1]
        if self._store:
            source = f'data-image="{self._store.image(colours)}"'
        else:
            source = f'href="{data_address("png", png(colours))}"'
        look = "" if smooth else ' style="image-rendering:pixelated"'
        self._elements.append(f'<image {_at(box)} preserveAspectRatio="none"{look} {source}/>')

    def label(self, label: Label) -> None:
        size = label.size
        if label.room and (width := measure(label.text, 100) * size / (86 if label.bold else 100)):
            size *= min(1, label.room / width)
        turn = f" rotate({-label.angle:.4g})" if label.angle else ""
        weight = ' font-weight="600"' if label.bold else ""
        place = f'transform="translate({_numbers((label.x, label.y))}){turn}" y="{0.35 * size:.3g}"'
        self._elements.append(
            f'<text {place} font-size="{size:.3g}" text-anchor="{_ANCHORS[label.align]}"{weight} '
            f'fill="{self.theme.colour(label.paint)}" xml:space="preserve">'
            f"{escape(printable(label.text))}</text>"
        )


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(float(value), 2):g}" for value in values)


def _at(box: Box) -> str:
    return 'x="{}" y="{}" width="{}" height="{}"'.format(*_numbers(box).split())
