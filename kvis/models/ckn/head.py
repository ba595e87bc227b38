"""The linear SVM on the network's features, and the choice of its C."""

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.compiled import compiled
from kvis.core.steps import Steps

MOST_ROUNDS, SWEEPS = 300, 10  # a round measures all images, and sweeps over those that matter
# It stops at this duality gap, as a share of the objective, or when no t·f is off by more than TOL.
GAP, TOL = 1e-5, 5e-4
CHOICES_OF_C = 0.3, 1.0, 3.0, 10.0, 30.0, 100.0
_NEAR = 0.1  # an image further outside the margin is passed over until the next measuring
_CELLS = 1 << 25  # for one step: some milliseconds
# No entry of a unit vector exceeds 1, so 16 bits hold it to 10⁻⁵. That leaves room for copies.
_UNIT = 1 / 32767


def packed(features: Array) -> Array:
    """Rows of at most unit length, as the SVM keeps them."""
    return np.rint(features / np.float32(_UNIT)).astype(np.int16)


def unpacked(features: Array) -> Array:
    return features * np.float32(_UNIT)


def signs_of(y: Array, labels: Array) -> Array:
    """t, of shape (images, labels): +1 for the image's own class, and −1 for the others."""
    return np.where(y[:, None] == labels, 1.0, -1.0)


def squared_hinge(scores: Array, signs: Array) -> float:
    """The mean of max(0, 1 − t·f)²."""
    return float(np.square((1 - signs * scores).clip(min=0)).mean())


def left_out_scores(gram: Array, signs: Array) -> list[Array]:
    """For each of CHOICES_OF_C, every image's f by the machine that was fitted without it.

    That machine has the squared loss, and is the SVM while every image is inside the margin. With
    A = (K + 1 + I/2C)⁻¹, f = tᵢ − (At)ᵢ / Aᵢᵢ.
    """
    values, vectors = np.linalg.eigh(gram + 1.0)
    turned, squares = vectors.T @ signs, np.square(vectors)
    inverses = (1 / (values[:, None] + 1 / (2 * C)) for C in CHOICES_OF_C)
    return [signs - vectors @ (inverse * turned) / (squares @ inverse) for inverse in inverses]


def choosing_C(features: Array, y: Array) -> Steps[float]:
    """The C with the least leave-one-out loss on these images, whose features are packed."""
    gram, signs = np.zeros((len(y), len(y))), signs_of(y, np.unique(y))
    for some in blocks(features.shape[1], gram.size, 64 * _CELLS):
        part = unpacked(features[:, some])
        gram += part @ part.T
        yield None
    losses = [squared_hinge(scores, signs) for scores in left_out_scores(gram, signs)]
    return CHOICES_OF_C[np.argmin(losses)]


class Head:
    """A linear SVM of each class against the rest, by dual coordinate descent (Hsieh et al., 2008).

    Each minimises ½‖w‖² + ½b² + C Σ max(0, 1 − t·f)², with t = ±1, as scikit-learn's LinearSVC.
    Its α have no upper bound, so they are a sound start for any other C, or for more images.
    """

    def __init__(self, features: Array, y: Array, C: float, seed: int) -> None:
        """`features` are packed, and a row is read only once `measuring` has been given it.

        Those beyond the images' own are room for changed copies of the images.
        """
        self.labels, self._features, self.C = np.unique(y), features, C
        self._count = self.filled = len(y)  # the rows of images, and those with the copies
        self.sources = np.arange(len(features)) % len(y)  # the image that each row comes from
        self._signs = signs_of(y[self.sources], self.labels)
        self._random = np.random.default_rng(seed)
        self.alphas = np.zeros(self._signs.shape)
        self.weights = np.zeros((len(self.labels), features.shape[1]))
        self.biases = np.zeros(len(self.labels))  # f = ⟨w, φ⟩ − b
        self._working = np.zeros(self._signs.shape, dtype=bool)

    def change_C(self, C: float) -> None:
        for part in self.alphas, self.weights, self.biases:
            part *= min(1, C / self.C)
        self.C = C

    @property
    def objective(self) -> float:
        """The dual, as a value to lower."""
        norms = np.square(self.weights).sum() + np.square(self.biases).sum()
        return float(norms / 2 + (self.alphas * (self.alphas / (4 * self.C) - 1)).sum())

    def scores(self, features: Array) -> Array:
        """f of packed rows, as (rows, labels)."""
        return unpacked(features) @ self.weights.T.astype(np.float32) - self.biases

    def supporting(self) -> Array:
        """(images, labels): whether the image, or a copy of it, has α > 0."""
        found, (rows, labels) = np.zeros_like(self._working[: self._count]), self.alphas.nonzero()
        found[self.sources[rows], labels] = True
        return found

    def near_margin(self) -> Array:
        """The images that are inside a margin or near one, or that have a copy which is."""
        return np.unique(self.sources[self._working.any(axis=1)])

    def offer(self, features: Array, sources: Array) -> None:
        """Keep those copies that could become support vectors, in the rows of those that cannot."""
        signs = self._signs[sources]
        near = 1 - signs * self.scores(features) > -_NEAR
        free = self._count + np.flatnonzero(~self._working[self._count :].any(axis=1))
        kept = np.flatnonzero(near.any(axis=1))[: len(free)]
        rows = free[: len(kept)]
        self._features[rows], self.sources[rows] = features[kept], sources[kept]
        self._signs[rows], self._working[rows] = signs[kept], near[kept]
        self.filled = max(self.filled, 1 + rows.max(initial=0))

    def measuring(self, rows: Array, *, within: float = GAP) -> Steps[bool]:
        """Choose from these rows what to sweep over. True if they are solved."""
        (labels, width), gap, worst = self.weights.shape, 0.0, 0.0
        for some in blocks(len(rows), width * max(32, labels), 4 * _CELLS):
            part = rows[some]
            short = 1 - self._signs[part] * self.scores(self._features[part])
            alphas = self.alphas[part]
            pulls = short - alphas / (2 * self.C)
            gap += (self.C * short.clip(min=0) ** 2 - alphas * (short + pulls) / 2).sum()
            worst = max(worst, np.where(alphas > 0, np.abs(pulls), pulls).max())
            self._working[part] = (alphas > 0) | (short > -_NEAR)
            yield None
        return bool(gap <= within * -self.objective or worst <= TOL)

    def sweeping(self) -> Steps[None]:
        order = self._random.permutation(np.flatnonzero(self._working.any(axis=1)))
        for some in blocks(len(order), self.weights.size, _CELLS):
            _sweep(
                *(self._features, order[some], self._signs, self._working, 1 / (2 * self.C)),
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
    z = np.empty(features.shape[1])
    for i in order:
        row, curvature = features[i], 1 + softness
        for k in range(len(z)):
            z[k] = row[k] * _UNIT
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
