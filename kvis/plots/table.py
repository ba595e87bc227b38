"""Tables: of numbers as heat maps, such as the confusion matrix, and of the points."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import grid_lines
from kvis.plots.extent import Extent, Graph, Ticks
from kvis.plots.items import Axes, Box, Heatmap, Hotspot, Item, Markers, Size
from kvis.plots.markers import class_style
from kvis.plots.marks import Grid, Line, Paint, Picture
from kvis.plots.shapes import border, halos, segment
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, figure, fitted, shortened, text_width

_LARGEST_CELL = 130, 84  # pixels
_DARKEST = 0.55  # so that text can be read on every cell
_MOST_WITH_ZEROS = 900  # cells; writing more takes long, and an empty cell is plain anyway
_ROW = 21  # pixels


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
    left, top = ((np.subtract(size, whole) + margin) / 2).tolist()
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
            yield border(box, "ink", 2)
        looks = {"cell": None if cell == grid.picked else cell}
        if not grid.members:
            yield Hotspot(box, "Click to see these in the gallery.", looks=looks)
        elif cell == grid.picked:
            yield Hotspot(box, looks=looks, selects=np.empty(0, np.int64))
        elif cell in grid.members:
            yield Hotspot(box, looks=looks, selects=grid.members[cell])


@dataclass(frozen=True, eq=False, kw_only=True)
class TablePicture(Picture):
    """A row for each point. On screen it scrolls; a figure shows the rows that fit."""

    columns: Mapping[str, Array] = field(default_factory=dict)  # numbers, or texts
    ids: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    labels: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    order: tuple[str, bool] = ("", False)  # the column that it is sorted by, and if downwards
    lit: tuple[int, ...] = ()  # ids

    def text(self, row: int, title: str) -> str:
        value = self.columns[title][row].item()
        return value if isinstance(value, str) else figure(value)


def lay_out_table(table: TablePicture, size: Size) -> list[Item]:
    if not table.columns:
        return []
    count, room = len(table.ids), max(2, int(size[1] // _ROW) - 1)
    shown = count if count <= room else room - 1
    ys = (np.arange(shown + 2) + 0.5) * _ROW
    items: list[Item] = [segment((12, _ROW), (size[0] - 12, _ROW), paint="rule")]
    columns = [
        [title, *(table.text(row, title) for row in range(shown))] for title in table.columns
    ]
    # Each column gets a share of the width that suits its longest text.
    needed = (
        np.array([max(text_width(text, NAME_SIZE) for text in texts) for texts in columns]) + 14
    )
    widths = needed * (size[0] - 40) / needed.sum()
    for texts, width, right in zip(columns, widths, 22 + widths.cumsum(), strict=True):
        for y, text in zip(ys, texts, strict=False):
            paint = "muted" if y == ys[0] else "ink"
            items.append(Label(right, y, text, NAME_SIZE, paint, align="right", room=width - 8))
    pixels = np.column_stack([np.full(shown, 20), ys[1:-1]])
    styles = np.array([class_style(label) for label in table.labels[:shown]], dtype=int)
    items += halos(pixels[np.isin(table.ids[:shown], table.lit)])
    items.append(Markers(pixels, styles, 4.4, table.ids[:shown]))
    if shown < count:
        items.append(Label(size[0] / 2, ys[-1], f"and {count - shown:,} more", NAME_SIZE, "muted"))
    return items
