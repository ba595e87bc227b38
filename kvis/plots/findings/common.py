"""What the pictures of all findings share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing, Item, Size, veil
from kvis.plots.text import caption
from kvis.studies.base import Finding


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

    said = caption("Out of date: found on other data or settings", finding.note)
    return replace(picture, advice="", caption=said, lay_out=partial(_faded, picture))


def _faded(picture: Drawing, size: Size) -> list[Item]:
    """Its cells can no longer be clicked."""
    assert picture.lay_out
    items = [item for item in picture.lay_out(size) if not getattr(item, "settings", None)]
    return [*items, veil((0, 0, *size))]
