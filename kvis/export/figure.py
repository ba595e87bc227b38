"""One view as a figure: its title, caption, picture and legend."""

import io
import textwrap
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np

from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.core.palette import Theme
from kvis.export.flat import draw_charts, draw_map
from kvis.export.sheet import PIXELS_PER_INCH, Sheet, measure
from kvis.export.shot import FORMATS, Shot
from kvis.export.solid import draw_stage
from kvis.lab.jobs import Steps
from kvis.plots import legend
from kvis.plots.markers import legend_parts
from kvis.plots.marks import Charts, Map, Scene
from kvis.plots.staging import stage
from kvis.plots.text import Label

# The user's own matplotlibrc could crop the figure or hand its text to TeX.
_STYLE: list[Any] = ["default", {"svg.fonttype": "none", "pdf.fonttype": 42}]
_CAPTION_SIZE, _CAPTION_ROW = 11, 15


def save_figure(shot: Shot, path: Path, theme: Theme, scale: float = 1) -> Steps[Path]:
    """The suffix picks the format. A PNG has `scale` pixels for each logical one."""
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise KvisError(f"Cannot export {path.name}: end its name in {', '.join(FORMATS)}.")
    yield None
    with matplotlib.style.context(_STYLE):
        sheet = Sheet(shot.size, theme)
        draw_shot(sheet, shot)
    yield None
    content = io.BytesIO()
    with matplotlib.style.context(_STYLE):
        sheet.figure.savefig(content, format=suffix[1:], dpi=PIXELS_PER_INCH * scale)
    yield None
    write_atomically(path, content.getvalue())
    return path


def draw_shot(sheet: Sheet, shot: Shot) -> None:
    picture, (width, height) = shot.picture, shot.size
    top, bottom = _heading(sheet, shot), _legend(sheet, shot)
    size = width, max(1, height - top - bottom)
    sheet.move_to(0, top)
    sheet.clip(0, 0, *size)
    if isinstance(picture, Map):
        draw_map(sheet, picture, size)
    elif isinstance(picture, Charts):
        draw_charts(sheet, picture, size)
    elif isinstance(picture, Scene):
        staged = stage(picture, sheet.theme, shot.lifted)
        draw_stage(sheet, staged, shot.camera.lens(staged.half, size))
    if picture.hint:
        sheet.move_to(0, top)
        sheet.labels([Label(width / 2, size[1] / 2, picture.hint, 13, "muted")])


def _heading(sheet: Sheet, shot: Shot) -> float:
    """Returns its height. The caption is kept, because it says what the picture leaves out."""
    sheet.labels([Label(12, 16, shot.title, 13, "ink")], "left", bold=True)
    caption = shot.picture.caption
    left = 24 + 1.16 * measure(shot.title, 13)
    if left + measure(caption, _CAPTION_SIZE) < shot.size[0] - 8:
        sheet.labels([Label(left, 16.5, caption, _CAPTION_SIZE, "muted")], "left")
        return 32
    rows = textwrap.wrap(caption, max(10, int((shot.size[0] - 20) / (0.56 * _CAPTION_SIZE))))
    for index, row in enumerate(rows):
        sheet.labels([Label(12, 33 + index * _CAPTION_ROW, row, _CAPTION_SIZE, "muted")], "left")
    return 32 + len(rows) * _CAPTION_ROW


def _legend(sheet: Sheet, shot: Shot) -> float:
    """Returns its height."""
    entries = shot.picture.legend
    spots = legend.flow(entries, shot.size[0], lambda text: measure(text, legend.TEXT_SIZE))
    height = 6 + (spots[-1][1] + 1 if spots else 0) * legend.ROW_HEIGHT
    for entry, (left, row) in zip(entries, spots, strict=True):
        y = shot.size[1] - height + (row + 0.5) * legend.ROW_HEIGHT
        sheet.shapes(sheet.marker(legend_parts(entry), np.array([left + 9, y])))
        label = Label(left + legend.SYMBOL_WIDTH, y, entry.text, legend.TEXT_SIZE, "muted")
        sheet.labels([label], "left")
    return height
