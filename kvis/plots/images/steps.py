"""One layer step by step on the chosen image: a CKN layer, or Fastfood's B, H, Π, G, H and S."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.models.layered import LayerStep
from kvis.plots.axes import bars
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.graph import Graph
from kvis.plots.images.common import as_block, chosen_image, in_range, layered, mosaic
from kvis.plots.images.layers import MOST_CHANNELS, layer_shown
from kvis.plots.items import (
    SIGNS,
    Axes,
    Box,
    Drawing,
    Heatmap,
    Hotspot,
    Item,
    Polygon,
    Size,
    corners,
    segment,
)
from kvis.plots.marks import Line
from kvis.plots.text import Label, caption, figure

_NONE = "Only a CKN's layers and a Fastfood layer have steps."


def draw_steps(context: PlotContext) -> Drawing:
    model = layered(context)
    if isinstance(model, str):
        return Drawing(hint=model)
    assert context.fitted
    layers, (batch, name) = model.layers(), chosen_image(context)
    x, first = context.fitted.scaler(model.read(batch))[0], layer_shown(context, len(layers))
    choosing = "; choose the layer in Layers" if "layers" in context.views else ""
    for number in [first] * (context.viewpoint.opened is not None) + [*range(len(layers))][::-1]:
        if stages := model.stages(x, number):
            step = min(context.viewpoint.stage, len(stages) - 1)
            return Drawing(
                caption=caption(layers[number].title, name),
                advice=f"click a step{choosing}",
                lay_out=partial(_lay_out, stages, step),
                least=(520, 280),
            )
    return Drawing(hint=_NONE)


def _lay_out(stages: tuple[LayerStep, ...], step: int, size: Size) -> Iterator[Item]:
    pitch = min(96, (size[0] - 12) / len(stages))
    left, side = (size[0] - pitch * len(stages)) / 2, min(48, pitch - 14)
    for place, stage in enumerate(stages):
        box = left + place * pitch, 2, pitch - 2, side + 26
        if place == step:
            yield Polygon(corners(box), "accent_wash")
        square = box[0] + (box[2] - side) / 2, 6, side, side
        yield Heatmap(square, as_block(in_range(_some(stage.values, 4))), SIGNS, smooth=False)
        yield Line(corners(square), "rule")
        yield Label(
            box[0] + box[2] / 2,
            side + 17,
            stage.title,
            11,
            "ink",
            bold=place == step,
            room=pitch - 4,
        )
        yield Hotspot(box, stage.help, looks={"stage": place})
    text, top = stages[step].help, side + 62
    yield Label(size[0] / 2, side + 42, text, 12, "ink", room=size[0] - 16)
    shown = stages[max(0, step - 1) : step + 1]
    width = (size[0] - 12) / len(shown)
    for place, stage in enumerate(shown):
        x, values = 12 + place * width, stage.values
        when = ("before", "after")[place] if step else stage.title
        text = f"{when}: {values.size:,} numbers, norm {figure(float(np.linalg.norm(values)))}"
        yield Label(x, top, text, 11, "muted", align="left")
        yield from _values((x, top + 10, width - 14, size[1] - top - 16), values)


def _some(values: Array, most: int) -> Array:
    return values[:most] if values.ndim == 3 else values


def _values(box: Box, values: Array) -> Iterator[Item]:
    if values.ndim == 3:
        maps = in_range(_some(values, MOST_CHANNELS))
        for one, cell in zip(maps, mosaic(len(maps), box, 220), strict=True):
            yield from (Heatmap(cell, one, SIGNS, smooth=False), Line(corners(cell), "rule"))
        return
    reach = float(np.abs(values).max() or 1)
    zero = segment((0, 0), (len(values), 0), paint="muted")
    yield Axes(Graph(*box, Extent(0, len(values), -reach, reach)), (*bars(values, SIGNS), zero))
