"""What the views of the wide network share: a map of the plane with a chart over the steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.models.nets.wide import Wide, WideSettings
from kvis.plots.axes import dots, grid_lines, lay_out_map
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph, Ticks, ticks
from kvis.plots.hiding import without_hidden
from kvis.plots.items import Axes, Box, Drawing, Item, Polygon, Size
from kvis.plots.legend import with_true_legend
from kvis.plots.marks import Line, Map
from kvis.plots.text import NAME_SIZE, TICK_SIZE, Label, text_width

NOT_WIDE = (
    "Choose Model ▸ Wide network. It trains by plain gradient descent on the squared loss, "
    "which is what the closed form of a tangent kernel describes."
)
ASSUMED = "squared loss, plain gradient descent"
KERNEL_PAINT = "negative"
_ROOM_FOR_TWO = 1.75  # the shape of a pane from which the chart stands beside the map


def wide_of(context: PlotContext) -> Wide | None:
    model = context.fitted and context.fitted.model
    return model if isinstance(model, Wide) else None


def why_not(context: PlotContext) -> Drawing:
    return Drawing(hint=context.hint or NOT_WIDE)


def step_places(steps: Array | float) -> Array:
    """Along a log axis that has room for step 0."""
    return np.log10(1.0 + np.asarray(steps))


def last_step(context: PlotContext, model: Wide) -> int:
    """The end of the axis, which stays where it is while the network trains."""
    planned = context.settings.steps if isinstance(context.settings, WideSettings) else 1
    return max(planned, int(model.race.steps[-1]))


def step_ticks(last: int, width: float) -> Ticks:
    steps = [0, *(10**power for power in range(1, len(str(last))))]
    every = int(np.ceil(len(steps) * text_width(f"{last:,}  ", TICK_SIZE) / width))
    return [(float(step_places(step)), f"{step:,}") for step in steps[::every]]


def roomy_extent(context: PlotContext) -> Extent:
    """Round the data, and square if both axes have one unit, so that it can fill its pane."""
    extent = context.around_data(0.1)
    half = np.full(2, extent.size.max() / 2) if context.plane.equal_axes else extent.size / 2
    return Extent.centred(extent.middle, half)


@dataclass(frozen=True, eq=False)
class Progress:
    """One figure over the steps so far."""

    title: str
    steps: Array
    values: Array
    last: int
    least_top: float  # of its axis, so that a small figure looks small
    paint: str

    def lay_out(self, box: Box) -> Iterator[Item]:
        top = max(self.least_top, 1.1 * float(self.values.max()))
        graph = Graph(*box, Extent(0, float(step_places(self.last)), 0, top))
        at = {"left": ticks(0, top, max(2.5, box[3] / 44)), "bottom": step_ticks(self.last, box[2])}
        places = np.column_stack([step_places(self.steps), self.values])
        area = Polygon(np.vstack([places, places[[-1, 0]] * (1, 0)]), self.paint, 0.14)
        marks = area, Line(places, self.paint, 1.8), dots(graph, places[-1:], 3.2, self.paint)
        yield Axes(graph, (grid_lines(graph, at, 0.1), *marks), at)
        middle = box[0] + box[2] / 2
        yield Label(middle, box[1] - 12, self.title, NAME_SIZE, "ink", bold=True, room=box[2] + 30)
        yield Label(middle, box[1] + box[3] + 25, "step", NAME_SIZE, "ink")


def map_with_chart(context: PlotContext, picture: Map, progress: Progress) -> Drawing:
    picture = without_hidden(with_true_legend(picture), context.viewpoint.hidden)
    return Drawing(
        caption=picture.caption,
        legend=picture.legend,
        spare_legend=picture.spare_legend,
        kinds=picture.kinds,
        lay_out=partial(_lay_out, picture, context.around_data(0.06), progress),
        least=(300, 240),
        most_enlarged=1.15,
    )


def _lay_out(picture: Map, least: Extent, progress: Progress, size: Size) -> Iterator[Item]:
    width, height = size
    if width > _ROOM_FOR_TWO * height:
        area, tall = (0.6 * width, height), min(height - 62, 0.3 * width)
        box = area[0] + 44, (height - tall - 10) / 2, width - area[0] - 66, tall
    else:
        tall = min(130, 0.17 * height)
        area = width, height - tall - 62
        box = 48, area[1] + 26, width - 70, tall
    extent = picture.extent
    if picture.equal_axes:  # as much as fits of what was computed
        wanted = Graph.of_map(area, least, equal_axes=True).extent
        extent = Extent.centred(extent.middle, np.minimum(wanted.size, extent.size) / 2)
    yield from lay_out_map(
        picture, Graph.within(area, extent, picture.equal_axes, picture.levels[1])
    )
    yield from progress.lay_out(box)
