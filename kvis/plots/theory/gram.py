"""The Gram matrix, its spectrum and its leading eigenfunctions, with Mercer's verdict."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.data.dataset import Dataset
from kvis.kernels import Formula
from kvis.kernels.mercer import Mercer
from kvis.models.fitted import NO_SPACE
from kvis.plots.axes import bars, dots, grid_lines
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.items import Annotations, Axes, Box, Drawing, Heatmap, Item, Mark, Markers, Size
from kvis.plots.markers import class_markers
from kvis.plots.shapes import SIGNS, border, halos, normalised, rectangle, segment
from kvis.plots.text import Label, caption, figure
from kvis.tasks import TASKS

_FUNCTIONS, _SIDE = 5, 36
_DECADES = 9  # of the spectrum; anything smaller is rounding
_MOST_NAMED = 6
_MOST_WRITTEN = 6  # rows of a matrix whose cells show their values


def draw_gram(context: PlotContext) -> Drawing:
    if not context.fitted:
        return Drawing(hint=context.hint)
    if not context.fitted.has_space:
        return Drawing(hint=NO_SPACE)
    data, (rows, matrix, mercer) = context.data, context.gram
    count, training = len(rows), int((~context.held_out).sum())
    extent, some = context.around_data(0.1), rows[:: 1 + count // 120]
    points = class_markers(data, some, context.plane.places_of(data, some), 1.6)
    maps = [
        (Heatmap(extent.box, 0.72 * normalised(values), SIGNS), points)
        for values in (eigenfunctions(context) if context.shows("eigenfunctions") else ())
    ]
    draw_matrix = partial(_matrix, data, rows, matrix, mercer.witnesses[:32])
    of_all = f"a sample of {count:,} of {training:,}" if count < training else f"{count:,}"
    by_class = "by class and " * (len(data.classes) > 1)
    which = f"{of_all} {context.training_word} points, {by_class}from left to right"
    said = verdict(context) if context.shows("eigenvalues") else None
    return Drawing(
        caption=caption(which, context.plane.note),
        lay_out=partial(_lay_out, said, mercer, draw_matrix, extent, maps),
        least=(520, 330) if said or maps else (300, 320),
        kinds=frozenset({"eigenvalues", "eigenfunctions"}),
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
    who = f"The {f'lit points {named}' if named else f'{len(witnesses)} lit points'} already fail."
    return "Mercer's test fails", f"The least eigenvalue is {figure(mercer.eigenvalues[-1])}. {who}"


def eigenfunctions(context: PlotContext) -> list[Array]:
    """Over the plane, by Nyström's formula e(x) = Σ vᵢ k(xᵢ, x) / μ. Rows run from the top."""
    assert context.fitted
    rows, _, mercer = context.gram
    values = mercer.eigenvalues
    count = int((values[:_FUNCTIONS] > 10.0**-_DECADES * np.abs(values).max()).sum())
    vectors = mercer.vectors[:, :count]
    vectors = vectors * np.where(np.arange(1, len(rows) + 1) @ vectors < 0, -1, 1)  # or they flip
    xs, ys = context.around_data(0.1).grid(_SIDE, _SIDE)
    nodes = context.plane.points_at(grid_points(xs, ys[::-1]))
    inner = context.fitted.with_gaps().space(*context.pair).inner(nodes, context.inputs(rows))
    return list((np.nan_to_num(inner) @ vectors / values[:count]).T.reshape(count, _SIDE, _SIDE))


def _lay_out(
    said: tuple[str, str] | None,  # without it, the eigenvalues are left out too
    mercer: Mercer,
    draw_matrix: Callable[[Box], Iterator[Item]],
    extent: Extent,
    maps: list[tuple[Heatmap, Markers]],
    size: Size,
) -> Iterator[Item]:
    whole = min(size[0] - 28, 1.7 * size[1])
    left, width = (size[0] - whole) / 2, (whole - 8 * (_FUNCTIONS - 1)) / _FUNCTIONS
    height = min(0.75 * width, 0.24 * size[1])
    above, below = 56 if said else 30, height + 37 if maps else 24
    side = min(size[1] - above - below, (whole / 2 if said else whole) - 7)
    top = max(0, size[1] - above - side - below) / 2
    if said:
        (title, reason), paint = said, "alert" if mercer.fails else "accent"
        yield rectangle((left, top + 2, whole, 24), f"{paint}_wash")
        yield Label(left + 8, top + 14, title, 12, paint, align="left", bold=True, room=126)
        yield Label(left + 142, top + 14, reason, 11, "ink", align="left", room=whole - 148)
        box = left + side + 63, top + 50, whole - side - 63, side - 7
        yield from _spectrum(mercer.eigenvalues, box)
    yield from draw_matrix((left + 7 if said else (size[0] - side) / 2, top + above, side, side))
    for index, marks in enumerate(maps):
        box = left + index * (width + 8), top + above + side + 29, width, height
        yield Label(box[0] + width / 2, box[1] - 9, f"eigenfunction {index + 1}", 11, "muted")
        yield from (Axes(Graph(*box, extent), marks), border(box))


def _matrix(data: Dataset, rows: Array, matrix: Array, lit: Array, box: Box) -> Iterator[Item]:
    (left, top, side, _), count = box, len(rows)
    graph = Graph(*box, Extent(0, count, 0, count))
    span = f"k from {figure(matrix.min(), 3)} to {figure(matrix.max(), 3)}"
    yield Label(left + side / 2, top - 17, span, 11, "muted")
    is_written = count <= _MOST_WRITTEN
    shades = normalised(matrix) * (0.5 if is_written else 1)  # pale enough to write on
    image = Heatmap(graph.extent.box, shades, SIGNS, smooth=False)
    diagonal = np.column_stack([lit + 0.5, count - lit - 0.5])
    rings = Annotations(halos(graph.to_pixels(diagonal)))
    witnesses = () if is_written else (rings, class_markers(data, rows[lit], diagonal, 4))
    yield Axes(graph, (image, *witnesses))
    yield from (border(box), *class_strips(data, rows, box))
    cell = side / count
    for (row, column), value in np.ndenumerate(matrix) if is_written else ():
        x, y = left + (column + 0.5) * cell, top + (row + 0.5) * cell
        yield Label(x, y, figure(float(value), 2), 13, "ink", room=cell - 4)


def class_strips(data: Dataset, rows: Array, box: Box) -> Iterator[Item]:
    """The rows' colours, above a Gram matrix and on its left."""
    left, top, count, cell = *box[:2], len(rows), box[2] / len(rows)
    paints = TASKS[data.task].paints(data, rows)
    firsts = np.flatnonzero(np.diff(paints, prepend=-1))  # of each run of one colour
    for label, first, length in zip(
        paints[firsts], firsts, np.diff(firsts, append=count), strict=True
    ):
        yield rectangle((left + first * cell, top - 7, length * cell, 5), int(label))
        yield rectangle((left - 7, top + first * cell, 5, length * cell), int(label))


def _spectrum(values: Array, box: Box) -> Iterator[Item]:
    """Bars of log |μ|, upwards if the eigenvalue μ is positive and downwards if it is negative."""
    (left, top, width, height), count = box, len(values)
    ceiling = int(np.ceil(np.log10(np.abs(values).max() or 1)))
    floor = np.log10(np.linalg.norm(values) or 1) - _DECADES
    sizes = np.sign(values) * (np.log10(np.abs(values).clip(min=10.0**floor)) - floor)
    up, down = max(ceiling - floor, 1), max(0, -sizes.min())
    graph, unit = Graph(*box, Extent(0, count, -down, up)), height / (up + down)
    title = f"eigenvalues, log scale; {np.count_nonzero(sizes):,} beyond rounding"
    yield Label(left + width / 2, top - 11, title, 11, "muted", room=width + 8)
    levels = [
        (sign * (power - floor), figure(sign * 10.0**power, 1))
        for power in range(ceiling, int(np.ceil(floor + 12 / unit)) - 1, -int(np.ceil(22 / unit)))
        for sign in ((1, -1) if power - floor <= down else (1,))
    ]
    negative = np.flatnonzero(sizes < 0)[-12:]  # a lone bar may be thinner than a pixel
    marks: list[Mark] = [grid_lines(graph, {"left": levels}), *bars(sizes, SIGNS, 0.75)]
    marks.append(dots(graph, np.column_stack([negative + 0.5, sizes[negative]]), 2.6, SIGNS[0]))
    marks.append(segment((0, 0), (count, 0), paint="muted"))
    ends = [(0.5, "1"), (count - 0.5, str(count))]
    yield Axes(graph, marks, {"left": [*levels, (0, "0")], "bottom": ends})
