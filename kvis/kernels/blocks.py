"""Blocks of a kernel's values among fixed points, in double precision or in single on any device.

Importing this module loads numba. torch is loaded only for a GPU.
"""

import math
from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.compiled import compiled
from kvis.core.devices import device_lock
from kvis.kernels.base import Kernel
from kvis.kernels.dot_product import Linear, Polynomial, Sigmoid
from kvis.kernels.exponential import LEAST_EXPONENT, exponentiate
from kvis.kernels.radial import Gaussian

Rows = Array | slice

_CENTRE_ROWS = 256
_FAR = 1e15  # from the centre, in widths of a Gaussian; a larger number's square would overflow
_SINGLE_ERROR, _DOUBLE_ERROR = 1e-7, 1e-15  # of a value, relative to the terms that it sums


class Blocks:
    """Any kernel, in double precision on the CPU. Its points are X[order]."""

    device: str | None = None
    dtype: np.dtype[Any] = np.dtype(float)

    def __init__(self, kernel: Kernel, X: Array, order: Array) -> None:
        self.kernel, self._X = kernel, X.take(order, axis=0).astype(float, copy=False)
        self.features, self.diagonal = X.shape[1], kernel.diagonal(self._X)
        self.errors = _DOUBLE_ERROR * np.abs(self.diagonal)  # about that of a point's values

    def rows_at_once(self, columns: int) -> int:
        """For a block that takes at most about 0.1 s."""
        return max(1, min(BLOCK_WORK // self.kernel.cost(self.features), 1 << 22) // columns)

    def fill(self, rows: Array, columns: Rows, out: Array) -> None:
        A, B = self._X.take(rows, axis=0), self._X[columns]
        for down, across in self.kernel.tiles(A, B):
            out[down, across] = self.kernel(A[down], B[across])

    def sums(self, rows: Rows, weights: Array, columns: slice) -> Array:
        """weights @ the block."""
        return self.kernel.sums(self._X[rows], weights, self._X[columns])


class SingleBlocks(Blocks):
    """A kernel that is a function of one dot product, in single precision on a device.

    A point is kept as (x, h, 1), with x scaled. Its product with (x′, 1, h′) is x·x′ + h + h′,
    which is the function's argument: h is −‖x‖²/2 for the Gaussian, or half of c₀. The Gaussian's
    points are centred, or that sum would cancel.
    """

    device: str
    dtype = np.dtype(np.float32)

    def __init__(self, kernel: Kernel, X: Array, order: Array, device: str) -> None:
        self.kernel, self.features, self.device = kernel, X.shape[1], device
        self._centre = np.zeros(self.features)
        if isinstance(kernel, Gaussian) and len(X):
            self._centre = X[order[:: -(-len(order) // _CENTRE_ROWS)]].mean(axis=0, dtype=float)
        self._place(X, order)

    @staticmethod
    def can_take(kernel: Kernel) -> bool:
        return type(kernel) in (Gaussian, Linear, Polynomial, Sigmoid)

    def _place(self, X: Array, order: Array) -> None:
        kernel, is_radial = self.kernel, isinstance(self.kernel, Gaussian)
        scale = math.sqrt(float(getattr(kernel, "gamma", 1)) * (1 + is_radial))
        points, squares = (
            np.empty((len(order), self.features + 2), np.float32),
            np.empty(len(order)),
        )
        X = np.require(X, np.float32 if X.dtype == np.float32 else float, ["C", "W"])
        _scale(X, order, self._centre, scale, _FAR if is_radial else np.inf, points, squares)
        shift = getattr(kernel, "coef0", 0.0)
        with np.errstate(over="ignore", invalid="ignore"):
            points[:, -2], points[:, -1] = -squares / 2 if is_radial else shift / 2, 1
            self.diagonal, sizes = np.ones(len(order)), 1 + squares + abs(shift)
            if isinstance(kernel, Polynomial | Sigmoid):
                self.diagonal = kernel.outer_function(squares + shift)
            if isinstance(kernel, Linear):
                self.diagonal = sizes = squares
            elif isinstance(kernel, Polynomial):
                sizes = (1 + kernel.degree) * (squares + abs(shift)) ** kernel.degree
        self.errors = _SINGLE_ERROR * sizes
        with device_lock(self.device):
            self._points = self._there(points)

    def of(self, X: Array) -> Self:
        """Other points, for `sums` to take these against."""
        other = copy(self)
        other._place(X, np.arange(len(X)))
        return other

    def _there(self, array: Array) -> Any:
        if self.device == "cpu":
            return array
        import torch

        return torch.as_tensor(array, device=self.device)

    def _here(self, values: Any) -> Array:
        return values if self.device == "cpu" else values.cpu().numpy()

    def rows_at_once(self, columns: int) -> int:
        if self.device != "cpu":
            return max(1, min(256 * BLOCK_WORK // self.features, 1 << 26) // columns)
        # More rows make a faster product, and fewer stay in the processor's cache for exp.
        most = max((1 << 20) // columns, 2 * self.features)
        return max(1, min(most, 4 * BLOCK_WORK // (self.features * columns)))

    def _left(self, rows: Rows) -> Any:
        """These points as (x, 1, h). The caller holds the device's lock, as for `_values`."""
        left = self._points[np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows]
        left[:, -1] = left[:, -2]
        left[:, -2] = 1
        return left

    def _values(self, left: Any, right: Any, out: Array | None = None) -> Any:
        kernel, is_here = self.kernel, self.device == "cpu"
        values: Any = np.matmul(left, right.T, out=out) if is_here else left @ right.T
        if isinstance(kernel, Gaussian):
            if not is_here:
                return values.clamp_(LEAST_EXPONENT, 0).exp_()
            exponentiate(values.reshape(-1))
        elif isinstance(kernel, Polynomial | Sigmoid):
            if not is_here:
                return values.tanh_() if isinstance(kernel, Sigmoid) else values.pow_(kernel.degree)
            values[:] = kernel.outer_function(values)
        return values

    def fill(self, rows: Array, columns: Rows, out: Array) -> None:
        with device_lock(self.device):
            values = self._values(self._left(rows), self._points[columns], out)
            if values is not out:
                import torch

                torch.from_numpy(out).copy_(values)

    def sums(self, rows: Rows, weights: Array, columns: slice, other: Self | None = None) -> Array:
        """The columns are the `other` points, if there are any."""
        result, points = np.zeros((len(weights), columns.stop - columns.start)), other or self
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        for down, across in self._tiles(len(rows), result.shape[1]):
            with device_lock(self.device):
                left = self._left(rows[down])
                right = points._points[columns.start + across.start : columns.start + across.stop]
                factors = self._there(weights[:, down].astype(np.float32))
                if isinstance(self.kernel, Linear):
                    result[:, across] += self._here((factors @ left) @ right.T)
                    continue
                values = self._values(left, right)
                # A class's weights have one sign, so their sum would be large and lose its digits.
                mean = values[:32].mean(0)
                values -= mean
                sums, mean = self._here(factors @ values), self._here(mean)
            _add(result, across.start, sums, weights[:, down].sum(axis=1), mean)
        return result

    def _tiles(self, rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
        height = 512 if self.device == "cpu" else 4096
        cells = height**2 * (1 + self.features // 128 if self.device == "cpu" else 4)
        cells = min(cells, (4 if self.device == "cpu" else 256) * BLOCK_WORK // self.features)
        height = min(height, math.isqrt(cells))
        for across in blocks(columns, min(rows, height), cells):
            for down in blocks(rows, 1, height):
                yield down, across


@compiled(fastmath={"reassoc", "contract"})
def _scale(
    X: Array, order: Array, centre: Array, scale: float, far: float, out: Array, squares: Array
) -> None:
    for i in range(len(order)):
        source, target, total = X[order[i]], out[i], 0.0
        for k in range(len(source)):
            value = (source[k] - centre[k]) * scale
            value = far if value > far else -far if value < -far else value
            target[k] = value
            total += value * value
        squares[i] = total


@compiled()
def _add(result: Array, start: int, sums: Array, totals: Array, mean: Array) -> None:
    for i in range(len(sums)):
        target, source, total = result[i, start:], sums[i], totals[i]
        for j in range(len(source)):
            target[j] += source[j] + total * mean[j]
