"""The cross-validated map over C and γ. A click on a cell applies it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.cells import heat_map
from kvis.plots.context import PlotContext
from kvis.plots.findings.common import drawn
from kvis.plots.items import Drawing, Hotspot, Item, Size, corners
from kvis.plots.marks import LegendEntry, Line
from kvis.plots.text import NAME_SIZE, Label, figure
from kvis.studies.base import Finding


def draw_tuning(context: PlotContext) -> Drawing:
    def draw(finding: Finding) -> Drawing:
        legend = [LegendEntry("best", "line", "alert"), LegendEntry("the model on show", "support")]
        if (finding.arrays["capped"] == 1).any():
            legend.append(LegendEntry("* cut short at the cap", "none"))
        entries = context.settings.entries() if context.settings else ()
        values = {key: value for key, _, value in entries}
        return Drawing(
            advice="click a cell to apply it",
            legend=tuple(legend),
            lay_out=partial(_lay_out, finding, values.get("C"), values.get("gamma")),
            least=(500, 250),
        )

    return drawn(context, "tuning", draw)


def _lay_out(finding: Finding, C: object, gamma: object, size: Size) -> Iterator[Item]:
    """C and gamma are those of the model on show, if it has them."""
    Cs, gammas, accuracy, capped = (
        finding.arrays[name] for name in ("C", "gamma", "accuracy", "capped")
    )
    rows = accuracy.shape[1]
    width, height = min(64, (size[0] - 76) / len(Cs)), min(44, (size[1] - 54) / rows)
    left, bottom = (size[0] + 52 - width * len(Cs)) / 2, (size[1] - 18 + height * rows) / 2
    middle = left + width * len(Cs) / 2
    yield Label(middle, bottom - height * rows - 9, "cross-validated accuracy, %", 11, "muted")
    yield Label(middle, bottom + 25, "C", NAME_SIZE, "ink")
    if len(gammas):
        yield Label(left - 48, bottom - height * rows / 2, "γ", NAME_SIZE, "ink")

    known = accuracy[np.isfinite(accuracy)]
    best = known.max(initial=0)
    # Shaded by rank, since the differences that matter are those near the best.
    ranks = np.searchsorted(np.sort(known), accuracy, side="right") / max(1, len(known))
    opacities = np.where(np.isnan(accuracy), 0, 0.06 + 0.5 * ranks**1.5).T[::-1]
    ticks = {
        side: [(index + 0.5, figure(value)) for index, value in enumerate(values.tolist())]
        for side, values in (("bottom", Cs), ("left", gammas))
    }
    area = left, bottom - height * rows, width * len(Cs), height * rows
    yield heat_map(area, opacities, ["accent"], ticks)
    for (column, row), value in np.ndenumerate(accuracy):
        box = left + column * width + 1, bottom - (row + 1) * height + 1, width - 2, height - 2
        cell = {"C": float(Cs[column])} | ({"gamma": float(gammas[row])} if len(gammas) else {})
        tip = ", ".join(f"{key.replace('gamma', 'γ')} = {figure(v)}" for key, v in cell.items())
        if not np.isnan(value):
            text = f"{100 * value:.1f}".removesuffix(".0") + "*" * int(capped[column, row] == 1)
            yield Label(box[0] + box[2] / 2, box[1] + box[3] / 2, text, 10, "ink")
            tip += f": {value:.2%}"
        if value == best:
            yield Line(corners(box), "alert", 1.4)
        outline = [Line(corners(box), "ink", 1.6)]
        yield Hotspot(box, f"{tip}. Click to apply.", cell, outline.copy)

    x, y = _along(C, Cs), _along(gamma, gammas) if len(gammas) else 0
    if x is not None and y is not None:
        turn = np.linspace(0, 2 * np.pi, 40)[:, None]
        ring = np.hstack([np.cos(turn) * width * 0.52, np.sin(turn) * height * 0.56])
        yield Line(
            ring + np.array([left + (x + 0.5) * width, bottom - (y + 0.5) * height]), width=1.5
        )


def _along(value: object, steps: Array) -> float | None:
    """In cells, if it is on the map."""
    if not isinstance(value, float) or not steps[0] <= value <= steps[-1]:
        return None
    return float(np.interp(np.log(value), np.log(steps), range(len(steps))))
