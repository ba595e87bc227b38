"""Kernels that are functions of s·t."""

from abc import abstractmethod
from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Number, setting
from kvis.core.steps import check_cancelled
from kvis.kernels.base import GammaKernel, Kernel

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Linear(Kernel):
    name = "linear"
    title = "Linear kernel"
    mathtext = r"k(s, t) = s \cdot t"

    def __call__(self, A: Array, B: Array) -> Array:
        return A @ B.T

    def diagonal(self, A: Array) -> Array:
        return np.einsum("ij,ij->i", A, A)

    def sums(self, centres: Array, weights: Array, X: Array) -> Array:
        return (weights @ centres) @ X.T


@dataclass(frozen=True)
class ShiftedKernel(GammaKernel):
    """A function of γ s·t + coef0."""

    coef0: float = setting(
        0.0,
        Number(-1e12, 1e12, slider=(-3, 3)),
        "c₀ (coef0)",
        "The constant c₀ that is added to the dot product; it brings in the lower degrees.",
    )

    @abstractmethod
    def outer_function(self, shifted: Array) -> Array:
        """The function itself. It may overwrite its argument."""

    def __call__(self, A: Array, B: Array) -> Array:
        return self.of_products(A @ B.T)

    def diagonal(self, A: Array) -> Array:
        return self.of_products(np.einsum("ij,ij->i", A, A))

    def of_products(self, products: Array) -> Array:
        """k from s·t. It may overwrite its argument."""
        with np.errstate(over="ignore"):  # those who use the values report an overflow
            products *= float(self.gamma)
            products += self.coef0
            return self.outer_function(products)


@dataclass(frozen=True)
class Polynomial(ShiftedKernel):
    name = "poly"
    title = "Polynomial kernel"
    mathtext = r"k(s, t) = (\gamma\, s \cdot t + c_0)^{p}"

    degree: int = setting(
        3,
        Number(0, 100, slider=(1, 10), whole=True),
        "Degree",
        "The highest power p of the coordinates that the boundary can use.",
    )

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(gamma=1.0, coef0=1.0)

    @property
    def definite(self) -> bool:
        return self.coef0 >= 0

    def outer_function(self, shifted: Array) -> Array:
        # By squaring, which is many times faster than numpy's general power.
        result = np.ones_like(shifted)
        for place, bit in enumerate(reversed(f"{self.degree:b}")):
            if place:
                shifted *= shifted
            if bit == "1":
                result *= shifted
        return result

    def grid_sums(self, centres: Array, weights: Array, xs: Array, ys: Array) -> Array:
        """Multiplied out, the whole sum is one polynomial in x and y."""
        return self._expanded(weights, *self._about_middle(centres, xs, ys))

    def grid_error(self, centres: Array, sizes: Array, xs: Array, ys: Array) -> Array:
        """The monomials cancel, so their rounding is a share of the sum of their absolute values.

        With a high degree and a middle far from the data, that sum dwarfs the result.
        """
        slopes, constants, across, up = map(np.abs, self._about_middle(centres, xs, ys))
        roundings = _EPSILON * (2 * self.degree + 8)
        return self._expanded(roundings * sizes[None], slopes, constants, across, up)[0]

    def _about_middle(self, centres: Array, xs: Array, ys: Array) -> tuple[Array, ...]:
        """γ c·x + c₀ as slope·(u, v) + constant for each centre c, and the grid's u and v."""
        # Expanding about the grid's middle, in units of its size, keeps every power near 1.
        middle = np.array([xs.min() + xs.max(), ys.min() + ys.max()]) / 2
        unit = max(np.ptp(xs), np.ptp(ys)) or 1.0
        slopes = float(self.gamma) * centres
        across, up = (xs - middle[0]) / unit, (ys - middle[1]) / unit
        return slopes * unit, slopes @ middle + self.coef0, across, up

    def _expanded(
        self, weights: Array, slopes: Array, constants: Array, across: Array, up: Array
    ) -> Array:
        """Σ weight · (slope·(u, v) + constant)^p on the grid, by the multinomial theorem."""
        d = self.degree
        along_x, along_y, constant, x_powers, y_powers = (
            np.vander(values, d + 1, increasing=True)
            for values in (*slopes.T, constants, across, up)
        )
        monomials = np.zeros((len(weights), d + 1, d + 1))
        for j in range(d + 1):
            check_cancelled()
            counts = np.array([float(comb(d, j) * comb(d - j, i)) for i in range(d - j + 1)])
            terms = along_y[:, j, None] * along_x[:, : d - j + 1] * constant[:, d - j :: -1]
            monomials[:, j, : d - j + 1] = weights @ terms * counts
        return y_powers @ monomials @ x_powers.T


@dataclass(frozen=True)
class Sigmoid(ShiftedKernel):
    name = "sigmoid"
    title = "Sigmoid kernel"
    mathtext = r"k(s, t) = \tanh(\gamma\, s \cdot t + c_0)"

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(gamma=0.5, coef0=-1.5)

    @property
    def definite(self) -> bool:
        return False

    def outer_function(self, shifted: Array) -> Array:
        return np.tanh(shifted, out=shifted)
