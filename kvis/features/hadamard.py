"""The fast Walsh-Hadamard transform, for NumPy arrays and torch tensors alike."""

from functools import cache
from typing import Any, TypeVar

import numpy as np

from kvis.core.arrays import Array

Values = TypeVar("Values", bound=Any)  # an array or a tensor

_RADIX = 16


def hadamard(x: Values) -> Values:
    """Hx along the last axis, whose length d is a power of two. H holds ±1, so HH = d·I.

    H is a Kronecker product of small Hadamard matrices, and each pass applies one of them. That is
    the butterfly with radix 16: O(d log d), in matrix products that any device and autograd know.
    """
    shape, size = x.shape, x.shape[-1]
    if size < 1 or size & (size - 1):
        raise ValueError(f"the length must be a power of two, not {size}")
    done = size if size <= 4 * _RADIX else _RADIX
    result = x.reshape(-1, done) @ _factor(done, x)
    while done < size:
        step = size // done if size // done <= 2 * _RADIX else _RADIX
        result = _factor(step, x) @ result.reshape(-1, step, done)
        done *= step
    return result.reshape(shape)


def _factor(size: int, like: Any) -> Any:
    if isinstance(like, np.ndarray):
        return _matrix(size, like.dtype if like.dtype.kind == "f" else np.dtype(float))
    return like.new_tensor(_matrix(size, np.dtype(np.float32)))


@cache
def _matrix(size: int, dtype: np.dtype[Any]) -> Array:
    index = np.arange(size)
    return np.where(np.bitwise_count(index[:, None] & index) % 2, -1, 1).astype(dtype)
