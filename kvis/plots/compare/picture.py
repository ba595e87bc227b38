"""The ranking as a table, with each model's folds and spread on one scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import floor, log10

import numpy as np

from kvis.plots.compare.ranking import FAILED, GIVEN, OUTDATED, Ranking, Standing
from kvis.plots.context import PlotContext
from kvis.plots.description import in_a_sentence
from kvis.plots.extent import ticks
from kvis.plots.items import Drawing, Hotspot, Item, Polygon, Size
from kvis.plots.marks import LegendEntry, Paint
from kvis.plots.shapes import border, circle, rectangle, rounded, segment
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, caption, figure, fitted, text_width
from kvis.studies.compare import Compare, subject_of

_MARGIN, _HEAD, _FOOT = 12, 24, 40  # pixels; the foot holds the scale and the verdict
_LOWEST, _TWO_LINES, _TALLEST = 20, 31, 42  # of a row
_WIDE = 720  # from which a difference is spelled out
_BAND = 0.13  # its opacity
_LETTERS = 1.18  # `text_width` holds for digits, and letters are narrower


def draw_compare(context: PlotContext) -> Drawing:
    finding = context.findings.get(Compare.name)
    study = finding.study if finding else None
    if not (finding and isinstance(study, Compare) and study.subject == subject_of(context.data)):
        return Drawing(hint=context.hint or "No model has been scored yet.")
    assert context.study_input
    ranking = Ranking.of(study, context.study_input)
    legend = [LegendEntry("mean ± standard deviation of the folds", "line", "ink")]
    if ranking.best:
        legend.append(LegendEntry("the best model's spread", "area", "accent", _BAND))
    rows = *ranking.models, ranking.baseline
    is_current = any(not row.status for row in rows)
    return Drawing(
        caption=caption(
            f"{finding.share:.0%} done" * (finding.share < 1),
            f"cross-validated {in_a_sentence(ranking.measure.title)}",
            finding.note * is_current,
        ),
        advice="click a model to bring it back",
        legend=tuple(legend),
        lay_out=partial(_lay_out, ranking),
        least=(450, 150),
        most_enlarged=1.0,
    )


@dataclass(frozen=True)
class _Columns:
    """In pixels: the ends of the chart, and the right ends of the figures."""

    left: float
    right: float
    score: float
    gap: float
    time: float
    low: float  # the values at the chart's ends
    high: float

    def x(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return self.left + min(1, max(0, share)) * (self.right - self.left)

    @property
    def is_wide(self) -> bool:
        return self.time >= _WIDE


def _columns(ranking: Ranking, width: float) -> _Columns:
    time = width - _MARGIN
    gap = time - 50
    score = gap - (150 if time >= _WIDE else 50)
    right = score - 96
    left = right * (0.52 if time >= _WIDE else 0.62)
    return _Columns(left, right, score, gap, time, *_range(ranking))


def _range(ranking: Ranking) -> tuple[float, float]:
    """Of the models' folds. A baseline that is far off would squeeze them, and is left out."""
    rows = [row for row in ranking.models if len(row.values)]
    ends = [end for row in rows for end in (row.mean - row.spread, row.mean + row.spread)]
    values = np.concatenate([ends, *(row.values for row in rows)])
    baseline = ranking.baseline.values
    if not len(values) or np.ptp(np.r_[values, baseline]) <= 1.6 * np.ptp(values):
        values = np.r_[values, baseline]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    room = max(0.04 * (high - low), 1e-9 * abs(high)) if high > low else 0.01 * (abs(high) or 1)
    return float(low - room), float(high + room)


def _lay_out(ranking: Ranking, size: Size, first: int = 0) -> Iterator[Item]:
    """Rows that find no room are counted. The screen scrolls them by `first`."""
    at, room, count = _columns(ranking, size[0]), size[1] - _HEAD - _FOOT, len(ranking.models)
    height = min(_TALLEST, max(_LOWEST, room / (count + 1)))
    fitting = count if (count + 1) * height <= room + 1e-6 else max(1, int(room // height) - 1)
    first = min(first, count - fitting)
    rows = *ranking.models[first : first + fitting], ranking.baseline
    bottom = _HEAD + height * len(rows)
    part = f"Models {first + 1} to {first + fitting} of {count}" if fitting < count else "Model"
    yield Label(_MARGIN + 4, _HEAD / 2, part, 11, "muted", align="left")
    title = ranking.measure.title + ", %" * ranking.measure.is_share
    yield Label(at.score, _HEAD / 2, title, 11, "muted", align="right")
    yield Label(at.gap, _HEAD / 2, "Against the best" * at.is_wide, 11, "muted", align="right")
    yield Label(at.time, _HEAD / 2, "One fit", 11, "muted", align="right")
    for y in (_HEAD, bottom - height, bottom):
        yield segment((_MARGIN, y), (at.time, y), paint="rule")
    yield from _scale(ranking, at, bottom)
    for place, row in enumerate(rows):
        yield from _row(ranking, row, at, _HEAD + place * height, height)
    across = size[0] - 2 * _MARGIN
    yield Label(_MARGIN + 4, bottom + 29, ranking.verdict, 12, "ink", align="left", room=across)


def _scale(ranking: Ranking, at: _Columns, bottom: float) -> Iterator[Item]:
    if not any(len(row.values) for row in (*ranking.models, ranking.baseline)):
        return
    times = 100 if ranking.measure.is_share else 1
    for value, text in ticks(times * at.low, times * at.high, max(2.5, (at.right - at.left) / 50)):
        x = at.x(value / times)
        yield segment((x, _HEAD), (x, bottom), opacity=0.07)
        yield Label(x, bottom + 9, text, TICK_SIZE, "muted")
    if best := ranking.best:
        left, right = at.x(best.mean - best.spread), at.x(best.mean + best.spread)
        yield rectangle((left, _HEAD, right - left, bottom - _HEAD), "accent", _BAND)


def _row(
    ranking: Ranking, row: Standing, at: _Columns, top: float, height: float
) -> Iterator[Item]:
    y, box = top + height / 2, (_MARGIN - 6, top, at.time - _MARGIN + 12, height)
    paint = "muted" if row.status or not row.trial.model else "ink"
    if row.is_shown:
        yield rectangle(box, "ink", 0.05)
        yield Polygon(rounded((box[0], top + 2, 3, height - 4), 1.5), "accent")
    yield from _names(row, at.left - _MARGIN - 14, y, height, paint)
    if len(row.values):
        yield from _folds(row, at, y, "accent" if row.is_tied and row.trial.model else paint)
        text, is_best = score_text(ranking, row), row is ranking.best
        yield Label(at.score, y, text, NAME_SIZE, paint, align="right", bold=is_best, room=90)
    if row.status and (at.is_wide or not len(row.values)):
        x = at.gap if at.is_wide else at.score
        yield Label(x, y, row.status, 11, "alert" if row.status == FAILED else "muted", 0, "right")
    else:
        said = _gap_text(ranking, row, at.is_wide)
        yield Label(at.gap, y, said, 11, "accent" if row.is_tied else "muted", align="right")
    if row.seconds is not None and row is not ranking.baseline:
        yield Label(at.time, y, _duration(row.seconds), 11, "muted", align="right", room=46)
    settings = {"trial": row.trial.key} if row is not ranking.baseline else {}
    yield Hotspot(box, _tip(ranking, row), settings, ([border(box, "muted")] * len(settings)).copy)


def _names(row: Standing, room: float, y: float, height: float, paint: Paint) -> Iterator[Label]:
    x, title = _MARGIN + 4, fitted(row.title, _LETTERS * room, NAME_SIZE, 80)
    has_two_lines = height >= _TWO_LINES and bool(row.telling)
    yield Label(x, y - 7 * has_two_lines, title, NAME_SIZE, paint, align="left", room=room)
    taken = 0 if has_two_lines else text_width(title, NAME_SIZE) / _LETTERS + 14
    if said := _leading(row.telling, _LETTERS * (room - taken)):
        y += 8 if has_two_lines else 0.5
        yield Label(x + taken, y, said, 10.5, "muted", align="left", room=room - taken)


def _leading(phrases: str, room: float) -> str:
    """As many whole phrases as fit. The first is cut short only if most of it is left."""
    parts = phrases.split(", ")
    for count in range(len(parts), 0, -1):
        said = ", ".join(parts[:count]) + ", …" * (count < len(parts))
        if text_width(said, 10.5) <= room:
            return said
    return fitted(parts[0], room, 10.5, 140) if room > min(100, text_width(parts[0], 10.5)) else ""


def _folds(row: Standing, at: _Columns, y: float, paint: Paint) -> Iterator[Item]:
    if not at.low <= row.mean <= at.high:
        is_low = row.mean < at.low
        x, text = (at.left, "← far below") if is_low else (at.right, "far above →")
        yield Label(x, y, text, TICK_SIZE, "muted", align="left" if is_low else "right")
        return
    for value in row.values.tolist():
        yield segment((at.x(value), y - 3.5), (at.x(value), y + 3.5), paint=paint, opacity=0.45)
    ends = (at.x(row.mean - row.spread), y), (at.x(row.mean + row.spread), y)
    yield segment(*ends, paint=paint, width=2, opacity=0.5 if row.status else 1)
    yield Polygon(circle(np.array([at.x(row.mean), y]), 3.6), paint, 0.5 if row.status else 1)


def _amount(ranking: Ranking, value: float) -> str:
    """All of a table's figures have the same decimals, which suit the first row."""
    if ranking.measure.is_share:
        return f"{100 * value:.1f}"
    rows = [row for row in (*ranking.models, ranking.baseline) if len(row.values)]
    size = abs(rows[0].mean) if ranking.measure.best < 0 else 0.5
    if not 1e-4 <= size < 1e6 or abs(value) >= 1e7:
        return figure(value, 3)
    return f"{value:,.{max(0, 2 - floor(log10(size)))}f}".replace("-", "−")


def score_text(ranking: Ranking, row: Standing) -> str:
    """Such as "97.3 ± 1.4"."""
    return f"{_amount(ranking, row.mean)} ± {_amount(ranking, row.spread)}"


def _gap_text(ranking: Ranking, row: Standing, is_wide: bool) -> str:
    if row.status:
        return {OUTDATED: "old", GIVEN: "no rank"}.get(row.status, "…")
    if row is ranking.best:
        return "best" * (len(ranking.models) > 1)
    if row.gap is None:
        return ""
    if row.is_tied and not is_wide:
        return "≈ best"
    change = -ranking.measure.best * row.gap
    said = f"{'−' if change < 0 else '+' if change else ''}{_amount(ranking, abs(change))}"
    return said + ", within the spread" * (row.is_tied and row.gap >= 0)


def _duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{max(1, 1000 * seconds):.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:,.0f} min"


def _tip(ranking: Ranking, row: Standing) -> str:
    said, scores = [f"{row.title}{': ' * bool(row.settings)}{row.settings}."], row.trial.scores
    if len(row.values):
        said.append(f"Folds: {'; '.join(_amount(ranking, v) for v in row.values.tolist())}.")
    if row.status == OUTDATED:
        said.append("The data or the folds have changed since it was scored.")
    elif row.status == GIVEN:
        said.append("kvis never trains it, so each fold scores it as it came.")
    elif scores and scores.failure:
        said.append(scores.failure)
    if row is not ranking.baseline and not row.trial.model:
        said.append("The project holds its scores, but never your own model.")
    return " ".join([*said, "It is on show."] if row.is_shown else said)
