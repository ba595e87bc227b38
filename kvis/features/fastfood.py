"""Fastfood (Le, Sarlós and Smola, 2013): the frequencies S H G Π H B, never multiplied out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.steps import Steps
from kvis.features.base import Plan
from kvis.features.diagonals import stack_shape
from kvis.features.hadamard import Values, hadamard
from kvis.features.waves import Waves, frequencies, waves_code

_CELLS = 1 << 16  # the passes over this many numbers stay in the processor's cache
_CODE = """\
gamma, random = {gamma!r}, np.random.default_rng({seed})
shape = stacks, d = {shape}
B = random.choice([-1.0, 1.0], shape)
P = random.random(shape).argsort(axis=1)
G = random.normal(size=shape)
S = np.sqrt(2 * gamma / d * random.chisquare(d, shape)) / np.linalg.norm(G, axis=1)[:, None]
H = hadamard(d, float)  # multiplied out here, for clarity
V = np.vstack([s[:, None] * H @ (g[:, None] * H[p] * b) for s, g, p, b in zip(S, G, P, B)])

"""


def stacked(x: Values, signs: Any, order: Any, gains: Any, scales: Any) -> Values:
    """S H G Π H B x for padded rows x, as arrays or tensors. See `Fastfood` for the shapes."""
    mixed = hadamard(x[:, None, :] * signs).reshape(len(x), len(order))
    # For an array, `take` is faster than indexing.
    mixed = mixed.take(order, 1, mode="wrap") if isinstance(mixed, np.ndarray) else mixed[:, order]
    mixed = hadamard(mixed.reshape(len(x), *gains.shape) * gains)
    return mixed.reshape(len(x), len(order))[:, : len(scales)] * scales


@dataclass(frozen=True, eq=False)
class Fastfood(Waves):
    """Points are padded with zeros to d, a power of two. Each stack gives d frequencies."""

    name = "fastfood"
    title = "Fastfood"
    mathtext = r"\varphi(x) \propto (\cos Vx,\ \sin Vx),\ \ V \propto S H G \Pi H B"

    signs: Array  # B, (stacks, d)
    order: Array  # Π of all stacks, as indices into their results laid end to end
    gains: Array  # G, (stacks, d)
    scales: Array  # S with the factor √(2γ/d), one for each frequency

    @classmethod
    def making(cls, plan: Plan) -> Steps[Self]:
        yield None
        shape = stacks, d = _shape(plan.X.shape[1], plan.n_components)
        random = np.random.default_rng(plan.seed)
        signs = random.choice([-1.0, 1.0], shape)
        order = random.random(shape).argsort(axis=1) + d * np.arange(stacks)[:, None]
        gains = random.normal(size=shape)
        # A row of HGΠHB has the length √d·‖G‖. This gives it that of a Gaussian row.
        scales = np.sqrt(2 * plan.gamma / d * random.chisquare(d, shape))
        scales /= np.linalg.norm(gains, axis=1)[:, None]
        kept = scales.ravel()[: frequencies(plan.n_components)]
        return cls(plan.n_components, signs, order.ravel(), gains, kept)

    @cached_property
    def _single(self) -> tuple[Array, ...]:
        return tuple(a.astype(np.float32) for a in (self.signs, self.gains, self.scales))

    def project(self, X: Array) -> Array:
        kind = self.precision(X)
        signs, gains, scales = (
            self._single if kind is np.float32 else (self.signs, self.gains, self.scales)
        )
        result: Array = np.empty((len(X), len(scales)), kind)
        for rows in blocks(len(X), signs.size, _CELLS):
            padded: Array = np.zeros((rows.stop - rows.start, signs.shape[1]), kind)
            padded[:, : X.shape[1]] = X[rows]
            result[rows] = stacked(padded, signs, self.order, gains, scales)
        return result

    @property
    def cost(self) -> int:
        return 200 * self.signs.size + 300 * self.width

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("signs", "order", "gains", "scales")}

    @classmethod
    def thaw(cls, stored: SavedArrays, features: int, n_components: int) -> Self:
        shape = _shape(features, n_components)
        signs, gains = (stored.take(name, float, *shape) for name in ("signs", "gains"))
        order = stored.take("order", int, signs.size)
        require(np.array_equal(np.sort(order), np.arange(signs.size)), "the permutation")
        scales = stored.take("scales", float, frequencies(n_components))
        return cls(n_components, signs, order, gains, scales)

    @classmethod
    def code(cls, plan: Plan) -> tuple[tuple[str, ...], str]:
        inputs, count = plan.X.shape[1], frequencies(plan.n_components)
        shape = _shape(inputs, plan.n_components)
        drawing = _CODE.format(gamma=plan.gamma, seed=plan.seed, shape=shape)
        features = waves_code(plan.n_components, f"X @ V[:{count}, :{inputs}].T")
        return ("from scipy.linalg import hadamard",), drawing + features


def _shape(inputs: int, n_components: int) -> tuple[int, int]:
    return stack_shape(inputs, frequencies(n_components))
