"""One view on a page: its title, caption, picture and legend."""

from dataclasses import replace

import numpy as np

from kvis.export.canvas import Canvas, measure
from kvis.export.flat import draw_items, draw_map
from kvis.export.panel import CAPTION_ROW, CAPTION_SIZE, Panel
from kvis.export.scene import draw_scene
from kvis.plots import legend
from kvis.plots.box import Box
from kvis.plots.flat import items_of
from kvis.plots.geometry import scene_geometry
from kvis.plots.markers import legend_parts
from kvis.plots.marks import Map, Scene
from kvis.plots.text import Label

_TITLE_SIZE, _TITLE_ROW = 13, 32


def draw_panel(canvas: Canvas, panel: Panel) -> None:
    picture, size = panel.picture, picture_size(panel)
    captions, top = _caption(panel)
    canvas.move_to(*panel.corner)
    canvas.labels([Label(12, 16, panel.title, _TITLE_SIZE, "ink", align="left", bold=True)])
    canvas.labels(replace(label, align="left") for label in captions)
    for entry, (left, row) in zip(picture.legend, _legend_spots(panel), strict=True):
        y = top + size[1] + (row + 0.5) * legend.ROW_HEIGHT
        canvas.shapes(canvas.markers(legend_parts(entry), np.array([(left + 9, y)]))[0])
        label = Label(left + legend.SYMBOL_WIDTH, y, entry.text, legend.TEXT_SIZE, "muted")
        canvas.labels([replace(label, align="left")])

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
        canvas.labels([Label(size[0] / 2, size[1] / 2, picture.hint, 13, "muted")])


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
