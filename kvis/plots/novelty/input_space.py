"""The points, and the region that the model takes for usual."""

from dataclasses import replace

from kvis.plots import regions
from kvis.plots.context import PlotContext
from kvis.plots.input_space import GRID_SIDE, with_all_points
from kvis.plots.marks import LegendEntry, Line, Map
from kvis.plots.novelty.points import Shares, depth_of, inside_field, novelty_legend
from kvis.plots.text import caption
from kvis.plots.theory.probe import probe_marks

_LEVELS = -0.25, -0.5, -0.75  # of f, as shares of b; with a Gaussian kernel f falls to −b


def draw_novelty_input(context: PlotContext) -> Map:
    plane, extent = context.plane, context.viewpoint.extent or context.around_data(0.1)
    picture = Map(
        caption=caption(context.lit[1], str(Shares.of(context) or ""), plane.note),
        hint=context.hint,
        legend=novelty_legend(context),
        extent=extent,
        axes=plane.axes,
        equal_axes=plane.equal_axes,
        points=context.points,
        levels=plane.levels,
    )
    picture = with_all_points(context, picture)
    if not context.fitted:
        return picture
    (f,) = context.on_grid(extent, GRID_SIDE, lambda scores: (scores[0],))
    lines, legend = [Line(regions.contour(extent, f), width=2, kind="boundary")], []
    if not any(plane.levels):  # f jumps between categories, and takes no value on the way
        levels = tuple(share * depth_of(context) for share in _LEVELS)
        lines.insert(
            0, Line(regions.contour(extent, f, levels), "muted", opacity=0.4, kind="contours")
        )
        legend.append(LegendEntry("equally odd", "line", "muted", 0.6, "contours", 1))
    probed = probe_marks(context) or ()
    return replace(
        picture,
        legend=(*picture.legend, *legend),
        field=inside_field(context, extent, f),
        lines=tuple(lines),
        overlays=probed[:1],
        notes=probed[1:],
    )
