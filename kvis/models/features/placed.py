"""A feature map in single precision on a torch device, for rows as long as images."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from kvis.core.arrays import Array, blocks
from kvis.core.devices import memory_explained
from kvis.features import Fastfood, FeatureMap, Fourier, Nystrom
from kvis.features.tensors import fastfood_features, waves
from kvis.kernels.single import Columns, is_single_enough, placed

_REMEDY = "fewer features or smaller images"
_CELLS = 1 << 21


class Placed:
    """Like the map itself, it takes and gives arrays."""

    def __init__(self, map: FeatureMap, device: str) -> None:
        self.width = map.width
        self.cost = map.cost // (8 if device == "cpu" else 32)  # for sizing slices of work
        with memory_explained(_REMEDY):
            self._features = _on_device(map, device)

    def __call__(self, X: Array) -> Array:
        result = np.empty((len(X), self.width), np.float32)
        with memory_explained(_REMEDY):
            for rows in self._blocks(X):
                result[rows] = self._features(X[rows]).cpu().numpy()
        return result

    def sums(self, weights: Array, X: Array) -> Array:
        weights, result = np.asarray(weights, float), np.empty((len(weights), len(X)))
        for rows in self._blocks(X):
            result[:, rows] = weights @ self(X[rows]).T
        return result

    def _blocks(self, X: Array) -> list[slice]:
        return list(blocks(len(X), max(self.width, X.shape[1]), _CELLS))


def _on_device(map: FeatureMap, device: str) -> Callable[[Array], Tensor]:
    if isinstance(map, Nystrom):
        if not is_single_enough(map.kernel, map.landmarks):
            return lambda X: torch.from_numpy(map(X))
        columns = Columns(map.kernel, map.landmarks, device)
        whitening = placed(map.whitening, device)
        return lambda X: columns(X) @ whitening.T
    if isinstance(map, Fourier):
        matrix = placed(map.matrix, device)
        return lambda X: waves(placed(X, device) @ matrix.T, map.width)
    assert isinstance(map, Fastfood)
    features = fastfood_features(map, device)
    return lambda X: features(placed(X, device))
