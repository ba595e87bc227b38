"""The Gram matrix of an infinitely wide network."""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import check_pairwise_arrays

from kvis.core.arrays import Array, blocks
from kvis.core.settings import Number, Variant, parse
from kvis.kernels.base import KernelOverflow
from kvis.kernels.networks import (
    BIAS_VARIANCE,
    WEIGHT_VARIANCE,
    Nngp,
    Ntk,
    infinite_kernels,
    products_of,
)

_VARIANCES = Number(0, 1e12)


def infinite_kernel(
    X: Any,
    Z: Any = None,
    *,
    kind: str = "ntk",
    layers: int = 1,
    activation: str = "relu",
    weight_variance: float = WEIGHT_VARIANCE,
    bias_variance: float = BIAS_VARIANCE,
) -> Array:
    """The kernel of an infinitely wide network for all rows of X and Z, shape (len(X), len(Z)).

    `kind` is "ntk", the neural tangent kernel, or "nngp", the covariance of the network's output
    over its random weights. The network has `layers` hidden layers of "relu" or "erf" units. Each
    layer is z = σw·Wh/√fan_in + σb·β, with W and β drawn from N(0, 1); `weight_variance` is σw²,
    and `bias_variance` is σb². Without Z, it is the Gram matrix of X.
    """
    kernel = type(parse("kind", Variant((Ntk, Nngp)), str(kind)))(layers, activation)
    weight = parse("weight_variance", _VARIANCES, str(weight_variance))
    bias = parse("bias_variance", _VARIANCES, str(bias_variance))
    A, B = check_pairwise_arrays(X, Z, dtype=float, accept_sparse=False)
    gram = np.empty((len(A), len(B)))
    with np.errstate(all="ignore"):
        for rows in blocks(len(A), len(B), max(1 << 18, 64 * len(B))):
            c, a, b = (each / A.shape[1] for each in products_of(A[rows], B))
            both = infinite_kernels((c, a, b), kernel.layers, kernel.activation, weight, bias)
            gram[rows] = both[kernel.is_tangent]
    if not np.isfinite(gram).all():
        raise KernelOverflow("The kernel overflows. Scale the data, or lower the variances.")
    return gram
