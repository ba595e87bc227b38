"""The items of 2D pictures on a matplotlib canvas."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from kvis.core.palette import TONES, rgb, tone_table
from kvis.export.canvas import Canvas, Shape, polygon, polygons
from kvis.export.formula import outlines
from kvis.plots.axes import lay_out_map
from kvis.plots.graph import Graph
from kvis.plots.items import (
    Annotations,
    Axes,
    Heatmap,
    Item,
    Markers,
    Maths,
    Photo,
    Polygon,
    corners,
)
from kvis.plots.marks import Field, Line, Map, Paint
from kvis.plots.text import TICK_GAP, Label


def draw_map(canvas: Canvas, picture: Map, size: tuple[float, float]) -> None:
    draw_items(canvas, lay_out_map(picture, Graph.within(size, picture.extent, picture.equal_axes)))


def draw_items(canvas: Canvas, items: Iterable[Item]) -> None:
    def fill(paint: Paint, opacity: float = 1.0) -> tuple[float, ...]:
        return (*rgb(canvas.theme.colour(paint)), opacity)

    for item in items:
        match item:
            case Line():
                canvas.lines([item])
            case Label():
                canvas.labels([item])
            case Polygon():
                canvas.shapes([Shape(polygon(item.outline), fill(item.paint, item.opacity))])
            case Markers():
                markers = canvas.points(item.styles, item.radius, item.places)
                canvas.shapes([shape for shapes in markers for shape in shapes])
            case Axes():
                canvas.labels(_tick_labels(item))
                with canvas.clipped(item.graph.box if item.clips else None):
                    _draw_marks(canvas, item)
            case Heatmap(is_table=True):
                canvas.shapes(_cells(canvas, item))
            case Heatmap():
                canvas.image(item.box, item.colours(canvas.theme), item.smooth)
            case Photo():
                canvas.image(item.box, item.colours, smooth=False)
            case Maths():
                parts = outlines(item.source)
                size = min(item.size, item.room / max(part[:, 0].max() for part in parts))
                paths = (polygon(part * size + (item.x, item.y)) for part in parts)
                canvas.shapes([Shape(Path.make_compound_path(*paths), fill(item.paint))])


def _draw_marks(canvas: Canvas, axes: Axes) -> None:
    to_pixels = axes.graph.to_pixels
    for mark in axes.marks:
        match mark:
            case Field():
                canvas.shapes(_bands(canvas, mark, axes.graph))
            case Line() | Markers():
                draw_items(canvas, [replace(mark, places=to_pixels(mark.places))])
            case Polygon():
                draw_items(canvas, [replace(mark, outline=to_pixels(mark.outline))])
            case Heatmap():
                start, end = to_pixels(corners(mark.box)[[0, 2]])
                draw_items(canvas, [replace(mark, box=(*start, *(end - start)))])
            case Annotations():
                draw_items(canvas, mark.items)


def _tick_labels(axes: Axes) -> Iterator[Label]:
    (left, top, _, height), look = axes.graph.box, (axes.tick_size, axes.tick_paint)
    gap = TICK_GAP + axes.tick_size / 2
    for side, ticks in axes.ticks.items():
        for value, text in ticks:
            x, y = axes.graph.to_pixels(np.array([value, value]))
            if side == "left":
                yield Label(left - TICK_GAP, y, text, *look, align="right")
            else:
                yield Label(x, top - gap if side == "top" else top + height + gap, text, *look)


def _cells(canvas: Canvas, table: Heatmap) -> list[Shape]:
    size = np.divide(table.box[2:], table.values.shape[::-1])
    steps = np.array([*np.ndindex(table.values.shape)])[:, None, ::-1]
    cells = polygons((corners((0, 0, 1, 1))[:4] + steps) * size + table.box[:2])
    colours = table.colours(canvas.theme).reshape(-1, 3) / 255
    return [Shape(cell, (*colour, 1)) for cell, colour in zip(cells, colours, strict=True)]


def _bands(canvas: Canvas, field: Field, graph: Graph) -> list[Shape]:
    """The field as vectors. Each stronger band lies on top of the weaker, so no seams show."""
    winners, steps = np.divmod(field.tones, TONES)
    xs, ys = field.extent.grid(*field.tones.shape[::-1])
    shapes = []
    for label in np.unique(winners):
        own = np.where(winners == label, steps, -1)
        contours = contour_generator(xs, ys, own, fill_type="ChunkCombinedCode")
        for step in range(0, own.max() + 1, 2):
            [places], [codes] = contours.filled(step - 0.5, TONES)[:2]
            colour = tone_table(canvas.theme)[label * TONES + step]
            outline = Path(graph.to_pixels(np.asarray(places)), np.asarray(codes))
            shapes.append(Shape(outline, (*colour, 1)))
    return shapes
