"""One layer of an infinite network's kernel, in place, for all pairs of two sets of points.

`C` (n, m) holds the covariances of the layer's inputs, and `a` (n,) and `b` (m,) their variances.
Importing this module loads numba, so the kernels do it on first use.
"""

import math

from kvis.core.arrays import Array
from kvis.core.compiled import compiled

_PARALLEL = 1e-14  # a sin²θ this small is rounding, whose root would cost half of the digits
_TAN_EIGHTH = math.tan(math.pi / 8)
# The series in two halves, as the compiler does not unroll a loop over all twenty terms.
_PLUS, _MINUS = (tuple(1 / power for power in range(last, 0, -4)) for last in (37, 39))
_vectorised = compiled(fastmath={"contract"}, error_model="numpy")
_inlined = compiled(fastmath={"contract"}, error_model="numpy", inline="always")


@_inlined
def angle(y: float, x: float) -> float:
    """atan2(y, x) for y ≥ 0, and π/2 at the origin.

    By symmetry it needs only the arctangent of some |t| ≤ tan(π/8), which a Taylor series gives.
    The compiler vectorises this, which NumPy's `arctan2` does only on processors with AVX-512.
    """
    is_flat = y < abs(x)
    low, high = y if is_flat else abs(x), abs(x) if is_flat else y
    is_far = low > _TAN_EIGHTH * high
    below = low + high if is_far else high
    t = (low - high if is_far else low) / (1.0 if below == 0 else below)
    square, plus, minus = t * t, 0.0, 0.0
    for coefficient in _PLUS:
        plus = plus * (square * square) + coefficient
    for coefficient in _MINUS:
        minus = minus * (square * square) + coefficient
    found = t * (plus - square * minus) + (math.pi / 4 if is_far else 0.0)
    found = found if is_flat else math.pi / 2 - found
    return math.pi - found if x < 0 else found


@_inlined
def _sine(c: float, ab: float) -> float:
    """√(ab)·sin θ, for two vectors of squared lengths a and b and the product c."""
    gap = ab - c * c
    return math.sqrt(0.0 if gap < _PARALLEL * ab else gap)


@_vectorised
def relu_layer(C: Array, T: Array, a: Array, b: Array, weight: float, bias: float) -> None:
    """E = (√(ab)·sin θ + (π − θ)c)/2π and Ė = (π − θ)/2π. `T` holds the tangent kernel."""
    factor = weight / (2 * math.pi)
    for i in range(len(a)):
        row, tangents, own = C[i], T[i], a[i]
        for j in range(len(b)):
            c = row[j]
            r = _sine(c, own * b[j])
            rest = angle(r, -c)
            c = factor * (r + rest * c) + bias
            row[j], tangents[j] = c, c + factor * rest * tangents[j]


@_vectorised
def erf_layer(C: Array, T: Array, a: Array, b: Array, weight: float, bias: float) -> None:
    """With P = (1 + 2a)(1 + 2b), E = (2/π)·asin(2c/√P) and Ė = (4/π)/√(P − 4c²)."""
    factor = 2 * weight / math.pi
    for i in range(len(a)):
        row, tangents, own = C[i], T[i], a[i]
        for j in range(len(b)):
            c, ab = row[j], own * b[j]
            gap = ab - c * c
            root = math.sqrt(1 + 2 * (own + b[j]) + 4 * (0.0 if gap < _PARALLEL * ab else gap))
            c = factor * math.copysign(angle(2 * abs(c), root), c) + bias
            row[j], tangents[j] = c, c + 2 * factor / root * tangents[j]


@_vectorised
def arc_cosine_layer(C: Array, a: Array, b: Array, order: int) -> None:
    """The step is ½ at 0, so for order 0 the origin is at right angles to all, and to itself."""
    for i in range(len(a)):
        row, own = C[i], a[i]
        for j in range(len(b)):
            c, ab = row[j], own * b[j]
            r = _sine(c, ab)
            rest = angle(r, -c)
            higher = r + rest * c if order == 1 else 3 * r * c + rest * (ab + 2 * c * c)
            row[j] = (rest if order == 0 else higher) * (1 / math.pi)
