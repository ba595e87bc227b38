"""The box that a scene is fitted into: round the origin, with its longest side from −1 to 1."""

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.extent import Extent

HALF_HEIGHT = 0.56


def padded_bounds(places: Array, heights: tuple[float, ...]) -> Array:
    """Bounds (3, 2) round the places and those heights, with one unit on both horizontal axes."""
    ground = Extent.around(places[:, :2], 0.03, equal_axes=True)
    z = np.append(places[:, 2], heights)
    span = np.ptp(z) if np.ptp(z) > 1e-12 * np.abs(z).max() else max(np.abs(z).max(), 1) * 4
    return np.reshape([*ground, z.min() - 0.14 * span, z.max() + 0.03 * span], (3, 2))


def half_sizes(ground_size: Array, equal_axes: bool) -> Array:
    ground = ground_size / ground_size.max() if equal_axes else (1, 0.85)
    return np.array([*ground, HALF_HEIGHT])


def height_stretch(bounds: Array) -> float:
    """How much longer a unit of height looks than a horizontal one."""
    sizes = bounds[:, 1] - bounds[:, 0]
    return float(HALF_HEIGHT * sizes[:2].max() / sizes[2])


def into_box(places: Array, bounds: Array, half: Array) -> Array:
    """Works on the first two axes or on all three, as the places have them."""
    count = places.shape[-1]
    low, high = bounds[:count].T
    return ((places - low) / (high - low) * 2 - 1) * half[:count]
