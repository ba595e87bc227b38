"""The race: the network as it trains, and what its infinite tangent kernel predicts for it."""

from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.models.nets.wide import Wide
from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.extent import ticks
from kvis.plots.items import Drawing, Polygon
from kvis.plots.legend import class_entries
from kvis.plots.marks import LegendEntry, Line, Map
from kvis.plots.regression.points import value_field, value_legend, values_of
from kvis.plots.text import caption, figure
from kvis.plots.wide.parts import (
    ASSUMED,
    KERNEL_PAINT,
    Progress,
    last_step,
    map_with_chart,
    roomy_extent,
    why_not,
    wide_of,
)

_DRAFT_SIDE, _SIDE, _NODES = 48, 128, 241
_LARGE = 200_000  # parameters, from which the grids are coarser
_LEAST_TOP = 0.4  # of the gap's axis, where the targets are ±1
_LEVELS = 6


def draw_race(context: PlotContext) -> Drawing:
    if not (model := wide_of(context)):
        return why_not(context)
    plane, race = context.plane, model.race
    picture = Map(
        caption=caption(
            context.threshold_note, f"dashed: the closed form for {ASSUMED}", plane.note
        ),
        extent=roomy_extent(context),
        axes=plane.axes,
        equal_axes=plane.equal_axes,
        points=context.points,
        levels=plane.levels,
    )
    picture = (_with_curves if plane.has_heights else _with_field)(context, model, picture)
    legend = (
        LegendEntry(f"network, width {len(model.now.biases[0]):,}", "line"),
        LegendEntry("infinite tangent kernel", "dashes", KERNEL_PAINT),
        *picture.legend,
    )
    gaps = model.unit * race.gaps
    title, top = f"Gap between the two (RMS): {figure(gaps[-1], 2)}", _LEAST_TOP * model.unit
    progress = Progress(title, race.steps, gaps, last_step(context, model), top, KERNEL_PAINT)
    return map_with_chart(context, replace(picture, legend=legend), progress)


def kernel_sums(context: PlotContext, model: Wide, X: Array, c: Array, key: str) -> Array:
    """Θ(X, training points)·c. Drafts keep Θ under the key, as only c changes in training."""
    assert context.fitted
    points, kernel, X = model.race.points, model.now.limit, context.fitted.scaler(X)
    if not context.is_draft:
        return kernel.sums(points, c.T, X).T
    kept = context.memory.get(key)
    if not (kept and kept[0] is points and kept[1] == kernel and np.array_equal(kept[2], X)):
        gram = np.vstack([kernel(X[rows], points) for rows in blocks(len(X), len(points))])
        kept = context.memory[key] = points, kernel, X, gram
    return kept[3] @ c


def both_scores(context: PlotContext, model: Wide, X: Array) -> tuple[Array, Array]:
    """The network's, and the closed form's."""
    assert context.fitted
    predicted = model.scores_from(kernel_sums(context, model, X, model.race.c, "race"))
    return context.fitted.scores(X), predicted


def _lines(network: Array, kernel: Array, width: float = 2.2) -> tuple[Line, Line]:
    return Line(network, width=width), Line(kernel, KERNEL_PAINT, width, dashed=True)


def _with_curves(context: PlotContext, model: Wide, picture: Map) -> Map:
    xs = picture.extent.grid(_NODES, 1)[0]
    X = context.plane.points_at(grid_points(xs, np.zeros(1)))
    network, kernel = (np.column_stack([xs, f[0]]) for f in both_scores(context, model, X))
    between = Polygon(np.vstack([network, kernel[::-1]]), KERNEL_PAINT, 0.14)
    legend = value_legend(context, with_scale=False)
    return replace(picture, areas=(between,), lines=_lines(network, kernel), legend=legend)


def _with_field(context: PlotContext, model: Wide, picture: Map) -> Map:
    assert context.fitted
    fitted, extent = context.fitted, picture.extent
    side = (_DRAFT_SIDE if context.is_draft else _SIDE) // (1 + (model.now.size > _LARGE))
    X = context.plane.points_at(grid_points(*extent.grid(side, side)))
    both = both_scores(context, model, X)
    if context.data.task == "regress":
        low, high = values_of(context).value_range
        is_drawn = model.race.c.any() and high - low > 1e-12 * abs(high)
        levels = tuple(level for level, _ in ticks(low, high, _LEVELS)) if is_drawn else ()
        grids = [f.reshape(side, side) for f in both]
        network, kernel = (regions.contour(extent, f, levels) for f in grids)
        field, legend = value_field(context, extent, grids[0]), value_legend(context)
        return replace(picture, field=field, lines=_lines(network, kernel, 1.5), legend=legend)
    verdicts = [[part.reshape(side, side) for part in fitted.decide(scores)] for scores in both]
    network, kernel = (regions.boundary(fitted.classifier, extent, *each) for each in verdicts)
    return replace(
        picture,
        field=regions.tinted(fitted.classifier, extent, *verdicts[0]),
        lines=_lines(network, kernel),
        legend=tuple(class_entries(context)),
    )
