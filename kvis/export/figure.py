"""Pages as PNG, SVG and PDF: a panel for each view, with its title, caption and legend."""

import io
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.text import Text
from PIL import Image

from kvis.core.errors import quoted
from kvis.core.files import save
from kvis.core.steps import Steps, within
from kvis.export.canvas import Canvas, draw_items, draw_map, measure
from kvis.export.files import FIGURES, suffix_among
from kvis.export.fonts import MATPLOTLIB, is_truetype, lacking
from kvis.export.page import Page
from kvis.export.scene import draw_scene
from kvis.plots import PLOTS, items_of, legend
from kvis.plots.camera import Box, Camera, caption_at, filling_height
from kvis.plots.extent import Graph
from kvis.plots.geometry import scene_geometry
from kvis.plots.images.gallery import Gallery
from kvis.plots.items import Photo
from kvis.plots.markers import legend_parts
from kvis.plots.marks import Map, Picture, Scene
from kvis.plots.text import Label, caption

CAPTION_SIZE, CAPTION_ROW = 11, 15  # pixels
_TITLE_AND_LEGEND = 56  # pixels, if each takes one row
_TIE = "\N{NO-BREAK SPACE}"
# The user's own matplotlibrc could crop the figure or hand its text to TeX.
_STYLE: list[Any] = ["default", {"svg.fonttype": "none", "text.hinting": "no_hinting"}]
_TITLE_SIZE, _TITLE_ROW = 13, 32
_HINT_SIZE, _HINT_ROW = 13, 18


@dataclass(frozen=True)
class Panel:
    """One view on a page: a picture with its title, its camera and its place."""

    title: str
    picture: Picture
    size: tuple[float, float] = (720, 540)  # logical pixels, with the title and the legend
    camera: Camera = field(default_factory=Camera)
    lifted: float = 1.0
    corner: tuple[float, float] = (0, 0)
    caption_rows: int | None = None  # fixed in an animation, or the picture would jump

    def box_height(self, scene: Scene) -> float:
        """For the picture's usual room. Its real room depends on the caption, which gives this."""
        return filling_height(scene, (self.size[0], self.size[1] - _TITLE_AND_LEGEND))

    @property
    def caption(self) -> str:
        if isinstance(self.picture, Scene):
            return caption_at(self.picture, self.lifted, self.box_height(self.picture))
        return self.picture.caption

    @property
    def wrapped_caption(self) -> list[str]:
        width = max(10, int((self.size[0] - 20) / (0.56 * CAPTION_SIZE)))
        # Rows break between the caption's parts, unless a part is itself too long.
        parts = (p.replace(" ", _TIE) if len(p) < width else p for p in self.caption.split(" · "))
        text, most = " · ".join(parts), self.caption_rows
        rows = textwrap.wrap(text, width, max_lines=most, placeholder=" …", break_on_hyphens=False)
        return [row.replace(_TIE, " ").strip(" ·") for row in rows]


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
    plane = page.context.plane if data.has_coordinates else None
    names = *data.classes, *((*plane.axes, *plane.levels[0], *plane.levels[1]) if plane else ())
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
    title = plot.title_for(context.data.form)
    panel = Panel(title, picture, (width, height), camera, lifted, (left, top), caption_rows)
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
        dpi = page.size.per_inch
        if kind == "pdf":
            canvas.outline_marked_text()
        canvas.figure.savefig(content, format=kind, dpi=dpi, transparent=page.transparent)
    return content.getvalue()


def _font_type(canvas: Canvas) -> int:
    """42 (TrueType), which journals ask for; or 3 if a font is not TrueType."""
    used = {family for text in canvas.figure.findobj(Text) for family in text.get_fontfamily()}
    return 42 if all(map(is_truetype, used)) else 3


def raster(page: Page, panels: Iterable[Panel]) -> Steps[Image.Image]:
    content = yield from render(page, list(panels), "rgba")
    return Image.frombytes("RGBA", page.size.pixels, content)


def draw_panel(canvas: Canvas, panel: Panel) -> None:
    picture, size = panel.picture, picture_size(panel)
    captions, top = _caption(panel)
    canvas.move_to(*panel.corner)
    canvas.label(Label(12, 16, panel.title, _TITLE_SIZE, "ink", align="left", bold=True))
    draw_items(canvas, (replace(label, align="left") for label in captions))
    for entry, (left, row) in zip(picture.legend, _legend_spots(panel), strict=True):
        y = top + size[1] + (row + 0.5) * legend.ROW_HEIGHT
        canvas.shapes(canvas.markers(legend_parts(entry), np.array([(left + 9, y)]))[0])
        label = Label(left + legend.symbol_width(entry), y, entry.text, legend.TEXT_SIZE, "muted")
        canvas.label(replace(label, align="left"))

    corner = panel.corner[0], panel.corner[1] + top
    canvas.move_to(*corner)
    canvas.clip(0, 0, *size)
    if isinstance(picture, Map):
        draw_map(canvas, picture, size)
    elif isinstance(picture, Scene):
        box = Box.of(picture, panel.lifted, panel.box_height(picture))
        geometry = scene_geometry(picture, canvas.theme)
        draw_scene(canvas, geometry, box, box.projector(panel.camera, size))
    else:
        draw_items(canvas, items_of(picture, size))
    if picture.hint:
        canvas.move_to(*corner)
        rows = textwrap.wrap(picture.hint, max(10, int((size[0] - 20) / (0.56 * _HINT_SIZE))))
        for row, text in enumerate(rows):
            y = size[1] / 2 + (row - (len(rows) - 1) / 2) * _HINT_ROW
            canvas.label(Label(size[0] / 2, y, text, _HINT_SIZE, "muted"))


def picture_size(panel: Panel) -> tuple[float, float]:
    spots = _legend_spots(panel)
    below = 6 + (spots[-1][1] + 1 if spots else 0) * legend.ROW_HEIGHT
    return panel.size[0], max(1, panel.size[1] - _caption(panel)[1] - below)


def _caption(panel: Panel) -> tuple[list[Label], float]:
    """Its rows, and where the picture starts. It says what the picture leaves out, so it stays."""
    left = 24 + 1.16 * measure(panel.title, _TITLE_SIZE)
    fits = left + measure(panel.caption, CAPTION_SIZE) < panel.size[0] - 8
    if fits and panel.caption_rows is None:
        return [Label(left, 16.5, panel.caption, CAPTION_SIZE, "muted")], _TITLE_ROW
    rows = enumerate(panel.wrapped_caption)
    labels = [Label(12, 33 + n * CAPTION_ROW, row, CAPTION_SIZE, "muted") for n, row in rows]
    return labels, _TITLE_ROW + (panel.caption_rows or len(labels)) * CAPTION_ROW


def _legend_spots(panel: Panel) -> list[tuple[float, int]]:
    entries = panel.picture.legend
    return legend.flow(entries, panel.size[0], lambda text: measure(text, legend.TEXT_SIZE))
