"""Generated images of shapes, which differ in place, size, angle, brightness and noise."""

import numpy as np
from PIL import Image, ImageDraw

from kvis.core.arrays import Array
from kvis.core.steps import Steps

SIDE = 28
_COUNT = 2400
_FINER = 4  # drawn this many times larger, for smooth edges


def _ring(radii: list[float]) -> Array:
    """A polygon with corners at these radii and equal angles, as complex numbers."""
    return np.array(radii) * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii))


def _cross() -> Array:
    arm = np.array([1 - 0.25j, 1 + 0.25j, 0.25 + 0.25j])
    return np.concatenate([arm * 1j**turn for turn in range(4)])


def _moon() -> Array:
    half = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 16))
    return np.concatenate([half, (0.3 * half.real + 1j * half.imag)[::-1]]) - 0.4


OUTLINES = {
    "circle": _ring([0.85] * 32),
    "cross": _cross(),
    "moon": _moon(),
    "square": _ring([1] * 4),
    "star": _ring([1.1, 0.45] * 5),
    "triangle": _ring([1.1] * 3),
}


def draw_shapes(seed: int) -> Steps[tuple[Array, Array]]:
    """Pixels of shape (n, 1, SIDE, SIDE), and labels (n,), which cycle through OUTLINES."""
    random, outlines = np.random.default_rng(seed), list(OUTLINES.values())
    pixels, y = np.empty((_COUNT, 1, SIDE, SIDE), np.uint8), np.arange(_COUNT) % len(outlines)
    for row, label in enumerate(y):
        if row % 100 == 0:
            yield row / _COUNT
        radius = random.uniform(7, 11)
        centre = complex(*(SIDE / 2 + random.uniform(-1, 1, 2) * (SIDE / 2 - radius - 1.5)))
        turn = np.exp(2j * np.pi * random.random())
        corners = _FINER * (centre + radius * outlines[label] * turn)
        image = Image.new("L", (SIDE * _FINER, SIDE * _FINER))
        ImageDraw.Draw(image).polygon([(z.real, z.imag) for z in corners], fill=255)
        cover = np.asarray(image.reduce(_FINER)) / 255
        background, ink = random.uniform(0, 50), random.uniform(150, 255)
        noise = random.normal(0, 8, cover.shape)
        pixels[row] = (background + (ink - background) * cover + noise).clip(0, 255)
    return pixels, y
