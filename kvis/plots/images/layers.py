"""The layers, the filters of one, and what it makes of the chosen image."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.batch import ImageBatch
from kvis.models.layered import ActivationDetail, Layer, Layered, LayerStep
from kvis.plots.axes import bars
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.images.gallery import as_photos, images_of
from kvis.plots.items import Axes, Box, Drawing, Hotspot, Item, Photo, Polygon, Size
from kvis.plots.marks import Line
from kvis.plots.shapes import SIGNS, border, corners, normalised, rectangle, segment, tile
from kvis.plots.text import UNTRAINED, Label, caption, figure, shortened

MOST_CHANNELS = 64
_LIST = 186.0  # pixels of width
_INPUT = 10.0, 4.0, 64.0, 64.0


class _Hovered(NamedTuple):
    place: tuple[int, int, int]  # channel, row and column
    detail: ActivationDetail


def layer_shown(context: PlotContext, count: int) -> int:
    wanted = context.viewpoint.opened
    return wanted if wanted is not None and wanted < count else 0


def draw_layers(context: PlotContext) -> Drawing:
    model = layered(context)
    if isinstance(model, str):
        return Drawing(hint=model)
    assert context.fitted
    layers, (batch, name) = model.layers(), chosen_image(context)
    number, x = layer_shown(context, len(layers)), context.fitted.scaler(model.read(batch))
    values = model.activations(x, number)[0]
    total = next((fact.value for fact in model.facts() if fact.key == "n_parameters"), None)
    rest = int(total - sum(layer.parameters for layer in layers)) if total else 0
    output = Layer("a score for each class", (len(model.labels),), rest)
    listed = (*layers, output) if context.shows("later_layers") else layers[: number + 1]
    partly = values.ndim == 3 and len(values) > MOST_CHANNELS
    place, hovered = context.viewpoint.activation, None
    if place and values.ndim == 3 and np.less(place, values.shape).all():
        detail = model.account(x[0], number, place)
        hovered = _Hovered(place, detail) if detail else None
    return Drawing(
        caption=caption(name, f"the first {MOST_CHANNELS} of {len(values)} channels" * partly),
        advice="click a layer; hover over an activation",
        lay_out=partial(_lay_out, listed, number, batch, values, hovered),
        least=(540, max(300, 110 + 26 * len(layers))),
        kinds=frozenset({"later_layers"}),
    )


def _lay_out(
    layers: tuple[Layer, ...],
    number: int,
    batch: ImageBatch,
    values: Array,
    hovered: _Hovered | None,
    size: Size,
) -> Iterator[Item]:
    yield Photo(_INPUT, as_photos(batch.pixels, batch.shape)[0])
    yield Label(82, 26, "input", 12, "ink", align="left")
    yield Label(82, 42, _shape(batch.shape), 10, "muted", align="left")
    pitch = min(34, (size[1] - 78) / len(layers))
    for place, layer in enumerate(layers):
        box = 6, 74 + place * pitch, _LIST - 6, pitch - 1
        if place == number:
            yield rectangle(box, "accent_wash")
        y = box[1] + pitch / 2
        count = f"{layer.parameters:,} parameters" if layer.parameters else ""
        yield Label(11, y - 6, layer.title, 11, "ink", align="left", room=_LIST - 14)
        yield Label(11, y + 6, _shape(layer.shape), 10, "muted", align="left")
        yield Label(_LIST - 4, y + 6, count, 10, "muted", align="right")
        if place < len(layers) - 1:
            yield Hotspot(box, looks={"opened": place})

    left, filters = _LIST + 12, layers[number].filters
    width = size[0] - left - 8
    banks = _banks(layers[number])
    width = (width - 10 * len(banks)) / (len(banks) + 1)  # so that a filter lies as its map does
    for title, shown in banks:
        yield Label(left, 10, title, 11, "muted", align="left", room=width)
        cells = mosaic(len(shown), (left, 22, width, size[1] - 26))
        for weights, cell in zip(shown, cells, strict=True):
            yield from _filter(cell, weights)
        left += width + 10
    area = left, 22, width, size[1] - 26
    span = f"activations, {figure(float(values.min()), 3)} to {figure(float(values.max()), 3)}"
    yield Label(left, 10, span, 11, "muted", align="left", room=width)
    if values.ndim == 1:
        block = as_block(in_range(values))
        cell = mosaic(1, area, 400)[0]
        cell = (*cell[:3], cell[2] * block.shape[0] / block.shape[1])
        yield from tile(cell, block)
        return
    maps = in_range(values)[:MOST_CHANNELS]
    for channel, cell in enumerate(mosaic(len(maps), area)):
        yield from tile(cell, maps[channel])
        spot = Hotspot(cell, follows=partial(_activation_at, channel, values.shape[1:]))
        if hovered and hovered.place[0] == channel:
            twin = (cell[0] - width - 10, *cell[1:]) if filters is not None else None
            source = batch.shape[1:] if number == 0 else None
            card = partial(_detail_card, hovered, cell, twin, values.shape[1:], source, size)
            spot = replace(spot, shows=card)
        yield spot


def _activation_at(channel: int, sides: tuple[int, ...], shares: Array) -> dict[str, object]:
    row, column = np.minimum(shares[::-1] * sides, np.subtract(sides, 1)).astype(int).tolist()
    return {"activation": (channel, row, column)}


def _shape(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{side:,}" for side in shape)


def _banks(layer: Layer) -> list[tuple[str, Array]]:
    """Titles and filters. Each filter has three channels or one, and weights within ±1."""
    if layer.filters is None:
        return []

    def each_scaled(filters: Array) -> Array:
        return np.array([*map(normalised, filters[:MOST_CHANNELS])])

    now, first = layer.filters, layer.first_filters
    banks = [("filters", each_scaled(now))]
    if first is not None:  # both are of unit length
        angle = np.degrees(np.arccos((first * now).sum(axis=(1, 2, 3)).clip(-1, 1))).mean()
        banks = [
            ("filters at the start", each_scaled(first)),
            ("+ change, magnified", in_range((now - first)[:MOST_CHANNELS]).clip(-1, 1)),
            (f"= filters, turned by {angle:.0f}°", banks[0][1]),
        ]
    if now.shape[1] in (1, 3):
        return banks
    # It is the same input in every bank, or a filter would jump where another overtakes it.
    title, filters = banks[0]
    heaviest = np.abs(filters).sum(axis=(2, 3)).argmax(axis=1)[:, None, None, None]
    banks[0] = f"{title}, heaviest input", filters
    return [(title, np.take_along_axis(filters, heaviest, 1)) for title, filters in banks]


def _filter(box: Box, weights: Array) -> Iterator[Item]:
    """Three channels are shown as colours."""
    inset = box[2] / 14  # or the weights of neighbouring filters read as one grid
    box = box[0] + inset, box[1] + inset, box[2] - 2 * inset, box[3] - 2 * inset
    if len(weights) == 3:
        yield Photo(box, (127.5 + 127.5 * weights).astype(np.uint8).transpose(1, 2, 0))
    else:
        yield from tile(box, weights[0])


def _detail_card(
    hovered: _Hovered,
    box: Box,
    filter_box: Box | None,
    sides: tuple[int, ...],
    source: tuple[int, ...] | None,  # the image's sides, if the patch is of the image itself
    size: Size,
) -> Iterator[Item]:
    """A card over the list of layers, with the patch, the filter and the sum."""
    cell = np.array(box[2:]) / sides[::-1]
    (channel, row, column), detail = hovered
    yield Line(corners((*(box[:2] + cell * (column, row) - 1), *(cell + 2))), width=1.4)
    if filter_box:
        yield border(filter_box, "ink", 1.8)
    if source:
        yield Line(corners(detail.box) / source[::-1] * _INPUT[2:] + _INPUT[:2], "negative", 1.6)
    card = corners((2, 72, _LIST + 4, size[1] - 74))
    yield from (Polygon(card, "paper"), Line(card, "rule"))
    title = f"channel {channel + 1}, row {row + 1}, column {column + 1}"
    yield Label(10, 84, title, 11, "ink", align="left", bold=True)
    for place, (name, values) in enumerate((("patch", detail.patch), ("filter", detail.filter))):
        if values is not None:
            square = 10 + place * 90, 108, 84, 84
            yield Label(square[0] + 42, 100, f"{name}, {_shape(values.shape)}", 9, "muted")
            yield from tile(square, as_block(normalised(values)))
    for place, (words, value) in enumerate(detail.sums):
        y, last = 204 + 15 * place, place == len(detail.sums) - 1
        yield Label(10, y, words, 10, "muted", align="left", room=134)
        yield Label(_LIST, y, figure(float(value), 3), 11, "ink", align="right", bold=last)


def draw_steps(context: PlotContext) -> Drawing:
    """One layer step by step: a CKN layer, or Fastfood's B, H, Π, G, H and S."""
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
                lay_out=partial(_lay_out_steps, stages, step),
                least=(520, 280),
            )
    return Drawing(hint="Only a CKN's layers and a Fastfood layer have steps.")


def _lay_out_steps(stages: tuple[LayerStep, ...], step: int, size: Size) -> Iterator[Item]:
    pitch = min(96, (size[0] - 12) / len(stages))
    left, side = (size[0] - pitch * len(stages)) / 2, min(48, pitch - 14)
    for place, stage in enumerate(stages):
        box = left + place * pitch, 2, pitch - 2, side + 26
        if place == step:
            yield rectangle(box, "accent_wash")
        square = box[0] + (box[2] - side) / 2, 6, side, side
        yield from tile(square, as_block(in_range(_some(stage.values, 4))))
        middle = box[0] + box[2] / 2
        yield Label(middle, side + 17, stage.title, 11, "ink", bold=place == step, room=pitch - 4)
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
            yield from tile(cell, one)
        return
    reach = float(np.abs(values).max() or 1)
    zero = segment((0, 0), (len(values), 0), paint="muted")
    yield Axes(Graph(*box, Extent(0, len(values), -reach, reach)), (*bars(values, SIGNS), zero))


def chosen_image(context: PlotContext) -> tuple[ImageBatch, str]:
    chosen = context.viewpoint.chosen_image(images_of(context))
    assert chosen
    return chosen.batch, shortened(chosen.name)


def layered(context: PlotContext) -> Layered | str:
    """The model, or why it has no layers to show."""
    if not context.fitted or not len(context.data):
        return context.hint or UNTRAINED
    model = context.fitted.model
    return model if isinstance(model, Layered) else "This model has no layers that kvis can open."


def mosaic(count: int, box: Box, largest: float = 96) -> list[Box]:
    """Equal squares from the top left, as large as fit."""
    across = np.arange(1, count + 1)
    sides = np.minimum(box[2] / across, box[3] / np.ceil(count / across))
    side = min(largest, float(sides.max()))
    columns = min(count, int(box[2] / side + 1e-6))
    inner = side - min(4, side / 6)
    return [
        (box[0] + n % columns * side, box[1] + n // columns * side, inner, inner)
        for n in range(count)
    ]


def as_block(values: Array) -> Array:
    """A vector in the rows of a near square, or maps side by side in one."""
    if values.ndim == 1:
        values = values[:, None, None]
    count, height, width = values.shape
    gap = int(height > 1)
    columns = int(np.ceil(np.sqrt(count)))
    rows = -(-count // columns)
    padded = np.pad(values, ((0, rows * columns - count), (0, gap), (0, gap)))
    block = padded.reshape(rows, columns, height + gap, width + gap).transpose(0, 2, 1, 3)
    return block.reshape(rows * (height + gap), -1)[: -gap or None, : -gap or None]


def in_range(values: Array) -> Array:
    """For a tile. The few largest would leave all others pale."""
    return values / (np.quantile(np.abs(values), 0.995) or np.abs(values).max() or 1)
