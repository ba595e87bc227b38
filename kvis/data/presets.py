"""Generated points on a line, in the plane or in space, all centred and about four units wide."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from kvis.core.arrays import Array
from kvis.core.settings import Choice, Number, Settings, setting
from kvis.data import solids
from kvis.data.dataset import Dataset, TaskName
from kvis.data.values import ValueSet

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


def _stripes(y: Array, noise: float, random: Generator) -> Array:
    """The second class is where sin(2π(0.6x₁ + 0.8x₂)/1.5) > 0."""
    places, wrong = np.empty((len(y), 2)), np.ones(len(y), dtype=bool)
    while wrong.any():
        places[wrong] = random.uniform(-2, 2, (wrong.sum(), 2))
        wrong = (np.sin(2 * np.pi * places @ (0.6, 0.8) / 1.5) > 0) != y
    return places + random.normal(0, noise / 5, places.shape)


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


def _along(y: Array, noise: float, random: Generator) -> Array:
    return random.uniform(-2, 2, (len(y), 1))


def _square(y: Array, noise: float, random: Generator) -> Array:
    return random.uniform(-1.8, 1.8, (len(y), 2))


def _sine(X: Array, noise: float, random: Generator) -> Array:
    return np.sin(2.2 * X[:, 0]) + random.normal(0, noise, len(X))


def _step(X: Array, noise: float, random: Generator) -> Array:
    return 0.8 * np.sign(X[:, 0]) + random.normal(0, noise, len(X))


def _growing_noise(X: Array, noise: float, random: Generator) -> Array:
    return 0.6 * np.sin(1.5 * X[:, 0]) + random.normal(0, noise, len(X)) * (X[:, 0] + 2.1)


def _outliers(X: Array, noise: float, random: Generator) -> Array:
    is_outlier = (np.arange(len(X)) % 10 == 3) & (X[:, 0] < 0.5)
    far = is_outlier * random.uniform(1.2, 2, len(X))
    return 0.45 * X[:, 0] + far + random.normal(0, noise, len(X))


def _saddle(X: Array, noise: float, random: Generator) -> Array:
    return 0.3 * (X[:, 0] ** 2 - X[:, 1] ** 2) + random.normal(0, noise / 2, len(X))


def _cloud(y: Array, noise: float, random: Generator) -> Array:
    """A bent cloud, and one point in twenty from anywhere."""
    along = random.normal(0, 0.7, len(y))
    cloud = np.column_stack([along, 0.45 * along**2 - 0.5]) + random.normal(
        0, 0.1 + noise, (len(y), 2)
    )
    is_stray = np.arange(len(y))[:, None] % 20 == 7
    return np.where(is_stray, random.uniform(-2, 2, cloud.shape), cloud)


@dataclass(frozen=True)
class Preset:
    title: str
    place: Callable[[Array, float, Generator], Array]  # (labels, noise, generator) → X
    classes: tuple[str, ...] = ("A", "B")
    features: tuple[str, ...] = ("x₁", "x₂")
    task: TaskName = "classify"
    value: Callable[[Array, float, Generator], Array] | None = None  # (X, noise, generator) → z


def _on_a_line(title: str, value: Callable[[Array, float, Generator], Array]) -> Preset:
    return Preset(title, _along, ("points",), ("x",), "regress", value)


_XYZ = "x₁", "x₂", "x₃"
PRESETS = {
    "moons": Preset("Two moons", _moons),
    "circles": Preset("Circles", _circles),
    "xor": Preset("XOR", _xor),
    "spirals": Preset("Spirals", _spirals),
    "blobs": Preset("Blobs", _blobs),
    "checkerboard": Preset("Checkerboard", _checkerboard),
    "separable": Preset("Linearly separable", _separable),
    "three-classes": Preset("Three classes", _pinwheel, ("A", "B", "C")),
    "stripes": Preset("Stripes", _stripes),
    "line": Preset("Points on a line", _line, features=("x",)),
    "sine": _on_a_line("Sine", _sine),
    "step": _on_a_line("Step", _step),
    "growing-noise": _on_a_line("Noise that grows", _growing_noise),
    "outliers": _on_a_line("Line with outliers", _outliers),
    "saddle": Preset("Saddle", _square, ("points",), task="regress", value=_saddle),
    "cloud": Preset("Cloud with strays", _cloud, ("points",), task="novelty"),
    "shell": Preset("Ball in a shell", solids.ball_in_shell, features=_XYZ),
    "rings": Preset("Linked rings", solids.linked_rings, features=_XYZ),
    "helices": Preset("Two helices", solids.helices, features=_XYZ),
    "swiss-roll": Preset("Swiss roll", solids.swiss_roll, features=_XYZ),
    "xor-3d": Preset("XOR in 3D", solids.parity, features=_XYZ),
    "four-blobs": Preset("Four blobs", solids.four_blobs, ("A", "B", "C", "D"), _XYZ),
    "peak": Preset("Peak in a cube", solids.cube, ("points",), _XYZ, "regress", solids.peak),
    "halo": Preset("Ring with strays", solids.ring_with_strays, ("points",), _XYZ, "novelty"),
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
        Number(2, 100_000, slider=(10, 5000), log=True, whole=True),
        "Points",
        "How many points the preset has.",
    )
    noise: float = setting(
        0.15, Number(0, 10, slider=(0, 0.6)), "Noise", "How far points stray from the shape."
    )
    seed: int = setting(0, SEEDS, "Seed", "The same seed always gives the same points.", rare=True)

    @classmethod
    def of(cls, preset: str) -> Self:
        """For the window. A curve shows best among fewer points, and a solid among more."""
        return cls(preset, count=(60, cls.count, 300)[len(PRESETS[preset].features) - 1])

    def generate(self) -> Dataset:
        preset = PRESETS[self.preset]
        y = np.arange(self.count) % len(preset.classes)
        random = np.random.default_rng(self.seed)
        X = preset.place(y, self.noise, random)
        data = Dataset.of(X, y, preset.classes, preset.features, source=self.preset, seed=self.seed)
        if preset.value is None:
            return data.with_task(preset.task)
        data = replace(data, schema=replace(data.schema, label="y"))
        return ValueSet.over(data, preset.value(X, self.noise, random))
