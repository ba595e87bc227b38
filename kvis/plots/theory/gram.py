"""The Gram matrix, its spectrum and its leading eigenfunctions, with Mercer's verdict."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.kernels import Formula
from kvis.plots.context import PlotContext
from kvis.plots.items import (
    SIGNS,
    Box,
    Drawing,
    Heatmap,
    Item,
    Markers,
    Polygon,
    Size,
    circle,
    corners,
    halos,
    segment,
)
from kvis.plots.markers import class_style
from kvis.plots.marks import Line
from kvis.plots.text import Label, caption, figure

_FUNCTIONS, _SIDE = 5, 36
_DECADES = 9  # of the spectrum; anything smaller is rounding
_MOST_NAMED = 6


def draw_gram(context: PlotContext) -> Drawing:
    if not context.fitted:
        return Drawing(hint=context.hint)
    count, training = len(context.gram[0]), int((~context.held_out).sum())
    of_all = f"a sample of {count:,} of {training:,}" if count < training else f"{count:,}"
    return Drawing(
        caption=caption(
            f"{of_all} training points, by class and from left to right", context.plane.note
        ),
        lay_out=partial(_lay_out, context, eigenfunctions(context)),
        least=(520, 330),
    )


def verdict(context: PlotContext) -> tuple[str, str]:
    assert context.fitted
    rows, _, mercer = context.gram
    if not mercer.fails:
        expansion = context.expansion
        kernel = expansion and expansion.kernel
        proven = kernel.is_proved if isinstance(kernel, Formula) else not kernel or kernel.definite
        more = "Nor is any on other points." if proven else "Other points could still refute it."
        return "Mercer's test passes", f"No eigenvalue is negative here. {more}"
    witnesses = np.sort(rows[mercer.witnesses]) + 1
    named = ", ".join(map(str, witnesses)) if len(witnesses) <= _MOST_NAMED else ""
    who = f"{f'Points no. {named}' if named else f'{len(witnesses)} points'}, lit, show it alone."
    return "Mercer's test fails", f"The least eigenvalue is {figure(mercer.eigenvalues[-1])}. {who}"


def eigenfunctions(context: PlotContext) -> list[Array]:
    """Over the plane, by Nyström's formula e(x) = Σ vᵢ k(xᵢ, x) / λ. Rows run from the top."""
    assert context.fitted
    rows, _, mercer = context.gram
    values = mercer.eigenvalues
    count = int((values[:_FUNCTIONS] > 10.0**-_DECADES * np.abs(values).max()).sum())
    vectors = mercer.vectors[:, :count]
    vectors = vectors * np.where(np.arange(1, len(rows) + 1) @ vectors < 0, -1, 1)  # or they flip
    xs, ys = context.around_data(0.1).grid(_SIDE, _SIDE)
    nodes = context.plane.points_at(grid_points(xs, ys[::-1]))
    inner = context.fitted.with_gaps().space(*context.pair).inner(nodes, context.data.X[rows])
    return list((np.nan_to_num(inner) @ vectors / values[:count]).T.reshape(count, _SIDE, _SIDE))


def _lay_out(context: PlotContext, functions: list[Array], size: Size) -> Iterator[Item]:
    whole = min(size[0] - 28, 1.7 * size[1])
    left, (title, reason) = (size[0] - whole) / 2, verdict(context)
    paint = "alert" if context.gram[2].fails else "accent"
    width = (whole - 8 * (_FUNCTIONS - 1)) / _FUNCTIONS
    height = min(0.75 * width, 0.24 * size[1])
    side = min(size[1] - height - 86, whole / 2)
    top = max(0, size[1] - side - height - 86) / 2
    yield Polygon(corners((left, top + 2, whole, 24)), f"{paint}_wash")
    yield Label(left + 8, top + 14, title, 12, paint, align="left", bold=True, room=126)
    yield Label(left + 142, top + 14, reason, 11, "ink", align="left", room=whole - 148)
    yield from _matrix(context, (left + 7, top + 56, side - 7, side - 7))
    yield from _spectrum(context, (left + side + 56, top + 50, whole - side - 56, side - 14))
    for place, values in enumerate(functions):
        box = left + place * (width + 8), top + side + 78, width, height
        name = f"eigenfunction {place + 1}"
        yield Label(box[0] + width / 2, box[1] - 9, name, 11, "muted")
        yield Heatmap(box, 0.72 * values / (np.abs(values).max() or 1), SIGNS)
        yield Line(corners(box), "rule")
        yield from _specks(context, box)


def _specks(context: PlotContext, box: Box) -> Iterator[Item]:
    extent, rows = context.around_data(0.1), context.gram[0]
    rows = rows[:: 1 + len(rows) // 120]
    places = context.plane.flatten(context.data.X[rows]) - (extent.left, extent.top)
    pixels = places / extent.size * (box[2], -box[3]) + box[:2]
    styles = np.array([class_style(label) for label in context.data.y[rows]])
    yield Markers(pixels, styles, 1.6, context.data.ids[rows])


def _matrix(context: PlotContext, box: Box) -> Iterator[Item]:
    (rows, matrix, mercer), (left, top, side, _) = context.gram, box
    labels, cell = context.data.y[rows], side / len(rows)
    span = f"k from {figure(matrix.min(), 3)} to {figure(matrix.max(), 3)}"
    yield Label(left + side / 2, top - 17, span, 11, "muted")
    yield Heatmap(box, matrix / (np.abs(matrix).max() or 1), SIGNS, smooth=False)
    yield Line(corners(box), "rule")
    for label, first, count in zip(
        *np.unique(labels, return_index=True, return_counts=True), strict=True
    ):
        yield Polygon(corners((left + first * cell, top - 7, count * cell, 5)), int(label))
        yield Polygon(corners((left - 7, top + first * cell, 5, count * cell)), int(label))
    lit = mercer.witnesses[:32]
    pixels = np.array([left, top]) + (lit[:, None] + 0.5) * cell
    yield from halos(pixels)
    styles = np.array([class_style(label) for label in labels[lit]], dtype=int)
    yield Markers(pixels, styles, 4, context.data.ids[rows[lit]])


def _spectrum(context: PlotContext, box: Box) -> Iterator[Item]:
    """Sizes on a scale of decades, upwards if positive and downwards if negative."""
    values, (left, top, width, height) = context.gram[2].eigenvalues, box
    ceiling = int(np.ceil(np.log10(np.abs(values).max() or 1)))
    floor = np.log10(np.linalg.norm(values) or 1) - _DECADES
    sizes = np.sign(values) * (np.log10(np.abs(values).clip(min=10.0**floor)) - floor)
    up, down = max(ceiling - floor, 1), max(0, -sizes.min())
    unit = height / (up + down)
    zero = top + up * unit
    title = f"eigenvalues, log scale; {np.count_nonzero(sizes):,} beyond rounding"
    yield Label(left + width / 2, top - 11, title, 11, "muted", room=width + 8)
    for power in range(ceiling, int(np.ceil(floor + 12 / unit)) - 1, -int(np.ceil(22 / unit))):
        for sign in (1, -1) if power - floor <= down else (1,):
            y = zero - sign * (power - floor) * unit
            yield segment((left, y), (left + width, y), opacity=0.08)
            yield Label(left - 5, y, figure(sign * 10.0**power, 1), 10, "muted", align="right")
    edges = left + np.linspace(0, width, len(values) + 1)
    for paint, part in zip(SIGNS, (sizes.clip(max=0), sizes.clip(min=0)), strict=True):
        steps = np.column_stack(
            [np.repeat(edges, 2), zero - unit * np.r_[0, np.repeat(part, 2), 0]]
        )
        yield Polygon(steps, paint, 0.75)
    for place in np.flatnonzero(sizes < 0)[-12:]:  # a lone bar may be thinner than a pixel
        tip = np.array([edges[place : place + 2].mean(), zero - unit * sizes[place]])
        yield Polygon(circle(tip, 2.6), SIGNS[0])
    yield segment((left, zero), (left + width, zero), paint="muted")
    yield Label(left - 5, zero, "0", 10, "muted", align="right")
    yield Label(left, top + height + 9, "1", 10, "muted", align="left")
    yield Label(left + width, top + height + 9, str(len(values)), 10, "muted", align="right")
