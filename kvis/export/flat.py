"""Maps and other flat pictures on a sheet."""

from collections.abc import Iterable

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from kvis.core.palette import TONES, rgb, tone_table
from kvis.export.formula import outlines
from kvis.export.sheet import Shape, Sheet, polygon
from kvis.plots.canvas import Blot, Dots, Item, Maths, Photo, Tile, halos
from kvis.plots.graph import Graph
from kvis.plots.markers import in_drawing_order, styles
from kvis.plots.marks import Field, Line, Map, Paint
from kvis.plots.text import Label


def draw_map(sheet: Sheet, picture: Map, size: tuple[float, float]) -> None:
    graph = Graph.within(size, picture.extent, picture.equal_axes)
    grid, labels = graph.map_axes(picture.axes)
    sheet.labels(labels)
    sheet.clip(graph.left, graph.top, graph.width, graph.height)
    if picture.field:
        sheet.shapes(_bands(sheet, picture.field, graph))
    sheet.lines([grid, *graph.in_pixels(picture.lines)])
    points = picture.points
    pixels = graph.to_pixels(points.places)
    seen = in_drawing_order(points, graph.holds(pixels, slack=10))
    draw_items(sheet, [item for overlay in picture.overlays for item in overlay(graph)])
    dots = Dots(pixels[seen], styles(points)[seen], points.radius, points.ids[seen])
    draw_items(sheet, [*halos(pixels[np.isin(points.ids, points.lit)]), dots])
    draw_items(sheet, [item for note in picture.notes for item in note(graph)])


def draw_items(sheet: Sheet, items: Iterable[Item]) -> None:
    def fill(paint: Paint, opacity: float = 1.0) -> tuple[float, ...]:
        return (*rgb(sheet.theme.colour(paint)), opacity)

    for item in items:
        match item:
            case Line():
                sheet.lines([item])
            case Label():
                sheet.labels([item])
            case Blot():
                sheet.shapes([Shape(polygon(item.outline), fill(item.paint, item.opacity))])
            case Dots():
                markers = sheet.points(item.styles, item.radius, item.pixels)
                sheet.shapes([shape for shapes in markers for shape in shapes])
            case Tile():
                sheet.image(item.box, item.colours(sheet.theme), item.smooth)
            case Photo():
                sheet.image(item.box, item.colours / 255, smooth=False)
            case Maths():
                parts = outlines(item.source)
                size = min(item.size, item.room / max(part[:, 0].max() for part in parts))
                paths = (polygon(part * size + (item.x, item.y)) for part in parts)
                sheet.shapes([Shape(Path.make_compound_path(*paths), fill(item.paint))])


def _bands(sheet: Sheet, field: Field, graph: Graph) -> list[Shape]:
    """The field as vectors. Each stronger band lies on top of the weaker, so no seams show."""
    winners, steps = np.divmod(field.tones, TONES)
    xs, ys = field.extent.grid(*field.tones.shape[::-1])
    shapes = []
    for label in np.unique(winners):
        own = np.where(winners == label, steps, -1)
        contours = contour_generator(xs, ys, own, fill_type="ChunkCombinedCode")
        for step in range(0, own.max() + 1, 2):
            [places], [codes] = contours.filled(step - 0.5, TONES)[:2]
            colour = tone_table(sheet.theme)[label * TONES + step]
            outline = Path(graph.to_pixels(np.asarray(places)), np.asarray(codes))
            shapes.append(Shape(outline, (*colour, 1)))
    return shapes
