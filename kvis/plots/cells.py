"""The layout of a grid of numbers, in pixels."""

from dataclasses import dataclass

from kvis.plots.marks import Grid, Paint
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, fitted, shortened, text_width

_LARGEST_CELL = 130, 84  # pixels
_DARKEST = 0.55  # so that ink can be read on every cell


@dataclass(frozen=True)
class Patch:
    left: float
    top: float
    width: float
    height: float
    paint: Paint
    opacity: float


def lay_out_grid(grid: Grid, size: tuple[float, float]) -> tuple[list[Patch], list[Label]]:
    """Text that finds no room is left out, and the colours still tell."""
    if not grid.rows:
        return [], []
    longest = max(text_width(shortened(name, 18), NAME_SIZE) for name in grid.rows)
    names_width = min(longest + 12, size[0] / 3)
    beside = names_width + (22 if grid.axes else 0)
    width = max(1, min(_LARGEST_CELL[0], (size[0] - beside - 16) / len(grid.columns)))
    upright = bool(grid.axes) and longest > width - 2  # or the columns' names would be cut short
    names_height = min(longest + 8, size[1] / 4) if upright else 22
    margin = beside, names_height + (18 if grid.axes else 0)
    tallest = _LARGEST_CELL[1] if grid.axes else 36
    height = max(1, min(tallest, (size[1] - margin[1] - 8) / len(grid.rows)))
    whole = width * len(grid.columns), height * len(grid.rows)
    left, top = (
        (room - used + edge) / 2 for room, used, edge in zip(size, whole, margin, strict=True)
    )
    gap, type_size = min(2, height / 8), NAME_SIZE if height >= 20 else TICK_SIZE

    def name(text: str, x: float, y: float, room: float, angle: float = 0) -> Label:
        return Label(x, y, fitted(text, room, type_size), type_size, "ink", angle)

    patches, labels = [], []
    for down, (row, paint) in enumerate(zip(grid.rows, grid.paints, strict=True)):
        y = top + down * height
        if height >= 9:
            labels.append(name(row, left - names_width / 2, y + height / 2, names_width - 6))
        for across, text in enumerate(grid.texts[down]):
            x, shade = left + across * width, float(grid.shades[down, across])
            colour = (paint, 0.1 + (_DARKEST - 0.1) * shade) if shade else ("muted", 0.06)
            patches.append(Patch(x + gap / 2, y + gap / 2, width - gap, height - gap, *colour))
            if height >= 11 and text_width(text, type_size) < width:
                ink = "muted" if text == "0" else "ink"
                labels.append(Label(x + width / 2, y + height / 2, text, type_size, ink))
    for across, title in enumerate(grid.columns if width >= 12 else ()):
        room, angle = (names_height - 4, 90) if upright else (width - 1, 0)
        labels.append(
            name(title, left + (across + 0.5) * width, top - names_height / 2, room, angle)
        )
    if grid.axes:
        x, y = left - names_width - 12, top - names_height - 8
        labels.append(Label(left + whole[0] / 2, y, grid.axes[0], NAME_SIZE, "muted"))
        labels.append(Label(x, top + whole[1] / 2, grid.axes[1], NAME_SIZE, "muted", 90))
    return patches, labels
