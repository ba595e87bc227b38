"""A multilayer perceptron's inside: its neurons, and the lift's stops at its hidden layers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.models.contracts import Classifier, Model
from kvis.plots.camera import half_sizes, into_cube
from kvis.plots.context import PlotContext
from kvis.plots.items import Box, Drawing, Heatmap, Hotspot, Item, Markers, Polygon, Size
from kvis.plots.markers import class_markers
from kvis.plots.marks import LegendEntry, Line, Paint, Stop, segments
from kvis.plots.regions import Lift, Sheet
from kvis.plots.shapes import SIGNS, border, corners, normalised, rectangle
from kvis.plots.text import Label, caption, figure, fitted

MOST_UNITS = 32  # of one layer; a wider one shows those with the largest outgoing weights
_MOST_INPUTS, _MOST_LINKS, _SIDE, _SHADES = 8, 780, 40, 6
Layer = Callable[[Array], Array]  # from points in the data's units to a column for each unit
_LANDMARKS = 250
_NO_NEURONS = "Choose the multilayer perceptron to see its neurons."
_NO_CHAIN = "Neurons are drawn for a plain chain of dense layers, which this module is not."


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    units: Array  # those shown
    names: list[str]
    maps: Array  # (units, side, side), rows from the top
    paints: list[tuple[Paint, Paint]]
    middle: float = 0.0  # the output that has no colour


def draw_network(context: PlotContext) -> Drawing:
    """Columns of neurons, each a small map of its output, linked by their weights."""
    model = context.fitted and context.fitted.model
    if not (model and (chain := model.dense_weights())):
        why = _NO_CHAIN if model and model.is_given else _NO_NEURONS
        return Drawing(hint=context.hint or why)
    columns = columns_of(context, model)
    links = [
        weights[np.ix_(after.units, before.units)]
        for weights, (before, after) in zip(chain, pairwise(columns), strict=True)
    ]
    extent, rows = context.around_data(0.1), context.data.sample(300)
    shares = (context.plane.places_of(context.data, rows) - extent.box[:2]) / extent.box[2:]
    points = class_markers(context.data, rows, shares, 2.4)
    hidden = sum(map(len, chain[:-1]))
    shown = sum(len(column.units) for column in columns[1:-1])
    return Drawing(
        advice="hover over a neuron to enlarge it",
        caption=caption(
            f"the {shown:,} most heeded of {hidden:,}" if shown < hidden else "",
            "f(x) is coloured about the mean" if context.data.task == "regress" else "",
            "over the slice" if context.plane.note else "",
        ),
        legend=(
            LegendEntry("positive weight or output", "line", SIGNS[1]),
            LegendEntry("negative", "line", SIGNS[0]),
        ),
        lay_out=partial(_lay_out, columns, links, points),
        least=(max(460, 90 * len(columns)), 280),
    )


def columns_of(context: PlotContext, model: Model) -> list[Column]:
    assert context.fitted
    chain = model.dense_weights()
    xs, ys = context.around_data(0.1).grid(_SIDE, _SIDE)
    X, data = context.plane.points_at(grid_points(xs, ys[::-1])), context.data
    values = [context.fitted.scaler(X), *(layer(X) for layer in layers_of(context, model))]
    columns = []
    for number, (outputs, weights) in enumerate(zip(values, chain, strict=True)):
        strongest = np.argsort(-np.linalg.norm(weights, axis=0), kind="stable")
        units = np.sort(strongest[: MOST_UNITS if number else _MOST_INPUTS])
        names = [
            f"layer {number}, unit {u + 1}" if number else context.input_names[u] for u in units
        ]
        title = f"layer {number}" if number else "inputs"
        maps = outputs[:, units].T.reshape(-1, _SIDE, _SIDE)
        columns.append(Column(title, units, names, maps, [SIGNS] * len(units)))
    scores = context.fitted.scores(X)
    if not isinstance(model, Classifier):
        f, mean = scores.reshape(1, _SIDE, _SIDE), float(data.targets.mean())
        return [*columns, Column("output", np.arange(1), ["f(x)"], f, [SIGNS], mean)]
    own = slice(1, 2) if len(chain[-1]) == 1 else slice(MOST_UNITS)  # one logit is the second's
    chances = np.exp(scores - np.logaddexp.reduce(scores, axis=0))[own]
    labels, title = model.labels[own].tolist(), "probability" * model.has_probabilities or "softmax"
    names, paints = [data.classes[c] for c in labels], [(c, c) for c in labels]
    maps = chances.reshape(-1, _SIDE, _SIDE)
    return [*columns, Column(title, np.arange(len(labels)), names, maps, paints)]


def _boxes(count: int, middle: float, room: float, height: float, largest: float) -> list[Box]:
    """In one stack, or in several that are staggered, whichever lets the maps be larger."""

    def side(stacks: int) -> float:
        pitch = height / (count + stacks - 1) * stacks
        return min(largest, 0.9 * pitch, 0.5 * room / stacks)

    stacks = max((1, 2, 3, 4), key=side)
    size, step = side(stacks), min(height / (count + stacks - 1), 1.5 * largest / stacks)
    top = 22 + (height - step * (count - 1) - size) / 2
    lefts = middle + (np.arange(count) % stacks - stacks / 2) * (size + 3)
    return [(float(left), top + unit * step, size, size) for unit, left in enumerate(lefts)]


def _lay_out(
    columns: list[Column], links: list[Array], points: Markers, size: Size
) -> Iterator[Item]:
    """The points' places run from 0 to 1 across a map, and from 0 to 1 down it."""
    middles = np.linspace(52, size[0] - 52, len(columns))
    room, last = middles[1] - middles[0], len(columns) - 1
    boxes = [
        _boxes(len(column.units), middle, room, size[1] - 28, 56)
        for column, middle in zip(columns, middles, strict=True)
    ]
    for weights, (sources, targets) in zip(links, pairwise(boxes), strict=True):
        yield from _links(weights, sources, targets, 0.6, most=_MOST_LINKS // max(2, len(links)))
    for number, (column, middle) in enumerate(zip(columns, middles, strict=True)):
        yield Label(middle, 9, column.title, 11, "muted")
        for unit, box in enumerate(boxes[number]):
            values = column.maps[unit]
            heatmap = Heatmap(box, 0.72 * normalised(values - column.middle), column.paints[unit])
            yield from (heatmap, Line(corners(box), "muted", opacity=0.6))
            if number in (0, last) and len(column.units) * (box[3] + 16) < size[1] - 28:
                name = fitted(column.names[unit], 96, 11)
                yield Label(box[0] + box[2] / 2, box[1] + box[3] + 9, name, 11, "ink")
            shows = partial(_enlarged, points, links, boxes, column, number, unit, heatmap, size)
            yield Hotspot(box, shows=shows)


def _links(
    weights: Array,
    sources: list[Box],
    targets: list[Box],
    opacity: float,
    largest: float = 0,
    most: int = MOST_UNITS,
) -> Iterator[Line]:
    """The strongest, a line for each sign and thickness."""
    starts, ends = (np.array(boxes) for boxes in (sources, targets))
    starts, ends = starts[:, :2] + starts[:, 2:] * (1, 0.5), ends[:, :2] + ends[:, 2:] * (0, 0.5)
    strongest = np.argsort(-np.abs(weights), axis=None)[:most]
    to, from_ = np.unravel_index(strongest, weights.shape)
    shares = weights[to, from_] / (largest or np.abs(weights).max() or 1)
    shades = np.sign(shares) * np.ceil(np.abs(shares) * _SHADES)
    for shade in sorted(set(shades.tolist()) - {0}, key=abs):
        own, share = shades == shade, abs(shade) / _SHADES
        places = segments(starts[from_[own]], ends[to[own]])
        yield Line(places, SIGNS[shade > 0], 0.4 + 2 * share**2, opacity=opacity * share**1.3)


def _enlarged(
    points: Markers,
    links: list[Array],
    boxes: list[list[Box]],
    column: Column,
    number: int,
    unit: int,
    heatmap: Heatmap,
    size: Size,
) -> Iterator[Item]:
    """The neuron's own links alone, and its map with the points, on the far side."""
    box = boxes[number][unit]
    yield rectangle((0, 18, size[0], size[1]), "paper", 0.7)
    if number:
        before = links[number - 1]
        yield from _links(before[[unit]], boxes[number - 1], [box], 1, np.abs(before).max())
    if number < len(links):
        after = links[number]
        yield from _links(after[:, [unit]], [box], boxes[number + 1], 1, np.abs(after).max())
    yield from (heatmap, border(box, "ink", 1.6))
    side, values = min(210, size[1] - 70), column.maps[unit]
    left = 12 if box[0] > size[0] / 2 else size[0] - side - 12
    large = left, (size[1] - side) / 2 + 6, side, side
    card = corners((left - 8, large[1] - 24, side + 16, side + 48))
    yield from (Polygon(card, "paper"), Line(card, "rule"), replace(heatmap, box=large))
    middle, span = left + side / 2, f"from {figure(values.min(), 3)} to {figure(values.max(), 3)}"
    yield Label(middle, large[1] - 12, fitted(column.names[unit], side, 12), 12, "ink", bold=True)
    yield Label(middle, large[1] + side + 12, span, 11, "muted")
    yield replace(points, places=points.places * side + large[:2])


def layers_of(context: PlotContext, model: Model) -> list[Layer]:
    assert context.fitted
    scaler = context.fitted.scaler

    def outputs(layer: Layer, X: Array) -> Array:
        return layer(scaler(X))

    return [partial(outputs, layer) for layer in model.hidden_layers()]


def way_through(
    layers: list[Layer], sheet: Sheet, end: Array, bounds: Array
) -> list[tuple[Stop, Lift]]:
    """A stop for each layer before the last. `end` has the sheet's nodes in the last layer.

    A layer is seen along its first three principal components, turned to lie as near as they can
    to the straight way from the flat sheet to the last layer (orthogonal Procrustes).
    """
    some = slice(None, None, 1 + len(end) // _LANDMARKS)
    half = half_sizes(np.ptp(bounds, axis=1), equal_axes=True)
    start = into_cube(sheet.nodes[some], np.reshape(sheet.extent, (2, 2))) * half
    finish = into_cube(end[some], bounds) * half

    def stop(number: int, layer: Layer) -> tuple[Stop, Lift]:
        units = layer(sheet.points[some])
        centred = units - units.mean(axis=0)
        _, sizes, components = np.linalg.svd(centred, full_matrices=False)
        seen = np.pad(components[:3].T, ((0, 0), (0, max(0, 3 - len(components)))))
        wanted = start + (finish - start) * number / len(layers)
        left, _, right = np.linalg.svd((centred @ seen).T @ wanted)
        seen = seen @ left @ right
        places = units @ seen
        middle = (places.min(axis=0) + places.max(axis=0)) / 2
        reach = half * ((np.ptp(places, axis=0) / (2 * half)).max() * 1.06 or 1.0)
        share = (sizes[:3] ** 2).sum() / (sizes**2).sum() if sizes.any() else 1
        text = f"layer {number} of {len(layers)} · principal components · {share:.0%} of variance"
        return Stop(text, np.column_stack([-reach, reach])), lambda X: layer(X) @ seen - middle

    return [stop(number, layer) for number, layer in enumerate(layers[:-1], 1)]
