"""A network's tangent kernel and its last layer's kernel, beside those of an infinite network."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks, grid_points
from kvis.data.dataset import Dataset
from kvis.kernels.networks import BIAS_VARIANCE, WEIGHT_VARIANCE, infinite_kernels, products_of
from kvis.models.nets.tangent import DenseNetwork
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.items import Annotations, Axes, Box, Drawing, Heatmap, Item, Mark, Size
from kvis.plots.markers import class_markers
from kvis.plots.marks import LegendEntry, Line
from kvis.plots.own_kernel.networks import (
    OVERFLOW,
    TITLES,
    gram_rows,
    network_of,
    rows_note,
    why_no_network,
)
from kvis.plots.regions import contour
from kvis.plots.shapes import SIGNS, border, rectangle, tile
from kvis.plots.text import Label, caption, figure
from kvis.plots.theory.gram import class_strips
from kvis.plots.theory.probe import crosshair, kernel_probe
from kvis.plots.theory.weights import vector

_SIDE, _COARSE_SIDE, _NODES_ON_A_LINE = 48, 24, 160
_MANY_WEIGHTS = 2_000_000
_LEVELS = 0.1, 0.3, 0.5, 0.7, 0.9  # quantiles of the infinite kernel over the plane
_LINEAR = "None (linear)", ""
_LIKE_RELU = "LU", "Mish", "Softplus", "swish"  # in the title; erf stands in for any other
_HEADER, _NAME, _GAP = 30, 24, 12  # pixels
_DARKEST = 0.85


@dataclass(frozen=True, eq=False)
class Kernels:
    """One kernel's values, for the network and for the infinite one."""

    own: Array
    infinite: Array

    @property
    def size(self) -> float:
        """Of Gram matrices: the ratio of their mean diagonals."""
        return float(np.trace(self.own) / np.trace(self.infinite))

    def gap(self, *, in_shape: bool) -> float:
        """‖K − K∞‖/‖K∞‖. In shape, each is first divided by its mean diagonal."""
        own = self.own / self.size if in_shape else self.own
        return float(np.linalg.norm(own - self.infinite) / np.linalg.norm(self.infinite))


@dataclass(frozen=True, eq=False)
class _Row:
    """What is drawn of one kernel. Each pair is the network's and then the infinite one's."""

    title: str
    symbol: str
    said: str
    gap: float
    names: tuple[str, str]
    maps: tuple[list[Mark], ...]
    grams: tuple[Array, ...]  # from −1 to 1


def infinite_activation(network: DenseNetwork) -> str:
    """The network's own if it has a limit, or else the nearest that has a closed form."""
    if network.limit:
        return network.limit.activation
    if (title := network.activation_title) in _LINEAR:
        return "linear"
    return "relu" if any(part in title for part in _LIKE_RELU) else "erf"


def kernels_between(context: PlotContext, A: Array, B: Array) -> dict[str, Kernels]:
    """For all rows of both, which are in the data's own units. Overflows are left as they are."""
    assert context.fitted
    network, scale = network_of(context, context.fitted.model), context.fitted.scaler
    layers, activation = len(network.weights) - 1, infinite_activation(network)
    with np.errstate(all="ignore"):
        left = scale(A)
        right = left if B is A else scale(B)
        c, a, b = (each / A.shape[1] for each in products_of(left, right))
        if activation == "linear":
            limits = _linear_kernels(c, layers)
        else:
            limits = infinite_kernels((c, a, b), layers, activation)
        last, tangent = map(Kernels, network.kernels(left, right), limits)
    return {"tangent": tangent, "last": last}


def _linear_kernels(products: Array, layers: int) -> tuple[Array, Array]:
    """As `infinite_kernels` with no activation, where E = Σ and Ė = 1."""
    last = tangent = WEIGHT_VARIANCE * products + BIAS_VARIANCE
    for _ in range(layers):
        last = WEIGHT_VARIANCE * last + BIAS_VARIANCE
        tangent = last + WEIGHT_VARIANCE * tangent
    return last, tangent


def draw_tangent(context: PlotContext) -> Drawing:
    if why := why_no_network(context):
        return Drawing(hint=why)
    assert context.fitted
    data, plane, rows = context.data, context.plane, gram_rows(context)
    network, probe, X = (
        network_of(context, context.fitted.model),
        kernel_probe(context),
        context.inputs(rows),
    )
    extent, grams = _extent(context), kernels_between(context, X, X)
    fields = _fields(context, network, extent, probe)
    with np.errstate(all="ignore"):
        gaps = {kind: gram.gap(in_shape=not network.limit) for kind, gram in grams.items()}
    values: list[Array | float] = [
        *gaps.values(),
        *(v for k in fields.values() for v in (k.own, k.infinite)),
    ]
    if not all(np.isfinite(each).all() for each in values):
        return Drawing(hint=OVERFLOW)

    flat = (1, not plane.is_line)
    points = class_markers(data, rows, plane.places_of(data, rows) * flat, 1.5)
    widths = [len(biases) for biases in network.biases[:-1]]
    name = f"width {widths[0]:,}" if len(set(widths)) == 1 else "this network"
    shown = []
    for kind, gram in grams.items():
        # A kernel that has grown in training would leave the infinite one blank.
        is_near = network.limit and 0.5 < gram.size < 2
        divisor, field = 1 if is_near else gram.size, fields[kind]
        maps = _maps(extent, field.own / divisor, field.infinite, plane.is_line)
        own = name if is_near or not network.limit else f"{name}, ÷ {figure(divisor, 2)}"
        shown.append(
            _Row(
                TITLES[kind],
                "Θ" if kind == "tangent" else "k",
                f"gap {gaps[kind]:.1%}" + " in shape" * (not network.limit),
                gaps[kind],
                (own, "infinite"),
                tuple([*marks, points] for marks in maps),
                _to_one_scale(gram.own / divisor, gram.infinite),
            )
        )
    return Drawing(
        caption=caption(
            _assumption(context, network),
            context.pair_note,
            f"probe at {vector(probe)}",
            rows_note(context, rows) + ", by class" * bool(context.pair),
            plane.note,
        ),
        legend=(LegendEntry("this network", "line"), LegendEntry("infinitely wide", "dashes")),
        lay_out=partial(_lay_out, data, rows, extent, plane.flatten(probe) * flat, shown),
        least=(460, 300),
    )


def _assumption(context: PlotContext, network: DenseNetwork) -> str:
    if network.limit:
        return "gap = ‖K − K∞‖/‖K∞‖"
    title, stand_in = network.activation_title, infinite_activation(network)
    said = "shapes only, as this network has no such limit: each is divided by its mean diagonal"
    if title not in (*_LINEAR, "ReLU"):
        said += f", and {'ReLU' if stand_in == 'relu' else 'erf'} stands in for {title}"
    if context.fitted and not context.fitted.model.dense_weights():
        said += "; the infinite one is a plain chain of as many layers"
    return said


def _extent(context: PlotContext) -> Extent:
    """Of a square tile. Over a line, the kernel's value goes up."""
    extent = context.around_data(0.08)
    if context.plane.is_line:
        return Extent(extent.left, extent.right, -1.0, 1.0)
    if not context.plane.equal_axes:
        return extent
    return Extent.centred(extent.middle, np.full(2, extent.size.max() / 2))


def _fields(
    context: PlotContext, network: DenseNetwork, extent: Extent, probe: Array
) -> dict[str, Kernels]:
    """k(probe, ·) on a grid, rows from the bottom up."""
    weights = sum(each.size for each in network.weights)
    side = _COARSE_SIDE if context.is_draft or weights > _MANY_WEIGHTS else _SIDE
    xs, ys = extent.grid(side, side)
    if context.plane.is_line:
        xs, ys = extent.grid(_NODES_ON_A_LINE, 1)[0], np.zeros(1)
    nodes, units = grid_points(xs, ys), sum(each.shape[1] for each in network.weights)
    parts = [
        kernels_between(context, context.plane.points_at(nodes[some]), probe[None])
        for some in blocks(len(nodes), max(weights, 1024 * units), BLOCK_WORK)
    ]
    return {
        kind: Kernels(
            np.vstack([part[kind].own for part in parts]).reshape(len(ys), -1),
            np.vstack([part[kind].infinite for part in parts]).reshape(len(ys), -1),
        )
        for kind in TITLES
    }


def _to_one_scale(*values: Array, quantile: float = 0.98) -> tuple[Array, ...]:
    """A trained network's kernel has a few peaks, beside which all else would be blank."""
    top = max(np.quantile(np.abs(each), quantile) for each in values) or 1
    return tuple(_DARKEST * each / top for each in values)


def _maps(extent: Extent, own: Array, infinite: Array, is_line: bool) -> list[list[Mark]]:
    """The infinite kernel's dashes lie over both, to show how near the network's lines come."""
    own, infinite = _to_one_scale(own, infinite, quantile=1 if is_line else 0.98)
    if is_line:
        xs = extent.grid(own.size, 1)[0]
        solid, dashed = (np.column_stack([xs, each[0]]) for each in (own, infinite))
        under: list[list[Mark]] = [[], []]
    else:
        levels = tuple(np.quantile(infinite, _LEVELS).tolist())
        solid, dashed = (contour(extent, each, levels) for each in (own, infinite))
        under = [
            [Heatmap(extent.box, 0.7 * each[::-1].clip(-1, 1), SIGNS)] for each in (own, infinite)
        ]
    dashes = Line(dashed, dashed=True, opacity=0.7)
    return [[*under[0], dashes, Line(solid, width=1.4)], [*under[1], dashes]]


def _lay_out(
    data: Dataset, rows: Array, extent: Extent, probe: Array, shown: list[_Row], size: Size
) -> Iterator[Item]:
    """Each kernel's four tiles stand in one row, or in two if that makes them larger."""

    def side_for(across: int) -> float:
        wide = (size[0] - 16 - _GAP * (across - 1)) / across
        return min(wide, ((size[1] - 8) / 2 - _HEADER - _GAP) / (4 // across) - _NAME)

    across = max((4, 2), key=side_for)
    side = side_for(across)
    width, height = across * (side + _GAP) - _GAP, 4 // across * (side + _NAME) + _HEADER + _GAP
    left = (size[0] - width) / 2
    for index, row in enumerate(shown):
        top = size[1] / 2 + (index - 1) * height + _GAP / 2
        yield from _header(row, (left, top, width, _HEADER - 4))
        for place in range(4):
            (down, along), (is_gram, which) = divmod(place, across), divmod(place, 2)
            x, y = left + along * (side + _GAP), top + _HEADER + _NAME + down * (side + _NAME)
            name = f"{'Gram' if is_gram else row.symbol + '(probe, ·)'}, {row.names[which]}"
            yield Label(x + side / 2, y - 11, name, 11, "muted", room=side + 6)
            if is_gram:
                box = x + 7, y + 7, side - 7, side - 7
                yield from (*tile(box, row.grams[which]), *class_strips(data, rows, box))
            else:
                graph = Graph(x, y, side, side, extent)
                marks = [*row.maps[which], Annotations(list(crosshair(probe, "", probe, graph)))]
                yield from (Axes(graph, marks, clips=True), border(graph.box))


def _header(row: _Row, box: Box) -> Iterator[Item]:
    """The bar is full at a gap of 50%."""
    left, top, width, height = box
    middle, bar = top + height / 2, 0.24 * width
    yield rectangle(box, "accent_wash")
    yield Label(
        left + 8, middle, row.title, 13, "accent", align="left", bold=True, room=0.36 * width
    )
    end = left + width - bar - 16
    yield Label(end, middle, row.said, 13, "ink", align="right", bold=True, room=0.3 * width)
    yield rectangle((end + 8, middle - 4, bar, 8), "paper")
    yield rectangle((end + 8, middle - 4, bar * min(1, 2 * row.gap), 8), "accent")
