"""What the pictures of all findings share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from kvis.plots.context import PlotContext
from kvis.plots.graph import Graph
from kvis.plots.items import Drawing, Item, Polygon, Size, corners, segment
from kvis.plots.text import TICK_SIZE, Label, caption
from kvis.studies.base import Finding

Ticks = Iterable[tuple[float, str]]


def is_stale(context: PlotContext, finding: Finding) -> bool:
    assert context.study_input
    return finding.study.fingerprint(context.study_input) != finding.fingerprint


def drawn(context: PlotContext, name: str, draw: Callable[[Finding], Drawing]) -> Drawing:
    """Says how it was measured and how much of it, and fades once it is out of date."""
    finding = context.findings.get(name)
    if finding is None:
        return Drawing(hint=context.hint or "This study has not been run.")
    picture = draw(finding)
    if not is_stale(context, finding):
        done = f"{finding.share:.0%} done" if finding.share < 1 else ""
        return replace(picture, caption=caption(done, finding.note))

    def faded(size: Size) -> list[Item]:
        items = [item for item in picture.lay_out(size) if not getattr(item, "settings", None)]
        return [*items, Polygon(corners((0, 0, *size)), "paper", 0.55)]

    said = caption("Out of date: found on other data or settings", finding.note)
    return replace(picture, advice="", caption=said, lay_out=faded)


def ruled(graph: Graph, across: Ticks, up: Ticks) -> Iterator[Item]:
    """A grid with these ticks, for axes that are not linear or not plain numbers."""
    right, bottom = graph.left + graph.width, graph.top + graph.height
    for value, text in across:
        x = graph.to_pixels(np.array([value, 0]))[0]
        yield segment((x, graph.top), (x, bottom), opacity=0.08)
        yield Label(x, bottom + 9, text, TICK_SIZE, "muted")
    for value, text in up:
        y = graph.to_pixels(np.array([0, value]))[1]
        yield segment((graph.left, y), (right, y), opacity=0.08)
        yield Label(graph.left - 5, y, text, TICK_SIZE, "muted", align="right")
