"""Pictures of what the studies have found so far."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.features import MAPS
from kvis.plots.axes import axis_names, dots, grid_lines, round_ticks
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, ticks
from kvis.plots.items import Axes, Box, Drawing, Hotspot, Item, Mark, Maths, Size
from kvis.plots.marks import LegendEntry, Line, segments
from kvis.plots.shapes import border, rectangle, veil
from kvis.plots.table import heat_map
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, caption, figure, text_width
from kvis.studies.approximation import Approximation
from kvis.studies.base import Finding
from kvis.studies.cover import Cover, counted_share
from kvis.studies.tuning import SYMBOLS, TuningMap
from kvis.tasks.intervals import INTERVAL, wilson

_BAND = 0.08  # its opacity
_PAINTS = 2, 3, 7  # class colours that few data sets reach
# For each measure: its title, the factor to that unit, and whether its scale is logarithmic.
_PANELS = (
    ("Kernel error, RMS", 1, True),
    ("Test accuracy, %", 100, False),
    ("Time to train and test, ms", 1000, True),
    ("Model's memory, kB", 1e-3, True),
)
_LEAST = 1e-6  # on a log scale; Nyström's error can fall to rounding


def is_stale(context: PlotContext, finding: Finding) -> bool:
    return finding.study.fingerprint(context.for_studies) != finding.fingerprint


def drawn(
    context: PlotContext, name: str, lay_out: Callable[..., Iterable[Item]], picture: Drawing
) -> Drawing:
    """`lay_out` takes the finding and a size. The picture fades once the finding is out of date."""
    finding = context.findings.get(name)
    if finding is None:
        return Drawing(hint=context.hint or "This study has not been run.")
    picture = replace(picture, lay_out=partial(lay_out, finding))
    if not is_stale(context, finding):
        done = f"{finding.share:.0%} done" if finding.share < 1 else ""
        return replace(picture, caption=caption(done, finding.note))
    said = caption("Out of date: found on other data or settings", finding.note)
    return replace(picture, advice="", caption=said, lay_out=partial(_faded, picture))


def _faded(picture: Drawing, size: Size) -> list[Item]:
    """Its cells can no longer be clicked."""
    assert picture.lay_out
    items = [item for item in picture.lay_out(size) if not getattr(item, "settings", None)]
    return [*items, veil((0, 0, *size))]


def draw_tuning(context: PlotContext) -> Drawing:
    """The cross-validated map over C or λ, and γ. A click on a cell applies it."""
    model, values = context.settings, dict[str, object]()
    if model:
        own = {key: value for key, _, value in model.entries()}
        values = {name: own.get(model.key_for(name)) for name in (*SYMBOLS, "gamma")}
    legend, finding = [LegendEntry("best", "line", "alert")], context.findings.get("tuning")
    if finding and _cell_of(values, TuningMap.of(finding.arrays)):
        legend.append(LegendEntry("the model on show", "support"))
    if finding and (finding.arrays["capped"] == 1).any():
        legend.append(LegendEntry("* cut short at the cap", "none"))
    picture = Drawing(advice="click a cell to apply it", legend=tuple(legend), least=(500, 250))
    lay_out = partial(_lay_out_tuning, values)
    return drawn(context, "tuning", lay_out, picture)


def _lay_out_tuning(shown: dict[str, object], finding: Finding, size: Size) -> Iterator[Item]:
    """`shown` has the settings of the model on show."""
    found = TuningMap.of(finding.arrays)
    steps, gammas, merits, is_share = (
        found.steps,
        found.gammas,
        found.merits,
        found.metric == "accuracy",
    )
    rows, symbols = merits.shape[1], SYMBOLS | {"gamma": "γ"}
    width, height = min(64, (size[0] - 76) / len(steps)), min(44, (size[1] - 54) / rows)
    left, bottom = (size[0] + 52 - width * len(steps)) / 2, (size[1] - 18 + height * rows) / 2
    middle, title = left + width * len(steps) / 2, "accuracy, %" if is_share else "RMSE"
    yield Label(middle, bottom - height * rows - 9, f"cross-validated {title}", 11, "muted")
    yield Label(middle, bottom + 25, symbols[found.key], NAME_SIZE, "ink")
    if len(gammas):
        yield Label(left - 48, bottom - height * rows / 2, "γ", NAME_SIZE, "ink")

    known = merits[np.isfinite(merits)]
    best = known.max(initial=-np.inf)
    # Shaded by rank, since the differences that matter are those near the best.
    ranks = np.searchsorted(np.sort(known), merits, side="right") / max(1, len(known))
    opacities = np.where(np.isnan(merits), 0, 0.06 + 0.5 * ranks**1.5).T[::-1]
    ticks = {
        side: [(index + 0.5, figure(value)) for index, value in enumerate(values.tolist())]
        for side, values in (("bottom", steps), ("left", gammas))
    }
    if max(text_width(text, TICK_SIZE) for _, text in ticks["bottom"]) > width:
        ticks["bottom"] = ticks["bottom"][::2]
    area = left, bottom - height * rows, width * len(steps), height * rows
    yield heat_map(area, opacities, ["accent"], ticks)
    for (column, row), value in np.ndenumerate(found.scores):
        box = left + column * width + 1, bottom - (row + 1) * height + 1, width - 2, height - 2
        cell = {found.key: float(steps[column])}
        cell |= {"gamma": float(gammas[row])} if len(gammas) else {}
        tip = ", ".join(f"{symbols[key]} = {figure(v)}" for key, v in cell.items())
        if not np.isnan(value):
            text = f"{100 * value:.1f}".removesuffix(".0") if is_share else figure(value, 3)
            text += "*" * int(found.capped[column, row] == 1)
            yield Label(box[0] + box[2] / 2, box[1] + box[3] / 2, text, 10, "ink", room=box[2])
            tip += f": {value:.2%}" if is_share else f": {figure(value, 5)}"
        if merits[column, row] == best:
            yield border(box, "alert", 1.4)
        outline = [border(box, "ink", 1.6)]
        yield Hotspot(box, f"{tip}. Click to apply.", cell, outline.copy)

    if at := _cell_of(shown, found):
        turn = np.linspace(0, 2 * np.pi, 40)[:, None]
        ring = np.hstack([np.cos(turn) * width * 0.52, np.sin(turn) * height * 0.56])
        centre = left + (at[0] + 0.5) * width, bottom - (at[1] + 0.5) * height
        yield Line(ring + centre, width=1.5)


def _cell_of(shown: dict[str, object], found: TuningMap) -> tuple[float, float] | None:
    x = _along(shown.get(found.key), found.steps)
    y = _along(shown.get("gamma"), found.gammas) if len(found.gammas) else 0
    return None if x is None or y is None else (x, y)


def _along(value: object, steps: Array) -> float | None:
    """In cells, if it is on the map."""
    if not isinstance(value, float) or not steps[0] <= value <= steps[-1]:
        return None
    return float(np.interp(np.log(value), np.log(steps), range(len(steps))))


def draw_cover(context: PlotContext) -> Drawing:
    """The measured share of separable labellings against Cover's counting formula."""
    measured = LegendEntry("measured, with its 95% interval", "line", "accent")
    picture = Drawing(legend=(measured, LegendEntry("Cover's count", "line")), least=(480, 230))
    return drawn(context, "cover", _lay_out_cover, picture)


def _lay_out_cover(finding: Finding, size: Size) -> Iterator[Item]:
    study, arrays = finding.study, finding.arrays
    assert isinstance(study, Cover)
    points, half = arrays["points"], 2 * study.freedom
    graph = Graph(52, 8, size[0] - 68, size[1] - 46, Extent(0, points[-1] + 1, -0.04, 1.04))
    counted = np.array([counted_share(n, study.freedom) for n in points])
    tried = arrays["trials"] > 0
    ns, trials, found = points[tried], arrays["trials"][tried], arrays["separable"][tried]
    lows, highs = wilson(found / trials, trials).T
    at, pitch = round_ticks(graph, whole_x=True), graph.width / (points[-1] + 1)
    marks = (
        grid_lines(graph, at),
        Line(np.array([(0, 0.5), (half, 0.5), (half, -0.04)]), "muted", dashed=True),
        Line(np.column_stack([points, counted]), width=1.4),
        Line(segments(np.column_stack([ns, lows]), np.column_stack([ns, highs])), "accent", 1.4),
        dots(graph, np.column_stack([ns, found / trials]), min(3.2, pitch / 2.5), "accent"),
    )
    yield from (Axes(graph, marks, at), *axis_names(graph, "points n", "separable share"))
    x, room = graph.left + 0.64 * graph.width, 0.35 * graph.width
    below = "d + 1" if study.freedom > study.dimensions else "d"
    yield Maths(x, 48, rf"2^{{1-n}}\, \Sigma_{{j < {below}}}\, \binom{{n-1}}{{j}}", 17, room)
    text = f"d = {study.dimensions}: one half at n = {half}"
    yield Label(x, 76, text, 12, "muted", align="left", room=room)
    for n, k, of, share, width in zip(ns, found, trials, counted[tried], highs - lows, strict=True):
        tip = f"n = {n}: {k:,} of {of:,}, or {k / of:.3f}; counted {share:.4f}"
        yield Hotspot((graph.left + (n - 0.5) * pitch, graph.top, pitch, graph.height), tip)
        if n == half:
            text = f"measured there: {k / of:.3f} ± {width / 2:.3f}"
            yield Label(x, 94, text, 12, "accent", align="left", room=room)


def draw_approximation(context: PlotContext) -> Drawing:
    """Kernel error, accuracy, time and memory against the number of features."""
    maps = zip(MAPS.items(), _PAINTS, strict=True)
    lines = (LegendEntry(each.title, "line", paint, kind=name) for (name, each), paint in maps)
    band = LegendEntry(f"its accuracy's {INTERVAL}", "area", "ink", _BAND)
    picture = Drawing(
        legend=(*lines, LegendEntry("exact kernel", "dashes"), band), least=(480, 260)
    )
    finding, tested = context.findings.get("approximation"), 0
    if finding and isinstance(finding.study, Approximation) and not is_stale(context, finding):
        tested = len(finding.study.split(context.for_studies)[1])
    shown = [row for row, name in enumerate(MAPS) if context.shows(name)]
    return drawn(context, "approximation", partial(_lay_out_approximation, shown, tested), picture)


def _lay_out_approximation(
    shown: list[int], tested: int, finding: Finding, size: Size
) -> Iterator[Item]:
    """`tested` is the number of test points, if it is known."""
    arrays, width, height = finding.arrays, size[0] / 2, (size[1] - 16) / 2
    for place, (title, factor, is_log) in enumerate(_PANELS):
        box = place % 2 * width + 52, place // 2 * height + 19, width - 68, height - 38
        yield Label(box[0] + box[2] / 2, box[1] - 10, title, NAME_SIZE, "ink")
        values, exact = factor * arrays["measured"][..., place], factor * arrays["exact"][place]
        has_interval = tested and not is_log and np.isfinite(exact)
        ends = factor * wilson(exact / factor, tested) if has_interval else np.zeros(0)
        yield _panel(box, arrays["features"], values, shown, exact, ends, is_log)
        if place >= 2:
            yield Label(box[0] + box[2] / 2, size[1] - 10, "features", NAME_SIZE, "ink")


def _panel(
    box: Box,
    features: Array,
    values: Array,
    shown: list[int],
    exact: float,
    ends: Array,
    is_log: bool,
) -> Axes:
    """`values` has a row for each map, of which those in `shown` are drawn.

    `ends` are those of an interval round `exact`, or none.
    """
    if is_log:  # where the exact kernel's error of 0 has no place
        values, exact = np.log10(values.clip(min=_LEAST)), np.log10(exact) if exact else np.nan
    known = np.append(values[shown], [exact, *ends])
    known = known[np.isfinite(known)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    if is_log:
        low, high = np.floor(low), np.floor(high) + 1
        powers = range(int(high), int(low) - 1, -int(np.ceil((high - low) * 18 / box[3])))
        up = [(float(power), figure(10.0**power, 1)) for power in powers]
    else:
        low, high = low - 1, high + 1
        up = [tick for tick in ticks(low, high, box[3] / 20) if 0 <= tick[0] <= 100]
    xs = np.log2(features)
    graph = Graph(*box, Extent(xs[0] - 0.3, xs[-1] + 0.3, low, high))
    step = int(np.ceil(len(xs) * 34 / box[2]))
    at = {"bottom": [*zip(xs[::-step], map(str, features[::-step]), strict=True)], "left": up}
    level = np.array([(graph.extent.left, exact), (graph.extent.right, exact)])
    marks: list[Mark] = [grid_lines(graph, at), Line(level, width=1.2, dashed=True)]
    if len(ends):
        band = graph.extent.left, ends[0], graph.extent.size[0], ends[1] - ends[0]
        marks.insert(0, rectangle(band, "ink", _BAND))
    for row in shown:
        places, paint = np.column_stack([xs, values[row]]), _PAINTS[row]
        marks += [Line(places, paint, 1.7), dots(graph, places, 2.2, paint)]
    return Axes(graph, marks, at)
