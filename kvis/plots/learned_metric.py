"""The metric M that a model has learned: as an ellipse on the plane, and as feature weights."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing, Heatmap, Hotspot, Item, Polygon, Size
from kvis.plots.marks import LegendEntry, Line, Map
from kvis.plots.shapes import SIGNS, border, rectangle, segment
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, caption, figure, fitted, shortened
from kvis.plots.theory.cards import is_scaled

NO_METRIC = "This model learns no metric. Choose the Recursive Feature Machine in the Model menu."
_PAINT = "negative"  # which stands out from the first classes and from the boundary
_RADIUS, _LONGEST = 0.14, 0.46  # of the circle and the ellipse, as shares of the picture's sides
_FLATTEST = 1000
_MOST_SHOWN, _MOST_WRITTEN = 40, 4  # features in the matrix, and in one with its numbers
_ROW, _TALLEST_ROW = 15, 34  # pixels


def metric_of(context: PlotContext) -> Array | None:
    return context.fitted.model.learned_metric() if context.fitted else None


def with_ellipse(context: PlotContext, picture: Map) -> Map:
    """Places that are equally like the picture's middle, under M and under M = I.

    Only the shape of M matters, so both outlines have the same area.
    """
    M, plane, extent = metric_of(context), context.plane, picture.extent
    if M is None or plane.is_line or plane.has_steps:
        return picture
    assert context.fitted
    along = plane.directions / context.fitted.scaler.spread * extent.size[:, None]
    along /= np.abs(along).max()
    # In these coordinates of the plane, M = I gives a circle.
    values, vectors = np.linalg.eigh(along @ along.T)
    even = vectors / np.sqrt(values.clip(min=1e-12 * values[1]))
    values, vectors = np.linalg.eigh(even.T @ along @ M @ along.T @ even)
    if not values[1] > 0:
        return picture
    stretch = float(np.sqrt(values[1] / max(values[0], values[1] / _FLATTEST**2)))
    turns = np.linspace(0, 2 * np.pi, 145)
    unit = np.column_stack([np.cos(turns), np.sin(turns)])
    circle, ellipse = unit @ even.T, unit * (stretch**0.5, stretch**-0.5) @ (even @ vectors).T
    size = min(_RADIUS / np.abs(circle).max(), _LONGEST / np.abs(ellipse).max()) * extent.size
    circle, ellipse = (extent.middle + size * outline for outline in (circle, ellipse))
    times = figure(stretch, 2) if stretch < 10 else f"{stretch:,.0f}"
    said = f"the kernel reaches {'over ' * (stretch > _FLATTEST - 1)}{times} times as far"
    outlines = Line(circle, _PAINT, 1.3, dashed=True), Line(ellipse, _PAINT, 2.6)
    return replace(
        picture,
        caption=caption(f"{said} along the ellipse as across" * (times != "1"), picture.caption),
        areas=(*picture.areas, Polygon(ellipse, _PAINT, 0.2)),
        lines=(*picture.lines, *outlines),
        legend=(
            *picture.legend,
            LegendEntry("kernel", "line", _PAINT),
            LegendEntry("at round 0", "dashes", _PAINT),
        ),
    )


def draw_learned_metric(context: PlotContext) -> Drawing:
    if (M := metric_of(context)) is None:
        return Drawing(hint=context.hint or NO_METRIC)
    shares = M.diagonal() / np.trace(M)
    rows = np.argsort(-shares, kind="stable")[:_MOST_SHOWN]
    rows = np.sort(rows) if len(M) <= _MOST_WRITTEN else rows  # a few keep their places
    names = tuple(context.data.features[row] for row in rows)
    units = "of the scaled features" if is_scaled(context) else "in the features' own units"
    return Drawing(
        caption=caption("how much f changes along each feature", units),
        legend=(LegendEntry("at round 0", "dashes", "muted"),),
        lay_out=partial(_lay_out, names, shares[rows], M[np.ix_(rows, rows)], len(M)),
        least=(400, 150),
    )


def _lay_out(
    names: tuple[str, ...], shares: Array, M: Array, count: int, size: Size
) -> Iterator[Item]:
    """The bars are beside the rows of M, whose diagonal they are."""
    room = min(size[1] - 50, 0.36 * size[0] if count <= _MOST_WRITTEN else np.inf)
    shown = min(len(names), max(2, int(room // _ROW)))
    row = min(room / shown, _TALLEST_ROW if count > _MOST_WRITTEN else 2 * _TALLEST_ROW)
    tall, wide = row * shown, min(row * shown, 0.36 * size[0])
    top, left, right = (size[1] - tall) / 2 + 2, min(110, size[0] / 5), size[0] - wide - 16
    full = (right - left - 64) / max(shares.max(), 1 / count)
    yield Label(left, top - 13, "Weight, as a share of all", NAME_SIZE, "ink", align="left")
    yield Label(right + wide / 2, top - 13, "The metric M", NAME_SIZE, "ink")
    for index, (name, share) in enumerate(zip(names[:shown], shares.tolist(), strict=False)):
        y, thick = top + (index + 0.5) * row, min(0.7 * row, 26)
        text = fitted(name, left - 12, NAME_SIZE)
        yield Label(left - 8, y, text, NAME_SIZE, "ink", align="right")
        yield rectangle((left, y - thick / 2, share * full, thick), SIGNS[1], 0.8)
        end = left + max(share, 1 / count) * full + 6
        yield Label(end, y, f"{share:.1%}", TICK_SIZE + 1, "ink", align="left")
        yield Hotspot((0, y - row / 2, right, row), f"{shortened(name, 60)}: {share:.2%}")
    even = left + full / count
    yield segment((left, top), (left, top + tall), paint="rule")
    yield segment((even, top - 2), (even, top + tall + 2), paint="muted", dashed=True)
    box, is_written = (right, top, wide, tall), count <= _MOST_WRITTEN
    yield Heatmap(box, M[:shown, :shown] * (0.5 if is_written else 1), SIGNS, smooth=False)
    yield border(box)
    for (i, j), value in np.ndenumerate(M[:shown, :shown]) if is_written else ():
        x, y = right + (j + 0.5) * wide / shown, top + (i + 0.5) * row
        yield Label(x, y, figure(round(float(value), 2)), NAME_SIZE, "ink")
    if shown < count:
        rest = f"and {count - shown:,} more, with {max(0, 1 - shares[:shown].sum()):.1%} in all"
        yield Label(left, top + tall + 12, rest, TICK_SIZE + 1, "muted", align="left")
