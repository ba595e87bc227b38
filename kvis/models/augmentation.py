"""Random changes to training images that leave their classes as they are.

Saved projects name these kinds, so what each does must not change.
"""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Choice

AUGMENTATIONS = Choice(
    {
        "none": "None",
        "shift": "Shift",
        "mirror": "Shift and mirror",
        "nudge": "Shift less, and mirror",
        "warp": "Shift, turn and zoom",
        "photo": "Crop, mirror and light",
    }
)

_REACH = 1 / 14  # of a side: two pixels of MNIST's 28
_TURN, _ZOOM = np.radians(10), 1.12
_PHOTO_REACH, _CONTRAST, _BRIGHTNESS = 1 / 8, 1.25, 0.4


def augmented(images: Array, how: str, random: np.random.Generator) -> Array:
    """Images (n, channels, rows, columns), each changed at random. The edge repeats."""
    if how == "none":
        return images
    if how == "warp":
        return _warped(images, random)
    if how == "photo":
        return _relit(_moved(images, _PHOTO_REACH, random, mirror=True), random)
    reach = _REACH / 2 if how == "nudge" else _REACH
    return _moved(images, reach, random, mirror=how != "shift")


def _moved(images: Array, reach: float, random: np.random.Generator, *, mirror: bool) -> Array:
    rows, columns = (_shifted(size, reach, len(images), random) for size in images.shape[2:])
    if mirror:
        columns = np.where(random.random((len(images), 1)) < 0.5, columns[:, ::-1], columns)
    each = np.arange(len(images))[:, None, None]
    moved = images[each, :, rows[:, :, None], columns[:, None, :]].transpose(0, 3, 1, 2)
    # It has its channels last in memory, for which batch normalisation's gradient is wrong on
    # Apple's GPU. Only a copy resets that for grey images, which already count as contiguous.
    return moved.copy()


def _shifted(size: int, reach: float, count: int, random: np.random.Generator) -> Array:
    pixels = max(1, round(size * reach))
    return (np.arange(size) + random.integers(-pixels, pixels + 1, (count, 1))).clip(0, size - 1)


def _relit(images: Array, random: np.random.Generator) -> Array:
    """Contrast and brightness, in units of each image's own spread, so that any scaling suits."""
    mean, spread = (f(images, axis=(1, 2, 3), keepdims=True) for f in (np.mean, np.std))
    contrast, brightness = random.uniform(-1, 1, (2, *mean.shape)).astype(np.float32)
    return (images - mean) * _CONTRAST**contrast + (mean + _BRIGHTNESS * brightness * spread)


def _warped(images: Array, random: np.random.Generator) -> Array:
    """The pixel at p, from the centre, is read bilinearly at zoom·R(turn)·p + shift."""
    import torch
    from torch.nn import functional

    rows, columns = images.shape[2:]
    turn, zoom, right, down = random.uniform(-1, 1, (4, len(images)))
    cos, sin = (_ZOOM**zoom * f(_TURN * turn) for f in (np.cos, np.sin))
    # In torch's coordinates, each side runs from −1 to 1.
    maps = [
        [cos, -sin * rows / columns, 2 * _REACH * right],
        [sin * columns / rows, cos, 2 * _REACH * down],
    ]
    affine = torch.tensor(np.moveaxis(np.array(maps), 2, 0), dtype=torch.float32)
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    pixels = torch.tensor(images, dtype=torch.float32)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False).numpy()
