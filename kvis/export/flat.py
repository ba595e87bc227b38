"""Maps, charts and grids on a sheet."""

from dataclasses import replace

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from kvis.core.palette import TONES, rgb, tone_table
from kvis.export.sheet import Shape, Sheet, polygon
from kvis.plots.cells import lay_out_grid
from kvis.plots.graph import Graph, lay_out_charts
from kvis.plots.markers import styles
from kvis.plots.marks import Charts, Field, Grid, Map


def draw_map(sheet: Sheet, picture: Map, size: tuple[float, float]) -> None:
    # Equal axes widen the extent to the frame's shape, but the field ends with the extent.
    roomy = Graph.of_map(size, picture.extent, picture.equal_axes)
    spare = (1 - picture.extent.size / roomy.extent.size) * (roomy.width, roomy.height)
    graph = replace(
        roomy, width=roomy.width - spare[0], height=roomy.height - spare[1], extent=picture.extent
    )
    sheet.shift(*spare / 2)
    grid, labels = graph.axes(*picture.axes)
    sheet.labels(labels)
    sheet.clip(graph.left, graph.top, graph.width, graph.height)
    if picture.field:
        sheet.shapes(_bands(sheet, picture.field, graph))
    sheet.lines([grid, *graph.in_pixels(picture.lines)])
    points = picture.points
    pixels = graph.to_pixels(points.places)
    seen = graph.holds(pixels, slack=10)
    markers = sheet.points(styles(points)[seen], points.radius, pixels[seen])
    sheet.shapes([shape for shapes in markers for shape in shapes])


def draw_charts(sheet: Sheet, picture: Charts, size: tuple[float, float]) -> None:
    lines, labels = lay_out_charts(picture, size)
    sheet.lines(lines)
    sheet.labels(labels)


def draw_grid(sheet: Sheet, picture: Grid, size: tuple[float, float]) -> None:
    patches, labels = lay_out_grid(picture, size)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    sheet.shapes(
        [
            Shape(
                polygon(square * (patch.width, patch.height) + (patch.left, patch.top)),
                (*rgb(sheet.theme.colour(patch.paint)), patch.opacity),
            )
            for patch in patches
        ]
    )
    sheet.labels(labels)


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
