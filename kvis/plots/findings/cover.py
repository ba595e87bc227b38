"""The measured share of separable labellings against Cover's counting formula."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.findings.common import drawn
from kvis.plots.graph import Graph
from kvis.plots.items import Drawing, Hotspot, Item, Maths, Polygon, Size, circle, segment
from kvis.plots.marks import LegendEntry, Line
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
    """Wilson's, which holds near 0 and 1 too."""
    reach = _Z * np.sqrt(found * (trials - found) / trials + _Z**2 / 4)
    return (found + _Z**2 / 2 + np.array([-reach, reach])) / (trials + _Z**2)


def _lay_out(finding: Finding, size: Size) -> Iterator[Item]:
    study, arrays = finding.study, finding.arrays
    assert isinstance(study, Cover)
    points, half = arrays["points"], 2 * study.freedom
    graph = Graph(52, 8, size[0] - 68, size[1] - 46, Extent(0, points[-1] + 1, -0.04, 1.04))
    grid, labels = graph.axes("points n", "separable share", whole_x=True)
    yield grid
    yield from labels
    corner = graph.to_pixels(np.array([(0, 0.5), (half, 0.5), (half, -0.04)]))
    yield Line(corner, "muted", dashed=True)
    counted = np.array([counted_share(n, study.freedom) for n in points])
    yield Line(graph.to_pixels(np.column_stack([points, counted])), width=1.4)
    x, room = graph.left + 0.64 * graph.width, 0.35 * graph.width
    below = "d + 1" if study.freedom > study.dimensions else "d"
    yield Maths(x, 48, rf"2^{{1-n}}\, \Sigma_{{k < {below}}}\, \binom{{n-1}}{{k}}", 17, room)
    yield Label(
        x,
        76,
        f"d = {study.dimensions}: one half at n = {half}",
        12,
        "muted",
        align="left",
        room=room,
    )
    pitch = graph.width / (points[-1] + 1)
    for n, trials, found, share in zip(
        points, arrays["trials"], arrays["separable"], counted, strict=True
    ):
        if not trials:
            continue
        low, high = interval(found, trials)
        *ends, at = graph.to_pixels(np.array([(n, low), (n, high), (n, found / trials)]))
        yield segment(*ends, paint="accent", width=1.4)
        yield Polygon(circle(at, min(3.2, pitch / 2.5)), "accent")
        tip = f"n = {n}: {found:,} of {trials:,}, or {found / trials:.3f}; counted {share:.4f}"
        yield Hotspot((at[0] - pitch / 2, graph.top, pitch, graph.height), tip)
        if n == half:
            text = f"measured there: {found / trials:.3f} ± {(high - low) / 2:.3f}"
            yield Label(x, 94, text, 12, "accent", align="left", room=room)
