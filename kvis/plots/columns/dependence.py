"""Partial dependence: a curve along a column of numbers, or a mark for each category."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import axis_names, dots, grid_lines, round_ticks
from kvis.plots.categories import columns_of
from kvis.plots.columns.bars import MOST_ROWS, Frame, Rows, across, aligned, cut_to
from kvis.plots.columns.importance import NOT_MEASURED, finding_on_table
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, ticks
from kvis.plots.findings import drawn, is_stale
from kvis.plots.items import Axes, Drawing, Hotspot, Item, Mark, Size
from kvis.plots.legend import class_entries
from kvis.plots.marks import LegendEntry, Line, Paint, segments
from kvis.plots.shapes import segment
from kvis.plots.text import TICK_SIZE, caption, figure, shortened, text_width
from kvis.studies.base import Finding
from kvis.studies.dependence import Dependence

_KIND = "individual"
_RUG = 16  # pixels
_FAINT = 0.3  # the opacity of a single row
_FEW = 12  # values, of which each gets a dot
_MOST_TOLD = 8  # classes in a tip


@dataclass(frozen=True, eq=False)
class Curves:
    """A finding in the units that are shown, with its names."""

    column: str
    categories: tuple[str, ...]  # at the grid's places; none along numbers
    output: str
    classes: tuple[str, ...]  # of the means, if there is one for each
    paints: tuple[Paint, ...]
    grid: Array
    means: Array  # (outputs, grid)
    singles: Array  # (rows, grid)
    values: Array  # the rows' own
    level: float
    unit: str

    @property
    def ends(self) -> tuple[float, float]:
        """Of the answers, with a margin. The threshold is among them if it is near."""
        known = np.append(self.means, self.singles)
        known = known[np.isfinite(known)]
        low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
        if self.unit or 2 * low - high <= self.level <= 2 * high - low:
            low, high = np.fmin(low, self.level), np.fmax(high, self.level)
        return Extent.around(np.array([(low, low), (high, high)]), 0.025, equal_axes=False)[:2]

    def tip(self, place: int) -> str:
        at = self.categories[place] if self.categories else figure(self.grid[place])
        means = self.means[:, place]
        told = np.argsort(-means)[:_MOST_TOLD] if np.isfinite(means).all() else ()
        names = self.classes or (self.output.removesuffix(", %"),)
        answers = ", ".join(f"{names[n]} {figure(means[n], 3)}{self.unit}" for n in told)
        return f"{shortened(self.column, 60)} = {shortened(at, 60)}: {answers or 'not measured'}"


def curves_of(context: PlotContext, finding: Finding) -> Curves | None:
    """None if the finding does not suit this table."""
    data, arrays, columns = context.data, finding.arrays, columns_of(context.data)
    column, labels, grid = int(arrays["column"]), arrays["labels"].tolist(), arrays["grid"]
    if column not in columns or max(labels, default=0) >= len(data.classes):
        return None
    names, is_share = context.plane.categories.names(column), bool(arrays["probability"])
    is_named = np.isin(grid, range(len(names))).all()
    classes = tuple(shortened(data.classes[label], 16) for label in labels)
    if len(labels) > 2:
        output = "probability, %" if is_share else "lead of the class"
    elif labels:
        output = f"P({classes[1]}), %" if is_share else f"f(x), towards {classes[1]}"
    else:
        is_value = data.task == "regress"
        output = f"predicted {shortened(data.schema.label, 24)}".strip() if is_value else "f(x)"
    factor = 100 if is_share else 1
    return Curves(
        columns[column],
        tuple(names[int(value)] for value in grid) if is_named else (),
        output,
        classes if len(labels) > 2 else (),
        tuple(labels) if len(labels) > 2 else ("accent",),
        grid,
        factor * arrays["average"],
        factor * arrays["individual"][: None if context.shows(_KIND) else 0],
        arrays["values"][np.isfinite(arrays["values"])],
        factor * float(arrays["level"]),
        "%" * is_share,
    )


def draw_dependence(context: PlotContext) -> Drawing:
    finding = finding_on_table(context, Dependence.name)
    if not (finding and (curves := curves_of(context, finding))):
        return Drawing(hint=context.hint or NOT_MEASURED)
    legend = _legend(context, curves, len(finding.arrays["individual"]))
    lay_out = partial(_lay_out_categories if curves.categories else _lay_out_curves, curves)
    picture = drawn(context, Dependence.name, lay_out, Drawing(legend=legend, least=(420, 140)))
    if is_stale(context, finding):
        return picture
    is_cut = ((curves.values < curves.grid[0]) | (curves.values > curves.grid[-1])).any()
    ends = "between the 5th and 95th percentiles" * bool(is_cut)
    return replace(picture, caption=caption(picture.caption, ends, context.threshold_note))


def _legend(context: PlotContext, curves: Curves, singles: int) -> tuple[LegendEntry, ...]:
    if curves.classes:
        named = class_entries(context)
        entries = [e for e in named if e.symbol != "class" or e.paint in curves.paints]
        entries = [replace(e, symbol="line") if e.symbol == "class" else e for e in entries]
    else:
        entries = [LegendEntry("mean", "line", curves.paints[0], width=2.6)]
    if singles:
        entries.append(LegendEntry(f"{singles} single rows", "line", "muted", 0.5, _KIND, 1))
    if curves.ends[0] <= curves.level <= curves.ends[1]:
        entries.append(LegendEntry("threshold", "dashes", width=1))
    if not curves.categories:
        entries.append(LegendEntry("rug: the rows' values", "none"))
    return tuple(entries)


def _lay_out_curves(curves: Curves, finding: Finding, size: Size) -> Iterator[Item]:
    grid, (low, high), height = curves.grid, curves.ends, size[1] - 46
    sides = Extent.around(np.column_stack([grid, grid]), 0.01, equal_axes=False)[:2]
    extent = Extent(*sides, low - (high - low) * _RUG / (height - _RUG), high)
    is_whole = bool((grid == np.round(grid)).all()) and len(grid) > 1
    beside = ticks(low, high, max(3, height / 30))
    gutter = 34 + max((text_width(text, TICK_SIZE) for _, text in beside), default=0)
    graph = Graph(gutter, 8, size[0] - gutter - 14, height, extent, gutter)
    at = round_ticks(graph, whole_x=is_whole) | {"left": beside}
    marks: list[Mark] = [grid_lines(graph, at)]
    if len(curves.singles):
        marks.append(Line(_joined(grid, curves.singles), "muted", 0.8, opacity=_FAINT))
    if low <= curves.level <= high:
        marks.append(Line(np.array([(x, curves.level) for x in sides]), dashed=True, opacity=0.7))
    for mean, paint in zip(curves.means, curves.paints, strict=True):
        places = np.column_stack([grid, mean])
        marks.append(Line(places, paint, 2 if curves.classes else 2.6))
        marks += [dots(graph, places, 3.4, paint)] * (len(grid) <= _FEW)
    name = cut_to(curves.column, graph.width)
    yield from (Axes(graph, marks, at), *axis_names(graph, name, curves.output))
    yield from _rug(graph, curves.values)
    xs, bottom = across(graph, grid), graph.top + graph.height
    edges = [graph.left, *(xs[1:] + xs[:-1]) / 2, graph.left + graph.width]
    for place, x in enumerate(xs.tolist()):
        box = edges[place], graph.top, edges[place + 1] - edges[place], graph.height
        rule = [segment((x, graph.top), (x, bottom), paint="muted", opacity=0.6)]
        yield Hotspot(box, curves.tip(place), shows=rule.copy)


def _joined(along: Array, rows: Array) -> Array:
    """The places of one line through each row's values, with gaps between the rows."""
    places = np.stack(np.broadcast_arrays(along, rows), axis=-1)
    return np.pad(places, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)


def _rug(graph: Graph, values: Array) -> Iterator[Item]:
    """A stroke at each value, which is taller where more rows share its pixel."""
    inside = values[(graph.extent.left <= values) & (values <= graph.extent.right)]
    xs, counts = np.unique(np.round(across(graph, inside)), return_counts=True)
    if len(xs):
        feet = np.column_stack([xs, np.full(len(xs), graph.top + graph.height)])
        heights = 3 + (_RUG - 4) * counts / max(4, counts.max())
        yield Line(segments(feet, feet - np.outer(heights, (0, 1))), "ink", 1.2, opacity=0.6)


def _lay_out_categories(curves: Curves, finding: Finding, size: Size) -> Iterator[Item]:
    """If not all categories have room, the commonest are shown."""
    counts = np.bincount(np.searchsorted(curves.grid, curves.values), minlength=len(curves.grid))
    order = np.argsort(-counts[: len(curves.grid)], kind="stable")[:MOST_ROWS]
    names = tuple(f"{shortened(curves.column, 20)} = {name}" for name in curves.categories)
    frame = Frame.of(Rows(tuple(names[place] for place in order), (), len(names)), size)
    order = np.sort(order[: frame.shown])
    rows = Rows(tuple(names[n] for n in order), tuple(map(curves.tip, order)), len(names))
    texts = [f"{count:,} row{'s' * (count != 1)}" for count in counts[order].tolist()]
    right, (low, high), ys = size[0] - 12, curves.ends, frame.middles
    means = curves.means[0, order]
    known = np.nan_to_num(means)
    told = zip(aligned(known, 10 if curves.unit else np.abs(known).max(), 3), means, strict=True)
    values = [
        (text + curves.unit) * bool(np.isfinite(mean) and not curves.classes) for text, mean in told
    ]
    middle = right - frame.number_width(texts)
    graph = frame.graph(frame.left, middle - frame.number_width(values), low, high)
    yield from frame.names(rows)
    yield from frame.axis(graph, curves.output, (8, size[0] - 8))
    yield from (*frame.numbers(middle, values, "ink"), *frame.numbers(right, texts))
    yield from frame.rest(rows, ", with fewer rows")
    half = np.array([0, min(0.34 * frame.pitch, 11)])
    if len(curves.singles):
        xs = across(graph, curves.singles[:, order])
        at = np.stack(np.broadcast_arrays(xs, ys), axis=-1).reshape(-1, 2)
        yield Line(segments(at - 0.55 * half, at + 0.55 * half), "muted", opacity=1.5 * _FAINT)
    if low <= curves.level <= high:
        x = across(graph, np.array(curves.level)).item()
        yield segment((x, frame.top), (x, frame.bottom), dashed=True, opacity=0.7)
    for mean, paint in zip(curves.means[:, order], curves.paints, strict=True):
        at = np.column_stack([across(graph, mean), ys])
        yield Line(segments(at - half, at + half), paint, 4)
