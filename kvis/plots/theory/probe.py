"""f at one place, as the sum of its terms c·k."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.models.contracts import Expansion
from kvis.plots.context import PlotContext
from kvis.plots.extent import Graph
from kvis.plots.items import Drawing, Item, Maths, Overlay, Polygon, Size
from kvis.plots.markers import class_markers
from kvis.plots.marks import Line, Paint
from kvis.plots.placing import Obstacles, around, half_size
from kvis.plots.shapes import circle, rectangle, segment, tagged
from kvis.plots.text import Label, caption, figure, shortened
from kvis.plots.theory.weights import vector
from kvis.plots.verdict import verdict_on

NO_SUM = "This model is no sum over points. Choose the SVM in the Model menu."
_ROW, _LARGEST_DISC, _MOST_DISCS = 19, 26, 300


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms cᵢ k(xᵢ, x) of f at one point, the largest first. An SVM's c is α·y."""

    point: Array
    rows: Array  # −1 for a term whose point is not among the data
    c: Array
    k: Array
    bias: float
    coefficient: tuple[str, str]  # the model's name for c

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        expansion, plane, point = context.expansion, context.plane, context.viewpoint.probe
        assert expansion
        x = np.array(point) if point else plane.points_at(context.around_data(0).middle)
        rows = np.flatnonzero((x == context.data.X).all(axis=1) & bool(plane.note))
        return cls.at(context, context.inputs(rows[:1])[0] if len(rows) else x, expansion)

    @classmethod
    def at(cls, context: PlotContext, x: Array, expansion: Expansion) -> Self:
        assert context.fitted
        with np.errstate(all="ignore"):
            k = expansion.kernel(expansion.vectors, context.fitted.scaler(x[None]))[:, 0]
        if not np.isfinite(k).all():
            raise KvisError(f"The kernel has no finite value at the probe, {vector(x)}.")
        order = np.argsort(-np.abs(expansion.c * k), kind="stable")
        ids, keys = context.data.ids, expansion.keys[order]
        rows = np.searchsorted(ids, keys).clip(max=len(ids) - 1)
        rows[ids[rows] != keys] = -1
        name = context.fitted.model.coefficient
        return cls(x, rows, expansion.c[order], k[order], expansion.bias, name)

    @property
    def values(self) -> Array:
        return self.c * self.k

    @property
    def f(self) -> float:
        return float(self.values.sum()) - self.bias


def draw_probe(context: PlotContext) -> Drawing:
    if not context.expansion:
        return Drawing(hint=context.hint or NO_SUM)
    terms = Terms.of(context)
    return Drawing(
        caption=caption(
            context.threshold_note,
            _located(context, terms.point)[1],
            f"at {vector(terms.point)}",
            context.pair_note,
        ),
        lay_out=partial(
            _lay_out, context.data, context.sign_paints, terms, _verdict(context, terms)
        ),
        least=(480, 190),
    )


def _located(context: PlotContext, point: Array) -> tuple[Array, str]:
    """Where the probe is drawn, and whether it is a point of the data or a place on the slice."""
    plane, data = context.plane, context.data
    if plane.note and len(rows := _rows_at(context, point)):
        equals = f" and {len(rows) - 1:,} like it" if len(rows) > 1 else ""
        return plane.places_of(data, rows).mean(axis=0), plane.whose(data, int(rows[0])) + equals
    is_off = plane.note and not plane.holds(point)
    return plane.flatten(point), "off the slice" if is_off else plane.whose(data, None)


def _rows_at(context: PlotContext, point: Array) -> Array:
    X = context.inputs()
    return np.flatnonzero(((point == X) | (np.isnan(point) & np.isnan(X))).all(axis=1))


def _verdict(context: PlotContext, terms: Terms) -> str:
    assert context.fitted
    classes, pair = context.data.classes, context.pair
    if not pair:
        return verdict_on(context.fitted, context.data, terms.point).removeprefix("f(x) ")
    winner = pair[terms.f > context.threshold]
    if len(context.fitted.classifier.labels) == 2:
        return f"= {figure(terms.f)} → {shortened(classes[winner], 20)}"
    own, other, elected = (
        shortened(classes[label], 12)
        for label in (winner, sum(pair) - winner, *context.fitted.predict(terms.point[None]))
    )
    return f"= {figure(terms.f)}: {own} beats {other}; all pairs → {elected}"


def _lay_out(
    data: Dataset, paints: tuple[Paint, ...], terms: Terms, verdict: str, size: Size
) -> Iterator[Item]:
    whole = min(size[0] - 24, 720)
    left, values = (size[0] - whole) / 2, terms.values
    name, mathtext = terms.coefficient
    yield Maths(left, 24, rf"f(x) = \Sigma_i\, {mathtext}\, k(x_i, x) - b", 17, 205)
    yield Label(left + 212, 19, verdict, 15, "ink", align="left", bold=True, room=whole - 212)

    room = int((size[1] - 62) // _ROW) - 2
    shown = len(values) if len(values) <= room else room - 1
    lines = [
        (str(row + 1), figure(c), figure(k), c * k)
        for row, c, k in zip(terms.rows[:shown], terms.c.tolist(), terms.k.tolist(), strict=False)
    ]
    if shown < len(values):
        lines.append((f"{len(values) - shown:,} more", "", "", float(values[shown:].sum())))
    lines += [("−b", "", "", -terms.bias), ("f(x)", "", "", terms.f)]
    xs = left + np.array([58, 132, 212, 292])
    half = (whole - 308) / 2
    zero, unit = left + 308 + half, half / (max(abs(line[3]) for line in lines) or 1)
    ys = [68.0 + _ROW * line for line in range(len(lines))]
    for x, title in zip(xs, ("point", name, "k(xᵢ, x)", "term"), strict=True):
        yield Label(x, 48, title, 11, "muted", align="right")
    for y, (*texts, value) in zip(ys, lines, strict=True):
        for x, text in zip(xs, (*texts, figure(value)), strict=True):
            yield Label(x, y, text, 12, "ink", align="right", bold=y == ys[-1])
        yield rectangle((zero, y - 6, value * unit, 12), paints[value > 0], 0.8)
    for y in (58, ys[-1] - _ROW / 2):
        yield segment((left, y), (left + whole, y), paint="rule")
    yield segment((zero, 58), (zero, ys[-1] + 9), paint="muted")
    pixels = np.column_stack([np.full(shown, left + 7), ys[:shown]])
    yield class_markers(data, terms.rows[:shown], pixels, 4.4)


def kernel_probe(context: PlotContext) -> Array:
    """Until the user chooses one, it is off the middle, where a network's kernel is flat."""
    if context.viewpoint.probe:
        return np.array(context.viewpoint.probe)
    return context.plane.points_at(
        context.around_data(0).middle + context.around_data(0).size * (0.3, 0.2)
    )


def _nothing(graph: Graph) -> tuple[Item, ...]:
    return ()


def probe_marks(context: PlotContext) -> tuple[Overlay, Overlay] | None:
    """What goes under the points, and what over them."""
    if (
        "tangent" in context.views
        and context.fitted
        and context.fitted.model.network(*context.pair)
    ):
        place = context.plane.flatten(kernel_probe(context))
        return _nothing, partial(crosshair, place, "probe", context.points.places)
    if "probe" not in context.views or not context.expansion:
        return None
    try:
        terms = Terms.of(context)
    except KvisError:  # the probe's own view reports it
        return None
    place, whose = _located(context, terms.point)
    if context.plane.has_heights:
        place = np.array([place[0], terms.f])
    centres = context.plane.places_of(context.data, terms.rows[:_MOST_DISCS])
    discs = partial(_discs, place, centres, terms.values[:_MOST_DISCS], context.sign_paints)
    said = caption(whose, f"f = {figure(terms.f, 3)}")
    return discs, partial(crosshair, place, said, context.points.places)


def _discs(
    place: Array, centres: Array, values: Array, paints: tuple[Paint, ...], graph: Graph
) -> Iterator[Item]:
    """A disc's area is its term's size, and its colour shows its sign, or the class it favours."""
    at, centres = graph.to_pixels(place), graph.to_pixels(centres)
    radii = _LARGEST_DISC * np.sqrt(np.abs(values) / (np.abs(values).max(initial=0) or 1))
    for centre, radius, value in zip(centres, radii, values.tolist(), strict=True):
        if radius > 3:
            paint, share = paints[value > 0], radius / _LARGEST_DISC
            yield segment(at, centre, paint=paint, opacity=0.7 * share**2)
            yield Polygon(circle(centre, radius), paint, 0.28)
            yield Line(circle(centre, radius), paint, opacity=0.8)


def crosshair(place: Array, text: str, points: Array, graph: Graph) -> Iterator[Item]:
    """With its text where it covers the fewest of these points."""
    at = graph.to_pixels(place)
    for arm in np.eye(2) * 11:
        yield segment(at - arm, at + arm, width=1.6)
    yield Line(circle(at, 6), width=1.6)
    if text and graph.holds(at):
        half, obstacles = half_size(text, 12), Obstacles(graph.box).add(graph.to_pixels(points), 6)
        spots = np.vstack([around(at, half, gap) for gap in (14, 26)])
        yield from tagged(obstacles.place(spots, half), text)
