"""The measured share of separable labellings against Cover's counting formula."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import axis_names, dots, grid_lines, round_ticks
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.findings.common import drawn
from kvis.plots.graph import Graph
from kvis.plots.items import Axes, Drawing, Hotspot, Item, Maths, Size
from kvis.plots.marks import LegendEntry, Line, segments
from kvis.plots.text import Label
from kvis.studies.base import Finding
from kvis.studies.cover import Cover, counted_share

_Z = 1.96
_LEGEND = (
    LegendEntry("measured, with its 95% interval", "line", "accent"),
    LegendEntry("Cover's count", "line"),
)


def draw_cover(context: PlotContext) -> Drawing:
    def draw(finding: Finding) -> Drawing:
        return Drawing(legend=_LEGEND, lay_out=partial(_lay_out, finding), least=(480, 230))

    return drawn(context, "cover", draw)


def interval(found: int, trials: int) -> Array:
    """Wilson's 95% interval for k of n: (k + z²/2 ± z √(k (n − k) / n + z²/4)) / (n + z²)."""
    reach = _Z * np.sqrt(found * (trials - found) / trials + _Z**2 / 4)
    return (found + _Z**2 / 2 + np.array([-reach, reach])) / (trials + _Z**2)


def _lay_out(finding: Finding, size: Size) -> Iterator[Item]:
    study, arrays = finding.study, finding.arrays
    assert isinstance(study, Cover)
    points, half = arrays["points"], 2 * study.freedom
    graph = Graph(52, 8, size[0] - 68, size[1] - 46, Extent(0, points[-1] + 1, -0.04, 1.04))
    counted = np.array([counted_share(n, study.freedom) for n in points])
    tried = arrays["trials"] > 0
    ns, trials, found = points[tried], arrays["trials"][tried], arrays["separable"][tried]
    lows, highs = np.reshape([*map(interval, found, trials)], (-1, 2)).T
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
    yield Maths(x, 48, rf"2^{{1-n}}\, \Sigma_{{k < {below}}}\, \binom{{n-1}}{{k}}", 17, room)
    text = f"d = {study.dimensions}: one half at n = {half}"
    yield Label(x, 76, text, 12, "muted", align="left", room=room)
    for n, k, of, share, width in zip(ns, found, trials, counted[tried], highs - lows, strict=True):
        tip = f"n = {n}: {k:,} of {of:,}, or {k / of:.3f}; counted {share:.4f}"
        yield Hotspot((graph.left + (n - 0.5) * pitch, graph.top, pitch, graph.height), tip)
        if n == half:
            text = f"measured there: {k / of:.3f} ± {width / 2:.3f}"
            yield Label(x, 94, text, 12, "accent", align="left", room=room)
