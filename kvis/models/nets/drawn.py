"""Untrained networks with random weights, whose infinite limit is the NNGP kernel's process.

Each layer is z = σw·Wh/√fan_in + σb·β, with every entry of W and β drawn from N(0, 1).
"""

from functools import lru_cache

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import check_cancelled
from kvis.kernels.networks import BIAS_VARIANCE, WEIGHT_VARIANCE, Nngp

MOST_WIDTH, _MOST_DEEP_WIDTH = 4096, 1024


def most_width(kernel: Nngp) -> int:
    """Two hidden layers have width² weights between them."""
    return MOST_WIDTH if kernel.layers == 1 else _MOST_DEEP_WIDTH


def _activated(kernel: Nngp, z: Array) -> Array:
    if kernel.activation == "relu":
        return np.maximum(z, 0)
    from scipy.special import erf

    return erf(z)


def drawn_functions(kernel: Nngp, width: int, X: Array, count: int) -> Array:
    """(count, len(X)): the outputs of so many networks, the same at each call.

    With one hidden layer, a wider network keeps the units of a narrower one.
    """
    outputs = np.empty((count, len(X)))
    for network in range(count):
        values = X
        for layer, units in enumerate([width] * kernel.layers + [1]):
            check_cancelled()
            inputs = _activated(kernel, values) if layer else values
            random, fan_in = np.random.default_rng([network, layer]), inputs.shape[1]
            drawn = random.standard_normal((units, 1 + fan_in))
            values = inputs @ drawn[:, 1:].T * (WEIGHT_VARIANCE / fan_in) ** 0.5
            values += BIAS_VARIANCE**0.5 * drawn[:, 0]
        outputs[network] = values[:, 0]
    return outputs


@lru_cache(maxsize=32)
def drawn_outputs(kernel: Nngp, width: int, mean_square: float, count: int) -> Array:
    """(count,): the outputs of so many networks at one point x, where `mean_square` is ‖x‖²/d.

    For given inputs h, a layer's z are independent and normal, of variance σw²‖h‖²/fan_in + σb².
    Drawing them is the same as drawing W and β, and takes width numbers in place of width².
    """
    random, outputs = np.random.default_rng(width), np.empty(count)
    for rows in blocks(count, width * kernel.layers):
        squares = np.full((rows.stop - rows.start, 1), mean_square)
        for _ in range(kernel.layers):
            deviations = np.sqrt(WEIGHT_VARIANCE * squares + BIAS_VARIANCE)
            h = _activated(kernel, deviations * random.standard_normal((len(squares), width)))
            squares = np.einsum("ij,ij->i", h, h)[:, None] / width
        outputs[rows] = np.sqrt(WEIGHT_VARIANCE * squares[:, 0] + BIAS_VARIANCE)
    # All widths share the last draw, so that chance hides less of their differences.
    outputs *= np.random.default_rng(0).standard_normal(count)
    outputs.flags.writeable = False  # it is shared
    return outputs
