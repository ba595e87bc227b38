"""A row or grid of panels: one view of several models, with one heading and one legend."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.export import surround
from kvis.export.composing import finished, first_picture, map_picture, view_context
from kvis.export.fitting import BELOW, GAP, RIGHT, Plots, with_best_side
from kvis.export.grid_text import cell_words
from kvis.export.page import Page
from kvis.export.panel import Panel, picture_size
from kvis.export.wording import own_caption_of, title_of
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.items import Size
from kvis.plots.marks import Charts, Map, Picture, Scene

_SHAPE = 1.2  # that suits a panel, as its width against its height
_MOST_SQUEEZE = 5  # a scale is shared unless a panel would use less of it than 1 in this many
_LEAST_PLOT, _LEAST_PICTURE = 36, 70  # pixels, of a side; without and with the ticks
_OWN_SCALES = "each panel has its own scale"


def grid_panels(page: Page) -> Steps[list[Panel]]:
    contexts, pictures = [view_context(page, cell.context) for cell in page.cells], list[Picture]()
    for context in contexts:
        yield len(pictures) / len(contexts) / 2
        pictures.append(first_picture(page, page.view, context))
    pictures, is_shared = _on_one_scale(pictures)
    camera, lifted = page.layout.camera(page.view), page.layout.lifted
    panels = [
        Panel(
            cell.heading, picture, page.area, camera, lifted, role="cell", view=page.view, index=n
        )
        for n, (cell, picture) in enumerate(zip(page.cells, pictures, strict=True))
    ]
    laid_out = _maps if isinstance(pictures[0], Map) else _others
    note = "" if is_shared else _OWN_SCALES
    heading, panels = yield from laid_out(page, panels, contexts, note)
    panels = [finished(page, panel) for panel in panels]
    scale = min(panel.marker_scale for panel in panels)
    heading = replace(heading, marker_scale=scale)
    return [
        replace(panel, marker_scale=scale, heading=None if panel.index else heading)
        for panel in panels
    ]


def _worded(page: Page, panels: list[Panel], note: str) -> tuple[Panel, list[Panel]]:
    """The heading says what is true of all panels, and each says the rest itself."""
    common, own = cell_words(page.cells, [panel.own_caption for panel in panels], page.view, note)
    pictures = [panel.picture for panel in panels]
    entries = tuple(dict.fromkeys(entry for picture in pictures for entry in picture.legend))
    kinds = frozenset().union(*(picture.kinds for picture in pictures))
    picture = Picture(caption=common, legend=entries, kinds=kinds, hidden=pictures[0].hidden)
    heading = Panel(title_of(page), picture, page.area, role="figure", wording=own_caption_of(page))
    own = [""] * len(own) if "caption" in picture.hidden else own
    return heading, [replace(p, wording=words) for p, words in zip(panels, own, strict=True)]


def _shapes(page: Page) -> list[tuple[int, int]]:
    """The columns and rows to choose from. The values of one setting may wrap."""
    assert page.edits
    count, variations = len(page.cells), page.edits.panels
    if len(variations) == 2:
        return [(len(variations[0].values), len(variations[1].values))]
    rows = sorted({ceil(count / columns) for columns in range(1, count + 1)})
    return [(ceil(count / each), each) for each in rows]


def _fullness(count: int, shape: tuple[int, int]) -> float:
    """A last row with a gap in it must make the panels much larger to be worth it."""
    return (count / (shape[0] * shape[1])) ** 2


def _caption_rows(panels: Sequence[Panel], width: float) -> int:
    return max(len(surround.cell_rows(panel.caption, width)) for panel in panels)


def _check_room(page: Page, share: float) -> None:
    """`share` is a panel's size, against the least that shows anything."""
    if share < 1:
        raise KvisError(
            f"{len(page.cells)} panels do not fit on this page with their text. Choose a larger "
            "size, smaller text or fewer panels, or hide the caption or the legend."
        )


def _maps(
    page: Page, panels: list[Panel], contexts: list[PlotContext], note: str
) -> Steps[tuple[Panel, list[Panel]]]:
    plain, panels = _worded(page, panels, note)
    maps = [panel.picture for panel in panels if isinstance(panel.picture, Map)]
    extent = Extent(*_union([np.reshape(each.extent, (2, 2)) for each in maps]).ravel().tolist())

    def arranged(shape: tuple[int, int]) -> tuple[float, Panel, Plots, int]:
        rows = 1
        for _ in range(4):  # longer headings make the plots narrower, and so take more rows
            plots = Plots(
                extent, maps[0].equal_axes, maps[0].levels[1], *shape, surround.cell_head(rows)
            )
            heading = with_best_side(plain, plots.merit, plots.width)
            needed = _caption_rows(panels, plots.graph(picture_size(heading)).width)
            if needed == rows or 0 < needed < rows:
                break
            rows = needed
        merit = plots.merit(picture_size(heading)) * _fullness(len(panels), shape)
        return merit, heading, plots, rows

    _, heading, plots, rows = max(map(arranged, _shapes(page)), key=lambda found: found[0])
    first, (left, top, *_) = plots.graph(picture_size(heading)), heading.surround.box
    _check_room(page, min(first.width, first.height) / _LEAST_PLOT)
    if not heading.beside:  # the legend stays near the plots, whatever room is left
        spare = first.top - plots.head - 2
        heading = replace(heading, size=(heading.size[0], heading.size[1] - 0.7 * spare))
    graph = replace(first, left=first.gutter, top=0)
    size = first.gutter + first.width + RIGHT, plots.head + first.height + BELOW
    for index, (panel, context) in enumerate(zip(panels, contexts, strict=True)):
        yield 0.5 + index / len(panels) / 2
        row, column = divmod(index, plots.columns)
        x = left + first.left - first.gutter + column * (first.width + GAP)
        y = top + first.top - plots.head + row * (first.height + plots.head + GAP)
        shared = ("left",) * bool(column) + ("bottom",) * (index + plots.columns < len(panels))
        picture = map_picture(page, page.view, context, first.extent)
        panel = replace(panel, picture=picture, size=size, corner=(x, y), caption_rows=rows)
        panels[index] = replace(panel, graph=graph, shared=shared)
    return heading, panels


def _others(
    page: Page, panels: list[Panel], contexts: list[PlotContext], note: str
) -> Steps[tuple[Panel, list[Panel]]]:
    """Each has its own ticks. A scene's caption depends on its shape, so that is settled first."""
    yield 0.5
    room = picture_size(_worded(page, panels, note)[0])
    overlap = surround.SCENE_OVERLAP if isinstance(panels[0].picture, Scene) else 0

    def size_of(shape: tuple[int, int]) -> Size:
        width, height = (room[0] - overlap) / shape[0] + overlap, room[1] / shape[1]
        return width, min(height, 1.3 * width)

    def merit(shape: tuple[int, int]) -> float:
        width, height = size_of(shape)
        return min(width, _SHAPE * (height - 34)) ** 2 * _fullness(len(panels), shape)

    columns, rows = shape = max(_shapes(page), key=merit)
    width, height = size = size_of(shape)
    heading, panels = _worded(page, [replace(panel, size=size) for panel in panels], note)
    left, top, _, whole = heading.surround.box
    top += max(0, whole - rows * height) / 2
    step, count = min(height, whole / rows), _caption_rows(panels, width - overlap - 8)
    _check_room(page, min(width, step - surround.cell_head(count)) / _LEAST_PICTURE)
    places = (divmod(index, columns) for index in range(len(panels)))
    corners = [(left + column * (width - overlap), top + row * step) for row, column in places]
    return heading, [
        replace(panel, corner=corner, caption_rows=count)
        for panel, corner in zip(panels, corners, strict=True)
    ]


def _on_one_scale(pictures: list[Picture]) -> tuple[list[Picture], bool]:
    """Scenes and charts get the same ranges, unless that would flatten one of them."""
    drawn = [picture for picture in pictures if not picture.hint]
    if scenes := [picture for picture in drawn if isinstance(picture, Scene)]:
        ranges = [scene.bounds for scene in scenes]
        if len({(scene.axes, scene.upright) for scene in scenes}) > 1 or not _are_alike(ranges):
            return pictures, False
        return [replace(p, bounds=_union(ranges)) if p in scenes else p for p in pictures], True
    if charts := [picture for picture in drawn if isinstance(picture, Charts)]:
        if len({(each.across, *(chart.title for chart in each.charts)) for each in charts}) > 1:
            return pictures, False
        ranges = [np.reshape([chart.extent for chart in each.charts], (-1, 2)) for each in charts]
        if not _are_alike(ranges):
            return pictures, False
        extents = [Extent(*ends) for ends in _union(ranges).reshape(-1, 4).tolist()]
        return [_with_extents(p, extents) if p in charts else p for p in pictures], True
    return pictures, True


def _with_extents(picture: Picture, extents: list[Extent]) -> Picture:
    assert isinstance(picture, Charts)
    pairs = zip(picture.charts, extents, strict=True)
    return replace(picture, charts=tuple(replace(chart, extent=extent) for chart, extent in pairs))


def _union(ranges: Sequence[np.ndarray]) -> np.ndarray:
    """Of arrays (axes, 2) of lower and upper ends."""
    ends = np.array(ranges)
    return np.column_stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)])


def _are_alike(ranges: Sequence[np.ndarray]) -> bool:
    return bool((np.ptp(ranges, axis=2) * _MOST_SQUEEZE >= np.ptp(_union(ranges), axis=1)).all())
