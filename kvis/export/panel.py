"""One view on a page, and drawing it with its title, caption and legend."""

import textwrap
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from kvis.export import monochrome, surround
from kvis.export.canvas import Canvas, draw_items
from kvis.export.scene import draw_scene
from kvis.export.surround import Surround, Words
from kvis.export.targets import Space, Target
from kvis.plots import items_of, legend
from kvis.plots.axes import lay_out_map
from kvis.plots.camera import Box, Camera, caption_at, filling_height
from kvis.plots.extent import Graph
from kvis.plots.geometry import scene_geometry
from kvis.plots.items import Axes, Item, Size
from kvis.plots.lifting import with_legend_at
from kvis.plots.markers import legend_parts
from kvis.plots.marks import Line, Map, Picture, Scene
from kvis.plots.text import TICK_SIZE, Label, caption, text_width

_TITLE_AND_LEGEND = 56  # pixels, if each takes one row
_OF_POINTS = "class", "held_out", "support", "bounded", "wrong"
_HINT_SIZE, _HINT_ROW = 13, 18


@dataclass(frozen=True)
class Panel:
    """A picture with its title, its camera and its place. A bare `Picture` is only a heading."""

    title: str
    picture: Picture
    size: Size = (720, 540)  # logical pixels, with the title and the legend
    camera: Camera = field(default_factory=Camera)
    lifted: float = 1.0
    corner: tuple[float, float] = (0, 0)
    caption_rows: int | None = None  # fixed in an animation, or the picture would jump
    keeps_spare: bool = False  # whether its legend has room for the entries of other frames
    # How its text is set: as on the screen, as a whole figure's, or as that of one of a grid.
    role: Literal["pane", "figure", "cell"] = "pane"
    beside: tuple[float, float] | None = None  # the widths of a picture and of the text beside it
    lead: str = ""  # said before the picture's own caption
    wording: str | None = None  # said in place of both
    graph: Graph | None = None  # of a map, if it is not to fill the picture
    shared: tuple[str, ...] = ()  # the sides whose ticks and names a neighbour shows
    marker_scale: float = 1.0
    line_scale: float = 1.0
    axes: tuple[str, ...] = ()  # their names before the user changed them
    view: str = ""
    index: int = 0  # in a grid
    heading: "Panel | None" = None  # of a page of several, which the first of them draws

    def box_height(self, scene: Scene) -> float:
        """For the picture's usual room. Its real room depends on the caption, which gives this."""
        if self.beside:
            return filling_height(scene, (self.beside[0], self.size[1] - 10))
        return filling_height(scene, (self.size[0], self.size[1] - _TITLE_AND_LEGEND))

    @property
    def own_caption(self) -> str:
        """What the picture says of itself, such as what it leaves out."""
        if isinstance(self.picture, Scene):
            return caption_at(self.picture, self.lifted, self.box_height(self.picture))
        return self.picture.caption

    @property
    def caption(self) -> str:
        if self.wording is not None:
            return self.wording
        stated = self.lead.split(", ")
        return caption(self.lead, *(p for p in self.own_caption.split(" · ") if p not in stated))

    @property
    def wrapped_caption(self) -> list[str]:
        return surround.caption_rows(self.words, self.size[0])

    @property
    def words(self) -> Words:
        picture = self.picture
        picture = with_legend_at(picture, self.lifted) if isinstance(picture, Scene) else picture
        spare = picture.spare_legend if self.keeps_spare else ()
        return Words(self.title, self.caption, picture.legend, self.caption_rows, spare)

    @cached_property
    def surround(self) -> Surround:
        if self.role == "cell":
            edge = 4 + surround.SCENE_OVERLAP / 2 * isinstance(self.picture, Scene)
            left, width = self.graph.box[::2] if self.graph else (edge, self.size[0] - 2 * edge)
            return surround.of_cell(self.words, self.size, left, width)
        if self.beside:
            return surround.beside(self.words, self.size, *self.beside)
        return (surround.above if self.role == "figure" else surround.of_pane)(
            self.words, self.size
        )


def picture_size(panel: Panel) -> Size:
    return panel.surround.box[2:]


def draw_panel(canvas: Canvas, panel: Panel) -> Target:
    """Returns where its plots are, for notes to be tied to."""
    if panel.heading:
        draw_panel(canvas, panel.heading)
    picture, (left, top, *_), size = panel.picture, panel.surround.box, picture_size(panel)
    canvas.move_to(*panel.corner)
    canvas.dashes = monochrome.dashes(picture.legend) if canvas.theme.is_monochrome else {}
    draw_items(canvas, panel.surround.labels)
    for key in panel.surround.keys:
        _draw_key(canvas, panel, key)

    corner = panel.corner[0] + left, panel.corner[1] + top
    target = Target(panel.view, panel.index, (*panel.corner, *panel.size), corner)
    if type(picture) is Picture:
        return target
    canvas.move_to(*corner)
    canvas.clip(0, 0, *size)
    with canvas.marks_scaled(panel.marker_scale, panel.line_scale):
        if isinstance(picture, Scene):
            target = replace(target, space=_draw_space(canvas, panel, picture))
        else:
            items = (
                _map_items(panel, picture) if isinstance(picture, Map) else items_of(picture, size)
            )
            draw_items(canvas, items)
            target = target.with_plots(items)
    if picture.hint:
        canvas.move_to(*corner)
        rows = textwrap.wrap(picture.hint, max(10, int((size[0] - 20) / (0.56 * _HINT_SIZE))))
        for row, text in enumerate(rows):
            y = size[1] / 2 + (row - (len(rows) - 1) / 2) * _HINT_ROW
            canvas.label(Label(size[0] / 2, y, text, _HINT_SIZE, "muted"))
    return target


def _draw_key(canvas: Canvas, panel: Panel, key: surround.Key) -> None:
    (entry, left, y), picture = key, panel.picture
    middle = np.array([(left + 9, y)])
    has_regions = "shading" in picture.kinds and "shading" not in picture.hidden
    if entry.symbol == "class" and canvas.theme.is_monochrome and has_regions:
        canvas.swatch((left + 1, y - 7, 16, 14), int(entry.paint))
    if entry.symbol == "line" and entry.paint in canvas.dashes:
        canvas.line(Line(np.add(middle, ((-8, 0), (8, 0))), entry.paint, 1.6))
    else:
        # A sample of a marker follows the markers' size, as far as it stays clear and fits its row.
        scale = min(1.2, max(0.78, panel.marker_scale)) if entry.symbol in _OF_POINTS else 1
        with canvas.marks_scaled(scale, 1):
            canvas.shapes(canvas.markers(legend_parts(entry), middle)[0])
    x = left + legend.symbol_width(entry)
    canvas.label(Label(x, y, entry.text, legend.TEXT_SIZE, "muted", align="left"))


def _draw_space(canvas: Canvas, panel: Panel, scene: Scene) -> Space:
    box = Box.of(scene, panel.lifted, panel.box_height(scene))
    shown = monochrome.hatched(scene) if canvas.theme.is_monochrome else scene
    geometry = scene_geometry(shown, canvas.theme)
    projector = box.projector(panel.camera, picture_size(panel))
    draw_scene(canvas, geometry, box, projector)
    return Space(geometry, box, projector)


def _map_items(panel: Panel, picture: Map) -> list[Item]:
    plane = picture.extent, picture.equal_axes, picture.levels[1]
    graph = panel.graph or Graph.within(picture_size(panel), *plane)

    def is_shared(name: Label) -> bool:
        side = (
            "left" if name.x < graph.left else "bottom" if name.y > graph.top + graph.height else ""
        )
        return side in panel.shared

    def is_clear(x: float, text: str) -> bool:
        """Of the numbers under the plots beside it."""
        inside = min(x - graph.extent.left, graph.extent.right - x) / graph.extent.size[0]
        return bool(inside * graph.width + 3 >= text_width(text, TICK_SIZE) / 2)

    items: list[Item] = []
    for item in lay_out_map(picture, graph):
        if isinstance(item, Axes):
            ticks = {side: at for side, at in item.ticks.items() if side not in panel.shared}
            if panel.role == "cell" and "bottom" in ticks:
                ticks["bottom"] = [tick for tick in ticks["bottom"] if is_clear(*tick)]
            items.append(replace(item, ticks=ticks))
        elif not (isinstance(item, Label) and is_shared(item)):
            items.append(item)
    return items
