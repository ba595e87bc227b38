"""Which parts of an image matter to a model: cover each in turn, and see how the scores fall.

The method is that of Zeiler and Fergus (2014). It needs nothing of a model but its scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from PIL import Image

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Steps, finish
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.data.images.originals import as_original

_MOST_ASPECT = 3  # a longer image gets longer patches instead of more
_SAMPLE = 200  # images that the patch's colour is taken from


def usual_colour(data: ImageSet, among: Array) -> Array:
    """The median of each channel, as bytes: black for white digits, a grey for photographs."""
    pixels = data.X[data.sample(_SAMPLE, among if among.any() else None)]
    channels = pixels.reshape(len(pixels), data.shape[0], -1)
    return np.median(channels, axis=(0, 2)).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Occlusion:
    """The image is cut into cells. A patch covers 2 × 2 of them, and moves by one at a time.

    The original is covered, and then framed as any image is. So a model that reads originals
    meets the same patches as one that reads pixels.
    """

    original: Array  # (channels, rows, columns)
    framing: Framing
    colour: Array
    ys: Array  # the cells' edges, in the original's pixels
    xs: Array

    @classmethod
    def of(cls, image: Image.Image, framing: Framing, colour: Array, parts: int) -> Self:
        """A patch's side is 1/`parts` of the image's shorter side."""
        pixels = np.atleast_3d(np.asarray(image.convert("RGB") if len(colour) == 3 else image))
        sides = np.array(pixels.shape[:2])
        counts = np.round(2 * parts * np.minimum(sides / sides.min(), _MOST_ASPECT))
        ys, xs = (
            np.linspace(0, side, int(min(count, side)) + 1).round().astype(int)
            for side, count in zip(sides, counts, strict=True)
        )
        return cls(pixels.transpose(2, 0, 1), framing, colour, ys, xs)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys) - 1, len(self.xs) - 1

    @property
    def patches(self) -> list[tuple[slice, slice]]:
        """In cells. Those that tile the image come first, so that a coarse map is soon whole."""
        starts = product(*(range(max(1, count - 1)) for count in self.shape))
        ordered = sorted(starts, key=lambda start: (start[0] % 2 + start[1] % 2 > 0, start))
        rows, columns = self.shape
        return [(slice(i, min(i + 2, rows)), slice(j, min(j + 2, columns))) for i, j in ordered]

    def covered(self, patches: list[tuple[slice, slice]]) -> ImageBatch:
        originals = []
        for down, across in patches:
            pixels = self.original.copy()
            rows = slice(self.ys[down.start], self.ys[down.stop])
            columns = slice(self.xs[across.start], self.xs[across.stop])
            pixels[:, rows, columns] = self.colour[:, None, None]
            originals.append(as_original(pixels))
        return finish(self.framing.of_originals(originals, [""] * len(originals)))

    def fill(self, falls: Array, score: Callable[[ImageBatch], Array], at_once: int) -> Steps[None]:
        """falls[k, i, j] = the mean of scoreₖ(image) − scoreₖ(covered), over the patches on i, j.

        `score` gives (scores, images). `falls` is (scores, *shape), and is filled as work goes on.
        """
        patches, sums, counts = self.patches, np.zeros(falls.shape), np.zeros(self.shape)
        whole = score(self.covered([(slice(0, 0), slice(0, 0))]))
        for some in blocks(len(patches), 1, at_once):
            found = whole - score(self.covered(patches[some]))
            for (down, across), fall in zip(patches[some], found.T, strict=True):
                sums[:, down, across] += fall[:, None, None]
                counts[down, across] += 1
            np.divide(sums, counts, out=falls, where=counts > 0)
            yield some.stop / len(patches)
