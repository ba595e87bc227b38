"""The key to a picture's points and lines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kvis.core.palette import MOST_DRAWN_CLASSES, NO_CLASS
from kvis.plots.context import PlotContext
from kvis.plots.hiding import Shown, drawn_kinds
from kvis.plots.markers import RAMP_LENGTH
from kvis.plots.marks import LegendEntry, Map, Points, Scene
from kvis.plots.text import shortened

TEXT_SIZE, ROW_HEIGHT, _SYMBOL_WIDTH = 11, 18, 20  # pixels
HELD_OUT = LegendEntry("held out", "held_out", "muted")
UNLABELLED = LegendEntry("unlabelled", "class", NO_CLASS)
SUPPORT = LegendEntry("support vector", "support", kind="rings")
WRONG = LegendEntry("misclassified", "wrong", kind="crosses")
PLANE = LegendEntry("plane", "area", "muted", 0.18, "plane")
_LINE_NAMES = {"boundary": "boundary", "margins": "margin", "slacks": "residual"}


def class_entries(context: PlotContext, pair: tuple[int, ...] = ()) -> list[LegendEntry]:
    """Every class with a colour of its own, with the sign of f for the two that a plane divides.

    Those of a table come after the name of their column.
    """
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
    schema = context.data.schema
    is_named = context.data.has_coordinates and schema.named and schema.label
    return (
        [LegendEntry(f"{shortened(schema.label, 24)}:", "none"), *entries] if is_named else entries
    )


def point_legend(context: PlotContext, pair: tuple[int, ...] = ()) -> tuple[LegendEntry, ...]:
    entries = class_entries(context, pair)
    if context.held_out.any():
        entries.append(HELD_OUT)
    if context.fitted:
        if context.expansion and context.fitted.model.has_margins:
            entries.append(SUPPORT)
        elif context.expansion and not context.fitted.model.keeps_every_point:
            entries.append(replace(SUPPORT, text="once mistaken"))
        entries.append(WRONG)
    return tuple(entries)


def with_true_legend(picture: Shown) -> Shown:
    """With an entry for each kind of mark that it draws. Those of absent marks become spare."""
    if not isinstance(picture, Map | Scene):
        return picture
    entries = list(picture.legend)
    for entry in _usual_entries(picture):
        if _subject(entry) not in map(_subject, entries):
            entries.append(entry)
    drawn = {"", *drawn_kinds(picture), *_looks(picture.points)}
    legend = tuple(entry for entry in entries if _subject(entry) in drawn)
    spare = tuple(entry for entry in entries if _subject(entry) not in drawn)
    return replace(picture, legend=legend, spare_legend=spare)


def _subject(entry: LegendEntry) -> str:
    """What it explains: a look of points, or else a kind of mark."""
    return entry.symbol if entry.symbol in ("held_out", "support", "bounded") else entry.kind


def _looks(points: Points) -> list[str]:
    whole = points.support if points.bounded is None else points.support & ~points.bounded
    looks = {"held_out": points.held_out, "support": whole, "bounded": points.bounded}
    return [symbol for symbol, rows in looks.items() if rows is not None and rows.any()]


def _usual_entries(picture: Map | Scene) -> Iterator[LegendEntry]:
    """For the marks that the plot may not have named."""
    points = picture.points
    looks = (HELD_OUT, points.held_out), (SUPPORT, points.support), (WRONG, points.wrong)
    yield from (entry for entry, rows in looks if rows.any())
    if isinstance(picture, Scene):  # even before there is a plane, so that room is kept for it
        yield LegendEntry("line", "line", "ink", 0.7, "plane") if picture.upright else PLANE
    if isinstance(picture, Scene) and picture.margins:
        yield margin_planes("margin")
    for line in picture.lines:
        if name := _LINE_NAMES.get(line.kind):
            look = line.paint, max(0.5, line.opacity), line.kind, line.width
            yield LegendEntry(name, "dashes" if line.dashed else "line", *look)


def contour_entry(of: str) -> LegendEntry:
    return LegendEntry(f"contours of {of}", "line", "ink", 0.45, "contours", 1)


def margin_planes(name: str) -> LegendEntry:
    return LegendEntry(name, "line", "muted", 0.6, "margins", 1)


def beside_input(entries: Sequence[LegendEntry]) -> tuple[LegendEntry, ...]:
    """What a scene's legend adds to that of the input space next to it."""
    shared = "class", "held_out", "support", "bounded", "wrong", "ramp", "none"
    return tuple(e for e in entries if e.symbol not in shared and e.kind != "boundary")


def symbol_width(entry: LegendEntry) -> float:
    return {"ramp": RAMP_LENGTH + 10, "none": 4}.get(entry.symbol, _SYMBOL_WIDTH)


def flow(
    entries: Sequence[LegendEntry], width: float, measure: Callable[[str], float]
) -> list[tuple[float, int]]:
    """The left edge and the row of each entry, in centred rows of about the same length."""
    widths = [symbol_width(entry) + measure(entry.text) + 10 for entry in entries]
    rows = _rows(widths, width - 8)
    while len(rows) > 1:
        longest = max(edges[-1] for edges in rows)
        narrower = _rows(widths, longest - 1)
        if len(narrower) > len(rows) or longest <= max(widths):
            break
        rows = narrower
    return [
        (left + max(0, width - edges[-1]) / 2, row)
        for row, edges in enumerate(rows)
        for left in edges[:-1]
    ]


def _rows(widths: list[float], room: float) -> list[list[float]]:
    """The edges between the entries of each."""
    rows = [[0.0]]
    for width in widths:
        if rows[-1][-1] + width > room and len(rows[-1]) > 1:
            rows.append([0.0])
        rows[-1].append(rows[-1][-1] + width)
    return rows
