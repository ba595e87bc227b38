"""The pinned model's own views, and its scores beside those of the model on show."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps

import numpy as np

from kvis.core.settings import Settings
from kvis.data.scaling import SCALINGS
from kvis.models.contracts import Fact
from kvis.models.fitted import given_label
from kvis.plots.context import PlotContext
from kvis.plots.marks import Grid, Picture
from kvis.plots.text import caption, figure, percentage
from kvis.tasks.base import Figure
from kvis.tasks.intervals import INTERVAL, ends_text

NO_PIN = "Pin a model in the Model menu, then change the model, to compare the two."
_ENDS = f"{INTERVAL}, from", f"{INTERVAL}, to"


def described(context: PlotContext, beside: PlotContext | None) -> str:
    """Its model, and its scaling if the other has another."""
    assert context.study_input
    model, scale = context.study_input.model, context.study_input.scale
    parts = [
        value.title
        if isinstance(value, Settings)
        else f"{entry.label} = {'∞' if value == math.inf else entry.kind.show(value)}"
        for key, entry, value in model.entries()
        if key not in model.unused(context.data.task)
        and (not entry.rare or (key == "nu" and value != "off"))
    ]
    differs = beside and beside.study_input and beside.study_input.scale != scale
    differs = differs and not model.is_foreign
    scaling = [f"scaling: {SCALINGS.titles[scale].lower()}"] if differs else []
    title = "SVM" if model.name == "svm" else model.title
    return ", ".join([title, *scaling, *parts])


def of_pinned(draw: Callable[[PlotContext], Picture]) -> Callable[[PlotContext], Picture]:
    """The same plot, of the pinned model."""

    @wraps(draw)
    def draw_pinned(context: PlotContext) -> Picture:
        if not context.pinned:
            return draw(replace(context, fitted=None, hint=context.hint or NO_PIN))
        picture = draw(replace(context.pinned, viewpoint=context.viewpoint, detail=context.detail))
        lag = "fitting anew…" if context.pinned.lagging else ""
        model = described(context.pinned, context)
        return replace(picture, caption=caption(lag, model, picture.caption))

    return draw_pinned


def measures_of(context: PlotContext) -> list[Figure]:
    """How well the model does, by its task's measures. A game has no points to score."""
    training = context.score(~context.held_out) if len(context.data) else None
    return context.task.figures(training, context.score(context.held_out)) if training else []


def label_of(context: PlotContext, label: str) -> str:
    """A figure's own, unless this model or the pinned one came trained."""
    if not any(side and side.fitted and side.fitted.is_given for side in (context, context.pinned)):
        return label
    return given_label(label, has_held_out=bool(context.held_out.any()))


def _facts(context: PlotContext) -> list[Fact]:
    assert context.fitted
    return [fact.as_shown() for fact in context.fitted.model.facts()]


def figures_of(context: PlotContext) -> dict[str, float | None]:
    figures: dict[str, float | None] = {}
    for one in measures_of(context):
        figures |= {one.label: one.value} | dict(zip(_ENDS, one.interval or (), strict=False))
    return figures | {fact.label: fact.value for fact in _facts(context)}


def compared(context: PlotContext) -> dict[str, list[float | None]]:
    """Each figure for the model on show and for the pinned one."""
    assert context.pinned
    sides = figures_of(context), figures_of(context.pinned)
    return {name: [side.get(name) for side in sides] for name in sides[0] | sides[1]}


def draw_comparison(context: PlotContext) -> Grid:
    pinned = context.pinned
    if not (pinned and context.fitted and pinned.fitted):
        return Grid(hint=context.hint or (pinned.hint if pinned else NO_PIN))
    if pinned.lagging:
        return Grid(hint="Fitting the pinned model anew…")
    table, measures = compared(context), {one.label: one for one in measures_of(context)}
    ends = [table.pop(name) for name in _ENDS[1:] if name in table]  # one row shows both
    shares = {f.label for side in (context, pinned) for f in _facts(side) if f.is_share}
    texts, shades = [], np.zeros((len(table), 2))
    for row, (name, values) in enumerate(table.items()):
        measure = measures.get(name)
        show: Callable[[float], str] = percentage if name in shares else figure
        if measure and measure.is_share:
            show = "{:.1%}".format
        if name == _ENDS[0]:
            texts.append(tuple(map(ends_text, values, *ends)))
            continue
        texts.append(tuple("–" if value is None else show(value) for value in values))
        if measure and measure.best and None not in values and values[0] != values[1]:
            shades[row, np.argmax(measure.best * np.array(values))] = 0.3
    own, other = (
        context.fitted.predictions(context.scores),
        pinned.fitted.predictions(pinned.scores),
    )
    return Grid(
        caption=caption(
            context.task.difference(own, other),
            f"on show: {described(context, pinned)}",
            context.threshold_note,
            f"pinned: {described(pinned, context)}",
            pinned.threshold_note,
        ),
        rows=tuple(INTERVAL if name == _ENDS[0] else label_of(context, name) for name in table),
        columns=("on show", "pinned"),
        texts=tuple(texts),
        shades=shades,
        paints=("accent",) * len(table),
    )
