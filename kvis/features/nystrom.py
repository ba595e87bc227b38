"""The Nyström map: the projection onto the span of a few lifted points, the landmarks."""

import textwrap
from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, SavedArrays, blocks, require
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.features.base import FeatureMap, Plan
from kvis.kernels import Gaussian

MOST_LANDMARKS = 8192  # 512 MB
_RIDGE = 1e-6  # landmarks that nearly coincide would make their Gram matrix singular
_CODE = """\
gamma = {gamma!r}
landmarks = X[[
{rows}
]]
L = np.linalg.cholesky(rbf_kernel(landmarks, gamma=gamma) + {ridge!r} * np.eye(len(landmarks)))

def features(X):
    return np.linalg.solve(L, rbf_kernel(landmarks, X, gamma=gamma)).T
"""


@dataclass(frozen=True, eq=False)
class Nystrom(FeatureMap):
    """φ(x) = L⁻¹ k(landmarks, x), where LLᵀ = K is their Gram matrix.

    That is K^(−1/2) k(landmarks, x) turned rigidly, and can be built a few landmarks at a time.
    There are never more features than points.
    """

    name = "nystrom"
    title = "Nyström"
    mathtext = r"\varphi(x) = K_{mm}^{-1/2}\, k(\mathrm{landmarks}, x)"

    kernel: Gaussian
    landmarks: Array
    whitening: Array  # L⁻¹

    @classmethod
    def making(cls, plan: Plan) -> Steps[Self]:
        kernel, landmarks = Gaussian(plan.gamma), plan.X[_chosen(plan)].astype(float)
        whitening = np.zeros((len(landmarks), len(landmarks)))
        for new in blocks(len(landmarks), 1, cells=32):
            old = whitening[: new.start, : new.start]
            gram = kernel(landmarks[new], landmarks[: new.stop])
            known = gram[:, : new.start] @ old.T
            yield (new.start / len(landmarks)) ** 3
            rest = gram[:, new] - known @ known.T + _RIDGE * np.eye(len(gram))
            whitening[new, new] = np.linalg.inv(np.linalg.cholesky(rest))
            whitening[new, : new.start] = -whitening[new, new] @ (known @ old)
            yield (new.stop / len(landmarks)) ** 3
        return cls(kernel, landmarks, whitening)

    @property
    def width(self) -> int:
        return len(self.landmarks)

    @property
    def cost(self) -> int:
        return self.landmarks.size + self.whitening.size + 100 * self.width

    def map_block(self, X: Array) -> Array:
        return self.kernel(X, self.landmarks) @ self.whitening.T

    def precision(self, X: Array) -> type[np.floating]:
        return np.float64

    def sums(self, weights: Array, X: Array) -> Array:
        return self.kernel.sums(self.landmarks, self._on_landmarks(weights), X)

    def grid_sums(self, weights: Array, xs: Array, ys: Array) -> Array:
        return self.kernel.grid_sums(self.landmarks, self._on_landmarks(weights), xs, ys)

    def _on_landmarks(self, weights: Array) -> Array:
        """wL⁻¹ for each row w, as ⟨w, φ(x)⟩ = wL⁻¹ k(landmarks, x)."""
        result = np.empty(weights.shape)
        for rows in blocks(len(weights), self.whitening.size, BLOCK_WORK):
            result[rows] = weights[rows] @ self.whitening
        return result

    def arrays(self) -> dict[str, Array]:
        gamma = np.array(float(self.kernel.gamma))
        return {"gamma": gamma, "landmarks": self.landmarks, "whitening": self.whitening}

    @classmethod
    def thaw(cls, stored: SavedArrays, features: int, n_components: int) -> Self:
        landmarks = stored.take("landmarks", float, None, features)
        require(0 < len(landmarks) <= n_components, "landmarks")
        whitening = stored.take("whitening", float, len(landmarks), len(landmarks))
        return cls(Gaussian(stored.take("gamma", float).item()), landmarks, whitening)

    @classmethod
    def code(cls, plan: Plan) -> tuple[tuple[str, ...], str]:
        rows = textwrap.indent(textwrap.fill(", ".join(map(str, _chosen(plan))), 88), "    ")
        body = _CODE.format(gamma=plan.gamma, rows=rows, ridge=_RIDGE)
        return ("from sklearn.metrics.pairwise import rbf_kernel",), body


def _chosen(plan: Plan) -> Array:
    """The landmarks' rows. A point's chance depends only on its key and the seed."""
    if min(plan.n_components, len(plan.X)) > MOST_LANDMARKS:
        raise KvisError(
            f"Nyström takes at most {MOST_LANDMARKS:,} landmarks; lower n_components, "
            "or choose another map."
        )
    keys = np.arange(len(plan.X)) if plan.keys is None else plan.keys
    hashes = keys.astype(np.uint64)
    for factor in np.random.default_rng(plan.seed).integers(2**64, size=3, dtype=np.uint64):
        hashes = (hashes + factor) * (factor | np.uint64(1))
        hashes ^= hashes >> np.uint64(32)
    return np.argsort(hashes)[: plan.n_components]
