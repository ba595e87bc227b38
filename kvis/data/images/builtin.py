"""The built-in sets of images: digits, generated shapes, and the published sets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import Steps, within
from kvis.data.images import published
from kvis.data.images.batch import ImageBatch
from kvis.data.images.downloads import fetch
from kvis.data.images.framing import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.images.packed import read_packed
from kvis.data.images.shapes import OUTLINES, draw_shapes
from kvis.data.imported import Imported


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


def downloadable(source: published.Published) -> BuiltIn:
    return BuiltIn(source.title, True, partial(_downloaded, source))


def _digits(name: str, seed: int) -> Steps[ImageSet]:
    from sklearn.datasets import load_digits

    yield None
    digits = load_digits()
    pixels = np.rint(digits.images[:, None] * (255 / 16)).astype(np.uint8)
    return _grey(pixels, digits.target, tuple("0123456789"), name, seed)


def _shapes(name: str, seed: int) -> Steps[ImageSet]:
    pixels, y = yield from draw_shapes(seed)
    return _grey(pixels, y, tuple(OUTLINES), name, seed)


def _grey(pixels: Array, y: Array, classes: tuple[str, ...], name: str, seed: int) -> ImageSet:
    framing = Framing(pixels.shape[-1], colour="grey")
    return ImageSet.of_batch(ImageBatch.of(pixels), y, classes, framing, name, seed)


def _downloaded(source: published.Published, name: str, seed: int) -> Steps[ImageSet]:
    folder = yield from within(fetch(source), 0, 0.9)
    return (yield from within(read_packed(folder, None, seed, name=name), 0.9, 1))


BUILT_IN = {
    "digits": BuiltIn("Digits, 8 × 8", False, _digits),
    "shapes": BuiltIn("Shapes", False, _shapes),
} | {source.name: downloadable(source) for source in published.SETS}
