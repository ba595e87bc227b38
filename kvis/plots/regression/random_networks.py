"""Networks with random weights, beside samples of the Gaussian process that is their limit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.core.errors import counted
from kvis.kernels import Nngp
from kvis.models.gp import GpModel
from kvis.models.nets.drawn import drawn_functions, drawn_outputs, most_width
from kvis.plots.axes import axis_names, grid_lines, round_ticks
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, ticks
from kvis.plots.items import Axes, Box, Drawing, Hotspot, Item, Mark, Markers, Polygon, Size
from kvis.plots.markers import class_markers
from kvis.plots.marks import LegendEntry, Line, Paint
from kvis.plots.regression.curve import BAND_PAINT, NODES
from kvis.plots.shapes import border, segment
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, caption, figure, shortened

CURVES, NETWORKS = 8, 4000  # drawn as functions, and counted in a histogram
EDGES = np.linspace(-4, 4, 34)  # of a histogram's bins, in the process's standard deviations
_WIDTHS = 1, 4, 16, 64, 256  # of the histograms; the chosen width replaces the nearest
_NETWORK_PAINT, _PROCESS_PAINT = 2, "negative"
_PLACES = 40  # that a click can choose
_RUG = 14  # pixels along the bottom, for the points
_MOST_MARKED = 300
_OTHER_MODEL = (
    "This view is of the Gaussian process with the kernel “Random network (NNGP)”. "
    "Choose View ▸ Layouts ▸ Random Networks."
)
_NO_LINE = "This view draws functions of one number. Choose points on a line, such as the sine."


def why_no_networks(context: PlotContext) -> str:
    if not context.fitted:
        return context.hint
    model, plane = context.fitted.model, context.plane
    if not (isinstance(model, GpModel) and isinstance(model.kernel, Nngp)):
        return _OTHER_MODEL
    return "" if plane.has_heights and not plane.levels[0] else _NO_LINE


@dataclass(frozen=True, eq=False)
class Histogram:
    """Of f at one place over many networks, against the normal distribution of the process."""

    width: int
    shares: Array  # of the networks, in each bin of EDGES
    gap: float  # the Kolmogorov–Smirnov distance

    @classmethod
    def of(cls, kernel: Nngp, width: int, point: Array) -> Self:
        from scipy.special import ndtr

        outputs = drawn_outputs(kernel, width, float(np.square(point).mean()), NETWORKS)
        scores = np.sort(outputs) / kernel.diagonal(point[None]).item() ** 0.5
        ahead = np.arange(1, NETWORKS + 1) / NETWORKS - ndtr(scores)
        gap = max(ahead.max(), 1 / NETWORKS - ahead.min())
        return cls(width, np.histogram(scores, EDGES)[0] / NETWORKS, float(gap))


@dataclass(frozen=True, eq=False)
class Draws:
    """In the values' units: the networks get the mean and the amplitude of the process."""

    kernel: Nngp
    width: int
    xs: Array
    mean: Array
    deviation: Array
    networks: Array  # (CURVES, len(xs))
    samples: Array
    probe: float
    histograms: tuple[Histogram, ...]

    @classmethod
    def of(cls, context: PlotContext) -> Self:
        assert context.fitted
        model, plane, viewpoint = context.fitted.model, context.plane, context.viewpoint
        assert isinstance(model, GpModel)
        kernel, extent = model.kernel, viewpoint.extent or context.around_data(0.1)
        assert isinstance(kernel, Nngp)
        width, xs = min(viewpoint.random_width, most_width(kernel)), extent.grid(NODES, 1)[0]
        # Near the origin the last layer's bias, which is normal at any width, hides the rest.
        wanted = plane.flatten(np.array(viewpoint.probe))[0] if viewpoint.probe else xs[-NODES // 8]
        probe = float(np.clip(wanted, xs[0], xs[-1]))
        scaled = context.fitted.scaler(_points(context, np.append(xs, probe)))
        X, point = scaled[:-1], scaled[-1]
        mean, deviation = model.prior(X)
        networks = mean + model.amplitude**0.5 * drawn_functions(kernel, width, X, CURVES)
        nearest = min(_WIDTHS[::-1], key=lambda each: max(each / width, width / each))
        widths = (width if each == nearest else each for each in _WIDTHS)
        histograms = tuple(Histogram.of(kernel, each, point) for each in widths)
        samples = model.samples(X, CURVES, of_prior=True)
        return cls(kernel, width, xs, mean, deviation, networks, samples, probe, histograms)


def _points(context: PlotContext, xs: Array) -> Array:
    return context.plane.points_at(grid_points(xs, np.zeros(1)))


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomNetworks(Drawing):
    draws: Draws


def draw_random_networks(context: PlotContext) -> Drawing:
    if not context.fitted or why_no_networks(context):
        return Drawing(hint=why_no_networks(context))
    draws, data = Draws.of(context), context.data
    if not np.isfinite([draws.networks, draws.samples]).all():
        return Drawing(hint="The networks overflow this far out. Zoom in, or scale the data.")
    rows = data.sample(_MOST_MARKED)
    rug = class_markers(data, rows, context.plane.places_of(data, rows), 2.6)
    middles = np.linspace(draws.xs[0], draws.xs[-1], 2 * _PLACES + 1)[1::2]
    probes = tuple(map(tuple, _points(context, middles).tolist()))
    kind = "ReLU" if draws.kernel.activation == "relu" else "erf"
    has_process, name = context.shows("process"), shortened(context.plane.axes[0], 20)
    return RandomNetworks(
        caption=caption(
            f"{counted(draws.kernel.layers, 'hidden layer')} of {kind} units",
            "nothing here is trained",
            "chance alone leaves a gap of 1 to 2%" * has_process,
            context.plane.note,
        ),
        advice="click to move the dashed line" * has_process,
        legend=(
            LegendEntry("networks", "line", _NETWORK_PAINT),
            LegendEntry("Gaussian process", "line", _PROCESS_PAINT, kind="process"),
            LegendEntry("its ± 2 s.d.", "area", BAND_PAINT, 0.2, "process"),
        ),
        lay_out=partial(_lay_out, draws, name, rug, probes)
        if has_process
        else partial(_lay_out_networks, draws, name),
        least=(540, 330),
        draws=draws,
    )


def _lay_out_networks(draws: Draws, name: str, size: Size) -> Iterator[Item]:
    """The networks alone, on axes that fit them."""
    middle = float(draws.mean[0])
    reach = max(1.05 * float(abs(draws.networks - middle).max()), 1e-9 * max(1, abs(middle)))
    extent = Extent(float(draws.xs[0]), float(draws.xs[-1]), middle - reach, middle + reach)
    graph = Graph(56, 24, size[0] - 68, size[1] - 64, extent)
    at = round_ticks(graph)
    lines = (Line(np.column_stack([draws.xs, f]), _NETWORK_PAINT, 1.5) for f in draws.networks)
    yield Axes(graph, [grid_lines(graph, at), *lines], at, clips=True)
    yield border(graph.box)
    yield from axis_names(graph, name, "f(x)")
    yield Label(graph.left + graph.width / 2, 11, _title(draws), NAME_SIZE + 1, "ink", bold=True)


def _title(draws: Draws) -> str:
    return f"Random networks of width {draws.width:,}"


def _lay_out(
    draws: Draws, name: str, rug: Markers, probes: tuple[tuple[float, ...], ...], size: Size
) -> Iterator[Item]:
    left, gap, low = 44, 14, min(130, 0.24 * size[1])
    whole, height = size[0] - left - 12, size[1] - low - 108
    middle, reach = float(draws.mean[0]), 3 * float(draws.deviation.max())
    reach = max(reach, 1e-9 * abs(middle))
    extent = Extent(float(draws.xs[0]), float(draws.xs[-1]), middle - reach, middle + reach)
    sides: tuple[tuple[str, Array, Paint], ...] = (
        (_title(draws), draws.networks, _NETWORK_PAINT),
        ("Samples of their Gaussian process", draws.samples, _PROCESS_PAINT),
    )
    for index, (title, curves, paint) in enumerate(sides):
        graph = Graph(left + index * (whole + gap) / 2, 24, (whole - gap) / 2, height, extent)
        lines = [Line(np.column_stack([draws.xs, f]), paint, 1.5, opacity=0.9) for f in curves]
        yield _curves(draws, graph, lines, rug, has_heights=not index)
        yield border(graph.box)
        yield Label(graph.left + graph.width / 2, 11, title, NAME_SIZE + 1, "ink", bold=True)
        step = graph.width / len(probes)
        for number, probe in enumerate(probes):
            box = graph.left + number * step, graph.top, step, graph.height - _RUG
            yield Hotspot(box, looks={"probe": probe}, shows=partial(_upright, box))
    place = f"{name} = {figure(draws.probe, 3)}"
    said = f"f at {place} in {NETWORKS:,} networks, against the normal density"
    yield Label(left + whole / 2, height + 60, said, NAME_SIZE + 1, "ink", bold=True, room=whole)
    share = (whole + gap) / len(draws.histograms)
    tallest = 1.05 * max(each.shares.max() for each in draws.histograms)
    for index, histogram in enumerate(draws.histograms):
        box = left + index * share, height + 76, share - gap, low
        yield from _histogram(histogram, box, tallest, histogram.width == draws.width)


def _curves(draws: Draws, graph: Graph, lines: list[Line], rug: Markers, has_heights: bool) -> Axes:
    at, extent = round_ticks(graph), graph.extent
    at["left"] = ticks(extent.bottom, extent.top, max(5, graph.height / 30))
    low, high = (np.column_stack([draws.xs, draws.mean + k * draws.deviation]) for k in (-2, 2))
    places = rug.places.copy()
    places[:, 1] = extent.bottom + extent.size[1] * _RUG / 2 / graph.height
    marks: list[Mark] = [
        grid_lines(graph, at),
        Polygon(np.vstack([low, high[::-1]]), BAND_PAINT, 0.12),
        *lines,
        segment((draws.probe, extent.bottom), (draws.probe, extent.top), dashed=True),
        Markers(places, rug.styles, rug.radius, rug.ids),
    ]
    return Axes(graph, marks, at if has_heights else {"bottom": at["bottom"]}, clips=True)


def _upright(box: Box) -> list[Item]:
    x = box[0] + box[2] / 2
    return [segment((x, box[1]), (x, box[1] + box[3]), paint="muted")]


def _histogram(histogram: Histogram, box: Box, tallest: float, is_chosen: bool) -> Iterator[Item]:
    graph = Graph(*box, Extent(EDGES[0], EDGES[-1], 0, tallest))
    bars = np.column_stack([np.repeat(EDGES, 2), np.r_[0, np.repeat(histogram.shares, 2), 0]])
    scores = np.linspace(EDGES[0], EDGES[-1], 97)
    normal = np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi) * (EDGES[1] - EDGES[0])
    yield Polygon(graph.to_pixels(bars), _NETWORK_PAINT, 0.7 if is_chosen else 0.4)
    yield Line(graph.to_pixels(np.column_stack([scores, normal])), _PROCESS_PAINT, 1.8)
    yield border(box, "ink" if is_chosen else "rule", 1.4 if is_chosen else 1)
    x, y = box[0] + box[2] / 2, box[1] + box[3]
    yield Label(x, y + 10, f"width {histogram.width:,}", NAME_SIZE, "ink", bold=is_chosen)
    yield Label(x, y + 24, f"gap {histogram.gap:.1%}", TICK_SIZE, "muted")
    tip = "The gap is the largest difference of the two cumulative shares. Click for this width."
    yield Hotspot(box, tip, looks={"random_width": histogram.width})
