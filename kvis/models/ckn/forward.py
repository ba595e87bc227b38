"""Images through the layers, with torch.

Here maps are (images, rows, columns, channels), and a patch is flattened in that order too, which
makes every step one matrix product or one pass over contiguous numbers.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from kvis.core.arrays import Array, blocks
from kvis.core.steps import check_cancelled
from kvis.models.ckn.layer import ANGLES, Bank, Layout

BLANK = 1e-6  # a patch of a smaller norm is rounding
_FAINT = 1e-3  # and so is a last map
_LEAST_EXPONENT = -40.0  # products of smaller values are subnormal, which many CPUs do slowly
_CPU_CELLS, _GPU_CELLS = 1 << 20, 1 << 25
_CPU_COST = 1 << 31


def pieces(layouts: Sequence[Layout], count: int, device: str) -> Iterator[slice]:
    """Slices of `count` images, each quick to encode and small in memory."""
    cells, cost = max(each.cells for each in layouts), sum(each.cost for each in layouts)
    if device != "cpu":
        return blocks(count, cells, _GPU_CELLS)
    return blocks(count, max(cells, cost * _CPU_CELLS // _CPU_COST), _CPU_CELLS)


def maps_of(X: Array, first: Layout, device: str) -> Tensor:
    images = torch.tensor(np.ascontiguousarray(X, np.float32), device=device)
    return images.reshape(len(X), *first.takes).permute(0, 2, 3, 1)


def padded(maps: Tensor, layout: Layout) -> Tensor:
    """A picture's border is repeated, as zeros would draw an edge round it."""
    if not layout.on_pixels:
        return pad(maps, (0, 0, *[layout.padding] * 4))
    return pad(maps.permute(0, 3, 1, 2), [layout.padding] * 4, "replicate").permute(0, 2, 3, 1)


def patches_of(maps: Tensor, layout: Layout) -> Tensor:
    """Shape (images, rows, columns, patch length). Patches of pixels lose their mean."""
    maps, (rows, columns) = padded(maps, layout), layout.positions
    shifts = product(range(layout.size), repeat=2)
    patches = torch.cat([maps[:, i : i + rows, j : j + columns] for i, j in shifts], dim=3)
    if layout.on_pixels and layout.method != "gradient":
        patches -= patches.mean(dim=3, keepdim=True)
    return patches


def as_filters(rows: Tensor, layout: Layout) -> Array:
    """Flat patches as (count, channels, size, size)."""
    shaped = rows.reshape(len(rows), layout.size, layout.size, layout.takes[0])
    return shaped.permute(0, 3, 1, 2).contiguous().cpu().numpy()


class DeviceBank:
    """A bank on a device."""

    def __init__(self, bank: Bank, device: str) -> None:
        def placed(array: Array) -> Tensor:
            return torch.as_tensor(array, dtype=torch.float32, device=device)

        self.layout, self._slope = bank.layout, bank.slope
        self._filters = placed(bank.filters.transpose(0, 2, 3, 1).reshape(len(bank.filters), -1))
        self._offsets = placed(bank.offsets)
        self._down, self._across = (placed(self.layout.pooling(axis)) for axis in (0, 1))
        self._whitening = None if bank.whitening is None else placed(bank.whitening)

    def stages(self, maps: Tensor) -> Iterator[Tensor]:
        """Norms, products, κ, times the norm, pooled, whitened. Each may overwrite the last."""
        patches = patches_of(maps, self.layout)
        values = patches @ self._filters.T
        if self.layout.method == "gradient":
            norms = torch.hypot(values[..., :1], values[..., ANGLES // 4, None])
        else:
            norms = torch.linalg.vector_norm(patches, dim=3, keepdim=True)
        yield norms
        yield values.div_(norms.clamp(min=BLANK))
        torch.add(self._offsets, values, alpha=self._slope, out=values)
        yield values.clamp_(min=_LEAST_EXPONENT).exp_()
        yield values.mul_(norms)
        if self.layout.stride > 1:
            values = self._across @ (self._down @ values.flatten(2)).unflatten(2, values.shape[2:])
        yield values
        if self._whitening is not None:
            yield values @ self._whitening

    def __call__(self, maps: Tensor) -> Tensor:
        for values in self.stages(maps):
            check_cancelled()
            maps = values
        return maps


class Network:
    def __init__(self, banks: Sequence[Bank], device: str = "cpu") -> None:
        self.layers, self._device = [DeviceBank(bank, device) for bank in banks], device

    def pieces(self, count: int) -> Iterator[slice]:
        return pieces([layer.layout for layer in self.layers], count, self._device)

    def maps(self, X: Array, depth: int) -> Tensor:
        """After so many layers."""
        maps = maps_of(X, self.layers[0].layout, self._device)
        for layer in self.layers[:depth]:
            maps = layer(maps)
        return maps

    def features(self, X: Array) -> Array:
        """φ: the last map as (channel, row, column), less its mean, at unit length."""
        flat = self.maps(X, len(self.layers)).permute(0, 3, 1, 2).flatten(1)
        flat = flat - flat.mean(dim=1, keepdim=True)
        flat /= torch.linalg.vector_norm(flat, dim=1, keepdim=True).clamp(min=_FAINT)
        return flat.cpu().numpy()
