"""A linear SVM of each class against the rest, by dual coordinate descent (Hsieh and others, 2008).

Each minimises ½‖w‖² + ½b² + C Σ max(0, 1 − t·f)², with t = ±1, as scikit-learn's LinearSVC does.
Its α have no upper bound, so they are a sound start for any other C, or for more images.
"""

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.compiled import compiled
from kvis.core.steps import Steps

# It stops at this duality gap, as a share of the objective, or when no t·f is off by more than TOL.
GAP, TOL = 1e-5, 5e-4
_NEAR = 0.1  # an image further outside the margin is passed over until the next measuring
_CELLS = 1 << 25  # for one step: some milliseconds


class Head:
    def __init__(self, features: Array, y: Array, C: float, seed: int) -> None:
        """Rows of `features` are read only once `measuring` has been given them."""
        self.labels, self._features, self._C = np.unique(y), features, C
        self._signs = np.where(y[:, None] == self.labels, 1.0, -1.0)
        self._random = np.random.default_rng(seed)
        self.alphas = np.zeros(self._signs.shape)
        self.weights = np.zeros((len(self.labels), features.shape[1]))
        self.biases = np.zeros(len(self.labels))  # f = ⟨w, φ⟩ − b
        self._working = np.zeros(self._signs.shape, dtype=bool)

    def change_C(self, C: float) -> None:
        for part in self.alphas, self.weights, self.biases:
            part *= min(1, C / self._C)
        self._C = C

    @property
    def objective(self) -> float:
        """The dual, as a value to lower."""
        norms = np.square(self.weights).sum() + np.square(self.biases).sum()
        return float(norms / 2 + (self.alphas * (self.alphas / (4 * self._C) - 1)).sum())

    def measuring(self, rows: Array) -> Steps[bool]:
        """Choose from these rows what to sweep over. True if they are solved."""
        weights, gap, worst = self.weights.astype(np.float32), 0.0, 0.0
        for some in blocks(len(rows), self.weights.shape[1] * max(16, len(weights)), 4 * _CELLS):
            part = rows[some]
            short = 1 - self._signs[part] * (self._features[part] @ weights.T - self.biases)
            alphas = self.alphas[part]
            pulls = short - alphas / (2 * self._C)
            gap += (self._C * short.clip(min=0) ** 2 - alphas * (short + pulls) / 2).sum()
            worst = max(worst, np.where(alphas > 0, np.abs(pulls), pulls).max())
            self._working[part] = (alphas > 0) | (short > -_NEAR)
            yield None
        return bool(gap <= GAP * -self.objective or worst <= TOL)

    def sweeping(self) -> Steps[None]:
        order = self._random.permutation(np.flatnonzero(self._working.any(axis=1)))
        for some in blocks(len(order), self.weights.size, _CELLS):
            _sweep(
                *(self._features, order[some], self._signs, self._working, 1 / (2 * self._C)),
                *(self.alphas, self.weights, self.biases),
            )
            yield None


@compiled(fastmath={"reassoc", "contract"})
def _sweep(
    features: Array,
    order: Array,
    signs: Array,
    working: Array,
    softness: float,
    alphas: Array,
    weights: Array,
    biases: Array,
) -> None:
    for i in order:
        z, curvature = features[i], 1 + softness
        for k in range(len(z)):
            curvature += z[k] * z[k]
        for label in range(len(biases)):
            if not working[i, label]:
                continue
            w, f, alpha = weights[label], -biases[label], alphas[i, label]
            for k in range(len(z)):
                f += w[k] * z[k]
            short = 1 - signs[i, label] * f
            alphas[i, label] = max(alpha + (short - softness * alpha) / curvature, 0.0)
            working[i, label] = alphas[i, label] > 0 or short > -_NEAR
            change = signs[i, label] * (alphas[i, label] - alpha)
            if change != 0:
                biases[label] -= change
                for k in range(len(z)):
                    w[k] += change * z[k]
