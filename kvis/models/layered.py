"""What a model of images shows of its inside. An image is a row, as `scores` takes it."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array
from kvis.models.contracts import Classifier


@dataclass(frozen=True, eq=False)
class Layer:
    title: str  # such as "convolution 5×5"
    shape: tuple[int, ...]  # of its output: (channels, rows, columns) or (units,)
    parameters: int
    filters: Array | None = None  # (channels, the input's channels, rows, columns)


@dataclass(frozen=True, eq=False)
class ActivationDetail:
    """How one activation came about."""

    patch: Array  # of the layer's input: (channels, rows, columns)
    filter: Array | None  # of the same shape
    box: tuple[int, int, int, int]  # the patch in the input's maps: left, top, width and height
    sums: tuple[tuple[str, float], ...]  # plain words and a value; the last is the activation


@dataclass(frozen=True, eq=False)
class LayerStep:
    """One step inside a layer."""

    title: str  # a letter or a word, such as "Π" or "normalise"
    help: str  # one sentence
    values: Array  # after it: (channels, rows, columns) or (units,)


class Layered(Classifier):
    """The last layer is φ. Each class has a plane on it, and the highest score wins."""

    def decide(self, scores: Array) -> tuple[Array, Array]:
        best, runner_up = scores[0], np.full(scores.shape[1], -np.inf)
        winner = np.zeros(scores.shape[1], dtype=int)
        for index, own in enumerate(scores[1:], start=1):
            winner[own > best] = index
            runner_up = np.maximum(runner_up, np.minimum(best, own))
            best = np.maximum(best, own)
        return self.labels[winner], best - runner_up

    def between(self, scores: Array, first: int, second: int) -> Array:
        """Takes any array with a row per class: scores, the planes' weights or their biases."""
        i, j = np.searchsorted(self.labels, (first, second))
        return scores[j].astype(float) - scores[i]

    @abstractmethod
    def layers(self) -> tuple[Layer, ...]: ...

    @abstractmethod
    def activations(self, X: Array, layer: int) -> Array:
        """Shape (len(X), *the layer's shape)."""

    @abstractmethod
    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> ActivationDetail | None:
        """Of the activation at a channel, row and column. None for a layer without maps."""

    def stages(self, x: Array, layer: int) -> tuple[LayerStep, ...]:
        """From the layer's input to its output, if it is one to step through."""
        return ()
