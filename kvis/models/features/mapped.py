"""The random features of many points, in bounded memory."""

from collections.abc import Iterator

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.features.base import Mapping

STORE_BYTES = 1 << 30
_WORK = 300_000_000  # multiplications: about ten milliseconds


def pieces(map: Mapping, count: int) -> Iterator[slice]:
    """Slices of `count` points, each quick to map."""
    return blocks(count, map.cost, _WORK)


def features_of(map: Mapping, X: Array) -> Array:
    with np.errstate(all="ignore"):
        features = map(X)
    if not np.isfinite(features).all():
        raise KvisError("The features overflow on these coordinates. Scale the data, or lower γ.")
    return features


class Mapped:
    """The features of many points. It stores the first that fit, and maps the others on demand."""

    def __init__(self, map: Mapping, X: Array) -> None:
        self.map, self._X = map, X
        self._kept = np.empty((min(len(X), STORE_BYTES // (4 * map.width)), map.width), np.float32)

    def filling(self) -> Steps[None]:
        for rows in pieces(self.map, len(self._kept)):
            self._kept[rows] = features_of(self.map, self._X[rows])
            yield rows.stop / len(self._kept)

    def parts(self, rows: Array) -> Iterator[tuple[slice, Array]]:
        """A copy of the features of these rows, a slice of them at a time."""
        if rows.max(initial=0) < len(self._kept):
            for some in blocks(len(rows), self.map.width):
                yield some, self._kept[rows[some]]
            return
        for some in pieces(self.map, len(rows)):
            wanted = rows[some]
            features = np.empty((len(wanted), self.map.width), np.float32)
            kept = wanted < len(self._kept)
            features[kept] = self._kept[wanted[kept]]
            features[~kept] = features_of(self.map, self._X[wanted[~kept]])
            yield some, features
