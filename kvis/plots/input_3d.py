"""Points on the axes of three of their columns, with the model's boundary as a surface."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.palette import shade
from kvis.plots.context import PlotContext, Summary
from kvis.plots.density import MOST_MARKERS
from kvis.plots.extent import ticks
from kvis.plots.images.scenes import empty_scene
from kvis.plots.isosurface import NET_CELLS, Shell, class_shells, joined
from kvis.plots.legend import point_legend
from kvis.plots.marks import LegendEntry, Line, Points, Scene, segments
from kvis.plots.novelty.points import inside_paint, novelty_legend
from kvis.plots.regression.points import value_legend, value_name, value_points, values_of
from kvis.plots.text import caption, shortened
from kvis.plots.volume import Volume

NEEDS_THREE = "Needs data with three columns or more."
_FINEST, _COARSEST = 5, 2  # the grid's cells in each cell of the net
_MOST_TERMS = 60_000_000  # nodes times the terms of the model's sums; about 0.3 s
_MOST_SCORES = 200_000  # at a time
_OPACITY, _LEVEL_OPACITY = 0.2, 0.16  # of one layer that faces the eye
_MOST_LEVELS, _MOST_NAMED = 4, 4  # surfaces of values, and surfaces of classes in the legend
_CORNERS = np.array(list(product((0, 1), repeat=3)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Input3d(Scene):
    columns: tuple[int, ...]


@dataclass(frozen=True)
class _Surfaces:
    shells: list[Shell]
    legend: list[LegendEntry]
    note: str  # what they are, or why there are none
    has_net: bool = True


OnGrid = Callable[[Summary], list[Array]]  # what it makes of the scores, as (side, side, side)


def draw_classes_3d(context: PlotContext) -> Scene:
    return _scene(context, context.points, point_legend(context), _between_classes)


def draw_values_3d(context: PlotContext) -> Scene:
    points = value_points(context) if context.fitted else context.points
    return _scene(context, points, value_legend(context), _of_equal_values)


def draw_novelty_3d(context: PlotContext) -> Scene:
    return _scene(context, context.points, novelty_legend(context), _round_the_usual)


def _between_classes(context: PlotContext, on_grid: OnGrid) -> _Surfaces:
    assert context.fitted
    winners, leads = on_grid(context.fitted.decide)
    shells, names = list(class_shells(winners, leads)), context.data.classes
    if not shells:
        said = shortened(names[winners.flat[0]], 24)
        why = "has no value in" if np.isnan(leads).all() else f"predicts {said} all over"
        return _Surfaces([], [], f"no boundary: the model {why} this box")
    if len(context.labels) == 2:
        return _Surfaces(
            shells, [_entry("boundary", shells[0].paint)], "the surface is the boundary"
        )
    paints = sorted(shell.paint for shell in shells)[:_MOST_NAMED]
    entries = [_entry(f"boundary of {shortened(names[p], 14)}", p) for p in paints]
    legend = entries if len(paints) == len(shells) else [_entry("boundary", "muted")]
    return _Surfaces(shells, legend, "a surface has the colour of the class that it bounds")


def _of_equal_values(context: PlotContext, on_grid: OnGrid) -> _Surfaces:
    """At round numbers within the bulk of the points' values."""
    (f,), data = on_grid(lambda scores: (scores[0],)), values_of(context)
    low, high = np.quantile(data.values, (0.05, 0.95)).tolist()
    levels = ticks(low, high, _MOST_LEVELS) if high - low > 1e-12 * abs(high) else []
    shells, legend = [], []
    for level, text in levels:
        paint = shade(float(data.shares(np.array(level))))
        if shell := Shell.of(f > level, f - level, paint):
            shells.append(shell)
            legend.append(_entry(f"f = {text}", paint))
    name = shortened(value_name(context), 24)
    note = f"each surface joins places of equal predicted {name}"
    return _Surfaces(shells, legend, note if shells else "f hardly varies in this box", False)


def _round_the_usual(context: PlotContext, on_grid: OnGrid) -> _Surfaces:
    (f,), paint = on_grid(lambda scores: (scores[0],)), inside_paint(context)
    if shell := Shell.of(f >= 0, f, paint):
        return _Surfaces([shell], [_entry("boundary", paint)], "the surface encloses what is usual")
    return _Surfaces([], [], f"no boundary: all this box is {'usual' if (f >= 0).any() else 'odd'}")


def _entry(text: str, paint: int | str) -> LegendEntry:
    return LegendEntry(text, "area", paint, 0.35, "boundary")


def _scene(
    context: PlotContext,
    points: Points,
    legend: tuple[LegendEntry, ...],
    surfaces_of: Callable[[PlotContext, OnGrid], _Surfaces],
) -> Scene:
    data = context.data
    if len(data.schema.inputs) < 3:
        return empty_scene(context.hint or NEEDS_THREE)
    volume, rows = Volume.of(data, context.viewpoint.columns_3d), context.shown
    bounds = volume.bounds(volume.places_of(data, rows), equal_axes=data.equal_axes)
    if len(rows) > MOST_MARKERS:  # a density would hide the surface
        is_shown = np.zeros(len(data), dtype=bool)
        is_shown[rows] = True
        rows = data.sample(MOST_MARKERS, is_shown)
        points = points.take(context.shown.searchsorted(rows))
    found = _Surfaces([], [], "")
    if context.fitted:
        found = surfaces_of(context, lambda summary: _on_grid(context, volume, bounds, summary))
    lines = [line for shell in found.shells for line in shell.lines(bounds)[: 1 + found.has_net]]
    return Input3d(
        columns=volume.columns,
        caption=caption(
            context.threshold_note,
            f"slice, {volume.held}" * bool(volume.held),
            "points keep their own values" * bool(volume.held and found.shells),
            found.note,
            context.lit[1],
            f"showing {len(rows):,} of {len(data):,} points" * (len(rows) < len(data)),
        ),
        hint=context.hint,
        legend=(*legend, *found.legend),
        bounds=bounds,
        axes=volume.axes,
        equal_axes=data.equal_axes,
        levels=volume.levels,
        points=replace(points, places=volume.places_of(data, rows)),
        lines=(_edges(bounds), *lines),
        isosurface=joined(found.shells, bounds, _OPACITY if found.has_net else _LEVEL_OPACITY),
        keeps_shape=True,
        is_draft=context.is_draft,
    )


def _side(context: PlotContext) -> int:
    """Nodes each way: fewer in a draft, and for a model that is slow to ask."""
    assert context.fitted
    width = max(len(context.labels) ** 2, len(context.data.features))
    terms = max(1, len(context.fitted.model.support_keys) * (1 + width // 64), width)
    cells = min(_FINEST, (_MOST_TERMS / terms) ** (1 / 3) // NET_CELLS)
    if context.is_draft:
        cells = min(cells, 1 + (_FINEST - 1) * context.detail)
    return 1 + NET_CELLS * max(_COARSEST, int(cells))


def _on_grid(context: PlotContext, volume: Volume, bounds: Array, summary: Summary) -> list[Array]:
    """Each category is scored once, and fills its band."""
    assert context.fitted
    nodes, copies, fitted = [], [], context.fitted.with_gaps()
    for (low, high), names in zip(bounds, volume.levels, strict=True):
        along = np.linspace(low, high, _side(context))
        along = np.floor(along + 0.5).clip(0, len(names) - 1) if names else along
        distinct, which = np.unique(along, return_inverse=True)
        nodes.append(distinct)
        copies.append(which)
    places = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1).reshape(-1, 3)
    width = max(len(context.labels) ** 2 // 2, len(context.data.features), 16)
    parts = [
        summary(fitted.scores(volume.points_at(places[block])))
        for block in blocks(len(places), width, _MOST_SCORES)
    ]
    grids = (np.concatenate(each).reshape(*map(len, nodes)) for each in zip(*parts, strict=True))
    return [grid[np.ix_(*copies)] for grid in grids]


def _edges(bounds: Array) -> Line:
    """Of the box, but for its floor, which has its own."""
    pairs = [
        (a, b) for a, b in product(_CORNERS, repeat=2) if (b - a).sum() == abs(b - a).sum() == 1
    ]
    ends = bounds[range(3), np.array([pair for pair in pairs if pair[1][2]])]
    return Line(segments(ends[:, 0], ends[:, 1]), "muted", opacity=0.22, kind="floor")
