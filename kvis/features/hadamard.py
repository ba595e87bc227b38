"""The fast Walsh-Hadamard transform, and the Fastfood layer (Yang et al., 2015) built on it.

Both work on NumPy arrays and torch tensors alike.
"""

from functools import cache
from typing import Any, TypeVar

import numpy as np

from kvis.core.arrays import Array

Values = TypeVar("Values", bound=Any)  # an array or a tensor

_DENSE = 64  # up to this length, one product with H is fastest
_RADIX = 16
STEPS = ("B", "H", "Π", "G", "H", "S")


def hadamard(x: Values) -> Values:
    """Hx along the last axis, in O(d log d). d is a power of two, and H holds ±1, so HH = d·I."""
    size = x.shape[-1]
    if size < 1 or size & (size - 1):
        raise ValueError(f"the length must be a power of two, not {size}")
    transform: Any = _of_array if isinstance(x, np.ndarray) else _of_tensor
    return transform(x, size).reshape(x.shape)


def _of_array(x: Array, size: int) -> Array:
    kind = np.float32 if x.dtype == np.float32 else np.float64
    if size <= _DENSE:
        return x.reshape(-1, size) @ _matrix(size, kind)
    from kvis.features.butterfly import butterfly

    # The first levels are too short for vector instructions, so a small product does them.
    result = (x.reshape(-1, size // _RADIX, _RADIX) @ _matrix(_RADIX, kind)).ravel()
    butterfly(result, _RADIX, size)
    return result


def _of_tensor(x: Any, size: int) -> Any:
    """H is a Kronecker product of small ones: products, which every device and autograd know."""
    done = size if size <= _DENSE else _RADIX
    result = x.reshape(-1, done) @ x.new_tensor(_matrix(done, np.float32))
    while done < size:
        step = size // done if size // done <= 2 * _RADIX else _RADIX
        result = x.new_tensor(_matrix(step, np.float32)) @ result.reshape(-1, step, done)
        done *= step
    return result


@cache
def _matrix(size: int, kind: type) -> Array:
    index = np.arange(size)
    return np.where(np.bitwise_count(index[:, None] & index) % 2, -1, 1).astype(kind)


def stack_shape(inputs: int, outputs: int) -> tuple[int, int]:
    """The number of stacks, and d: the power of two that the input is padded to."""
    d = 1 << (inputs - 1).bit_length()
    return -(-outputs // d), d


def drawn(inputs: int, outputs: int, random: np.random.Generator) -> dict[str, Array]:
    """B, Π, G and S. A full stack of these keeps the length of its input, on average."""
    shape = stacks, d = stack_shape(inputs, outputs)
    return {
        "signs": random.choice([-1, 1], shape).astype(np.float32),
        "order": (random.random(shape).argsort(axis=1) + d * np.arange(stacks)[:, None]).ravel(),
        "gains": random.normal(size=shape).astype(np.float32),
        "scales": np.ones(outputs, np.float32),
    }


def each_step(
    padded: Values, signs: Values, order: Values, gains: Values, scales: Values
) -> list[Values]:
    """Rows after each of STEPS, as arrays or tensors. H is orthonormal here: ±1/√d."""
    unit, flat = signs.shape[1] ** -0.5, (len(padded), len(order))
    signed = padded[:, None, :] * signs
    mixed = (hadamard(signed) * unit).reshape(flat)
    shuffled = mixed[:, order]
    weighted = shuffled.reshape(signed.shape) * gains
    remixed = (hadamard(weighted) * unit).reshape(flat)
    scaled = remixed[:, : len(scales)] * scales
    return [signed.reshape(flat), mixed, shuffled, weighted.reshape(flat), remixed, scaled]
