"""Models with layers: what they show of their inside, and what all networks share.

An image is a row, as `scores` takes it.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, SavedArrays, blocks, require
from kvis.models.contracts import Fact, FeatureSpace
from kvis.models.multiclass import HighestScore


@dataclass(frozen=True, eq=False)
class Layer:
    title: str  # such as "convolution 5×5"
    shape: tuple[int, ...]  # of its output: (channels, rows, columns) or (units,)
    parameters: int
    filters: Array | None = None  # (channels, the input's channels, rows, columns)
    first_filters: Array | None = None  # what they were before training, if the model keeps that


@dataclass(frozen=True, eq=False)
class ActivationDetail:
    """How one activation came about."""

    patch: Array  # of the layer's input: (channels, rows, columns)
    filter: Array | None  # of the same shape
    box: tuple[float, float, float, float]  # the patch in the input: left, top, width and height
    sums: tuple[tuple[str, float], ...]  # plain words and a value; the last is the activation


@dataclass(frozen=True, eq=False)
class LayerStep:
    """One step inside a layer."""

    title: str  # a letter or a word, such as "Π" or "normalise"
    help: str  # one sentence
    values: Array  # after it: (channels, rows, columns) or (units,)


class Layered(HighestScore):
    """The last layer is φ. Each class has a plane on it, which gives its score."""

    @abstractmethod
    def layers(self) -> tuple[Layer, ...]: ...

    @abstractmethod
    def activations(self, X: Array, layer: int) -> Array:
        """Shape (len(X), *the layer's shape)."""

    def features(self, X: Array) -> Array:
        """φ: the last hidden layer, shape (len(X), units)."""
        return self.activations(X, -1)

    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> ActivationDetail | None:
        """Of the activation at a channel, row and column. None for a layer without maps."""
        return None

    def stages(self, x: Array, layer: int) -> tuple[LayerStep, ...]:
        """From the layer's input to its output, if it is one to step through."""
        return ()


def saved_image(stored: SavedArrays, features: int) -> tuple[int, ...]:
    """The channels, rows and columns of a saved network's input."""
    image = tuple(stored.take("image", int, 3).tolist())
    require(min(image) > 0 and prod(image) == features, "the size of the images")
    return image


def inner_products(features: Callable[[Array], Array], A: Array, B: Array) -> Array:
    """⟨φ(a), φ(b)⟩ for all rows of both, where `features` gives φ."""
    result, columns = np.empty((len(A), len(B))), features(B).astype(float).T
    for rows in blocks(len(A), columns.size, BLOCK_WORK):
        result[rows] = features(A[rows]) @ columns
    return result


def parameter_count(layers: tuple[Layer, ...], head: tuple[Array, Array]) -> Fact:
    size = sum(layer.parameters for layer in layers) + sum(array.size for array in head)
    return Fact("n_parameters", "Parameters", size, "All weights and biases.")


class Network(Layered):
    """φ is the last hidden layer, and the scores are the logits, one for each class."""

    loss_name = "cross-entropy"
    support_keys = np.empty(0, dtype=np.int64)

    @property
    @abstractmethod
    def head(self) -> tuple[Array, Array]:
        """The weights (classes, units) and biases that turn φ into the logits."""

    def loss(self, scores: Array, y: Array) -> float:
        """The mean cross-entropy: log Σₖ exp(logitₖ) − the logit of the true class."""
        own = scores[np.searchsorted(self.labels, y), np.arange(len(y))]
        return float((np.logaddexp.reduce(scores, axis=0) - own).mean())

    def probabilities(self, scores: Array) -> Array | None:
        """The softmax: pₖ = exp(logitₖ) / Σⱼ exp(logitⱼ)."""
        odds = np.exp(scores.astype(float) - scores.max(axis=0))
        return odds / odds.sum(axis=0)

    def space(self, *classes: int) -> FeatureSpace:
        return FeatureSpace(
            inner=partial(inner_products, self.features),
            f=lambda X: self.between(self.scores(X), *classes),
            norm=float(np.linalg.norm(self.between(self.head[0], *classes))),
            support_keys=self.support_keys,
        )

    def facts(self) -> tuple[Fact, ...]:
        count = parameter_count(self.layers(), self.head)
        if len(self.labels) > 2:
            return (count,)
        bias = -float(self.between(self.head[1], *self.labels)) + 0.0
        help = "f(x) = ⟨w, φ(x)⟩ − b, the log of the odds."
        return count, Fact("output_bias", "Bias b", bias, help)
