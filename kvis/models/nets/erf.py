"""erf and its slope in compiled loops, as SciPy's erf would take most of a wide network's time.

For z ≥ 0, erf z = 1 − p(z)⁻¹⁶ to within 3·10⁻⁷ (Abramowitz and Stegun, 7.1.28). The slope is the
derivative of that very formula, so gradients are exact for the network that is computed.
"""

import math

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled

_A1, _A2, _A3 = 0.0705230784, 0.0422820123, 0.0092705272
_A4, _A5, _A6 = 0.0001520143, 0.0002765672, 0.0000430638
_FLAT = 8.0  # from here on erf is 1, and the power could overflow
_vectorised = compiled(fastmath={"contract"}, error_model="numpy")


@compiled(fastmath={"contract"}, error_model="numpy", inline="always")
def _value_and_slope(z: float) -> tuple[float, float]:
    x = min(abs(z), _FLAT)
    q = 1 / (1 + x * (_A1 + x * (_A2 + x * (_A3 + x * (_A4 + x * (_A5 + x * _A6))))))
    power = (q * q) * (q * q)
    power = (power * power) * (power * power)
    rise = _A1 + x * (2 * _A2 + x * (3 * _A3 + x * (4 * _A4 + x * (5 * _A5 + x * 6 * _A6))))
    return math.copysign(1 - power, z), 16 * rise * power * q


@_vectorised
def _fill(z: Array, values: Array, slopes: Array) -> None:
    """All are flat. `slopes` may be empty."""
    has_slopes = len(slopes) > 0
    for i in range(len(z)):
        values[i], slope = _value_and_slope(z[i])
        if has_slopes:
            slopes[i] = slope


def erf(z: Array, *, with_slopes: bool) -> tuple[Array, Array]:
    """The values, and the slopes or else an empty array."""
    values, slopes = np.empty(z.shape), np.empty(z.shape if with_slopes else 0)
    _fill(np.ascontiguousarray(z, dtype=float).ravel(), values.ravel(), slopes.ravel())
    return values, slopes


@_vectorised
def add_units(columns: Array, W: Array, b: Array, V: Array, is_erf: bool, sums: Array) -> None:
    """sums += V·σ(W·columns + b), for erf or ReLU. Both have a column for each point.

    It takes one unit at a time, and so never writes the layer to memory. With few inputs, that
    writing is most of the work.
    """
    h = np.empty(columns.shape[1])
    for unit in range(len(b)):
        h[:] = b[unit]
        for feature in range(len(columns)):
            w, x = W[unit, feature], columns[feature]
            for i in range(len(h)):
                h[i] += w * x[i]
        for i in range(len(h)):
            h[i] = _value_and_slope(h[i])[0] if is_erf else max(h[i], 0.0)
        for output in range(len(sums)):
            v, own = V[output, unit], sums[output]
            for i in range(len(h)):
                own[i] += v * h[i]
