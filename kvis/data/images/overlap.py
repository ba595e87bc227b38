"""Held-out images that are also training images, which make a model look better than it is."""

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.imageset import ImageSet


def overlap_note(data: ImageSet, held_out: Array) -> str:
    """A warning with the count and an example; empty if no held-out image has a twin.

    Twins have the same pixels as the model receives them, whatever their names and formats.
    """
    if not held_out.any():
        return ""
    training = {hash(data.X[row].tobytes()): row for row in np.flatnonzero(~held_out)}
    pairs = [(row, training.get(hash(data.X[row].tobytes()))) for row in np.flatnonzero(held_out)]
    twins = [(row, twin) for row, twin in pairs if twin is not None]
    if not twins:
        return ""
    first, second = (data.names[row] or f"image {row + 1:,}" for row in twins[0])
    doubt = "accuracy may be too high" if data.task == "classify" else "result may be too good"
    return (
        f"{len(twins):,} of the {len(pairs):,} test images {'are' if twins[1:] else 'is'} also in "
        f"training ({first} is {second}), so the held-out {doubt}."
    )
