"""Why this row: its verdict, its nearest training rows, and the terms that add up to its score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.items import Box, Drawing, Hotspot, Item, Markers, Size
from kvis.plots.markers import class_style
from kvis.plots.marks import Paint
from kvis.plots.rows.columns import Column, original_columns
from kvis.plots.rows.reasons import MOST_NEIGHBOURS, Reasons, row_to_explain
from kvis.plots.shapes import rectangle, segment
from kvis.plots.text import Label, caption, figure, fitted, shortened, text_width

NO_TERMS = "No terms: this model's score is no sum over rows or columns."
_LINE, _TYPE, _SMALL = 19, 12, 11  # pixels
_MARGIN, _TOP, _TITLES = 12, 50, 38  # the last two: of the verdict, and of a list's two headings
_STACKED = 380  # a pane of this height has the two lists one above the other
_MOST_COLUMNS = 16


@dataclass(frozen=True)
class _Line:
    """One row of the data in a list, or with no `key` a column or a sum."""

    name: str
    cells: tuple[str, ...]
    key: int | None = None  # the point's id
    style: int = 0
    value: float = 0.0  # a term, for its bar
    tip: str = ""


@dataclass(frozen=True)
class _Terms:
    title: str
    headings: tuple[str, ...]
    lines: tuple[_Line, ...]  # of the largest
    values: Array  # of all
    start: tuple[str, float]  # what the terms are added to, and its name
    paints: tuple[Paint, ...]


@dataclass(frozen=True)
class _Sheet:
    own: _Line
    state: str  # such as "held out · mistake"
    verdict: str
    is_wrong: bool
    title: str  # of the neighbours
    headings: tuple[str, ...]
    neighbours: tuple[_Line, ...]
    terms: _Terms | None


@dataclass(frozen=True, eq=False, kw_only=True)
class WhyPicture(Drawing):
    key: int | None = None  # the id of the row that it explains


def draw_why_row(context: PlotContext) -> WhyPicture:
    if not (context.fitted and len(context.data)):
        return WhyPicture(hint=context.hint)
    row, what = row_to_explain(context)
    reasons = Reasons.of(context, row)
    return WhyPicture(
        caption=caption(context.threshold_note, what, f"nearest rows {reasons.neighbours.space}"),
        advice="select a row to see another" if what else "",
        lay_out=partial(_lay_out, _sheet(context, reasons)),
        least=(450, 200),
        most_enlarged=1.15,
        key=int(context.data.ids[row]),
    )


def _sheet(context: PlotContext, reasons: Reasons) -> _Sheet:
    data, row, fitted = context.data, reasons.row, context.fitted
    assert fitted
    columns = [c for c in original_columns(data) if c.role == "feature"][:_MOST_COLUMNS]
    has_labels = data.task != "novelty" or len(data.classes) > 1

    def target(row: int) -> str:
        if data.task == "regress":
            return figure(float(data.targets[row]))
        return shortened(data.classes[data.y[row]], 16)

    def line(row: int, *cells: str, value: float = 0.0) -> _Line:
        paint = int(context.task.paints(data, np.array([row]))[0])
        values = (f"{shortened(c.title)} {_cell(c, row)}" for c in columns)
        name, style = data.row_name(row), class_style(paint, bool(context.held_out[row]))
        tip = f"{shortened(name, 60)}: {', '.join(values)}"
        return _Line(name, cells, int(data.ids[row]), style, value, tip)

    def neighbour(row: int, distance: str) -> _Line:
        values = (_cell(column, row) for column in columns)
        return line(row, *[target(row)] * has_labels, distance, *values)

    label, names = data.schema.label or "label", [shortened(name, 16) for name in data.classes]
    said = context.task.verdict(names, fitted, reasons.scores)
    is_wrong = bool(context.task.crossed(np.array([reasons.predicted]), data.targets[[row]])[0])
    if data.task == "regress":
        said = f"{said} · residual {figure(float(data.targets[row] - reasons.predicted))}"
    elif len(context.labels) > 2:
        said = f"predicted {said}"
    near, terms = reasons.neighbours, None
    between, paints = "", reasons.pair or context.sign_paints
    if len(context.labels) > 2:
        between = f"Pull for {names[reasons.pair[1]]} against {names[reasons.pair[0]]}"
    if linear := reasons.column_terms:
        titled = {column.title: column for column in original_columns(data)}
        largest = (titled[data.schema.inputs[n].name] for n in linear.columns[:MOST_NEIGHBOURS])
        pairs = zip(largest, linear.values.tolist(), strict=False)
        own = tuple(_Line(one.title, (_cell(one, row),), value=value) for one, value in pairs)
        title, start = between or "Columns that pull most", ("average row", linear.average)
        terms = _Terms(title, ("value",), own, linear.values, start, paints)
    elif found := reasons.terms:
        lines = []
        for place, c, k in zip(found.rows[:MOST_NEIGHBOURS], found.c, found.k, strict=False):
            cells, value = (figure(float(c), 3), figure(float(k), 3)), float(c * k)
            unknown = _Line("not in this data", cells, value=value)
            lines.append(line(int(place), *cells, value=value) if place >= 0 else unknown)
        who = "Rows" if fitted.model.keeps_every_point else "Support vectors"
        title, headings = between or f"{who} that pull most", (found.coefficient[0], "k(xᵢ, x)")
        start = "bias, −b", -found.bias
        terms = _Terms(title, headings, tuple(lines), found.values, start, paints)
    split = "held out" if context.held_out[row] else f"{context.training_word} row"
    shown = *[label] * has_labels, "distance", *(column.title for column in columns)
    return _Sheet(
        neighbour(row, ""),
        caption(split, ("outlier" if data.task == "novelty" else "mistake") * is_wrong),
        caption(f"{shortened(label, 20)}: {target(row)}" * has_labels, said),
        is_wrong,
        f"Nearest {context.training_word} rows",
        tuple(shortened(title, 14) for title in shown),
        tuple(map(neighbour, near.rows.tolist(), _aligned(near.distances))),
        terms,
    )


def _aligned(distances: Array) -> list[str]:
    """With equally many decimals, where those suit them all."""
    if len(distances) and distances[0] >= 0.01 and distances[-1] < 100:
        return [f"{distance:.3f}" for distance in distances.tolist()]
    return [figure(distance, 3) for distance in distances.tolist()]


def _cell(column: Column, row: int) -> str:
    text = column.text(row)
    return (text.replace("-", "−") if column.is_numeric else shortened(text)) or "blank"


def _lay_out(sheet: _Sheet, size: Size) -> Iterator[Item]:
    width, height, own = size[0] - 2 * _MARGIN, size[1] - _TOP - 2, sheet.own
    room = width - 30 - text_width(sheet.state, _TYPE)
    yield _markers([own], _MARGIN + 6, [12], 5.4)
    name = fitted(own.name, room, 15, 60)
    yield Label(_MARGIN + 18, 12, name, 15, "ink", align="left", bold=True, room=room)
    paint = "alert" if sheet.is_wrong else "muted"
    yield Label(_MARGIN + width, 12, sheet.state, _TYPE, paint, align="right")
    yield Label(_MARGIN, 33, sheet.verdict, 13, "ink", align="left", room=width)
    if not sheet.terms:
        yield from _neighbours(sheet, (_MARGIN, _TOP, width, height - _LINE))
        yield Label(_MARGIN, size[1] - 10, NO_TERMS, _SMALL, "muted", align="left", room=width)
    elif size[1] >= _STACKED:
        upper = min(height * 0.46, _TITLES + _LINE * (len(sheet.neighbours) + 1.2))
        yield from _neighbours(sheet, (_MARGIN, _TOP, width, upper))
        yield from _pulls(sheet.terms, (_MARGIN, _TOP + upper + 6, width, height - upper - 6))
    else:
        right = min(width / 2 - 4, 430)
        yield from _neighbours(sheet, (_MARGIN, _TOP, width - right - 20, height))
        yield from _pulls(sheet.terms, (_MARGIN + width - right, _TOP, right, height))


def _neighbours(sheet: _Sheet, box: Box) -> Iterator[Item]:
    """With the row itself on top, and as many of the columns as fit."""
    lines = [sheet.own, *sheet.neighbours][: max(2, int((box[3] - _TITLES) // _LINE))]
    least = sheet.headings.index("distance") + 1
    widths = [
        min(110, 10 + max(text_width(text, _TYPE) for text in texts) * 0.92)
        for texts in zip(sheet.headings, *(line.cells for line in lines), strict=True)
    ]
    names = min(_name_width(lines), max(box[2] - sum(widths[:least]), box[2] * 0.36))
    count = max(least, sum(names + end <= box[2] for end in accumulate(widths)))
    stretch = min(1.6, (box[2] - names) / sum(widths[:count]))
    yield rectangle((box[0], box[1] + _TITLES, box[2], _LINE), "accent_wash")
    widths = [width * stretch for width in widths[:count]]
    yield from _list(sheet.title, sheet.headings, lines, box, names, widths)


def _pulls(terms: _Terms, box: Box) -> Iterator[Item]:
    """The largest terms, the sum of the rest and the start, which add up to the last line."""
    room, total = max(4, int((box[3] - _TITLES) // _LINE)) - 2, len(terms.values)
    shown = min(len(terms.lines), total if total <= room else room - 1)
    rest = _Line(f"{total - shown:,} more", ("", ""), value=float(terms.values[shown:].sum()))
    f = _Line("f(x)", ("", ""), value=float(terms.values.sum()) + terms.start[1])
    start = _Line(terms.start[0], ("", ""), value=terms.start[1])
    listed = [*terms.lines[:shown], *[rest] * (shown < total), start, f]
    is_pair = len(terms.headings) == 2
    factors = len(terms.headings) if box[2] >= (380 if is_pair else 240) else 0
    lines = [
        _Line(one.name, (*one.cells[:factors], _signed(one.value)), one.key, one.style, tip=one.tip)
        for one in listed
    ]
    widths = [62.0 if is_pair else 74.0] * factors + [60.0]
    names = min(_name_width(lines), box[2] * 0.8 - sum(widths))
    headings = *terms.headings[:factors], "term"
    yield from _list(terms.title, headings, lines, box, names, widths, has_sum=True)
    left, values = box[0] + names + sum(widths) + 10, np.array([one.value for one in listed])
    low, high = min(0, values.min()), max(0, values.max())
    unit = (box[0] + box[2] - left) / (high - low or 1)
    zero, top = left - low * unit, box[1] + _TITLES
    for place, value in enumerate(values.tolist()):
        bar = zero, top + _LINE * place + 4, value * unit, _LINE - 8
        yield rectangle(bar, terms.paints[value > 0], 0.8)
    yield segment((zero, top), (zero, top + _LINE * len(lines)), paint="muted")


def _signed(value: float) -> str:
    text = f"{value:+.3f}" if abs(value) < 100 else f"{'+' * (value > 0)}{figure(value)}"
    return text.replace("-", "−") if abs(value) >= 5e-4 else figure(value, 1)


def _name_width(lines: Sequence[_Line]) -> float:
    return 22 + min(220, max(text_width(line.name[:40], _TYPE) for line in lines))


def _list(
    title: str,
    headings: Sequence[str],
    lines: Sequence[_Line],
    box: Box,
    names: float,
    widths: Sequence[float],
    *,
    has_sum: bool = False,
) -> Iterator[Item]:
    left, top, whole = box[0], box[1] + _TITLES, box[2]
    yield Label(left, box[1] + 9, title, _TYPE, "ink", align="left", bold=True, room=whole)
    ys = [top + _LINE * (place + 0.5) for place in range(len(lines))]
    for y in (top, top + _LINE * (len(lines) - 1))[: 1 + has_sum]:
        yield segment((left, y), (left + whole, y), paint="rule")
    rights = [left + names + end - 3 for end in accumulate(widths)]
    for x, width, heading in zip(rights, widths, headings, strict=False):
        yield Label(x, top - 9, heading, _SMALL, "muted", align="right", room=width - 5)
    for y, line in zip(ys, lines, strict=True):
        bold, name = has_sum and line is lines[-1], fitted(line.name, names - 16, _TYPE, 40)
        yield Label(left + 18, y, name, _TYPE, "ink", align="left", bold=bold, room=names - 18)
        for x, width, cell in zip(rights, widths, line.cells, strict=False):
            text = cell if len(cell) <= 10 else fitted(cell, width, _TYPE)
            yield Label(x, y, text, _TYPE, "ink", align="right", bold=bold, room=width - 5)
        if line.key is not None:
            area = left, y - _LINE / 2, whole, _LINE
            shade = partial(list[Item], [rectangle(area, "accent", 0.1)])
            yield Hotspot(area, line.tip, shows=shade, selects=np.array([line.key]))
    points = [(line, y) for line, y in zip(lines, ys, strict=True) if line.key is not None]
    yield _markers([line for line, _ in points], left + 8, [y for _, y in points], 4.4)


def _markers(lines: Sequence[_Line], x: float, ys: Sequence[float], radius: float) -> Markers:
    styles, ids = np.array([(line.style, line.key) for line in lines], int).reshape(-1, 2).T
    return Markers(np.column_stack([np.full(len(ys), x), ys]), styles, radius, ids)
