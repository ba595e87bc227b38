"""A figure in few pixels, for the export dialog. Its notes are a layer that is quick to redraw."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.export.canvas import Canvas
from kvis.export.figure import blank_canvas, draw_panels, drawing, make_panels
from kvis.export.notes import Drawn, check_formulas, draw_notes
from kvis.export.page import Page
from kvis.export.targets import Target
from kvis.export.wording import usual_title
from kvis.plots.hiding import kinds_of
from kvis.plots.marks import Map
from kvis.project.figure import Note


@dataclass(frozen=True, eq=False)
class Preview:
    """The page without its notes, and what there is to edit in it."""

    page: Page
    width: int  # in pixels
    pixels: Array  # RGBA bytes
    targets: list[Target]
    usual_title: str
    usual_caption: str
    axes: list[str]  # their own names
    kinds: tuple[str, ...]  # of its marks, shown or hidden
    has_equal_axes: bool  # unless they are stretched
    text_note: str


@dataclass(frozen=True, eq=False)
class NoteLayer:
    notes: tuple[Note, ...]
    pixels: Array
    drawn: list[Drawn]
    fault: str  # about a formula


def preview(page: Page, width: int) -> Steps[Preview]:
    """It is the file's own drawing, at a lower resolution."""
    panels = yield from make_panels(page)
    canvas = blank_canvas(page)
    targets = yield from draw_panels(canvas, panels)
    yield None
    pictures, heading = [panel.picture for panel in panels], panels[0].heading or panels[0]
    has_equal_axes = (
        any(isinstance(each, Map) for each in pictures) and page.context.plane.equal_axes
    )
    return Preview(
        page,
        width,
        _pixels(canvas, width, is_clear=page.transparent),
        targets,
        usual_title(page),
        replace(heading, wording=None).caption,
        list(dict.fromkeys(name for panel in panels for name in panel.axes)),
        kinds_of(*pictures),
        has_equal_axes,
        page.text_note(canvas.smallest_text),
    )


def note_layer(under: Preview, notes: tuple[Note, ...]) -> NoteLayer:
    canvas, fault = blank_canvas(under.page), ""
    with drawing():
        drawn = draw_notes(canvas, notes, under.targets, under.page.area)
    try:
        check_formulas([note for note in notes if note.view in under.page.boxes])
    except KvisError as error:
        fault = str(error)
    return NoteLayer(notes, _pixels(canvas, under.width, is_clear=True), drawn, fault)


def _pixels(canvas: Canvas, width: int, *, is_clear: bool) -> Array:
    figure = canvas.figure
    figure.set_dpi(width / figure.get_figwidth())
    figure.patch.set_visible(not is_clear)
    with drawing():
        agg = FigureCanvasAgg(figure)
        agg.draw()
        return np.array(agg.buffer_rgba())
