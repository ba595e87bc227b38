"""Charts with a row for each name: as many rows as fit, and a line on the rest."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import grid_lines
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, ticks
from kvis.plots.items import Axes, Drawing, Hotspot, Item, Size
from kvis.plots.marks import Line, Paint, segments
from kvis.plots.shapes import rectangle, segment
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, figure, shortened, text_width

MOST_ROWS = 100  # more than any pane has room for
_LOWEST, _TALLEST = 14, 38  # pixels of a row
_BELOW, _REST = 35, 15  # for the axis, and for the line on the rows that are left out
_FEW_ROWS = 18
_NUMBER_SIZE = TICK_SIZE + 1


@dataclass(frozen=True, eq=False)
class Rows:
    """The first of `count` rows."""

    names: tuple[str, ...]
    tips: tuple[str, ...]
    count: int
    columns: tuple[int, ...] = ()  # that a click on each chooses, if any
    chosen: int | None = None


@dataclass(frozen=True, eq=False)
class Bars:
    """One panel."""

    title: str
    values: Array
    paints: tuple[Paint, ...]
    texts: tuple[str, ...]
    spreads: Array | None = None  # a whisker reaches this far each way


@dataclass(frozen=True)
class Frame:
    """Where the rows are, in pixels."""

    left: float  # where the names end
    top: float
    pitch: float
    shown: int
    width: float  # of the picture

    @classmethod
    def of(cls, rows: Rows, size: Size) -> "Frame":
        room = size[1] - _BELOW - 4
        room -= _REST * (rows.count > min(len(rows.names), room // _LOWEST))
        shown = min(len(rows.names), max(1, int(room // _LOWEST)))
        pitch = min(room / shown, _TALLEST)
        widest = max(text_width(shortened(name, 60), NAME_SIZE) for name in rows.names[:shown])
        left = min(0.94 * widest, 0.4 * size[0]) + 20
        return cls(left, 4 + (room - pitch * shown) / 2, pitch, shown, size[0])

    @property
    def middles(self) -> Array:
        return self.top + (np.arange(self.shown) + 0.5) * self.pitch

    @property
    def bottom(self) -> float:
        return self.top + self.shown * self.pitch

    def graph(self, left: float, right: float, low: float, high: float) -> Graph:
        extent = Extent(low, high, 0, self.shown)
        return Graph(left, self.top, max(10, right - left), self.bottom - self.top, extent)

    def axis(self, graph: Graph, title: str, room: tuple[float, float]) -> Iterator[Item]:
        """The title is under the graph's middle if it can be, and stays between `room`."""
        low, high = graph.extent[:2]
        widest = max(text_width(text, TICK_SIZE) for _, text in ticks(low, high, 4))
        at = {"bottom": ticks(low, high, max(3, graph.width / max(44, widest + 14)))}
        yield Axes(graph, [grid_lines(graph, at)], at)
        half = min(text_width(title, NAME_SIZE), room[1] - room[0]) / 2
        x = min(max(graph.left + graph.width / 2, room[0] + half), room[1] - half)
        yield Label(x, self.bottom + 25, title, NAME_SIZE, "ink", room=2 * half)

    def names(self, rows: Rows) -> Iterator[Item]:
        """With their tips, and a tint behind the chosen column."""
        for place, y in enumerate(self.middles.tolist()):
            box, room = (4, y - self.pitch / 2, self.width - 8, self.pitch), self.left - 16
            looks = {"column": rows.columns[place]} if rows.columns else {}
            if looks and looks["column"] == rows.chosen:
                yield rectangle(box, "accent", 0.11)
            name = cut_to(rows.names[place], room / 0.94)
            yield Label(self.left - 10, y, name, NAME_SIZE, "ink", align="right", room=room)
            hovered = [rectangle(box, "ink", 0.06)]
            yield Hotspot(box, rows.tips[place], shows=hovered.copy, looks=looks)

    def numbers(self, right: float, texts: Sequence[str], paint: Paint = "muted") -> Iterator[Item]:
        for y, text in zip(self.middles.tolist(), texts, strict=False):
            yield Label(right, y, text, _NUMBER_SIZE, paint, align="right")

    def number_width(self, texts: Sequence[str]) -> float:
        return max(text_width(text, _NUMBER_SIZE) for text in texts[: self.shown]) + 10

    def rest(self, rows: Rows, words: str) -> Iterator[Item]:
        if (more := rows.count - self.shown) > 0:
            text, y = f"and {more:,} more{words}", self.bottom + _BELOW + 6
            yield Label(self.width / 2, y, text, _NUMBER_SIZE, "muted", room=self.width - 16)


def chart_of(rows: Rows) -> Drawing:
    """Still without its contents. If it has many rows, a large pane shows more, not larger."""
    enlarged = 1.6 if rows.count <= _FEW_ROWS else 1.15
    return Drawing(
        advice="click a column to slice along it", least=(420, 130), most_enlarged=enlarged
    )


def lay_out_bars(
    rows: Rows, panels: tuple[Bars, ...], rests: tuple[str, ...], size: Size
) -> Iterator[Item]:
    """`rests[n]` is said of the rows from n on, if they are left out. Panels share one scale."""
    frame = Frame.of(rows, size)
    values = np.array([bars.values[: frame.shown] for bars in panels])
    reach = np.array([0 * b.values if b.spreads is None else b.spreads for b in panels])
    reach = reach[:, : frame.shown]
    low, high = min(0, (values - reach).min()), max(0, (values + reach).max())
    margin = 0.03 * (high - low)
    low, high = (low - margin * (low < 0), high + margin) if margin > 1e-300 else (0, 1)
    share = (size[0] - frame.left) / len(panels)
    yield from frame.names(rows)
    for place, bars in enumerate(panels):
        left = frame.left + place * share + 6 * place
        right = left + share - 12 - 6 * (len(panels) - 1)
        graph = frame.graph(left, right - frame.number_width(bars.texts), low, high)
        room = (left, right) if len(panels) > 1 else (8, size[0] - 8)
        yield from frame.axis(graph, bars.title, room)
        yield from _bars(frame, graph, bars)
        yield from frame.numbers(right, bars.texts)
    yield from frame.rest(rows, rests[frame.shown] if frame.shown < len(rests) else "")


def _bars(frame: Frame, graph: Graph, bars: Bars) -> Iterator[Item]:
    zero, ys, thick = across(graph, np.zeros(1))[0], frame.middles, min(0.66 * frame.pitch, 20)
    values = bars.values[: frame.shown]
    for x, y, paint in zip(across(graph, values).tolist(), ys.tolist(), bars.paints, strict=False):
        box = min(x, zero), y - thick / 2, abs(x - zero), thick
        yield rectangle(box, paint, 0.4 if paint == "muted" else 0.8)
    yield segment((zero, frame.top), (zero, frame.bottom), paint="muted")
    if bars.spreads is not None and (has := bars.spreads[: frame.shown] > 0).any():
        ends = (across(graph, values + side * bars.spreads[: frame.shown]) for side in (-1, 1))
        starts, stops = (np.column_stack([xs, ys])[has] for xs in ends)
        cap, both = np.array([0, thick / 4]), np.vstack([starts, stops])
        whiskers = np.vstack([segments(starts, stops), segments(both - cap, both + cap)])
        yield Line(whiskers, "ink", 1.1, opacity=0.8)


def across(graph: Graph, values: Array) -> Array:
    """The pixels of these values along the x axis."""
    return graph.to_pixels(np.stack([values, np.zeros_like(values)], axis=-1))[..., 0]


def cut_to(name: str, room: float) -> str:
    """Long names often differ only at their ends, so the middle is left out."""
    name = " ".join(name.split())
    if len(name) <= 60 and text_width(name, NAME_SIZE) <= room:
        return shortened(name, 60)
    for kept in range(min(len(name), 59), 1, -1):
        draft = f"{name[: kept - kept // 2].rstrip()}…{name[-(kept // 2) :].lstrip()}"
        if text_width(draft, NAME_SIZE) <= room:
            return shortened(draft, 60)
    return shortened(name, 2)


def aligned(values: Array, largest: float, digits: int) -> tuple[str, ...]:
    """With the decimals that give `largest` so many digits, so that they compare at a glance."""
    if not 1e-4 <= largest < 1e7:
        return tuple(figure(value, digits) for value in values.tolist())
    decimals = max(0, digits - 1 - math.floor(math.log10(largest)))
    rounded = (round(value, decimals) + 0.0 for value in values.tolist())
    return tuple(f"{value:,.{decimals}f}".replace("-", "−") for value in rounded)


def feature_rows(context: PlotContext, features: Array, tips: Sequence[str], count: int) -> Rows:
    """A click on a text column's one-hot feature chooses the whole column."""
    data, chosen = context.data, context.viewpoint.column
    firsts = np.array([span.start for _, span in data.schema.spans()])
    columns = firsts[np.searchsorted(firsts, features, side="right") - 1]
    names = tuple(data.features[feature] for feature in features)
    told = (f"{shortened(name, 120)}: {tip}" for name, tip in zip(names, tips, strict=True))
    return Rows(names, tuple(told), count, tuple(columns.tolist()), chosen)
