"""Images through the layers, with torch.

Here maps are (images, rows, columns, channels), and a patch is flattened in that order too, which
makes every step one matrix product or one pass over contiguous numbers.
"""

import math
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
_LOG2_E = math.log2(math.e)  # powers of 2 take half the time of powers of e
_CPU_CELLS, _GPU_CELLS = 1 << 21, 1 << 25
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
    if layout.takes[0] == 1 or maps.requires_grad:  # for these, joining slices is the faster way
        shifts = product(range(layout.size), repeat=2)
        patches = torch.cat([maps[:, i : i + rows, j : j + columns] for i, j in shifts], dim=3)
    else:
        windows = maps.contiguous().unfold(1, layout.size, 1).unfold(2, layout.size, 1)
        patches = windows.permute(0, 1, 2, 4, 5, 3).contiguous().flatten(3)
    if layout.on_pixels and layout.method != "gradient":
        patches -= patches.mean(dim=3, keepdim=True)
    return patches


def as_filters(rows: Tensor, layout: Layout) -> Array:
    """Flat patches as (count, channels, size, size)."""
    shaped = rows.reshape(len(rows), layout.size, layout.size, layout.takes[0])
    return shaped.permute(0, 3, 1, 2).contiguous().cpu().numpy()


def as_rows(filters: Array) -> Array:
    """The inverse of `as_filters`."""
    return filters.transpose(0, 2, 3, 1).reshape(len(filters), -1)


class DeviceBank:
    """A bank on a device. A call can be differentiated by `filters` and `whitening`."""

    def __init__(self, bank: Bank, device: str) -> None:
        def placed(array: Array) -> Tensor:
            return torch.tensor(array, dtype=torch.float32, device=device)

        self.layout, self.filters = bank.layout, placed(rows := as_rows(bank.filters))
        self._slope, self._offsets = _LOG2_E * bank.slope, placed(_LOG2_E * bank.offsets)
        self._down, self._across = (placed(self.layout.pooling(axis)) for axis in (0, 1))
        self.whitening, self._patch_whitening = (
            None if each is None else placed(each)
            for each in (bank.whitening, bank.patch_whitening)
        )
        reach = 1 if self.layout.method == "gradient" else np.linalg.norm(rows, axis=1)
        self._may_underflow = (bank.offsets - bank.slope * reach).min() < _LEAST_EXPONENT

    def patches(self, maps: Tensor) -> Tensor:
        patches = patches_of(maps, self.layout)
        return patches if self._patch_whitening is None else patches @ self._patch_whitening

    def _norms(self, patches: Tensor) -> Tensor:
        if self.layout.method == "gradient":  # its filters at 0° and 90° give the gradient
            across, down = self.filters[[0, ANGLES // 4]] @ patches.flatten(0, 2).T
            return torch.hypot(across, down).reshape(*patches.shape[:3], 1)
        return torch.linalg.vector_norm(patches, dim=3, keepdim=True)

    def _kappa(self, directions: Tensor) -> Tensor:
        values = torch.addmm(
            self._offsets, directions.flatten(0, 2), self.filters.T, alpha=self._slope
        )
        if self._may_underflow:
            values.clamp_(min=_LOG2_E * _LEAST_EXPONENT)
        return values.exp2_().unflatten(0, directions.shape[:3])

    def _pooled(self, values: Tensor) -> Tensor:
        if self.layout.stride == 1:
            return values
        return self._across @ (self._down @ values.flatten(2)).unflatten(2, values.shape[2:])

    def __call__(self, maps: Tensor) -> Tensor:
        check_cancelled()
        patches = self.patches(maps)
        norms = self._norms(patches)
        values = self._kappa(patches / norms.clamp(min=BLANK))
        check_cancelled()
        values = self._pooled(values * norms if values.requires_grad else values.mul_(norms))
        return values if self.whitening is None else values @ self.whitening

    def stages(self, maps: Tensor) -> Iterator[Tensor]:
        """The steps of a call: norms, products, κ, times the norm, pooled, whitened."""
        patches = self.patches(maps)
        yield (norms := self._norms(patches))
        directions = patches / norms.clamp(min=BLANK)
        yield directions @ self.filters.T
        yield (values := self._kappa(directions))
        yield (values := values * norms)
        yield (values := self._pooled(values))
        if self.whitening is not None:
            yield values @ self.whitening


class Network:
    """Whoever makes or uses one on a GPU holds `device_lock`."""

    def __init__(self, banks: Sequence[Bank], device: str = "cpu") -> None:
        self.layers, self.device = [DeviceBank(bank, device) for bank in banks], device

    def pieces(self, count: int) -> Iterator[slice]:
        return pieces([layer.layout for layer in self.layers], count, self.device)

    def maps(self, X: Array, depth: int) -> Tensor:
        """After so many layers."""
        maps = maps_of(X, self.layers[0].layout, self.device)
        for layer in self.layers[:depth]:
            maps = layer(maps)
        return maps

    def __call__(self, X: Array) -> Tensor:
        """φ: the last map as (channel, row, column), less its mean, at unit length."""
        flat = self.maps(X, len(self.layers)).permute(0, 3, 1, 2).flatten(1)
        flat = flat - flat.mean(dim=1, keepdim=True)
        return flat / torch.linalg.vector_norm(flat, dim=1, keepdim=True).clamp(min=_FAINT)

    def features(self, X: Array) -> Array:
        return self(X).cpu().numpy()
