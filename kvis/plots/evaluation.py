"""How well the model does: its learning curves, confusion matrix and scores by class."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from kvis.core.arrays import Array
from kvis.models.dqn.policy import History
from kvis.models.fitted import Score
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.games import game_of, policy_of
from kvis.plots.items import Polygon
from kvis.plots.marks import Chart, Charts, Grid, LegendEntry, Line
from kvis.plots.metrics import CLASS_SCORES
from kvis.plots.readings import Reading
from kvis.plots.text import caption
from kvis.tasks.intervals import INTERVAL, wilson

_LEAST_MOVES = 1000  # of the axis


def draw_curves(context: PlotContext) -> Charts:
    curves = context.curves
    readings = curves.readings
    if context.fitted and context.fitted.model.is_given:
        return Charts(hint="Your module came trained, so it has no learning curves here.")
    if context.fitted is None or not readings:
        unknown = "This model came trained, so it has no learning curves." if context.fitted else ""
        return Charts(hint=context.hint or unknown)
    is_direct = context.settings and context.settings.is_direct(context.data.task)
    if is_direct and not context.fitted.model.is_iterated:
        return Charts(hint="This model is fitted in one go, so it has no learning curves.")
    if readings[-1].objective is None:
        loss = _both(readings, lambda score: score.loss)
        first = chart(context.fitted.model.loss_name.capitalize(), loss)
    else:
        first = chart("Dual objective", [_line([(r.step, r.dual) for r in readings])])
    legend = [LegendEntry("training", "line", "accent")]
    if any(reading.held_out for reading in readings):
        legend.append(LegendEntry("held out", "dashes"))
    task = context.task
    if task.is_metric_a_share:
        second = chart(task.metric_title, _both(readings, lambda score: 100 * score.metric), 100)
    else:
        second = chart(task.metric_title, _both(readings, lambda score: score.metric))
    if task.name == "classify" and (band := _interval_band(readings)):
        shown = band.outline[:, 1].min()
        second = replace(chart(second.title, list(second.lines), 100, shown), marks=(band,))
        legend.append(LegendEntry(f"its {INTERVAL}", "area", "ink", band.opacity))
    return Charts(
        caption=caption("at the model's own threshold" * bool(context.threshold), curves.note),
        legend=tuple(legend),
        across=curves.step_name,
        whole_steps=True,
        charts=(first, second),
        now=curves.now,
    )


def _interval_band(readings: Sequence[Reading]) -> Polygon | None:
    """Round the held-out accuracy."""
    tested = ((r.step, r.held_out) for r in readings)
    known = [
        (step, s.metric, s.count) for step, s in tested if s and s.count and 0 <= s.metric <= 1
    ]
    if not known:
        return None
    steps, shares, counts = np.array(known).T
    lows, highs = 100 * wilson(shares, counts).T
    return Polygon(np.c_[np.r_[steps, steps[::-1]], np.r_[lows, highs[::-1]]], "ink", 0.08)


def _both(readings: Sequence[Reading], value: Callable[[Score], float | None]) -> list[Line]:
    held_out = [(r.step, value(r.held_out) if r.held_out else None) for r in readings]
    return [
        Line(np.array(held_out, dtype=float), width=1.4, dashed=True),
        _line([(r.step, value(r.training)) for r in readings]),
    ]


def _line(places: list[tuple[int, float | None]]) -> Line:
    return Line(np.array(places, dtype=float), "accent", width=1.8)


def chart(title: str, lines: list[Line], *always_shown: float) -> Chart:
    places = np.vstack([line.places for line in lines])
    values = np.append(places[np.isfinite(places[:, 1]), 1], always_shown or 0)
    room = 0.06 * (np.ptp(values) or 10)
    extent = Extent(0, max(1, places[:, 0].max()), values.min() - room, values.max() + room)
    return Chart(title, tuple(lines), extent)


def draw_game_curves(context: PlotContext) -> Charts:
    """The return of an episode, and the loss."""
    curves, policy, chance = context.curves, policy_of(context), game_of(context).chance
    history, earlier = curves.history or policy.history, curves.earlier
    if context.hint and not (context.fitted or earlier or len(history.steps)):
        return Charts(hint=context.hint)
    end = max(history.steps.max(initial=_LEAST_MOVES), curves.now or 0)
    returns, losses = _game_lines(history)
    legend = [
        LegendEntry("in training", "line", "accent"),
        LegendEntry("greedy play", "line", "ink"),
        LegendEntry("chance", "dashes", "muted"),
    ]
    if earlier:
        lines = chain(*_game_lines(earlier[1]))
        _, checks, loss = (replace(line, paint="negative", width=1.2) for line in lines)
        returns, losses = [checks, *returns], [loss, *losses]
        end = max(end, earlier[1].steps.max(initial=0))
        legend.append(LegendEntry(f"before: {earlier[0]}", "line", "negative"))
    level = Line(np.array([(0, chance), (end, chance)]), "muted", 1.2, dashed=True)
    blank = Line(np.array([(end, np.nan)]))
    top = 0 if np.isfinite(history.losses).any() else 1
    kept = "" if policy.mean_return is None else f"the network of move {policy.step:,} is kept"
    return Charts(
        caption=caption(curves.note, kept),
        hint="" if context.fitted else context.hint,
        legend=tuple(legend),
        across="moves played",
        whole_steps=True,
        charts=(
            chart("Return of an episode", [level, *returns], 0, 1),
            chart(policy.loss_name, [blank, *losses], 0, top),
        ),
        now=curves.now,
    )


def _game_lines(history: History) -> tuple[list[Line], list[Line]]:
    training = np.column_stack([history.steps, history.returns])
    training = training[np.isfinite(history.returns)]  # in some stretches no episode ends
    return (
        [Line(training, "accent", 1.3, opacity=0.75), Line(history.checks, "ink", 1.8)],
        [Line(np.column_stack([history.steps, history.losses]), "accent", 1.4)],
    )


def draw_confusion(context: PlotContext) -> Grid:
    if context.fitted is None or not len(context.data):
        return Grid(hint=context.hint)
    metrics = context.metrics
    names = tuple(context.data.classes[label] for label in metrics.labels)
    counts = metrics.confusion
    return Grid(
        caption=caption(context.threshold_note, metrics.note),
        axes=("predicted", "true"),
        rows=names,
        columns=names,
        texts=tuple(tuple(f"{count:,}" for count in row) for row in counts.tolist()),
        shades=counts / counts.sum(axis=1, keepdims=True).clip(min=1),
        paints=tuple(metrics.labels.tolist()),
        labels=tuple(metrics.labels.tolist()),
        picked=context.viewpoint.cell,
        members=_members(context) if context.data.has_coordinates else {},
        advice="click a cell to select its rows" * context.data.has_coordinates,
    )


def _members(context: PlotContext) -> dict[tuple[int, int], Array]:
    """The ids in each cell, by the true and the predicted class."""
    count, metrics = len(context.data.classes), context.metrics
    cells = metrics.y * count + metrics.predicted
    order = np.argsort(cells.astype(np.int32), kind="stable")
    starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    groups = np.split(context.data.ids[context.examined[order]], starts[1:])
    firsts = cells[order[starts]].tolist()
    return {divmod(cell, count): ids for cell, ids in zip(firsts, groups, strict=True)}


def draw_class_scores(context: PlotContext) -> Grid:
    if context.fitted is None or not len(context.data):
        return Grid(hint=context.hint)
    metrics = context.metrics
    scores, sizes = metrics.class_scores, metrics.confusion.sum(axis=1)
    return Grid(
        caption=caption(context.threshold_note, metrics.note),
        rows=tuple(context.data.classes[label] for label in metrics.labels),
        columns=(*CLASS_SCORES, context.kind),
        texts=tuple(
            (*("–" if np.isnan(score) else f"{score:.1%}" for score in row), f"{size:,}")
            for row, size in zip(scores, sizes, strict=True)
        ),
        shades=np.pad(np.nan_to_num(scores) ** 3 * 0.7, ((0, 0), (0, 1))),
        paints=tuple(metrics.labels.tolist()),
    )
