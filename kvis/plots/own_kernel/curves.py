"""How far a network's kernels have moved from their start, and how well they suit the labels."""

from weakref import WeakKeyDictionary

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import check_cancelled
from kvis.models.fitted import Fitted
from kvis.plots.context import PlotContext
from kvis.plots.evaluation import chart
from kvis.plots.marks import Charts, LegendEntry, Line
from kvis.plots.own_kernel.networks import (
    NO_START,
    OVERFLOW,
    TITLES,
    gram_rows,
    knows_the_classes,
    label_alignment,
    network_of,
    rows_note,
    untrained,
    why_no_network,
)
from kvis.plots.text import caption, percentage

MEASURES = "last layer moved", "tangent moved", "last layer’s alignment", "tangent alignment"
_EVERY_STEP, _GROWTH = 14, 1.07  # after so many steps, frames are measured ever more rarely
_MOST_IN_A_DRAFT = 6  # frames that are measured anew
_PAINTS = {"last": "negative", "tangent": "accent"}  # in the order of `DenseNetwork.kernels`


def _frames(context: PlotContext) -> dict[int, Fitted]:
    """By step: the start, the moment on show, and enough of the others for a smooth curve."""
    assert context.fitted
    curves, stretches = context.curves, dict[int, tuple[int, Fitted]]()
    frames = [frame for frame in curves.frames if knows_the_classes(context, frame[1].model)]
    for frame in reversed(frames):
        stretches[int(np.log1p(frame[0] / _EVERY_STEP) / np.log(_GROWTH))] = frame
    chosen = dict([*stretches.values(), *frames[-1:]])
    return dict(sorted((chosen | {_step(context): context.fitted, 0: untrained(context)}).items()))


def _step(context: PlotContext) -> int:
    curves = context.curves
    last = curves.readings[-1].step if curves.readings else 0
    return last if curves.now is None else curves.now


def measured(context: PlotContext) -> Array:
    """(frames, 5): the step and MEASURES. Moved is ‖K − K₀‖/‖K₀‖, and NaN an overflow."""
    rows, frames = gram_rows(context), _frames(context)
    X = context.inputs(rows)

    def kernels(fitted: Fitted) -> tuple[Array, Array]:
        scaled = fitted.scaler(X)
        return network_of(context, fitted.model).kernels(scaled, scaled)

    key = frames[0].model, context.pair, X.tobytes(), context.data.targets[rows].tobytes()
    with np.errstate(all="ignore"):
        if context.memory.get("kernel curves", (None,))[0] != key:
            context.memory["kernel curves"] = key, kernels(frames[0]), WeakKeyDictionary()
        _, starts, known = context.memory["kernel curves"]
        missing = [step for step, fitted in frames.items() if fitted.model not in known]
        if context.is_draft:
            some = missing[:: 1 + len(missing) // _MOST_IN_A_DRAFT]
            missing = [step for step in missing if step in (*some, _step(context), missing[-1])]
        for step in missing:
            check_cancelled()
            grams = kernels(frames[step])
            pairs = zip(grams, starts, strict=True)
            moved = [np.linalg.norm(now - start) / np.linalg.norm(start) for now, start in pairs]
            known[frames[step].model] = *moved, *(label_alignment(context, rows, K) for K in grams)
    table = np.array([(n, *known[each.model]) for n, each in frames.items() if each.model in known])
    return np.where(np.isfinite(table), table, np.nan)


def draw_kernel_curves(context: PlotContext) -> Charts:
    if why := why_no_network(context):
        return Charts(hint=why)
    if context.is_foreign or (context.fitted and context.fitted.is_given):
        return Charts(hint=NO_START)
    table, frames = measured(context), context.curves.frames
    now = table[table[:, 0] == _step(context)][0]
    if np.isnan(now).any():
        return Charts(hint=OVERFLOW)
    has_gap = len(table) > 1 and not (frames and frames[0][0] == 0)
    if has_gap:
        table = np.insert(table, 1, (0, *[np.nan] * len(MEASURES)), axis=0)

    def lines(values: Array) -> list[Line]:
        own = zip(values.T, _PAINTS.values(), strict=True)
        return [Line(np.column_stack([table[:, 0], each]), paint, 1.8) for each, paint in own]

    return Charts(
        caption=caption(
            f"the tangent kernel has moved by {percentage(now[2])}",
            "a project keeps no timeline, so only the start is known of its past" * has_gap,
            context.pair_note,
            f"on {rows_note(context, gram_rows(context))}",
        ),
        advice="Reset and Train for the whole curve" * has_gap,
        legend=tuple(LegendEntry(TITLES[k].lower(), "line", _PAINTS[k]) for k in TITLES),
        across=context.curves.step_name,
        whole_steps=True,
        # The axes never shrink to a small change, so a kernel that stands still looks it.
        charts=(
            chart("Moved from the start, %", lines(100 * table[:, 1:3]), 0, 100),
            chart("Label alignment", lines(table[:, 3:]), 0, 0.4),
        ),
        now=context.curves.now,
    )
