"""Maps made of the cosines and sines of random projections (Rahimi and Recht, 2007)."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.errors import KvisError
from kvis.core.steps import Steps, check_cancelled
from kvis.features.base import FeatureMap, Plan
from kvis.features.hadamard import Values, hadamard, stack_shape

HALF = 0.5**0.5
MOST_CELLS = 1 << 26  # 512 MB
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


@dataclass(frozen=True, eq=False)
class Waves(FeatureMap):
    """The cosines of Vx, then their sines.

    With an odd count, the last frequency has the one column (cos − sin)/√2. Unlike a lone cosine,
    it leaves the estimate of the kernel unbiased.
    """

    n_components: int

    @abstractmethod
    def project(self, X: Array) -> Array:
        """Vx for each row."""

    @property
    def width(self) -> int:
        return self.n_components

    def arrays(self) -> dict[str, Array]:
        return {part.name: getattr(self, part.name) for part in fields(self)[1:]}

    def map_block(self, X: Array) -> Array:
        """φ(x) = √(2/width)·(cos Vx, sin Vx)."""
        pairs, angles = self.width // 2, self.project(X)
        features = np.empty((len(X), self.width), angles.dtype)
        np.cos(angles[:, :pairs], out=features[:, :pairs])
        np.sin(angles[:, :pairs], out=features[:, pairs : 2 * pairs])
        if self.width % 2:
            features[:, -1] = np.cos(angles[:, -1] + np.pi / 4)
        features *= (2 / self.width) ** 0.5
        return features

    def grid_sums(self, weights: Array, xs: Array, ys: Array) -> Array:
        """cos(u + v) and sin(u + v) factor, so a field is one matrix product."""
        pairs, unit = self.width // 2, (2 / self.width) ** 0.5
        along_x, along_y = self.project(np.eye(2))
        result = np.zeros((len(weights), len(ys), len(xs)))
        for some in blocks(len(along_x), len(xs) + len(ys)):
            u, v = np.outer(along_x[some], xs), np.outer(ys, along_y[some])
            across, cos, sin = np.vstack([np.cos(u), np.sin(u)]), np.cos(v), np.sin(v)
            for field, own in zip(result, weights, strict=True):
                check_cancelled()
                lone = HALF * own[2 * pairs :]
                a = unit * np.append(own[:pairs], lone)[some]
                b = unit * np.append(own[pairs : 2 * pairs], -lone)[some]
                field += np.hstack([a * cos + b * sin, b * cos - a * sin]) @ across
        return result


def frequencies(n_components: int) -> int:
    return (n_components + 1) // 2


def waves_code(n_components: int, angles: str) -> str:
    """`angles` is the Python for Vx."""
    columns = "np.cos(angles), np.sin(angles)"
    if n_components % 2:
        columns = columns.replace("angles", "angles[:, :-1]")
        columns += ", np.cos(angles[:, -1:] + np.pi / 4)"
    return (
        f"def features(X):\n    angles = {angles}\n"
        f"    return np.hstack([{columns}]) * (2 / {n_components}) ** 0.5\n"
    )


@dataclass(frozen=True, eq=False)
class Fourier(Waves):
    """A dense matrix of Gaussian frequencies."""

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


def stacked(x: Values, signs: Any, order: Any, gains: Any, scales: Any) -> Values:
    """S H G Π H B x for padded rows x, as arrays or tensors. See `Fastfood` for the shapes."""
    mixed = hadamard(x[:, None, :] * signs).reshape(len(x), len(order))
    # For an array, `take` is faster than indexing.
    mixed = mixed.take(order, 1, mode="wrap") if isinstance(mixed, np.ndarray) else mixed[:, order]
    mixed = hadamard(mixed.reshape(len(x), *gains.shape) * gains)
    return mixed.reshape(len(x), len(order))[:, : len(scales)] * scales


@dataclass(frozen=True, eq=False)
class Fastfood(Waves):
    """The frequencies S H G Π H B, never multiplied out (Le, Sarlós and Smola, 2013).

    Points are padded with zeros to d, a power of two. Each stack gives d frequencies.
    """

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
        double = self.signs, self.gains, self.scales
        signs, gains, scales = self._single if kind is np.float32 else double
        result: Array = np.empty((len(X), len(scales)), kind)
        for rows in blocks(len(X), signs.size, _CELLS):
            padded: Array = np.zeros((rows.stop - rows.start, signs.shape[1]), kind)
            padded[:, : X.shape[1]] = X[rows]
            result[rows] = stacked(padded, signs, self.order, gains, scales)
        return result

    @property
    def cost(self) -> int:
        return 200 * self.signs.size + 300 * self.width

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
