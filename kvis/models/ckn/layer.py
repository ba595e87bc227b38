"""One layer of the network: its geometry, which the settings fix, and what it has learned."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.batch import Shape

ANGLES = 12
Method = Literal["gradient", "nystrom", "gaussian"]


@dataclass(frozen=True)
class Layout:
    method: Method
    takes: Shape
    size: int  # of a patch's side
    count: int  # of filters
    stride: int  # of the pooling
    on_pixels: bool

    @property
    def padding(self) -> int:
        return 0 if self.method == "gaussian" else self.size // 2

    @property
    def patch(self) -> Shape:
        return self.takes[0], self.size, self.size

    @property
    def patch_length(self) -> int:
        return self.takes[0] * self.size**2

    @property
    def positions(self) -> tuple[int, int]:
        """The rows and columns of its patches."""
        rows, columns = (side + 2 * self.padding - self.size + 1 for side in self.takes[1:])
        return rows, columns

    @property
    def gives(self) -> Shape:
        rows, columns = ((side - 1) // self.stride + 1 for side in self.positions)
        return self.count, rows, columns

    @property
    def cells(self) -> int:
        """The numbers that one image's patches and responses take."""
        return self.positions[0] * self.positions[1] * (self.count + self.patch_length)

    @property
    def cost(self) -> int:
        """Roughly the multiplications for one image."""
        return self.positions[0] * self.positions[1] * self.count * (self.patch_length + self.count)

    def centres(self, axis: int) -> Array:
        """The positions that pooling keeps, along the rows (0) or the columns (1)."""
        side = self.positions[axis]
        return np.arange((side - 1) % self.stride // 2, side, self.stride)

    def pooling(self, axis: int) -> Array:
        """Gaussian weights, (kept positions, all positions). Outside the map lie zeros."""
        s = self.stride
        offsets = np.arange(self.positions[axis]) - self.centres(axis)[:, None]
        if s == 1:
            return (offsets == 0).astype(float)
        total = np.exp(-((np.arange(-s, s + 1) / s) ** 2)).sum()
        return np.exp(-((offsets / s) ** 2)) * (np.abs(offsets) <= s) / total


@dataclass(frozen=True, eq=False)
class Bank:
    """Filter l answers the patch x with ‖x‖ exp(slope · filter·x/‖x‖ + offset).

    All three kinds of layer have this form.
    """

    layout: Layout
    filters: Array  # (count, channels, size, size)
    slope: float
    offsets: Array
    whitening: Array | None = None  # Nyström's κ(ZZᵀ)^(−1/2)
    patch_whitening: Array | None = None  # applied to flat patches before all else
    first_filters: Array | None = None  # from k-means, if labels have trained them since

    @property
    def parameters(self) -> int:
        weights = {"gradient": 0, "nystrom": self.filters.size}
        return weights.get(self.layout.method, self.filters.size + self.offsets.size)

    def arrays(self) -> dict[str, Array]:
        arrays = {"filters": self.filters, "slope": np.array(self.slope), "offsets": self.offsets}
        optional = "whitening", "patch_whitening", "first_filters"
        return arrays | {key: a for key in optional if (a := getattr(self, key)) is not None}


def gradient_bank(layout: Layout) -> Bank:
    """Each filter is the central difference along one angle, of the mean of the colours."""
    angles = 2 * np.pi * np.arange(ANGLES) / ANGLES
    filters = np.zeros((ANGLES, *layout.patch))
    for (row, column), weights in ((1, 2), np.cos(angles)), ((2, 1), np.sin(angles)):
        filters[:, :, row, column] = weights[:, None] / (2 * layout.takes[0])
        filters[:, :, 2 - row, 2 - column] = -filters[:, :, row, column]
    slope = float(2 / (2 - 2 * np.cos(angles[1])))
    return Bank(layout, filters.astype(np.float32), slope, np.full(ANGLES, -slope, np.float32))


def nystrom_bank(layout: Layout, filters: Array, sigma: float, ridge: float = 0.01) -> Bank:
    """The projection onto the span of the lifted filters, which have unit length."""
    alpha, Z = 1 / sigma**2, filters.reshape(len(filters), -1).astype(float)
    values, vectors = np.linalg.eigh(np.exp(alpha * (Z @ Z.T - 1)))
    whitening = vectors / (np.sqrt(values.clip(min=0)) + ridge) @ vectors.T
    offsets = np.full(len(Z), -alpha, np.float32)
    return Bank(layout, filters, alpha, offsets, whitening.astype(np.float32))


def gaussian_bank(layout: Layout, filters: Array, log_eta: Array, sigma: float) -> Bank:
    """√η exp(−‖x̃ − w‖²/σ²), multiplied out for a patch x̃ of unit length."""
    offsets = log_eta / 2 - (1 + np.square(filters).sum(axis=(1, 2, 3))) / sigma**2
    return Bank(layout, filters, 2 / sigma**2, offsets.astype(np.float32))
