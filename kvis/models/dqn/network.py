"""The Q-network in numpy: 3 × 3 filters, a dense layer, and one output for each action."""

from functools import cache
from math import prod

import numpy as np

from kvis.core.arrays import Array
from kvis.data.games import Game

Weights = dict[str, Array]
SIDE = 3  # of a filter


def sizes(game: type[Game], filters: int, units: int) -> dict[str, tuple[int, ...]]:
    """The shapes of the weights, laid out as in torch. The names are part of the file format."""
    channels, rows, columns = game.shape()
    layers = (
        (filters, channels, SIDE, SIDE),
        (units, filters * (rows - SIDE + 1) * (columns - SIDE + 1)),
        (len(game.actions), units),
    )
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, size in enumerate(layers):
        shapes |= {f"weights{layer}": size, f"biases{layer}": size[:1]}
    return shapes


def drawn(shapes: dict[str, tuple[int, ...]], random: np.random.Generator) -> Weights:
    """torch's weights before training, and biases of 0."""
    return {
        name: (2 * random.random(size, np.float32) - 1) * prod(size[1:]) ** -0.5
        if name.startswith("weights")
        else np.zeros(size, np.float32)
        for name, size in shapes.items()
    }


@cache
def _patch_cells(shape: tuple[int, ...]) -> Array:
    """The cell of the frame that each weight of a filter reads at each place in its map."""
    cells = np.arange(prod(shape)).reshape(shape)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (SIDE, SIDE), axis=(1, 2))
    return windows.transpose(0, 3, 4, 1, 2).reshape(shape[0] * SIDE**2, -1)


def maps(weights: Weights, frames: Array) -> Array:
    """Shape (frames, filters, places)."""
    filters, cells = weights["weights0"], _patch_cells(frames.shape[1:])
    patches = frames.reshape(len(frames), prod(frames.shape[1:])).astype(np.float32).take(cells, 1)
    sums = filters.reshape(len(filters), -1) @ patches
    sums += weights["biases0"][:, None]
    return np.maximum(sums, 0, out=sums)


def hidden(weights: Weights, frames: Array) -> Array:
    dense = weights["weights1"]
    sums = maps(weights, frames).reshape(len(frames), dense.shape[1]) @ dense.T
    return np.maximum(sums + weights["biases1"], 0)


def q_values(weights: Weights, frames: Array) -> Array:
    return hidden(weights, frames) @ weights["weights2"].T + weights["biases2"]
