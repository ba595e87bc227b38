"""How the return and the loss went during training."""

from dataclasses import replace

import numpy as np

from kvis.models.dqn.history import History
from kvis.plots.context import PlotContext
from kvis.plots.curves import chart
from kvis.plots.games.common import game_of, policy_of
from kvis.plots.marks import Charts, LegendEntry, Line
from kvis.plots.text import caption

_LEAST_MOVES = 1000  # of the axis


def draw_game_curves(context: PlotContext) -> Charts:
    curves, policy, chance = context.curves, policy_of(context), game_of(context).chance
    history, earlier = curves.history or policy.history, curves.earlier
    if context.hint and not (context.fitted or earlier or len(history.steps)):
        return Charts(hint=context.hint)
    end = max(history.steps.max(initial=_LEAST_MOVES), curves.now or 0)
    returns, losses = _lines(history)
    legend = [
        LegendEntry("in training", "line", "accent"),
        LegendEntry("greedy play", "line", "ink"),
        LegendEntry("chance", "dashes", "muted"),
    ]
    if earlier:
        _, checks, loss = (
            replace(line, paint="negative", width=1.2)
            for part in _lines(earlier[1])
            for line in part
        )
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


def _lines(history: History) -> tuple[list[Line], list[Line]]:
    training = np.column_stack([history.steps, history.returns])
    training = training[np.isfinite(history.returns)]  # in some stretches no episode ends
    return (
        [Line(training, "accent", 1.3, opacity=0.75), Line(history.checks, "ink", 1.8)],
        [Line(np.column_stack([history.steps, history.losses]), "accent", 1.4)],
    )
