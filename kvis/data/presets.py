"""Generated sets of points in the plane or on a line, all centred and about four units wide."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from kvis.core.arrays import Array
from kvis.core.settings import Choice, Number, Settings, setting
from kvis.data.dataset import Dataset

SEEDS = Number(0, 2**31 - 1, whole=True)


def _on_circle(angle: Array) -> Array:
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _moons(y: Array, noise: float, random: Generator) -> Array:
    arc = _on_circle(-random.uniform(0, np.pi, len(y))) - (0.5, -0.25)
    return np.where(y[:, None] == 0, arc, -arc) + random.normal(0, noise, arc.shape)


def _circles(y: Array, noise: float, random: Generator) -> Array:
    ring = _on_circle(random.uniform(0, 2 * np.pi, len(y))) * np.where(y, 0.6, 1.5)[:, None]
    return ring + random.normal(0, noise, ring.shape)


def _xor(y: Array, noise: float, random: Generator) -> Array:
    side = random.choice([-1, 1], len(y))
    signs = np.column_stack([side, np.where(y, -side, side)])
    return signs * random.uniform(0.2, 1.7, signs.shape) + random.normal(0, noise, signs.shape)


def _spirals(y: Array, noise: float, random: Generator) -> Array:
    reach = np.sqrt(random.uniform(0.01, 1, len(y)))  # the root spreads points evenly along the arm
    arm = _on_circle(np.pi * (3 * reach + y)) * 2 * reach[:, None]
    return arm + random.normal(0, noise / 2, arm.shape)


def _blobs(y: Array, noise: float, random: Generator) -> Array:
    centres = np.outer(2 * y - 1, (0.8, 0.6))
    return centres + random.normal(0, 0.25 + 1.5 * noise, centres.shape)


def _checkerboard(y: Array, noise: float, random: Generator) -> Array:
    column = random.integers(0, 4, len(y))
    row = 2 * random.integers(0, 2, len(y)) + (column + y) % 2
    places = np.column_stack([column, row]) - 2 + random.uniform(0.08, 0.92, (len(y), 2))
    return places + random.normal(0, noise / 3, places.shape)


def _separable(y: Array, noise: float, random: Generator) -> Array:
    # Noise only pushes points away from the gap, so a line always separates them.
    away = 0.25 + random.uniform(0, 0.8, len(y)) + np.abs(random.normal(0, 2 * noise, len(y)))
    along = random.uniform(-1.5, 1.5, len(y))
    return np.outer((2 * y - 1) * away, (0.6, 0.8)) + np.outer(along, (0.8, -0.6))


def _pinwheel(y: Array, noise: float, random: Generator) -> Array:
    reach = np.sqrt(random.uniform(0.03, 1, len(y)))
    arm = _on_circle(2 * np.pi * y / 3 + 2.2 * reach) * 1.8 * reach[:, None]
    return arm + random.normal(0, noise, arm.shape)


def _line(y: Array, noise: float, random: Generator) -> Array:
    away = np.where(y, random.uniform(0, 0.8, len(y)), random.uniform(1.15, 2, len(y)))
    return away * random.choice([-1, 1], len(y)) + 0.2 + random.normal(0, noise / 3, len(y))


@dataclass(frozen=True)
class Preset:
    title: str
    place: Callable[[Array, float, Generator], Array]  # (labels, noise, generator) → X
    classes: tuple[str, ...] = ("A", "B")
    features: tuple[str, ...] = ("x₁", "x₂")


PRESETS = {
    "moons": Preset("Two moons", _moons),
    "circles": Preset("Circles", _circles),
    "xor": Preset("XOR", _xor),
    "spirals": Preset("Spirals", _spirals),
    "blobs": Preset("Blobs", _blobs),
    "checkerboard": Preset("Checkerboard", _checkerboard),
    "separable": Preset("Linearly separable", _separable),
    "three-classes": Preset("Three classes", _pinwheel, ("A", "B", "C")),
    "line": Preset("Points on a line", _line, features=("x",)),
}


@dataclass(frozen=True)
class Recipe(Settings):
    """Which preset to generate, and how."""

    preset: str = setting(
        "moons",
        Choice({name: preset.title for name, preset in PRESETS.items()}),
        "Preset",
        "The shape of the generated points.",
    )
    count: int = setting(
        200,
        Number(2, 50_000, slider=(10, 5000), log=True, whole=True),
        "Points",
        "How many points the preset has.",
    )
    noise: float = setting(
        0.15, Number(0, 10, slider=(0, 0.6)), "Noise", "How far points stray from the shape."
    )
    seed: int = setting(0, SEEDS, "Seed", "The same seed always gives the same points.")

    def generate(self) -> Dataset:
        preset = PRESETS[self.preset]
        y = np.arange(self.count) % len(preset.classes)
        X = preset.place(y, self.noise, np.random.default_rng(self.seed))
        return Dataset.of(X, y, preset.classes, preset.features, source=self.preset, seed=self.seed)
