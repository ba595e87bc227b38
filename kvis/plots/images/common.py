"""What the pictures of images share."""

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.batch import ImageBatch, Shape
from kvis.data.images.imageset import ImageSet
from kvis.models.layered import Layered
from kvis.plots.context import PlotContext
from kvis.plots.items import Box
from kvis.plots.text import UNTRAINED, shortened


def images_of(context: PlotContext) -> ImageSet:
    assert isinstance(context.data, ImageSet)
    return context.data


def as_photos(pixels: Array, shape: Shape) -> Array:
    """Rows as (n, rows, columns, channels), with one or three channels."""
    return pixels.reshape(-1, *shape).transpose(0, 2, 3, 1)


def batch_of(data: ImageSet, key: int) -> ImageBatch | None:
    """By a row's id; the unlabelled images count down from −1."""
    batch = data.unsorted.take(slice(-1 - key, -key)) if key < 0 else None
    batch = data.batch(data.rows_of(np.array(key))) if batch is None else batch
    return batch if len(batch) else None


def chosen_image(context: PlotContext) -> tuple[ImageBatch, str]:
    """The sketch if that is the last thing touched, or the image last selected, or the first."""
    data, viewpoint = images_of(context), context.viewpoint
    if viewpoint.sketch is not None and viewpoint.image is None:
        return viewpoint.sketch, "the sketch"
    key = viewpoint.image
    if key is None or (batch := batch_of(data, key)) is None:
        key, batch = int(data.ids[0]), data.batch(np.arange(1))
    number = f"image {np.searchsorted(data.ids, key) + 1:,}" if key >= 0 else "an unlabelled image"
    return batch, shortened(batch.names[0]) or number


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
