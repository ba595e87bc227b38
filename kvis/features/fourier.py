"""Random Fourier features: a dense matrix of Gaussian frequencies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.features.base import Plan
from kvis.features.waves import Waves, frequencies, waves_code

MOST_CELLS = 1 << 26  # 512 MB


@dataclass(frozen=True, eq=False)
class Fourier(Waves):
    name = "fourier"
    title = "Random Fourier features"
    mathtext = r"\varphi(x) \propto (\cos Vx,\ \sin Vx),\ \ V_{ij} \sim N(0, 2\gamma)"

    matrix: Array  # (frequencies, inputs)

    @classmethod
    def making(cls, plan: Plan) -> Steps[Self]:
        count, inputs = frequencies(plan.n_components), plan.X.shape[1]
        if count * inputs > MOST_CELLS:
            raise KvisError(
                f"{plan.n_components:,} Fourier features of {inputs:,} inputs take too much "
                "memory; lower n_components, or choose the map fastfood."
            )
        random, matrix = np.random.default_rng(plan.seed), np.empty((count, inputs))
        for rows in blocks(count, inputs):
            matrix[rows] = random.normal(0, (2 * plan.gamma) ** 0.5, matrix[rows].shape)
            yield rows.stop / count
        return cls(plan.n_components, matrix)

    def project(self, X: Array) -> Array:
        return X @ self.matrix.astype(self.precision(X), copy=False).T

    @property
    def cost(self) -> int:
        return self.matrix.size + 300 * self.width

    def arrays(self) -> dict[str, Array]:
        return {"matrix": self.matrix}

    @classmethod
    def thaw(cls, stored: SavedArrays, features: int, n_components: int) -> Self:
        return cls(n_components, stored.take("matrix", float, frequencies(n_components), features))

    @classmethod
    def code(cls, plan: Plan) -> tuple[tuple[str, ...], str]:
        shape = frequencies(plan.n_components), plan.X.shape[1]
        return (), (
            f"gamma = {plan.gamma!r}\n"
            f"V = np.random.default_rng({plan.seed}).normal(0, (2 * gamma) ** 0.5, {shape})\n\n"
        ) + waves_code(plan.n_components, "X @ V.T")
