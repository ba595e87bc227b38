"""Pages as PNG, SVG and PDF: a panel for each view or model, and the user's notes over them."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from kvis.core.errors import quoted
from kvis.core.files import save
from kvis.core.steps import Steps, within
from kvis.export.canvas import Canvas, outline_marked_text
from kvis.export.composing import make_panel
from kvis.export.files import FIGURES, suffix_among
from kvis.export.fonts import MATPLOTLIB, is_truetype, lacking
from kvis.export.grid import grid_panels
from kvis.export.notes import check_formulas, draw_notes
from kvis.export.page import Page
from kvis.export.panel import Panel, draw_panel, picture_size
from kvis.export.targets import Target

__all__ = ["Panel", "draw_panel", "make_panel", "picture_size"]  # all that a page is drawn with
# The user's own matplotlibrc could crop the figure or hand its text to TeX.
_STYLE: list[Any] = ["default", {"svg.fonttype": "none", "text.hinting": "no_hinting"}]


@contextmanager
def drawing(*more: dict[str, Any]) -> Iterator[None]:
    with MATPLOTLIB, matplotlib.style.context([*_STYLE, *more]):
        yield


def save_figure(page: Page, path: Path) -> Steps[str]:
    kind = suffix_among(FIGURES, path)[1:]
    canvas = yield from _drawn_page(page)
    notes = font_note(page, path), page.text_note(canvas.smallest_text)
    return (yield from save(path, _encoded(canvas, page, kind), " ".join(filter(None, notes))))


def font_note(page: Page, path: Path) -> str:
    """A warning if no font has some character of a name. An SVG uses its viewer's fonts."""
    data, edits, style = page.context.data, page.edits, page.style
    plane = page.context.plane if data.has_coordinates else None
    names = [*data.classes, *((*plane.axes, *plane.levels[0], *plane.levels[1]) if plane else ())]
    if edits:
        names += [*style.axis_names.values(), *style.class_names.values()]
        names += [edits.titles.get(page.view, ""), edits.captions.get(page.view, "")]
        names += [note.text for note in edits.notes if note.view in page.boxes]
    boxes = "" if path.suffix.lower() == ".svg" else lacking("".join(names))
    return boxes and f"No installed font has {quoted(boxes)}: install one, or export as SVG."


def figure_bytes(page: Page, suffix: str) -> Steps[bytes]:
    content = _encoded((yield from _drawn_page(page)), page, suffix[1:])
    yield 1
    return content


def _drawn_page(page: Page) -> Steps[Canvas]:
    check_formulas([n for n in page.edits.notes if n.view in page.boxes] if page.edits else ())
    panels = yield from within(make_panels(page), 0, 0.2)
    return (yield from within(draw_page(blank_canvas(page), page, panels), 0.2, 1))


def make_panels(page: Page) -> Steps[list[Panel]]:
    if page.cells:
        return (yield from grid_panels(page))
    panels: list[Panel] = []
    for view in page.boxes:
        yield len(panels) / len(page.boxes)
        panels.append(make_panel(page, view))
    return panels


def blank_canvas(page: Page) -> Canvas:
    with drawing():
        return Canvas(page.size, page.scale, page.theme)


def draw_panels(canvas: Canvas, panels: list[Panel]) -> Steps[list[Target]]:
    targets: list[Target] = []
    for panel in panels:
        yield len(targets) / len(panels)
        with drawing():
            targets.append(draw_panel(canvas, panel))
    return targets


def render(page: Page, panels: list[Panel], kind: str) -> Steps[bytes]:
    return _encoded((yield from draw_page(blank_canvas(page), page, panels)), page, kind)


def draw_page(canvas: Canvas, page: Page, panels: list[Panel]) -> Steps[Canvas]:
    """Its progress ends at a half: matplotlib paints only when the canvas is encoded."""
    targets = yield from within(draw_panels(canvas, panels), 0, 0.5)
    yield 0.5
    if page.edits:
        with drawing():
            draw_notes(canvas, page.edits.notes, targets, page.area)
    return canvas


def _encoded(canvas: Canvas, page: Page, kind: str) -> bytes:
    content = io.BytesIO()
    with drawing({"pdf.fonttype": font_type(canvas.figure)}):
        dpi = page.size.per_inch
        if kind == "pdf":
            outline_marked_text(canvas.figure)
        canvas.figure.savefig(content, format=kind, dpi=dpi, transparent=page.transparent)
    return content.getvalue()


def font_type(figure: Figure) -> int:
    """42 (TrueType), which journals ask for; or 3 if a font is not TrueType."""
    used = {family for text in figure.findobj(Text) for family in text.get_fontfamily()}
    return 42 if all(map(is_truetype, used)) else 3


def raster(page: Page, panels: Iterable[Panel]) -> Steps[Image.Image]:
    content = yield from render(page, list(panels), "rgba")
    return Image.frombytes("RGBA", page.size.pixels, content)
