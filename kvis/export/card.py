"""One view on a sheet: its title, caption, picture and legend."""

from dataclasses import replace

import numpy as np

from kvis.export.flat import draw_items, draw_map
from kvis.export.sheet import Sheet, measure
from kvis.export.shot import CAPTION_ROW, CAPTION_SIZE, Shot
from kvis.export.solid import draw_stage
from kvis.plots import legend
from kvis.plots.flat import items_of
from kvis.plots.markers import legend_parts
from kvis.plots.marks import Map, Scene
from kvis.plots.staging import stage
from kvis.plots.text import Label

_TITLE_SIZE, _TITLE_ROW = 13, 32


def draw_shot(sheet: Sheet, shot: Shot) -> None:
    picture, size = shot.picture, picture_size(shot)
    captions, top = _caption(shot)
    sheet.move_to(*shot.corner)
    sheet.labels([Label(12, 16, shot.title, _TITLE_SIZE, "ink", align="left", bold=True)])
    sheet.labels(replace(label, align="left") for label in captions)
    for entry, (left, row) in zip(picture.legend, _legend_spots(shot), strict=True):
        y = top + size[1] + (row + 0.5) * legend.ROW_HEIGHT
        sheet.shapes(sheet.markers(legend_parts(entry), np.array([(left + 9, y)]))[0])
        label = Label(left + legend.SYMBOL_WIDTH, y, entry.text, legend.TEXT_SIZE, "muted")
        sheet.labels([replace(label, align="left")])

    corner = shot.corner[0], shot.corner[1] + top
    sheet.move_to(*corner)
    sheet.clip(0, 0, *size)
    if isinstance(picture, Map):
        draw_map(sheet, picture, size)
    elif isinstance(picture, Scene):
        staged = stage(picture, sheet.theme, shot.lifted)
        draw_stage(sheet, staged, staged.lens(shot.camera, size))
    else:
        draw_items(sheet, items_of(picture, size))
    if picture.hint:
        sheet.move_to(*corner)
        sheet.labels([Label(size[0] / 2, size[1] / 2, picture.hint, 13, "muted")])


def picture_size(shot: Shot) -> tuple[float, float]:
    spots = _legend_spots(shot)
    below = 6 + (spots[-1][1] + 1 if spots else 0) * legend.ROW_HEIGHT
    return shot.size[0], max(1, shot.size[1] - _caption(shot)[1] - below)


def _caption(shot: Shot) -> tuple[list[Label], float]:
    """Its rows, and where the picture starts. It says what the picture leaves out, so it stays."""
    left = 24 + 1.16 * measure(shot.title, _TITLE_SIZE)
    fits = left + measure(shot.caption, CAPTION_SIZE) < shot.size[0] - 8
    if fits and shot.caption_rows is None:
        return [Label(left, 16.5, shot.caption, CAPTION_SIZE, "muted")], _TITLE_ROW
    rows = enumerate(shot.wrapped_caption)
    labels = [Label(12, 33 + n * CAPTION_ROW, row, CAPTION_SIZE, "muted") for n, row in rows]
    return labels, _TITLE_ROW + (shot.caption_rows or len(labels)) * CAPTION_ROW


def _legend_spots(shot: Shot) -> list[tuple[float, int]]:
    entries = shot.picture.legend
    return legend.flow(entries, shot.size[0], lambda text: measure(text, legend.TEXT_SIZE))
