"""Tables of numbers as heat maps: the confusion matrix, the scores and the comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import grid_lines
from kvis.plots.extent import Extent, Ticks
from kvis.plots.graph import Graph
from kvis.plots.items import Axes, Box, Heatmap, Hotspot, Item, Size, corners
from kvis.plots.marks import Grid, Line, Paint
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, fitted, shortened, text_width

_LARGEST_CELL = 130, 84  # pixels
_DARKEST = 0.55  # so that text can be read on every cell
_MOST_WITH_ZEROS = 900  # cells; writing more takes long, and an empty cell is plain anyway


def heat_map(box: Box, opacities: Array, paints: Sequence[Paint], ticks: dict[str, Ticks]) -> Axes:
    """Cells of 1 × 1 with gaps between them, rows from the top. A cell of opacity 0 is grey."""
    rows, columns = opacities.shape
    graph = Graph(*box, Extent(0, columns, 0, rows))
    values = np.where(opacities > 0, opacities, -0.06)
    cells = Heatmap(graph.extent.box, values, ("muted", *paints), smooth=False, is_table=True)
    edges: dict[str, Ticks] = {"bottom": [(x, "") for x in range(columns + 1)]}
    edges["left"] = [(y, "") for y in range(rows + 1)]
    gaps = Line(grid_lines(graph, edges).places, "paper", min(2, box[3] / rows / 8))
    return Axes(graph, (cells, gaps), ticks)


def lay_out_grid(grid: Grid, size: Size) -> Iterator[Item]:
    """Text that finds no room is left out, and the colours still tell."""
    if not grid.rows:
        return
    rows, columns = grid.shades.shape
    longest = max(text_width(shortened(name, 18), NAME_SIZE) for name in grid.rows)
    names_width = min(longest + 12, size[0] / 3)
    beside = names_width + (22 if grid.axes else 0)
    width = max(1, min(_LARGEST_CELL[0], (size[0] - beside - 16) / columns))
    upright = bool(grid.axes) and longest > width - 2  # or the columns' names would be cut short
    names_height = min(longest + 8, size[1] / 4) if upright else 22
    margin = beside, names_height + (18 if grid.axes else 0)
    tallest = _LARGEST_CELL[1] if grid.axes else 36
    height = max(1, min(tallest, (size[1] - margin[1] - 8) / rows))
    whole = width * columns, height * rows
    left, top = (
        (room - used + edge) / 2 for room, used, edge in zip(size, whole, margin, strict=True)
    )
    type_size = NAME_SIZE if height >= 20 else TICK_SIZE

    row_names = [fitted(name, names_width - 6, type_size) for name in grid.rows if height >= 9]
    room = names_height - 4 if upright else width - 1
    titles = [fitted(name, room, type_size) for name in grid.columns if width >= 12]
    ticks = {"left": [(rows - row - 0.5, name) for row, name in enumerate(row_names)]}
    ticks["top"] = [] if upright else [(column + 0.5, name) for column, name in enumerate(titles)]
    opacities = np.where(grid.shades > 0, 0.1 + (_DARKEST - 0.1) * grid.shades, 0)
    axes = heat_map((left, top, *whole), opacities, grid.paints, ticks)
    yield replace(axes, tick_size=type_size, tick_paint="ink")
    for column, name in enumerate(titles if upright else ()):  # pyqtgraph cannot turn a tick's text
        yield Label(left + (column + 0.5) * width, top - 6, name, type_size, "ink", 90, "left")
    for row, column in product(range(rows), range(columns)) if height >= 11 else ():
        text = grid.texts[row][column]
        is_written = text != "0" or rows * columns <= _MOST_WITH_ZEROS
        if is_written and text_width(text, type_size) < width:
            x, y = left + (column + 0.5) * width, top + (row + 0.5) * height
            yield Label(x, y, text, type_size, "muted" if text == "0" else "ink")
    if grid.axes:
        x, y = left - names_width - 12, top - names_height - 8
        yield Label(left + whole[0] / 2, y, grid.axes[0], NAME_SIZE, "muted")
        yield Label(x, top + whole[1] / 2, grid.axes[1], NAME_SIZE, "muted", 90)
    for (row, true), (column, predicted) in product(enumerate(grid.labels), repeat=2):
        box, cell = (left + column * width, top + row * height, width, height), (true, predicted)
        if cell == grid.picked:
            yield Line(corners(box), width=2)
        looks = {"cell": None if cell == grid.picked else cell}
        yield Hotspot(box, "Click to see these in the gallery.", looks=looks)
