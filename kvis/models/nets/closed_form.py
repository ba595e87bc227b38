"""What gradient descent does to an infinitely wide network, whose kernel Θ stays fixed.

With Θ(X, X) = UΛUᵀ, after steps at the rates η₁, …, ηₜ on ½·mean(F − y)² (Lee and others, 2019):

    Fₜ(x) = Θ(x, X) U diag(g) Uᵀy,    g = (1 − Π(1 − ηₛμ/n))/μ

The product is the share of the residual along an eigenvector that is left.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Pieces
from kvis.kernels.base import Kernel, KernelOverflow

MOST_MODES = 6
_LEAST_PART = 0.04  # of ‖y‖, along an eigenvector that is followed
_LEAST_VALUE = 1e-4  # of the largest eigenvalue; a smaller one hardly drains in a training


@dataclass(frozen=True, eq=False)
class ClosedForm:
    values: Array  # μ/n, from the largest down
    vectors: Array  # U
    parts: Array  # Uᵀy, shape (n, outputs)
    left: Array  # the products
    g: Array

    @classmethod
    def of(cls, kernel: Kernel, X: Array, y: Array) -> Pieces[Self]:
        """Before the first step."""
        gram = np.empty((len(X), len(X)))
        for rows in blocks(len(X), len(X)):
            gram[rows] = kernel(X[rows], X)
            yield None
        if not np.isfinite(gram).all():
            raise KernelOverflow
        values, vectors = (part[..., ::-1] for part in np.linalg.eigh(gram / len(X)))
        vectors = np.ascontiguousarray(vectors)
        return cls(values.clip(min=0), vectors, vectors.T @ y, np.ones(len(X)), np.zeros(len(X)))

    def stepped(self, rate: float) -> Self:
        """g is summed step by step, as the quotient would be 0/0 for the smallest μ."""
        g = self.g + rate / len(self.g) * self.left
        return replace(self, left=self.left * (1 - rate * self.values), g=g)

    @property
    def coefficients(self) -> Array:
        """c in F(x) = Θ(x, X)c, shape (n, outputs)."""
        return self.vectors @ (self.g[:, None] * self.parts)

    @property
    def modes(self) -> Array:
        """The ranks, from 0, of a few eigenvectors that hold a fair part of the targets.

        They are spread evenly in log μ, so that fast and slow ones are both followed.
        """
        sizes = np.linalg.norm(self.parts, axis=1)
        is_fair = sizes > _LEAST_PART * np.linalg.norm(sizes)
        ranks = np.flatnonzero(is_fair & (self.values > _LEAST_VALUE * self.values[0]))
        while len(ranks) > MOST_MODES:  # drop the one whose two neighbours are closest
            values = self.values[ranks]
            ranks = np.delete(ranks, 1 + (values[:-2] / values[2:]).argmin())
        return ranks


@dataclass(frozen=True, eq=False)
class Race:
    """The closed form after the steps that a network took, and how the two compared on the way."""

    points: Array  # (n, features), scaled
    c: Array  # (n, outputs)
    # Of the eigenvectors that are followed.
    ranks: Array
    values: Array  # μ/n
    vectors: Array  # (n, modes)
    # A row for each recorded step. The last is the network's own.
    steps: Array
    rates: Array  # the mean η so far
    gaps: Array  # the RMS of the difference, over the box round the points
    changes: Array  # ‖W − W₀‖/‖W₀‖ of the first layer
    measured: Array  # (steps, modes): the share of the residual that the network has left
    predicted: Array  # and the closed form

    @property
    def halving_steps(self) -> Array:
        """How many steps at the mean rate halve the residual along each eigenvector."""
        with np.errstate(divide="ignore"):
            return np.log(2) / -np.log1p(-(self.rates[-1] * self.values).clip(max=1))
