"""A table with a row for each point. On screen it scrolls; a figure shows the rows that fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.items import Item, Markers, Size, halos, segment
from kvis.plots.markers import class_style
from kvis.plots.marks import Picture
from kvis.plots.text import NAME_SIZE, Label, figure

_ROW = 21  # pixels


@dataclass(frozen=True, eq=False, kw_only=True)
class TablePicture(Picture):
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
    width = (size[0] - 40) / len(table.columns)
    ys = (np.arange(shown + 2) + 0.5) * _ROW
    items: list[Item] = [segment((12, _ROW), (size[0] - 12, _ROW), paint="rule")]
    for place, title in enumerate(table.columns):
        x, texts = 28 + (place + 1) * width - 6, [table.text(row, title) for row in range(shown)]
        items += [
            Label(x, y, text, NAME_SIZE, paint, align="right", room=width - 8)
            for y, text, paint in zip(
                ys, [title, *texts], ["muted", *["ink"] * shown], strict=False
            )
        ]
    pixels = np.column_stack([np.full(shown, 20), ys[1:-1]])
    styles = np.array([class_style(label) for label in table.labels[:shown]], dtype=int)
    items += halos(pixels[np.isin(table.ids[:shown], table.lit)])
    items.append(Markers(pixels, styles, 4.4, table.ids[:shown]))
    if shown < count:
        items.append(Label(size[0] / 2, ys[-1], f"and {count - shown:,} more", NAME_SIZE, "muted"))
    return items
