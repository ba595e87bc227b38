"""Blocks of a kernel's values in single precision, as matrix products on a torch device.

For the Nyström features of images. Importing this module loads torch.
"""

import numpy as np
import torch
from torch import Tensor

from kvis.core.arrays import Array, blocks
from kvis.core.devices import device_lock
from kvis.kernels.base import Kernel
from kvis.kernels.dot_product import Linear, Polynomial, Sigmoid
from kvis.kernels.radial import Gaussian

_LEAST_EXPONENT = -60.0  # products of smaller values are subnormal, which many CPUs do slowly
_LARGEST_EXPONENT = 500  # of γ‖x‖², whose rounding is an error in k of up to about 1e-4
_LARGEST_VALUE = 1e12
_SHORT = 1024


def is_single_enough(kernel: Kernel, X: Array) -> bool:
    """Whether it comes from dot products, and loses little to rounding on these rows."""
    longest = X[None, np.einsum("ij,ij->i", X, X).argmax()].astype(float)
    if isinstance(kernel, Gaussian):
        return bool(float(kernel.gamma) * np.square(longest).sum() <= _LARGEST_EXPONENT)
    if not isinstance(kernel, Linear | Polynomial | Sigmoid):
        return False
    ends = kernel(np.vstack([longest, -longest]), longest)
    return bool(np.abs(ends).max() <= _LARGEST_VALUE)


def placed(array: Array, device: str) -> Tensor:
    """On the CPU it may share the array's memory."""
    return torch.as_tensor(np.require(array, np.float32, ["C", "W"]), device=device)


class Columns:
    """Rows kept on a device, against which a kernel is taken."""

    def __init__(self, kernel: Kernel, X: Array, device: str) -> None:
        with device_lock(device):
            self._kernel, self._device, self._X = kernel, device, placed(X, device)
            self._squares = _squares(self._X)

    def __call__(self, A: Array) -> Tensor:
        """k(A, X). The caller holds the device's lock."""
        kernel, rows = self._kernel, placed(A, self._device)
        values = rows @ self._X.T
        if isinstance(kernel, Gaussian):
            gamma = float(kernel.gamma)
            torch.add(-gamma * self._squares, values, alpha=2 * gamma, out=values)
            return values.sub_(gamma * _squares(rows)[:, None]).clamp_(_LEAST_EXPONENT, 0).exp_()
        if isinstance(kernel, Polynomial | Sigmoid):
            values.mul_(float(kernel.gamma)).add_(kernel.coef0)
            return values.pow_(kernel.degree) if isinstance(kernel, Polynomial) else values.tanh_()
        return values


def _squares(rows: Tensor) -> Tensor:
    if rows.shape[1] <= _SHORT:
        return torch.linalg.vector_norm(rows, dim=1).square_()
    # A plain sum is pairwise, and so keeps its digits on long rows.
    parts = (rows[some].square().sum(dim=1) for some in blocks(*rows.shape))
    return torch.cat([rows.new_empty(0), *parts])
