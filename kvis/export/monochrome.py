"""What takes the place of colour in black and white: outlines, hatching and dashes.

The first two classes differ in their grey. Each further class has a hatching of its own too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.core.palette import NO_CLASS, TONES, Theme, rgb
from kvis.plots.items import Box, Heatmap
from kvis.plots.markers import Part
from kvis.plots.marks import LegendEntry, Line, Paint, Scene, segments

Dashes = tuple[float, ...]  # lengths of ink and gap, in line widths
_DASHES: tuple[Dashes, ...] = (), (1, 1.6), (5, 1.6), (5, 1.4, 1, 1.4), (2.4, 2.4), (8, 2, 1, 2)
# The directions of each hatching's lines, as steps right and up.
_WAYS = ((1, 1),), ((1, -1),), ((1, 0),), ((0, 1),), ((1, 1), (1, -1)), ((1, 0), (0, 1))
_SPACING = 5.5  # pixels between the lines of the first hatchings; later ones are wider
_FIRST_HATCHED = 2
_DARK = 0.35  # ink does not show on a grey below this


def hatching(label: int) -> tuple[Sequence[tuple[int, int]], float]:
    """The directions of its lines, and how much further apart they are than the closest."""
    if not _FIRST_HATCHED <= label < NO_CLASS:
        return (), 1
    turn, index = divmod(label - _FIRST_HATCHED, len(_WAYS))
    return _WAYS[index], (1 + 0.7 * (turn % 4)) * len(_WAYS[index]) ** 0.5


def hatch_lines(label: int, box: Box) -> Array:
    """Pixels (lines, 2, 2) that cover the box; none for a class without hatching."""
    ways, wider = hatching(label)
    middle, reach = np.add(box[:2], np.divide(box[2:], 2)), np.hypot(*box[2:]) / 2
    count, lines = int(reach / (_SPACING * wider)), [np.empty((0, 2, 2))]
    for right, up in ways:
        along = np.array([right, -up]) / np.hypot(right, up)
        shifts = np.outer(np.arange(-count, count + 1) * _SPACING * wider, along[::-1] * (1, -1))
        lines.append((middle + shifts)[:, None] + np.outer((-reach, reach), along))
    return np.vstack(lines)


def hatched(scene: Scene) -> Scene:
    """With the hatching of each class as lines along its sheet or surface."""
    if "shading" in scene.hidden:
        return scene
    if surface := scene.surface:
        labels, grids = surface.labels, (surface.places, surface.flat, *surface.via)
    elif scene.height_field:
        heights, field = scene.height_field.heights, scene.height_field.field
        ground = grid_points(*field.extent.grid(*heights.shape[::-1])).reshape(*heights.shape, 2)
        labels, grids = field.tones // TONES, (np.dstack([ground, heights]),)
    else:
        return scene
    lines = []
    for label in np.unique(labels).tolist():
        for starts, ends in _neighbours(labels, label):
            places, *earlier = (segments(grid[starts], grid[ends]) for grid in grids)
            flat, via = (earlier[0], tuple(earlier[1:])) if earlier else (None, ())
            lines.append(Line(places, "muted", 0.5, opacity=0.7, flat=flat, via=via))
    return replace(scene, lines=(*lines, *scene.lines))


def _neighbours(labels: Array, label: int) -> Iterator[tuple[tuple[Array, ...], ...]]:
    """For each direction of a class's hatching, the indices of the nodes that its lines join."""
    (ways, wider), (rows, columns) = hatching(label), np.nonzero(labels == label)
    every = max(2, round(wider * max(labels.shape) / 24))
    for right, up in ways:
        on = (rows * right - columns * up) % every == 0
        on &= (rows + up >= 0) & (rows + up < len(labels)) & (columns + right < labels.shape[1])
        row, column = rows[on], columns[on]
        same = labels[row + up, column + right] == label
        yield (row[same], column[same]), (row[same] + up, column[same] + right)


def dashes(entries: Iterable[LegendEntry]) -> dict[Paint, Dashes]:
    """For the paints of a legend's curves, if only their colours would tell them apart."""
    curves = (e.paint for e in entries if e.symbol == "line" and not e.kind)
    paints = list(dict.fromkeys(curves))
    patterns = zip(sorted(paints, key=lambda paint: paint != "ink"), cycle(_DASHES))
    return {paint: pattern for paint, pattern in patterns if pattern}


def outlined(marker: Sequence[Part], theme: Theme) -> Iterator[Part]:
    """A pale or hollow marker gets an edge of ink, and a dark one a cross of paper."""
    body = marker[0] if marker and marker[0].fill is not None else None
    if not body or "paper" not in (body.fill, body.edge):  # a line, an area or a scale
        yield from marker
        return
    is_dark = rgb(theme.colour(body.fill or 0))[0] < _DARK
    yield body if is_dark else replace(body, edge="ink", width=max(0.6, 0.6 * body.width))
    for part in marker[1:]:
        if len(part.outline) == 2 and is_dark:  # an arm of the cross
            yield replace(part, outline=0.6 * part.outline, edge="paper", width=0.5 * part.width)
        else:
            yield part


def heat(heatmap: Heatmap, theme: Theme) -> Array:
    """RGB bytes. Greys from white cannot show a sign, so with both, zero is a middle grey."""
    values = np.nan_to_num(heatmap.values).clip(-1, 1)
    if not theme.is_monochrome:
        return heatmap.colours(theme)
    if heatmap.is_table:  # its numbers are written on it, and must show
        greys = 1 - 0.5 * np.abs(values)
    elif values.min(initial=0) > -0.02:
        greys = 1 - 0.92 * values.clip(min=0)
    else:
        greys = 0.62 - values * np.where(values < 0, 0.38, 0.56)
    return np.round(255 * np.dstack([greys] * 3)).astype(np.uint8)
