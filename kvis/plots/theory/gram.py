"""The Gram matrix, its spectrum and its leading eigenfunctions, with Mercer's verdict."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.kernels import Formula
from kvis.plots.canvas import (
    SIGNS,
    Blot,
    Box,
    Dots,
    Drawing,
    Item,
    Size,
    Tile,
    circle,
    corners,
    halos,
    segment,
)
from kvis.plots.markers import class_style
from kvis.plots.marks import Line
from kvis.plots.subject import Subject
from kvis.plots.text import Label, caption, figure

_FUNCTIONS, _SIDE = 5, 36
_DECADES = 9  # of the spectrum; anything smaller is rounding
_MOST_NAMED = 6


def draw_gram(subject: Subject) -> Drawing:
    if not subject.fitted:
        return Drawing(hint=subject.hint)
    count, training = len(subject.gram[0]), int((~subject.held_out).sum())
    of_all = f"a sample of {count:,} of {training:,}" if count < training else f"{count:,}"
    return Drawing(
        caption=caption(
            f"{of_all} training points, by class and from left to right", subject.plane.note
        ),
        lay_out=partial(_lay_out, subject, eigenfunctions(subject)),
        least=(520, 330),
    )


def verdict(subject: Subject) -> tuple[str, str]:
    assert subject.fitted
    rows, _, mercer = subject.gram
    if not mercer.fails:
        expansion = subject.expansion
        kernel = expansion and expansion.kernel
        proven = kernel.is_proved if isinstance(kernel, Formula) else not kernel or kernel.definite
        more = "Nor is any on other points." if proven else "Other points could still refute it."
        return "Mercer's test passes", f"No eigenvalue is negative here. {more}"
    witnesses = np.sort(rows[mercer.witnesses]) + 1
    named = ", ".join(map(str, witnesses)) if len(witnesses) <= _MOST_NAMED else ""
    who = f"{f'Points no. {named}' if named else f'{len(witnesses)} points'}, lit, show it alone."
    return "Mercer's test fails", f"The least eigenvalue is {figure(mercer.eigenvalues[-1])}. {who}"


def eigenfunctions(subject: Subject) -> list[Array]:
    """Over the plane, by Nyström's formula e(x) = Σ vᵢ k(xᵢ, x) / λ. Rows run from the top."""
    assert subject.fitted
    rows, _, mercer = subject.gram
    values = mercer.eigenvalues
    count = int((values[:_FUNCTIONS] > 10.0**-_DECADES * np.abs(values).max()).sum())
    vectors = mercer.vectors[:, :count]
    vectors = vectors * np.where(np.arange(1, len(rows) + 1) @ vectors < 0, -1, 1)  # or they flip
    xs, ys = subject.around_data(0.1).grid(_SIDE, _SIDE)
    nodes = subject.plane.points_at(grid_points(xs, ys[::-1]))
    inner = subject.fitted.with_gaps().space(*subject.pair).inner(nodes, subject.data.X[rows])
    return list((np.nan_to_num(inner) @ vectors / values[:count]).T.reshape(count, _SIDE, _SIDE))


def _lay_out(subject: Subject, functions: list[Array], size: Size) -> Iterator[Item]:
    whole = min(size[0] - 28, 1.7 * size[1])
    left, (title, reason) = (size[0] - whole) / 2, verdict(subject)
    paint = "alert" if subject.gram[2].fails else "accent"
    width = (whole - 8 * (_FUNCTIONS - 1)) / _FUNCTIONS
    height = min(0.75 * width, 0.24 * size[1])
    side = min(size[1] - height - 86, whole / 2)
    top = max(0, size[1] - side - height - 86) / 2
    yield Blot(corners((left, top + 2, whole, 24)), f"{paint}_wash")
    yield Label(left + 8, top + 14, title, 12, paint, align="left", bold=True, room=126)
    yield Label(left + 142, top + 14, reason, 11, "ink", align="left", room=whole - 148)
    yield from _matrix(subject, (left + 7, top + 56, side - 7, side - 7))
    yield from _spectrum(subject, (left + side + 56, top + 50, whole - side - 56, side - 14))
    for place, values in enumerate(functions):
        box = left + place * (width + 8), top + side + 78, width, height
        name = f"eigenfunction {place + 1}"
        yield Label(box[0] + width / 2, box[1] - 9, name, 11, "muted")
        yield Tile(box, 0.72 * values / (np.abs(values).max() or 1), SIGNS)
        yield Line(corners(box), "rule")
        yield from _specks(subject, box)


def _specks(subject: Subject, box: Box) -> Iterator[Item]:
    extent, rows = subject.around_data(0.1), subject.gram[0]
    rows = rows[:: 1 + len(rows) // 120]
    places = subject.plane.flatten(subject.data.X[rows]) - (extent.left, extent.top)
    pixels = places / extent.size * (box[2], -box[3]) + box[:2]
    styles = np.array([class_style(label) for label in subject.data.y[rows]])
    yield Dots(pixels, styles, 1.6, subject.data.ids[rows])


def _matrix(subject: Subject, box: Box) -> Iterator[Item]:
    (rows, matrix, mercer), (left, top, side, _) = subject.gram, box
    labels, cell = subject.data.y[rows], side / len(rows)
    span = f"k from {figure(matrix.min(), 3)} to {figure(matrix.max(), 3)}"
    yield Label(left + side / 2, top - 17, span, 11, "muted")
    yield Tile(box, matrix / (np.abs(matrix).max() or 1), SIGNS, smooth=False)
    yield Line(corners(box), "rule")
    for label, first, count in zip(
        *np.unique(labels, return_index=True, return_counts=True), strict=True
    ):
        yield Blot(corners((left + first * cell, top - 7, count * cell, 5)), int(label))
        yield Blot(corners((left - 7, top + first * cell, 5, count * cell)), int(label))
    lit = mercer.witnesses[:32]
    pixels = np.array([left, top]) + (lit[:, None] + 0.5) * cell
    yield from halos(pixels)
    styles = np.array([class_style(label) for label in labels[lit]], dtype=int)
    yield Dots(pixels, styles, 4, subject.data.ids[rows[lit]])


def _spectrum(subject: Subject, box: Box) -> Iterator[Item]:
    """Sizes on a scale of decades, upwards if positive and downwards if negative."""
    values, (left, top, width, height) = subject.gram[2].eigenvalues, box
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
        yield Blot(steps, paint, 0.75)
    for place in np.flatnonzero(sizes < 0)[-12:]:  # a lone bar may be thinner than a pixel
        tip = np.array([edges[place : place + 2].mean(), zero - unit * sizes[place]])
        yield Blot(circle(tip, 2.6), SIGNS[0])
    yield segment((left, zero), (left + width, zero), paint="muted")
    yield Label(left - 5, zero, "0", 10, "muted", align="right")
    yield Label(left, top + height + 9, "1", 10, "muted", align="left")
    yield Label(left + width, top + height + 9, str(len(values)), 10, "muted", align="right")
