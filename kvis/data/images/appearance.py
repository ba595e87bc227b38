"""What a set of images looks like, for choosing settings. Only a sample of it is examined."""

from collections.abc import Sequence

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.batch import ImageBatch

_SAMPLE = 500
_LEAST_SIDE, _SIDE = 16, 32  # of a photograph, and of the copy that is examined
_GRID = 4  # edges are summed over this many rows and columns of cells
_MOST_LIKENESS = 0.04


def are_photographs(batch: ImageBatch) -> bool:
    """Whether the typical image is smooth, and either has many hues or has no plain background.

    Digits, drawings and scanned letters are one ink on a plain background.
    """
    if not len(batch) or min(batch.shape[1:]) < _LEAST_SIDE:
        return False
    images = _reduced(batch, _sample(len(batch)))
    grey = images.mean(axis=1)
    spread = grey.std(axis=(1, 2)) + 1
    roughness = np.maximum(*(np.diff(grey, axis=axis).std(axis=(1, 2)) for axis in (1, 2)))
    hues = (images - grey[:, None]).std(axis=(2, 3)).max(axis=1)
    border = np.hstack([grey[:, 0], grey[:, -1], grey[:, :, 0], grey[:, :, -1]])
    clutter = np.median(np.abs(border - np.median(border, axis=1, keepdims=True)), axis=1)
    is_varied = (hues > 0.1 * spread) | (clutter > 0.2 * spread)
    return bool(((roughness < 0.9 * spread) & is_varied).mean() > 0.5)


def may_be_mirrored(batch: ImageBatch, y: Array, classes: Sequence[str]) -> bool:
    """Whether each class looks the same in a mirror, as cats do and digits do not.

    Let a = edges(image) − edges(its mirror image). If both are as likely in their class, so are a
    and −a, and the mean cosine between the a of two images of one class is 0. That mean, plus its
    standard error, must be small. So too few images to tell are not mirrored.
    """
    if len(classes) > 2 and all(len(name) == 1 or name.isdecimal() for name in classes):
        return False
    rows = _sample(len(batch))
    grey = _reduced(batch, rows).mean(axis=1)
    a = _edges(grey) - _edges(grey[:, :, ::-1])
    a /= np.linalg.norm(a, axis=1, keepdims=True) + 1e-9
    cosines = (a @ a.T)[np.triu(y[rows, None] == y[rows], 1)]
    return bool(cosines.sum() + np.linalg.norm(cosines) < _MOST_LIKENESS * len(cosines))


def _sample(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, _SAMPLE)).astype(int)


def _reduced(batch: ImageBatch, rows: Array) -> Array:
    """(n, channels, rows, columns), with every few pixels of a large image."""
    step = max(1, min(batch.shape[1:]) // _SIDE)
    return batch.pixels[rows].reshape(-1, *batch.shape)[:, :, ::step, ::step].astype(np.float32)


def _edges(grey: Array) -> Array:
    """The strength of the edges in four directions, in each cell. Dark ink counts as light."""
    a, b, c, d = grey[:, :-1, :-1], grey[:, :-1, 1:], grey[:, 1:, :-1], grey[:, 1:, 1:]
    strengths = np.abs(np.stack([a + b - c - d, a - b + c - d, a - d, b - c], axis=1))
    down, across = (_cells(size) for size in strengths.shape[2:])
    return np.sqrt(down @ strengths @ across.T).reshape(len(grey), 4 * _GRID**2)


def _cells(size: int) -> Array:
    """(_GRID, size): the weight of each pixel in each cell. A mirror only reverses their order."""
    places = (np.arange(size) + 0.5) * _GRID / max(size, 1) - 0.5
    return (1 - np.abs(places - np.arange(_GRID)[:, None])).clip(min=0)
