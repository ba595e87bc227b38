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
        "elastic": "Slant and bend",
        "photo": "Crop, mirror and light",
    }
)

_REACH = 1 / 14  # of a side: two pixels of MNIST's 28
_TURN, _ZOOM = np.radians(10), 1.12
_SLANT, _STRETCH, _BEND, _KNOTS = 0.15, 1.1, 0.025, 5  # the bend is a share of a side
_PHOTO_REACH, _CONTRAST, _BRIGHTNESS = 1 / 8, 1.25, 0.4


def augmented(images: Array, how: str, random: np.random.Generator) -> Array:
    """Images (n, channels, rows, columns), each changed at random. The edge repeats."""
    if how == "none":
        return images
    if how == "warp":
        return _warped(images, random)
    if how == "elastic":
        return _bent(images, random)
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
    """The pixel at p, from the centre, is read at zoom·R(turn)·p + shift."""
    return _resampled(images, _similarities(images, random.uniform(-1, 1, (4, len(images)))))


def _bent(images: Array, random: np.random.Generator) -> Array:
    """Half a warp, a slant, a stretch and a smooth displacement, as handwriting varies."""
    maps = _similarities(images, random.uniform(-0.5, 0.5, (4, len(images))))
    slant, stretch = random.uniform(-1, 1, (2, len(images)))
    maps[:, 0, 0] *= _STRETCH**stretch
    maps[:, 0, 1] += _SLANT * slant
    return _resampled(images, maps, random.normal(0, 2 * _BEND, (len(images), 2, _KNOTS, _KNOTS)))


def _similarities(images: Array, shares: Array) -> Array:
    """Affine maps (n, 2, 3) in torch's coordinates, where each side runs from −1 to 1."""
    (rows, columns), (turn, zoom, right, down) = images.shape[2:], shares
    cos, sin = (_ZOOM**zoom * f(_TURN * turn) for f in (np.cos, np.sin))
    maps = [
        [cos, -sin * rows / columns, 2 * _REACH * right],
        [sin * columns / rows, cos, 2 * _REACH * down],
    ]
    return np.moveaxis(np.array(maps), 2, 0)


def _resampled(images: Array, maps: Array, knots: Array | None = None) -> Array:
    """Read bilinearly at the maps' places, plus a displacement that is bicubic between `knots`."""
    import torch
    from torch.nn import functional

    affine, pixels = (torch.tensor(each, dtype=torch.float32) for each in (maps, images))
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    if knots is not None:
        coarse = torch.tensor(knots, dtype=torch.float32)
        field = functional.interpolate(coarse, images.shape[2:], mode="bicubic", align_corners=True)
        grid += field.permute(0, 2, 3, 1)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False).numpy()
