"""What all networks share: a last hidden layer φ, and one plane on it for each class."""

from abc import abstractmethod
from math import prod

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, SavedArrays, blocks, grid_points, require
from kvis.models.contracts import Fact, FeatureSpace
from kvis.models.layered import Layered


def saved_image(stored: SavedArrays, features: int) -> tuple[int, ...]:
    """The channels, rows and columns of a saved network's input."""
    image = tuple(stored.take("image", int, 3).tolist())
    require(min(image) > 0 and prod(image) == features, "the size of the images")
    return image


class Network(Layered):
    """The scores are the logits, one for each class."""

    loss_name = "cross-entropy"
    support_keys = np.empty(0, dtype=np.int64)

    def features(self, X: Array) -> Array:
        """φ: the last hidden layer, shape (len(X), units)."""
        return self.activations(X, -1)

    @property
    @abstractmethod
    def head(self) -> tuple[Array, Array]:
        """The weights (classes, units) and biases that turn φ into the logits."""

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        return self.scores(grid_points(xs, ys))

    def loss(self, scores: Array, y: Array) -> float:
        own = scores[np.searchsorted(self.labels, y), np.arange(len(y))]
        return float((np.logaddexp.reduce(scores, axis=0) - own).mean())

    def space(self, first: int, second: int) -> FeatureSpace:
        return FeatureSpace(
            inner=self._inner,
            f=lambda X: self.between(self.scores(X), first, second),
            norm=float(np.linalg.norm(self.between(self.head[0], first, second))),
            support_keys=self.support_keys,
        )

    def _inner(self, A: Array, B: Array) -> Array:
        result, columns = np.empty((len(A), len(B))), self.features(B).astype(float).T
        for rows in blocks(len(A), columns.size, BLOCK_WORK):
            result[rows] = self.features(A[rows]) @ columns
        return result

    def facts(self) -> tuple[Fact, ...]:
        size = sum(layer.parameters for layer in self.layers()) + sum(a.size for a in self.head)
        count = Fact("n_parameters", "Parameters", size, "All weights and biases.")
        if len(self.labels) > 2:
            return (count,)
        bias = -float(self.between(self.head[1], *self.labels)) + 0.0
        help = "f(x) = ⟨w, φ(x)⟩ − b, the log of the odds."
        return count, Fact("output_bias", "Bias b", bias, help)
