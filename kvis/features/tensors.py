"""Feature maps on torch tensors, on any device and with gradients."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from kvis.core.arrays import Array
from kvis.core.devices import device_lock, memory_explained
from kvis.features import Fastfood, FeatureMap, Fourier, Nystrom
from kvis.features.base import Mapping
from kvis.features.waves import stacked
from kvis.kernels.single import Columns, is_single_enough, placed

_REMEDY = "fewer features or smaller images"


def fastfood_features(
    map: Fastfood, device: torch.device | str, dtype: torch.dtype = torch.float32
) -> Callable[[Tensor], Tensor]:
    diagonals = map.signs, map.gains, map.scales
    signs, gains, scales = (torch.tensor(part, dtype=dtype, device=device) for part in diagonals)
    order = torch.tensor(map.order, device=device)

    def features(X: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(X, (0, signs.shape[1] - X.shape[1]))
        return waves(stacked(padded, signs, order, gains, scales), map.width)

    return features


def waves(angles: Tensor, width: int) -> Tensor:
    """As `Waves` makes them of arrays."""
    paired, lone = angles[:, : width // 2], angles[:, width // 2 :]
    columns = paired.cos(), paired.sin(), (lone + torch.pi / 4).cos()
    return torch.cat(columns, dim=1).mul_((2 / width) ** 0.5)


class Placed(Mapping):
    """A map in single precision on a device, for rows as long as images. Arrays in and out."""

    block_cells = 1 << 21

    @memory_explained(_REMEDY)
    def __init__(self, map: FeatureMap, device: str) -> None:
        with device_lock(device):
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
        with device_lock(self._device):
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
