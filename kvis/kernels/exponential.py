"""exp in single precision. Importing this module loads numba."""

import math

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled

LEAST_EXPONENT = -40.0  # products of smaller values are subnormal, which many CPUs do slowly
_LEAST, _ZERO = np.float32(LEAST_EXPONENT), np.float32(0)
_LOG2_E, _LN2_HIGH, _LN2_LOW = map(np.float32, (1 / math.log(2), 0.693359375, -2.12194440e-4))
_SHIFT = np.float32(1.5 * 2**23 + 127)  # adding it rounds to k, and leaves 2ᵏ's exponent lowest
_TAYLOR = tuple(np.float32(1 / math.factorial(n)) for n in range(7, -1, -1))


@compiled(fastmath={"contract"})
def exponentiate(values: Array) -> None:
    """exp(x) for each x ≤ 0, in place, by the method of `distances.decay`."""
    for j in range(len(values)):
        x = values[j]
        x = _LEAST if x < _LEAST else x
        x = _ZERO if x > _ZERO else x
        shifted = x * _LOG2_E + _SHIFT
        k = shifted - _SHIFT
        r, series = x - k * _LN2_HIGH - k * _LN2_LOW, _ZERO
        for coefficient in _TAYLOR:
            series = series * r + coefficient
        values[j] = series * np.int32(np.float32(shifted).view(np.int32) << 23).view(np.float32)
