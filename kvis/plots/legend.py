"""The key to a picture's points and lines."""

from collections.abc import Callable, Sequence

from kvis.core.palette import MOST_DRAWN_CLASSES
from kvis.plots.context import PlotContext
from kvis.plots.markers import RAMP_LENGTH
from kvis.plots.marks import LegendEntry
from kvis.plots.text import shortened

TEXT_SIZE, ROW_HEIGHT, _SYMBOL_WIDTH = 11, 18, 20  # pixels


def class_entries(context: PlotContext, pair: tuple[int, ...] = ()) -> list[LegendEntry]:
    """Every class with a colour of its own, with the sign of f for the two that a plane divides."""
    if not pair and len(context.labels) == 2:
        pair = context.labels
    plain = [context.data.classes[label] for label in pair] == ["-1", "1"]
    signs = {} if plain else dict(zip(pair, (" (−1)", " (+1)"), strict=False))
    entries = [
        LegendEntry(shortened(name) + signs.get(index, ""), "class", index)
        for index, name in enumerate(context.data.classes[:MOST_DRAWN_CLASSES])
    ]
    if unlisted := len(context.data.classes) - len(entries):
        entries.append(LegendEntry(f"and {unlisted:,} more, whose colours repeat", "none"))
    return entries


def point_legend(context: PlotContext, pair: tuple[int, ...] = ()) -> tuple[LegendEntry, ...]:
    entries = class_entries(context, pair)
    if context.held_out.any():
        entries.append(LegendEntry("held out", "held_out", "muted"))
    if context.fitted:
        if context.expansion and context.fitted.model.has_margins:
            entries.append(LegendEntry("support vector", "support"))
        elif context.expansion and not context.fitted.model.keeps_every_point:
            entries.append(LegendEntry("once mistaken", "support"))
        entries.append(LegendEntry("misclassified", "wrong"))
    return tuple(entries)


def symbol_width(entry: LegendEntry) -> float:
    return RAMP_LENGTH + 10 if entry.symbol == "ramp" else _SYMBOL_WIDTH


def flow(
    entries: Sequence[LegendEntry], width: float, measure: Callable[[str], float]
) -> list[tuple[float, int]]:
    """The left edge and the row of each entry, in centred rows that fit the width."""
    rows: list[list[float]] = [[0.0]]
    for entry in entries:
        needed = symbol_width(entry) + measure(entry.text) + 10
        if rows[-1][-1] + needed > width - 8 and len(rows[-1]) > 1:
            rows.append([0.0])
        rows[-1].append(rows[-1][-1] + needed)
    return [
        (left + max(0, width - edges[-1]) / 2, row)
        for row, edges in enumerate(rows)
        for left in edges[:-1]
    ]
