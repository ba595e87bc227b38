"""The built-in sets of images: digits, generated shapes, and the published sets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image, ImageDraw

from kvis.core.arrays import Array
from kvis.core.steps import Steps, within
from kvis.data.images import downloads
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.data.images.packed import read_packed
from kvis.data.imported import Imported

SIDE = 28  # pixels
_COUNT = 2400  # of the generated shapes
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


@dataclass(frozen=True)
class BuiltIn:
    title: str
    download: bool  # whether it is fetched into the cache the first time
    load: Callable[[str, int], Steps[ImageSet]]  # takes the set's name and a seed


# The undo history keeps every set that was opened, so opening one again reuses it to save memory.
_IN_USE: WeakValueDictionary[tuple[BuiltIn, int], ImageSet] = WeakValueDictionary()


def load_built_in(name: str, seed: int = 0) -> Steps[Imported]:
    yield None
    source = BUILT_IN[name]
    images = _IN_USE.get((source, seed))
    if images is None:
        images = _IN_USE[source, seed] = yield from source.load(name, seed)
    return Imported(images, ())


def downloadable(source: downloads.Published) -> BuiltIn:
    return BuiltIn(source.title, True, partial(_downloaded, source))


def _digits(name: str, seed: int) -> Steps[ImageSet]:
    from sklearn.datasets import load_digits

    yield None
    digits = load_digits()
    pixels = np.rint(digits.images[:, None] * (255 / 16)).astype(np.uint8)
    batch, framing = ImageBatch.of(pixels), Framing(8, colour="grey")
    return ImageSet.of_batch(batch, digits.target, "0123456789", framing, name, seed)


def _shapes(name: str, seed: int) -> Steps[ImageSet]:
    pixels, y = yield from draw_shapes(seed)
    framing = Framing(SIDE, colour="grey")
    return ImageSet.of_batch(ImageBatch.of(pixels), y, tuple(OUTLINES), framing, name, seed)


def _downloaded(source: downloads.Published, name: str, seed: int) -> Steps[ImageSet]:
    folder = yield from within(downloads.fetch(source), 0, 0.9)
    return (yield from within(read_packed(folder, None, seed, name=name), 0.9, 1))


BUILT_IN = {
    "digits": BuiltIn("Digits, 8 × 8", False, _digits),
    "shapes": BuiltIn("Shapes", False, _shapes),
} | {source.name: downloadable(source) for source in downloads.SETS}
