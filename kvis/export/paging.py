"""Breaks a run of parts into full pages, by letting some of them grow or shrink.

The breaks are those with the least sum of costs, found by dynamic programming, as TeX finds the
lines of a paragraph. The last page counts too, so it is not left with a few lines.
"""

from collections.abc import Sequence
from dataclasses import dataclass

_SHRUNK, _GROWN = 0.6, 0.1  # the cost of a page whose parts are at their least, or their most
_GAP = 0.12  # the share of a page whose being empty costs 1; twice as much costs 8
_LAST_MAY_LACK = 0.12  # of its height, at no cost


@dataclass(frozen=True)
class Span:
    """The heights that a part may have."""

    least: float
    usual: float
    most: float
    gap: float = 0  # above it, except at the top of a page
    break_cost: float = 0  # of starting a page with it


def paginate(spans: Sequence[Span], height: float) -> list[list[float]]:
    """The heights of the parts on each page. A part that is too tall has a page to itself."""
    best: list[tuple[float, int]] = [(0, 0)]  # for each end: the cost, and its last page's start
    for end in range(1, len(spans) + 1):
        options, least, usual, most = list[tuple[float, int]](), 0.0, 0.0, 0.0
        for start in range(end - 1, -1, -1):
            span, gap = spans[start], spans[start + 1].gap if start + 1 < end else 0
            least, usual = least + span.least + gap, usual + span.usual + gap
            most += span.most + gap
            if options and least > height:
                break
            change = _change(least, usual, most, height)
            empty = max(0, 1 - most / height - _LAST_MAY_LACK * (end == len(spans)))
            cost = (empty / _GAP) ** 3 + (_SHRUNK if change < 0 else _GROWN) * change**2
            options.append((best[start][0] + cost + span.break_cost, start))
        best.append(min(options))
    pages, end = list[list[float]](), len(spans)
    while end:
        start = best[end][1]
        pages.insert(0, _heights(spans[start:end], height))
        end = start
    return pages


def _change(least: float, usual: float, most: float, height: float) -> float:
    """From −1, with all parts at their least, to 1, with all at their most."""
    reach = most - usual if usual <= height else usual - least
    return max(-1, min(1, (height - usual) / reach)) if reach > 0 else 0


def _heights(spans: Sequence[Span], height: float) -> list[float]:
    room = height - sum(span.gap for span in spans[1:])
    least, usual, most = map(sum, zip(*((s.least, s.usual, s.most) for s in spans), strict=True))
    change = _change(least, usual, most, room)
    return [
        span.usual + change * (span.most - span.usual if change > 0 else span.usual - span.least)
        for span in spans
    ]
