"""Permutation importance as bars, each with the spread between its shuffles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.plots.categories import columns_of
from kvis.plots.columns.bars import MOST_ROWS, Bars, Rows, aligned, chart_of, lay_out_bars
from kvis.plots.context import PlotContext
from kvis.plots.findings import drawn, is_stale
from kvis.plots.items import Drawing, Item, Size
from kvis.plots.marks import LegendEntry
from kvis.plots.text import caption, figure, shortened
from kvis.studies.base import Finding
from kvis.studies.columns import table_key
from kvis.studies.importance import CORRELATED, Importance
from kvis.tasks.intervals import with_interval

NOT_MEASURED = "This has not been measured on these columns."
_NOT_HELD_OUT = "nothing is held out, so a column that was only memorised counts too"
_MAYBE_SEEN = "your model may have memorised these rows"
# For each measure: its name within a sentence, the factor to its unit, and that unit.
_MEASURES = {
    "accuracy": ("accuracy", 100, "percentage points"),
    "balanced": ("balanced accuracy", 100, "percentage points"),
    "auc": ("ROC AUC", 1, ""),
    "rmse": ("RMSE", 1, ""),
}


def finding_on_table(context: PlotContext, name: str) -> Finding | None:
    """One of other columns or classes cannot even be labelled."""
    finding = context.findings.get(name)
    return finding if finding and finding.arrays["table"] == table_key(context.data) else None


def effect_of(context: PlotContext, finding: Finding) -> tuple[str, int, str]:
    """Such as "fall in accuracy", the factor to its unit, and that unit."""
    assert isinstance(finding.study, Importance)
    is_error = context.data.task == "regress"
    name, factor, unit = _MEASURES["rmse" if is_error else finding.study.measure]
    return f"{'rise' if is_error else 'fall'} in {name}", factor, unit


def draw_importance(context: PlotContext) -> Drawing:
    finding, columns = finding_on_table(context, Importance.name), columns_of(context.data)
    if not finding or len(finding.arrays["importances"]) != len(columns):
        return Drawing(hint=context.hint or NOT_MEASURED)
    effect, factor, unit = effect_of(context, finding)
    found = factor * finding.arrays["importances"]
    means, spreads = found.mean(axis=1), found.std(axis=1)
    done = np.flatnonzero(np.isfinite(means))
    if not len(done):
        return Drawing(hint="No column has been shuffled yet.")
    order = done[np.argsort(-means[done], kind="stable")][:MOST_ROWS]
    means, spreads, firsts, names = means[order], spreads[order], [*columns], [*columns.values()]
    largest = float(np.maximum(np.abs(means), spreads).max())
    largest = min(largest, 9.0) if unit else largest  # so that percentages keep a decimal
    digits = 3 if largest >= 0.1 and not unit else 2  # or the smaller ones would be 0.00
    middles, widths = aligned(means, largest, digits), aligned(spreads, largest, digits)
    texts = tuple(f"{middle} ± {width}" for middle, width in zip(middles, widths, strict=True))
    twins, r = (finding.arrays[key][order] for key in ("twins", "correlations"))
    is_shared = (np.abs(r) >= CORRELATED) & (twins >= 0)
    tips = (
        f"{shortened(names[column], 120)}: {effect} of {f'{texts[n]} {unit}'.strip()}, from "
        f"{figure(found[column].min(), 2)} to {figure(found[column].max(), 2)}."
        + f" It shares credit with {shortened(names[twins[n]], 60)} (r = {figure(r[n], 2)})."
        * bool(is_shared[n])
        for n, column in enumerate(order)
    )
    marked = (names[column] + " *" * bool(is_shared[n]) for n, column in enumerate(order))
    chosen = context.viewpoint.column
    rows = Rows(tuple(marked), tuple(tips), len(done), tuple(firsts[c] for c in order), chosen)
    paints = tuple("accent" if is_clear else "muted" for is_clear in means > spreads)
    title = f"{effect} when shuffled" + f", {unit}" * bool(unit)
    is_zero = (not middle.strip("0.") for middle in middles)
    rests = tuple(
        ", none clearly above 0" if zero else f", none above {middle}"
        for middle, zero in zip(middles, is_zero, strict=True)
    )
    legend = [LegendEntry("± 1 standard deviation of the shuffles", "line", width=1.1)]
    legend += [LegendEntry("no clear gain", "area", "muted", 0.4)] * ("muted" in paints)
    shared = LegendEntry("* correlated with another column: they share credit", "none")
    legend += [shared] * bool(is_shared.any())
    picture = replace(chart_of(rows), legend=tuple(legend))
    lay_out = partial(_lay_out, rows, Bars(title, means, paints, texts, spreads), rests)
    picture = drawn(context, Importance.name, lay_out, picture)
    if is_stale(context, finding):
        return picture
    return replace(picture, caption=_caption(context, finding, picture.caption))


def _lay_out(
    rows: Rows, bars: Bars, rests: tuple[str, ...], finding: Finding, size: Size
) -> Iterator[Item]:
    return lay_out_bars(rows, (bars,), rests, size)


def _caption(context: PlotContext, finding: Finding, note: str) -> str:
    effect, factor, _ = effect_of(context, finding)
    score, name = abs(float(finding.arrays["score"])), effect.partition(" in ")[2]
    amount = f"{score:.1%}" if factor > 1 else figure(score, 3)
    if name == "accuracy" and finding.arrays["held_out"]:
        assert isinstance(finding.study, Importance)
        amount = with_interval(score, len(finding.study.rows(context.for_studies)[0]))
    before = f"{name} {amount} unshuffled"
    warning = "" if finding.arrays["held_out"] else _NOT_HELD_OUT
    warning = _MAYBE_SEEN if context.fitted and context.fitted.is_given else warning
    return caption(warning, note, before, context.threshold_note * (factor > 1))
