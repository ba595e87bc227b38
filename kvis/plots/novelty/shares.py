"""The share of points that are at least so odd, against f. At f = 0 it is at most ν."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.axes import dots
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.items import Item
from kvis.plots.marks import Chart, Charts, LegendEntry, Line
from kvis.plots.novelty.points import Shares, nu_of
from kvis.plots.shapes import rectangle, segment, tagged
from kvis.plots.text import caption, text_width
from kvis.plots.theory.dual import why_no_dual

_MOST_SHOWN = 3  # times ν: the usual points further on would squeeze what matters into a corner


def _steps(f: Array, extent: Extent) -> Array:
    """The outline of the distribution function in per cent, as far as it is in the extent."""
    shares = np.linspace(0, 100, len(f) + 1).repeat(2)[1:-1]
    places = np.column_stack([np.sort(f).repeat(2), shares])
    corner = extent.right, extent.top
    return np.minimum(places[: 1 + (places <= corner).all(axis=1).sum()], corner)


def draw_shares(context: PlotContext) -> Charts:
    if not (context.expansion and context.svm_settings):
        return Charts(hint=context.hint or why_no_dual(context))
    if (share := nu_of(context)) is None:
        return Charts(hint="The images or ν have changed since the training. Press Train.")
    data, held_out, shares = context.data, context.held_out, Shares.of(context)
    rows = data.sample(context.most_examined, ~held_out)
    f, nu = context.scores_of(rows)[0], 100 * share
    top = min(104, max(_MOST_SHOWN * nu, 130 * shares.support if shares else 0))
    unseen = f[:0]
    if held_out.any():
        unseen = context.scores_of(data.sample(context.most_examined, held_out))[0]
    ends = [f.min(), unseen.min(initial=0), np.quantile(f, min(1, top / 100), method="higher"), 0]
    room = 0.06 * (np.ptp(ends) or 1)
    extent = Extent(min(ends) - room, max(ends) + room, 0, top)
    lines = [Line(_steps(f, extent), "accent", 1.8)]
    # Beside the input view, its caption has the shares.
    said = "ν bounds the share below f = 0" if "input" in context.views else str(shares or "")
    legend: tuple[LegendEntry, ...] = ()
    if len(unseen):
        lines.insert(0, Line(_steps(unseen, extent), width=1.4, dashed=True))
        legend = LegendEntry("training", "line", "accent"), LegendEntry("held out", "dashes")
        said = caption(said, f"{(unseen < 0).mean():.1%} of those held out are outside")
    marks = (
        rectangle((extent.left, 0, -extent.left, top), "muted", 0.1),
        segment((0, 0), (0, top), width=1.2),
        segment((extent.left, nu), (extent.right, nu), paint="negative", width=1.4),
    )
    notes = (partial(_notes, nu, 100 * float((f < 0).mean())),)
    title = f"{context.kind.capitalize()} with a lower f, %"
    sampled = f"a sample of {len(f):,} {context.kind}" * (len(f) < (~held_out).sum().item())
    return Charts(
        caption=caption(said, sampled),
        legend=legend,
        across="f(x): outside where it is below 0",
        charts=(Chart(title, tuple(lines), extent, marks=marks, notes=notes),),
    )


def _notes(nu: float, outside: float, graph: Graph) -> Iterator[Item]:
    yield from dots(graph, np.array([(0, outside)]), 3.4, "accent").items
    text = f"ν = {nu:.3g}%"
    left, y = graph.to_pixels(np.array([graph.extent.left, nu]))
    yield from tagged(np.array([left + text_width(text, 12) / 2 + 8, y - 11]), text, "negative")
