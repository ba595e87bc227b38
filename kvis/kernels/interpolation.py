"""A smooth function on a fine grid, from its values at a few Chebyshev nodes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels.base import Kernel

_MOST_NODES, _LONGEST_AXIS = 256, 2048  # these bound the weights that are kept


@dataclass(frozen=True, eq=False)
class Axis:
    nodes: Array
    weights: Array | None = None  # (places, nodes); None if the nodes are the places themselves


def axis_for(kernel: Kernel, places: Array) -> Axis:
    """With enough nodes for any sum of this kernel, or the places if nodes would save little."""
    count = kernel.nodes_needed(places.max() - places.min())
    if count < min(len(places) / 2, _MOST_NODES) and len(places) <= _LONGEST_AXIS:
        return _chebyshev(places.astype(float).tobytes(), int(count))
    return Axis(places)


def interpolated(fields: Array, across: Axis, up: Axis) -> Array:
    """From the nodes to the places. The last two dimensions are up and across."""
    if across.weights is not None:
        fields = fields @ across.weights.T
    return fields if up.weights is None else up.weights @ fields


@lru_cache(maxsize=8)  # the views keep their grids while points are dragged
def _chebyshev(packed: bytes, count: int) -> Axis:
    """The barycentric formula. It is for the nodes as rounded, so it holds far from the origin."""
    places = np.frombuffer(packed)
    middle, half = (places.max() + places.min()) / 2, np.ptp(places) / 2
    nodes = np.unique(middle + half * np.cos(np.linspace(0, np.pi, count)))
    apart, offsets = ((each[:, None] - nodes) / (half or 1) for each in (nodes, places))
    np.fill_diagonal(apart, 1)
    offsets[offsets == 0] = 1e-100  # a place on a node takes that node's value
    weights = 1 / apart.prod(axis=1) / offsets
    return Axis(nodes, weights / weights.sum(axis=1, keepdims=True))
