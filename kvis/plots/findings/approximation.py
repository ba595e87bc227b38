"""Kernel error, accuracy, time and memory against the number of features."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.features import MAPS
from kvis.plots.axes import dots, grid_lines
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, ticks
from kvis.plots.findings.common import drawn
from kvis.plots.graph import Graph
from kvis.plots.items import Axes, Box, Drawing, Item, Mark, Size
from kvis.plots.marks import LegendEntry, Line
from kvis.plots.text import NAME_SIZE, Label, figure
from kvis.studies.base import Finding

_PAINTS = 2, 3, 7  # class colours that few data sets reach
# For each measure: its title, the factor to that unit, and whether its scale is logarithmic.
_PANELS = (
    ("Kernel error, RMS", 1, True),
    ("Test accuracy, %", 100, False),
    ("Time to train and test, ms", 1000, True),
    ("Model's memory, kB", 1e-3, True),
)
_LEAST = 1e-6  # on a log scale; Nyström's error can fall to rounding


def draw_approximation(context: PlotContext) -> Drawing:
    def draw(finding: Finding) -> Drawing:
        kinds = zip(MAPS.values(), _PAINTS, strict=True)
        legend = [LegendEntry(kind.title, "line", paint) for kind, paint in kinds]
        legend.append(LegendEntry("exact kernel", "dashes"))
        return Drawing(legend=tuple(legend), lay_out=partial(_lay_out, finding), least=(480, 260))

    return drawn(context, "approximation", draw)


def _lay_out(finding: Finding, size: Size) -> Iterator[Item]:
    arrays, width, height = finding.arrays, size[0] / 2, (size[1] - 16) / 2
    for place, (title, factor, is_log) in enumerate(_PANELS):
        box = place % 2 * width + 52, place // 2 * height + 19, width - 68, height - 38
        yield Label(box[0] + box[2] / 2, box[1] - 10, title, NAME_SIZE, "ink")
        values, exact = arrays["measured"][..., place] * factor, arrays["exact"][place] * factor
        yield _panel(box, arrays["features"], values, exact, is_log)
        if place >= 2:
            yield Label(box[0] + box[2] / 2, size[1] - 10, "features", NAME_SIZE, "ink")


def _panel(box: Box, features: Array, values: Array, exact: float, is_log: bool) -> Axes:
    if is_log:  # where the exact kernel's error of 0 has no place
        values, exact = np.log10(values.clip(min=_LEAST)), np.log10(exact) if exact else np.nan
    known = np.append(values, exact)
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
    for row, paint in zip(values, _PAINTS, strict=True):
        places = np.column_stack([xs, row])
        marks += [Line(places, paint, 1.7), dots(graph, places, 2.2, paint)]
    return Axes(graph, marks, at)
