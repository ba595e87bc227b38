"""The box that a scene is fitted into: round the origin, with its longest side from −1 to 1."""

from itertools import combinations, product

import numpy as np

from kvis.core.arrays import Array
from kvis.plots.extent import Extent

HALF_HEIGHT = 0.56
_CORNERS = list(product((-1, 1), repeat=3))
_EDGES = np.array([(a, b) for a, b in combinations(_CORNERS, 2) if np.dot(a, b) == 1])


def padded_bounds(places: Array, heights: tuple[float, ...]) -> Array:
    """Bounds (3, 2) round the places and those heights, with one unit on both horizontal axes."""
    places = places[~np.isnan(places).any(axis=1)]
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


def section(plane: Array, half: Array) -> Array:
    """The closed outline in which a plane, as its unit normal and offset, cuts the box."""
    edges = _EDGES * half
    heights = edges @ plane[:3] - plane[3]
    crossing = (heights[:, 0] > 0) != (heights[:, 1] > 0)
    if not crossing.any():
        return np.empty((0, 3))
    (starts, ends), (before, after) = edges[crossing].transpose(1, 0, 2), heights[crossing].T
    corners = starts + (ends - starts) * (before / (before - after))[:, None]
    # Seen along the normal's largest component, the corners still go round their middle.
    seen = np.delete(corners - corners.mean(axis=0), np.abs(plane[:3]).argmax(), axis=1)
    order = np.argsort(np.arctan2(*seen.T))
    return corners[np.append(order, order[0])]
