"""The features of all training images, as the linear SVM asks for them."""

from collections.abc import Iterator

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.compiled import compiled

_CELLS = 1 << 23  # for one call of the compiled loop: a few milliseconds


class Stored:
    def __init__(self, count: int, width: int) -> None:
        self.width = width
        self.features = np.empty((count, width), np.float32)
        self.filled = np.zeros(count, dtype=bool)

    def parts(self, rows: Array) -> Iterator[tuple[slice, Array]]:
        for some in blocks(len(rows), self.width):
            yield some, self.features[rows[some]]

    def products(self, rows: Array, centre: Array, w: Array) -> Iterator[tuple[slice, Array]]:
        for some in blocks(len(rows), self.width, _CELLS):
            yield some, _products(self.features, rows[some], centre, w)


@compiled(fastmath={"reassoc", "contract"})
def _products(features: Array, rows: Array, centre: Array, w: Array) -> Array:
    result = np.empty(len(rows))
    for place, row in enumerate(rows):
        z, total = features[row], 0.0
        for k in range(len(w)):
            total += (z[k] - centre[k]) * w[k]
        result[place] = total
    return result
