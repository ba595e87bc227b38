"""The diagonals of a Fastfood layer (Yang et al., 2015), which a network may learn."""

import numpy as np

from kvis.core.arrays import Array
from kvis.features.hadamard import Values, hadamard

STEPS = ("B", "H", "Π", "G", "H", "S")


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
