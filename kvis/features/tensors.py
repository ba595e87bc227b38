"""The maps of cosines and sines on torch tensors, on any device and with gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from kvis.features.fastfood import Fastfood, stacked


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
