"""Products with the matrix K = k(rows, centres), which is made tile by tile and never kept.

The Gaussian kernel takes single precision, on any device. The same lines then run on NumPy's arrays
on the CPU and on torch's tensors on a GPU, so that the CPU never waits for torch to load.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, blocks
from kvis.core.devices import blas_threads, device_lock, one_blas_thread
from kvis.core.steps import Pieces
from kvis.kernels import Gaussian, Kernel

Placed = Any  # an array or a tensor
_CPU_TILE, _GPU_TILE = (128, 1024), (4096, 16_384)  # rows and centres
_GPU_SPEED = 32  # times the CPU's work in one piece
_LARGEST_EXPONENT = 500  # of γ‖x‖², whose rounding is an error in k of up to about 1e-4
_FAR = 1e6  # in units of 1/√γ; rows are clipped to this, so that their squares stay finite
_FOR_ORIGIN = 256  # the first centres, whose mean is the origin


def checking_single(kernel: Kernel, vectors: Array) -> Pieces[bool]:
    """Whether single precision will do for these centres. Rows far from them have k = 0 anyway."""
    if not isinstance(kernel, Gaussian):
        return False
    origin = vectors[:_FOR_ORIGIN].mean(axis=0)
    for some in blocks(len(vectors), vectors.shape[1], BLOCK_WORK >> 8):
        away = vectors[some] - origin
        if not float(kernel.gamma) * np.einsum("ij,ij->i", away, away).max() <= _LARGEST_EXPONENT:
            return False
        yield None
    return True


class Centres:
    def __init__(self, kernel: Kernel, vectors: Array, device: str | None) -> None:
        """Without a device it works in double precision on the CPU, with any kernel."""
        self.kernel, self.vectors, self.device = kernel, vectors, device
        self._is_gpu = device not in (None, "cpu")
        self._height, self._width = _GPU_TILE if self._is_gpu else _CPU_TILE
        work = BLOCK_WORK * (_GPU_SPEED if self._is_gpu else 4 if device else 1)
        self._cells = work // kernel.cost(vectors.shape[1])  # of one piece, between two pauses
        self._origin = vectors[:_FOR_ORIGIN].mean(axis=0)
        self._threads = blas_threads()  # for tiles, whatever BLAS is limited to later
        self._columns: dict[int, Placed] = {}  # by their first centre

    def between(self, A: Array, B: Array) -> Array:
        """k(A, B) for a few rows of each."""
        with device_lock(self.device):
            return self._fetched(self._tile(self.rows(A), self._operand(B, of_rows=False)))

    def summing(self, X: Array, C: Array) -> Pieces[Array]:
        """k(X, the first len(C) centres) @ C, shape (len(X), C.shape[1])."""
        result = np.zeros((len(X), C.shape[1]))
        size = float(np.abs(C).max(initial=0)) or 1.0  # C itself may be beyond single precision
        for some in blocks(len(X), 1, max(8 * self._height, self._cells // len(C))):
            rows = self.rows(X[some])
            step = max(1, self._cells // (len(rows) * self._width)) * self._width
            for span in blocks(len(C), 1, step):
                result[some] += self._sums(rows, span.start, C[span] / size)
                yield None
        return result * size

    def _sums(self, rows: Placed, first: int, C: Array) -> Array:
        with device_lock(self.device):
            weights, columns = self._placed(C), self._spans(first, len(C))

            def of(some: slice) -> Placed:
                return sum(self._tile(rows[some], own) @ weights[span] for span, own in columns)

            return np.vstack(self._by_tile(of, len(rows), len(C)))

    def pieces(self, count: int) -> Iterator[slice]:
        """Of so many rows, each short enough for one call of `gradient`."""
        return blocks(count, 1, max(self._height, self._cells // len(self.vectors)))

    def gradient(self, rows: Placed, C: Array, Z: Array | None = None) -> Array:
        """Kᵀ(KC − Z), for K = k(rows, all centres). Each tile serves both products."""
        with device_lock(self.device):
            weights, columns = self._placed(C), self._spans(0, len(C))
            targets = None if Z is None else self._placed(Z)

            def of(some: slice) -> Placed:
                tiles = [(span, self._tile(rows[some], own)) for span, own in columns]
                errors = sum(tile @ weights[span] for span, tile in tiles)
                errors = errors if targets is None else errors - targets[some]
                return np.vstack([self._fetched(tile.T @ errors) for _, tile in tiles])

            return np.sum(self._by_tile(of, len(rows), len(C)), axis=0, dtype=float)

    def moments(self, X: Array, Z: Array, W: Array) -> Pieces[tuple[Array, Array]]:
        """ΦᵀΦ and ΦᵀZ, for the features Φ = k(X, all centres) @ W."""
        with device_lock(self.device):
            columns, turn = self._operand(self.vectors, of_rows=False), self._placed(W)
        squares, products = np.zeros((W.shape[1],) * 2), np.zeros((W.shape[1], Z.shape[1]))
        cost = len(W) * (len(W) + self.kernel.cost(X.shape[1]))
        for some in blocks(len(X), cost, 4 * BLOCK_WORK * (_GPU_SPEED if self._is_gpu else 1)):
            with device_lock(self.device):
                features = self._tile(self.rows(X[some]), columns) @ turn
                squares += self._fetched(features.T @ features)
                products += self._fetched(features.T @ self._placed(Z[some]))
            yield None
        return squares, products

    def rows(self, X: Array) -> Placed:
        """X as `gradient` takes it."""
        with device_lock(self.device):
            return self._operand(X, of_rows=True)

    def _operand(self, X: Array, *, of_rows: bool) -> Placed:
        """With u = √γ·x, −γ‖x − x′‖² is the product of (u, ‖u‖², 1) and (2u′, −1, −‖u′‖²)."""
        if self.device is None:
            return np.asarray(X, float)
        assert isinstance(self.kernel, Gaussian)
        result = np.empty((len(X), X.shape[1] + 2), np.float32)
        u = result[:, :-2]
        u[:] = ((X - self._origin) * float(self.kernel.gamma) ** 0.5).clip(-_FAR, _FAR)
        squares = np.einsum("ij,ij->i", u, u)
        result[:, -2], result[:, -1] = (squares, 1) if of_rows else (-1, -squares)
        u *= 1 if of_rows else 2
        return self._placed(result)

    def _spans(self, first: int, count: int) -> list[tuple[slice, Placed]]:
        """So many centres from `first` on, a tile's width at a time, with their places from 0."""
        spans = []
        for start in range(first, first + count, self._width):
            if (own := self._columns.get(start)) is None:
                own = self._operand(self.vectors[start : start + self._width], of_rows=False)
                if self.device:  # in double precision it would be a second copy, and save little
                    self._columns[start] = own
            own = own[: first + count - start]
            spans.append((slice(start - first, start - first + len(own)), own))
        return spans

    def _tile(self, rows: Placed, columns: Placed) -> Placed:
        if self.device is None:
            return self.kernel.with_gaps(rows, columns)
        from kvis.kernels.exponential import LEAST_EXPONENT, exponentiate

        values = rows @ columns.T
        if self._is_gpu:
            return values.clamp_(LEAST_EXPONENT, 0).exp_()
        exponentiate(values.reshape(-1))
        return values

    def _by_tile(self, work: Callable[[slice], Placed], count: int, width: int) -> list[Array]:
        """`work` for each tile's rows. Tiles are too small for BLAS's threads, so each gets one."""

        def done(start: int) -> Array:
            with np.errstate(all="ignore"):
                return self._fetched(work(slice(start, start + self._height)))

        starts = range(0, count, self._height)
        is_small = self._is_gpu or 8 * count * width < self._cells
        if is_small or (threads := min(len(starts), self._threads)) < 2:
            return list(map(done, starts))
        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(done, starts))

    def _placed(self, array: Array) -> Placed:
        array = np.ascontiguousarray(array, np.float32 if self.device else float)
        if not self._is_gpu:
            return array
        import torch

        return torch.as_tensor(array, device=self.device)

    @staticmethod
    def _fetched(values: Placed) -> Array:
        return values if isinstance(values, np.ndarray) else values.cpu().numpy()
