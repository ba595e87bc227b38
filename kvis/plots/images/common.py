"""What the pictures of images share."""

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.imageset import ImageSet
from kvis.data.images.stills import Shape, Stills
from kvis.models.anatomy import Layered
from kvis.plots.canvas import Box
from kvis.plots.subject import Subject
from kvis.plots.text import UNTRAINED, shortened


def images_of(subject: Subject) -> ImageSet:
    assert isinstance(subject.data, ImageSet)
    return subject.data


def as_photos(pixels: Array, shape: Shape) -> Array:
    """Rows as (n, rows, columns, channels), with one or three channels."""
    return pixels.reshape(-1, *shape).transpose(0, 2, 3, 1)


def stills_of(data: ImageSet, key: int) -> Stills | None:
    """By a row's id; the unlabelled images count down from −1."""
    stills = data.unsorted.take(slice(-1 - key, -key)) if key < 0 else None
    stills = data.stills(data.rows_of(np.array(key))) if stills is None else stills
    return stills if len(stills) else None


def chosen_image(subject: Subject) -> tuple[Stills, str]:
    """The sketch if that is the last thing touched, or the image last selected, or the first."""
    data, viewpoint = images_of(subject), subject.viewpoint
    if viewpoint.sketch is not None and viewpoint.image is None:
        return viewpoint.sketch, "the sketch"
    key = viewpoint.image
    if key is None or (stills := stills_of(data, key)) is None:
        key, stills = int(data.ids[0]), data.stills(np.arange(1))
    number = f"image {np.searchsorted(data.ids, key) + 1:,}" if key >= 0 else "an unlabelled image"
    return stills, shortened(stills.names[0]) or number


def layered(subject: Subject) -> Layered | str:
    """The model, or why it has no layers to show."""
    if not subject.fitted or not len(subject.data):
        return subject.hint or UNTRAINED
    model = subject.fitted.model
    return model if isinstance(model, Layered) else "This model has no layers that kvis can open."


def mosaic(count: int, box: Box, largest: float = 96, gap: float = 4) -> list[Box]:
    """Equal squares from the top left, as large as fit."""
    across = np.arange(1, count + 1)
    sides = np.minimum(box[2] / across, box[3] / np.ceil(count / across))
    side = min(largest, float(sides.max()))
    columns = min(count, int(box[2] / side + 1e-6))
    inner = side - min(gap, side / 6)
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
