"""A feature map in single precision on a torch device, for rows as long as images."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from kvis.core.arrays import Array
from kvis.core.devices import memory_explained
from kvis.features import Fastfood, FeatureMap, Fourier, Nystrom
from kvis.features.base import Mapping
from kvis.features.tensors import fastfood_features, waves
from kvis.kernels.single import Columns, is_single_enough, placed

_REMEDY = "fewer features or smaller images"


class Placed(Mapping):
    """Like the map itself, it takes and gives arrays."""

    block_cells = 1 << 21

    @memory_explained(_REMEDY)
    def __init__(self, map: FeatureMap, device: str) -> None:
        self._map, self._device, self._features = map, device, _on_device(map, device)

    @property
    def width(self) -> int:
        return self._map.width

    @property
    def cost(self) -> int:
        return self._map.cost // (8 if self._device == "cpu" else 32)

    def precision(self, X: Array) -> type[np.floating]:
        return np.float32

    @memory_explained(_REMEDY)
    def map_block(self, X: Array) -> Array:
        return self._features(X).float().cpu().numpy()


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
