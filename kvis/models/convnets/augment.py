"""Small random changes to a batch of images, which leave their classes as they are."""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Choice

AUGMENTATIONS = Choice({"none": "None", "shift": "Shift", "mirror": "Shift and mirror"})
_REACH = 1 / 14  # of a side: two pixels of MNIST's 28


def augmented(images: Array, how: str, random: np.random.Generator) -> Array:
    """Of shape (n, channels, rows, columns). What a shift uncovers repeats the edge."""
    if how == "none":
        return images
    rows, columns = (_shifted(size, len(images), random) for size in images.shape[2:])
    if how == "mirror":
        columns = np.where(random.random((len(images), 1)) < 0.5, columns[:, ::-1], columns)
    each = np.arange(len(images))[:, None, None]
    return images[each, :, rows[:, :, None], columns[:, None, :]].transpose(0, 3, 1, 2)


def _shifted(size: int, count: int, random: np.random.Generator) -> Array:
    reach = max(1, round(size * _REACH))
    return (np.arange(size) + random.integers(-reach, reach + 1, (count, 1))).clip(0, size - 1)
