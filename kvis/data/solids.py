"""The shapes of the presets in three dimensions. Each is centred and about four units wide."""

import numpy as np
from numpy.random import Generator

from kvis.core.arrays import Array


def _directions(count: int, random: Generator) -> Array:
    """Evenly over the unit sphere."""
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def ball_in_shell(y: Array, noise: float, random: Generator) -> Array:
    radii = np.where(y, 0.85 * random.random(len(y)) ** (1 / 3), 1.7)
    return _directions(len(y), random) * radii[:, None] + random.normal(0, noise, (len(y), 3))


def linked_rings(y: Array, noise: float, random: Generator) -> Array:
    """One ring lies level and the other stands upright. Each passes through the other's middle."""
    angle = random.uniform(0, 2 * np.pi, len(y))
    along, across = 1.3 * np.cos(angle) + 0.65 * (2 * y - 1), 1.3 * np.sin(angle)
    rings = np.column_stack([along, across * (1 - y), across * y])
    return rings + random.normal(0, noise, rings.shape)


def helices(y: Array, noise: float, random: Generator) -> Array:
    height = random.uniform(-1.8, 1.8, len(y))
    angle = 2.2 * height + np.pi * y
    strands = np.column_stack([1.2 * np.cos(angle), 1.2 * np.sin(angle), height])
    return strands + random.normal(0, noise, strands.shape)


def swiss_roll(y: Array, noise: float, random: Generator) -> Array:
    """A sheet that is rolled up. Its inner half is the second class."""
    share = (1 - y + random.uniform(0.03, 0.97, len(y))) / 2  # of its length, from the inside
    angle = 1.5 * np.pi * np.sqrt(1 + 8 * share)  # the root spreads points evenly along it
    depth = random.uniform(-0.8, 0.8, len(y))
    sheet = np.column_stack([0.15 * angle * np.cos(angle), depth, 0.15 * angle * np.sin(angle)])
    return sheet - (0.25, 0, 0.2) + random.normal(0, noise / 2, sheet.shape)


def parity(y: Array, noise: float, random: Generator) -> Array:
    """The second class is where x₁x₂x₃ < 0."""
    signs = random.choice([-1, 1], (len(y), 3))
    signs[:, 2] = signs[:, 0] * signs[:, 1] * (1 - 2 * y)
    return signs * random.uniform(0.3, 1.6, signs.shape) + random.normal(0, noise, signs.shape)


def four_blobs(y: Array, noise: float, random: Generator) -> Array:
    """At the corners of a tetrahedron."""
    centres = 0.85 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])[y]
    return centres + random.normal(0, 0.2 + noise, centres.shape)


def cube(y: Array, noise: float, random: Generator) -> Array:
    return random.uniform(-1.8, 1.8, (len(y), 3))


def peak(X: Array, noise: float, random: Generator) -> Array:
    """Values that fall with the distance from the middle."""
    return 2 * np.exp(-(X**2).sum(axis=1) / 3) - 0.8 + random.normal(0, noise / 3, len(X))


def ring_with_strays(y: Array, noise: float, random: Generator) -> Array:
    """A tilted ring, and one point in twenty from anywhere."""
    angle = random.uniform(0, 2 * np.pi, len(y))
    ring = 1.4 * np.column_stack([np.cos(angle), 0.8 * np.sin(angle), 0.6 * np.sin(angle)])
    ring += random.normal(0, 0.03 + noise, ring.shape)
    return np.where(np.arange(len(y))[:, None] % 20 == 7, cube(y, noise, random), ring)
