"""How the loss and the accuracy went during training."""

from collections.abc import Callable, Sequence

import numpy as np

from kvis.models.fitted import Score
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.marks import Chart, Charts, LegendEntry, Line
from kvis.plots.readings import Reading


def draw_curves(context: PlotContext) -> Charts:
    curves = context.curves
    readings = curves.readings
    if context.fitted is None or not readings:
        return Charts(hint=context.hint)
    if readings[-1].objective is None:
        loss = _both(readings, lambda score: score.loss)
        first = chart(context.fitted.model.loss_name.capitalize(), loss)
    else:
        first = chart("Dual objective", [_line([(r.step, r.objective) for r in readings])])
    legend = [LegendEntry("training", "line", "accent")]
    if any(reading.held_out for reading in readings):
        legend.append(LegendEntry("held out", "dashes"))
    return Charts(
        caption=curves.note,
        legend=tuple(legend),
        across=curves.step_name,
        whole_steps=True,
        charts=(first, chart("Accuracy, %", _both(readings, lambda s: 100 * s.accuracy), 100)),
        now=curves.now,
    )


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
