"""Drawing the text, formulas and arrows that the user has placed on a figure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, quoted
from kvis.export.canvas import Canvas, draw_items, measure
from kvis.export.surround import wrapped
from kvis.export.targets import Target, pixels_of
from kvis.export.typesetting import authored_outlines
from kvis.plots.items import Box, Item, Maths, Polygon, Size
from kvis.plots.shapes import arrow, rounded
from kvis.plots.text import Label
from kvis.project.figure import Note

_TEXT_SIZE, _ROW, _FORMULA_SIZE = 12, 15, 15  # pixels
_WIDEST = 220  # pixels, of a row of text
_PADDING = np.array([4, 2])
_SHORT_OF_TIP = 4  # pixels, so that an arrow does not cover the marker that it points at


@dataclass(frozen=True, eq=False)
class Drawn:
    """Where a note is on the page, for the mouse to find it."""

    index: int
    box: Box  # of its text; a mere point for an arrow that has none
    tip: Array | None

    @property
    def middle(self) -> Array:
        return np.add(self.box[:2], np.divide(self.box[2:], 2))


def formula_of(note: Note) -> str:
    """Those who know TeX type the dollar signs by habit."""
    return note.text.strip().strip("$")


def check_formulas(notes: Sequence[Note]) -> None:
    for note in notes:
        if note.kind == "formula" and formula_of(note) and not authored_outlines(formula_of(note)):
            raise KvisError(
                f"The formula {quoted(note.text)} cannot be typeset. Check its braces and commands."
            )


def draw_notes(
    canvas: Canvas, notes: Sequence[Note], targets: Sequence[Target], area: Size
) -> list[Drawn]:
    """Those whose plots are among the targets. Text is kept on the page."""
    canvas.move_to(0, 0)
    canvas.dashes, drawn = {}, []
    for index, note in enumerate(notes):
        if not (pixels := pixels_of(note, targets)):
            continue
        middle, tip = pixels
        if (np.abs((middle if tip is None else tip) - np.divide(area, 2)) > area).any():
            continue  # what it is about is far out of view
        half, items = _lettering(note, middle, area)
        middle = _on_page(middle, half, area)
        box = (*(middle - half).tolist(), *(2 * half).tolist())
        if tip is not None:
            draw_items(canvas, _arrow(middle, half, tip))
        if items:
            draw_items(canvas, [Polygon(rounded(box, 3), "paper", 0.85), *items])
        drawn.append(Drawn(index, box, tip))
    return drawn


def _on_page(middle: Array, half: Array, area: Size) -> Array:
    return np.maximum(half, np.minimum(middle, area - half))


def _lettering(note: Note, middle: Array, area: Size) -> tuple[Array, list[Item]]:
    """Half the size of the note's text, and its items."""
    if note.kind == "formula" and (glyphs := authored_outlines(formula_of(note))):
        low, high = np.vstack(glyphs).min(axis=0), np.vstack(glyphs).max(axis=0)
        size = min(_FORMULA_SIZE, (area[0] - 8) / max(0.1, high[0] - low[0]))
        half = (high - low) * size / 2 + _PADDING + (0, 1)
        x, y = _on_page(middle, half, area) - (low + high) * size / 2
        return half, [Maths(x, y, formula_of(note), size, np.inf)]
    if not (rows := wrapped(note.text, min(_WIDEST, area[0] - 8), _TEXT_SIZE)):
        return np.zeros(2), []
    half = (
        np.array([max(measure(row, _TEXT_SIZE) for row in rows), len(rows) * _ROW]) / 2 + _PADDING
    )
    x, y = _on_page(middle, half, area)
    ys = y + (np.arange(len(rows)) - (len(rows) - 1) / 2) * _ROW
    paint = "alert" if note.kind == "formula" else "ink"  # the preview shows what it cannot set
    return half, [Label(x, at, row, _TEXT_SIZE, paint) for row, at in zip(rows, ys, strict=True)]


def _arrow(middle: Array, half: Array, tip: Array) -> list[Item]:
    """From the edge of the text. A pale copy under it parts it from the lines that it crosses."""
    way = tip - middle
    if (length := float(np.hypot(*way))) <= _SHORT_OF_TIP:
        return []
    share = float((half / np.abs(way).clip(min=1e-9)).min())
    start, end = middle + way * min(1, share), tip - way * _SHORT_OF_TIP / length
    if (end - start) @ way <= 0:
        return []
    return [*arrow(start, end, "paper", 3)[:1], *arrow(start, end, "ink", 1.5)]
