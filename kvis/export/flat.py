"""Maps and other flat pictures on a sheet."""

from collections.abc import Iterable

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from kvis.core.palette import TONES, rgb, tone_table
from kvis.export.canvas import Canvas, Shape, polygon
from kvis.export.formula import outlines
from kvis.plots.graph import Graph
from kvis.plots.items import Heatmap, Item, Markers, Maths, Photo, Polygon, halos
from kvis.plots.markers import in_drawing_order, styles
from kvis.plots.marks import Field, Line, Map, Paint
from kvis.plots.text import Label


def draw_map(canvas: Canvas, picture: Map, size: tuple[float, float]) -> None:
    graph = Graph.within(size, picture.extent, picture.equal_axes)
    grid, labels = graph.map_axes(picture.axes)
    canvas.labels(labels)
    canvas.clip(graph.left, graph.top, graph.width, graph.height)
    if picture.field:
        canvas.shapes(_bands(canvas, picture.field, graph))
    canvas.lines([grid, *graph.in_pixels(picture.lines)])
    points = picture.points
    pixels = graph.to_pixels(points.places)
    seen = in_drawing_order(points, graph.holds(pixels, slack=10))
    draw_items(canvas, [item for overlay in picture.overlays for item in overlay(graph)])
    dots = Markers(pixels[seen], styles(points)[seen], points.radius, points.ids[seen])
    draw_items(canvas, [*halos(pixels[np.isin(points.ids, points.lit)]), dots])
    draw_items(canvas, [item for note in picture.notes for item in note(graph)])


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
                markers = canvas.points(item.styles, item.radius, item.pixels)
                canvas.shapes([shape for shapes in markers for shape in shapes])
            case Heatmap():
                canvas.image(item.box, item.colours(canvas.theme), item.smooth)
            case Photo():
                canvas.image(item.box, item.colours / 255, smooth=False)
            case Maths():
                parts = outlines(item.source)
                size = min(item.size, item.room / max(part[:, 0].max() for part in parts))
                paths = (polygon(part * size + (item.x, item.y)) for part in parts)
                canvas.shapes([Shape(Path.make_compound_path(*paths), fill(item.paint))])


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
