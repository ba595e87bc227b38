"""The exact lift: feature space seen along three orthonormal directions, one of which is w.

The height is f/‖w‖, the true distance to the learned plane. What is left at right angles to w has
the kernel k(s, t) − z(s)z(t), with z the height; its two principal components among a few
landmarks are the horizontal axes. All of it needs only inner products.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.models.contracts import FeatureSpace

LANDMARKS = 128
_NEGLIGIBLE = 1e-9  # of the landmarks' trace


@dataclass(frozen=True, eq=False)
class Projection:
    space: FeatureSpace
    landmarks: Array
    directions: Array  # (landmarks, 2 or 3): the axes other than f, as sums of lifted landmarks
    tilt: Array  # what each of those axes loses per unit of height
    centre: Array
    at_landmarks: Array  # (landmarks, 3): their own places
    share: float  # of the landmarks' variance that the three axes show
    least_eigenvalue: float  # of the landmarks' Gram matrix, if the kernel is indefinite

    @classmethod
    def of(
        cls,
        space: FeatureSpace,
        landmarks: Array,
        *,
        overview: bool = False,
        near: Array | None = None,
    ) -> Self:
        """An overview has three principal components, and no plane.

        `near` holds the landmarks' places in an earlier frame. The axes are then sought near
        those, which is quicker. They are still orthonormal, but may show a little less variance.
        """
        gram = space.inner(landmarks, landmarks)
        z = np.zeros(len(gram)) if overview or not space.norm else space.f(landmarks) / space.norm
        rest = gram - np.outer(z - z.mean(), z - z.mean())
        rest -= rest.mean(axis=0)
        rest -= rest.mean(axis=1)[:, None]
        near = near if space.definite else None
        values, vectors = np.linalg.eigh(rest) if near is None else _eigh_near(rest, near)
        values = np.where(values > _NEGLIGIBLE * np.abs(np.diag(gram)).sum(), values, 0)[::-1]
        total = values.sum() if near is None or not values.any() else np.trace(rest)

        count = 3 if overview else 2
        directions = np.zeros((len(gram), count))
        for axis in np.flatnonzero(values[:count]):
            vector = vectors[:, -1 - axis] - vectors[:, -1 - axis].mean()
            directions[:, axis] = vector / np.sqrt(values[axis])
        tilt = z @ directions
        places = gram @ directions - np.outer(z, tilt)
        centre = places.mean(axis=0)
        shown, whole = values[:count].sum() + len(z) * z.var(), total + len(z) * z.var()
        least = 0.0 if space.definite else float(np.linalg.eigvalsh(gram)[0])
        places = np.column_stack([places - centre, z])[:, :3]
        share = shown / whole if whole else 1
        return cls(space, landmarks, directions, tilt, centre, places, share, least)

    def __call__(self, X: Array, f: Array | None = None) -> Array:
        """Shape (len(X), 3). Where there is no ‖w‖ to divide by, the height is f itself.

        `f` saves computing it, if it is known at these points.
        """
        places = np.empty((3, len(X)))  # by coordinate, as NumPy is slow along short rows
        count = self.directions.shape[1]
        if self.space.sums and len(X):
            places[:count] = self.space.sums(self.landmarks, self.directions.T, X)
        else:
            for rows in blocks(len(X), len(self.landmarks)):
                own = self.space.inner(X[rows], self.landmarks) @ self.directions
                places[:count, rows] = own.T
        places[:count] -= self.centre[:, None]
        if count == 2:
            places[2] = (self.space.f(X) if f is None else f) / (self.space.norm or 1)
            places[:2] -= np.outer(self.tilt, places[2])
        return places.T

    def to_origin(self, level: float) -> Array:
        """What to add to places so that the origin, at the height −`level`, is at (0, 0, 0)."""
        return np.append(self.centre - level * self.tilt, level)

    def aligned(self, X: Array, targets: Array) -> Self:
        """Turned or mirrored so that X lands nearest the targets (orthogonal Procrustes).

        Eigenvectors flip and swap from one fit to the next; this undoes it.
        """
        count = self.directions.shape[1]
        wanted = np.zeros((len(X), count))
        wanted[:, : targets.shape[1]] = (targets - targets.mean(axis=0))[:, :count]
        places = self.at_landmarks if np.array_equal(X, self.landmarks) else self(X)
        left, _, right = np.linalg.svd(places[:, :count].T @ wanted)
        turn, at_landmarks = left @ right, self.at_landmarks.copy()
        at_landmarks[:, :count] = at_landmarks[:, :count] @ turn
        turned = {name: getattr(self, name) @ turn for name in ("directions", "tilt", "centre")}
        return replace(self, at_landmarks=at_landmarks, **turned)


def _eigh_near(matrix: Array, start: Array) -> tuple[Array, Array]:
    """The leading eigenpairs of A, as `eigh` orders them, by the Rayleigh–Ritz method.

    With Q an orthonormal basis of the columns of V, AV, A²V and A³V, they are those of QᵀAQ.
    """
    powers = [start]
    for _ in range(3):
        product = matrix @ powers[-1]
        powers.append(product / (np.abs(product).max() or 1))
    basis = np.linalg.qr(np.hstack(powers))[0]
    values, vectors = np.linalg.eigh(basis.T @ matrix @ basis)
    return values, basis @ vectors
