"""Pages as PNG, SVG and PDF."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.text import Text
from PIL import Image

from kvis.core.files import save
from kvis.core.steps import Steps, within
from kvis.data.wording import quoted
from kvis.export.canvas import Canvas
from kvis.export.card import draw_panel, picture_size
from kvis.export.fonts import is_truetype, lacking
from kvis.export.formats import FIGURES, suffix_among
from kvis.export.formula import MATPLOTLIB
from kvis.export.page import Page
from kvis.export.panel import Panel
from kvis.plots import PLOTS
from kvis.plots.flat import items_of
from kvis.plots.graph import Graph
from kvis.plots.images.gallery import Gallery
from kvis.plots.items import Photo
from kvis.plots.marks import Map, Scene
from kvis.plots.text import caption

# The user's own matplotlibrc could crop the figure or hand its text to TeX.
_STYLE: list[Any] = ["default", {"svg.fonttype": "none", "text.hinting": "no_hinting"}]


@contextmanager
def drawing(*more: dict[str, Any]) -> Iterator[None]:
    with MATPLOTLIB, matplotlib.style.context([*_STYLE, *more]):
        yield


def save_figure(page: Page, path: Path) -> Steps[str]:
    content = yield from figure_bytes(page, suffix_among(FIGURES, path))
    return (yield from save(path, content, font_note(page, path)))


def font_note(page: Page, path: Path) -> str:
    """A warning if no font has some character of a name. An SVG uses its viewer's fonts."""
    data = page.context.data
    names = *data.classes, *(page.context.plane.axes if data.has_coordinates else ())
    boxes = "" if path.suffix.lower() == ".svg" else lacking("".join(names))
    return boxes and f"No installed font has {quoted(boxes)}: install one, or export as SVG."


def figure_bytes(page: Page, suffix: str) -> Steps[bytes]:
    panels: list[Panel] = []
    for view in page.boxes:
        yield 0.2 * len(panels) / len(page.boxes)
        panels.append(make_panel(page, view))
    content = yield from within(render(page, panels, suffix[1:]), 0.2, 1)
    yield 1
    return content


def make_panel(page: Page, view: str, caption_rows: int | None = None) -> Panel:
    plot = next(plot for plot in PLOTS if plot.name == view)
    # A view may draw in another (the probe in the input space), so list all that are open.
    views = *page.boxes, *page.layout.boxes(page.layout.size)
    context = replace(page.context, views=views)
    left, top, width, height = page.boxes[view]
    picture = plot.draw(replace(context, detail=0) if plot.kind is Map else context)
    if isinstance(picture, Scene) and "input" in page.boxes:
        picture = replace(picture, legend=())  # the input view's serves both
    camera, lifted = page.layout.camera(view), page.layout.lifted
    panel = Panel(plot.title, picture, (width, height), camera, lifted, (left, top), caption_rows)
    if isinstance(picture, Gallery):
        return _cut_to_fit(panel, picture)
    if not isinstance(picture, Map):
        return panel
    # The first, coarse drawing gave the caption and legend. Now fill the space that they leave.
    extent = Graph.of_map(picture_size(panel), picture.extent, picture.equal_axes).extent
    viewpoint = replace(context.viewpoint, extent=extent)
    return replace(panel, picture=plot.draw(replace(context, viewpoint=viewpoint)))


def _cut_to_fit(panel: Panel, gallery: Gallery) -> Panel:
    """A figure does not scroll, so its caption says how many of the images it shows."""

    def showing(count: int) -> Panel:
        words = caption(gallery.caption, f"the first {count:,} shown")
        return replace(panel, picture=replace(gallery, rows=gallery.rows[:count], caption=words))

    def fitting(panel: Panel) -> int:
        return sum(isinstance(item, Photo) for item in items_of(gallery, picture_size(panel)))

    count = len(gallery.rows)
    return panel if fitting(panel) == count else showing(fitting(showing(count)))


def render(page: Page, panels: list[Panel], kind: str) -> Steps[bytes]:
    with drawing():
        canvas = Canvas(page.size, page.scale, page.theme)
    for index, panel in enumerate(panels):
        yield index / len(panels) / 2
        with drawing():
            draw_panel(canvas, panel)
    yield 0.5
    content = io.BytesIO()
    with drawing({"pdf.fonttype": _font_type(canvas)}):
        canvas.figure.savefig(
            content, format=kind, dpi=page.size.per_inch, transparent=page.transparent
        )
    return content.getvalue()


def _font_type(canvas: Canvas) -> int:
    """42 (TrueType), which journals ask for; or 3 if a font is not TrueType."""
    used = {family for text in canvas.figure.findobj(Text) for family in text.get_fontfamily()}
    return 42 if all(map(is_truetype, used)) else 3


def raster(page: Page, panels: Iterable[Panel]) -> Steps[Image.Image]:
    content = yield from render(page, list(panels), "rgba")
    return Image.frombytes("RGBA", page.size.pixels, content)
