"""How an image of any size and mode becomes the square of pixels that a model takes."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from kvis.core.arrays import Array, blocks
from kvis.core.kinds import Choice, Number
from kvis.core.settings import Settings, setting
from kvis.core.steps import Steps
from kvis.data.images.originals import SHORT_SIDE, as_original, original_of
from kvis.data.images.stills import Shape, Stills
from kvis.data.limits import check_pixels

_SMALLEST, _LARGEST_NATIVE = 4, 64
_RESAMPLING = Image.Resampling.BICUBIC


@dataclass(frozen=True)
class Framing(Settings):
    size: int = setting(
        32,
        Number(_SMALLEST, SHORT_SIDE, slider=(8, 128), whole=True),
        "Size",
        "The side, in pixels, of the square that each image is brought to.",
    )
    fit: str = setting(
        "crop",
        Choice({"crop": "Crop", "pad": "Pad"}),
        "Fit",
        "Crop keeps the middle square; pad keeps the whole image, on the colour of its border.",
    )
    colour: str = setting(
        "colour",
        Choice({"grey": "Grey", "colour": "Colour"}),
        "Colour",
        "One value for each pixel, or its red, green and blue.",
    )

    @classmethod
    def suiting(cls, sizes: Collection[tuple[int, int]], *, grey: bool) -> Self:
        """Small images of one size keep all their pixels."""
        colour, side = "grey" if grey else "colour", max(map(max, sizes), default=0)
        if len(sizes) != 1 or side > _LARGEST_NATIVE:
            return cls(colour=colour)
        return cls(max(_SMALLEST, side), "crop" if (side, side) in sizes else "pad", colour)

    @property
    def shape(self) -> Shape:
        return 1 if self.colour == "grey" else 3, self.size, self.size

    def stills(self, images: Sequence[Image.Image], names: Sequence[str] | None = None) -> Stills:
        """The same pixels as if each had been read from a file."""
        originals = [original_of(image) for image in images]
        return self.of_originals(originals, [""] * len(images) if names is None else names)

    def of_originals(self, originals: Sequence[bytes], names: Sequence[str]) -> Stills:
        pixels = np.empty((len(originals), np.prod(self.shape)), np.uint8)
        for row, original in enumerate(originals):
            pixels[row] = self._pixels(Image.open(io.BytesIO(original)))
        return Stills(self.shape, pixels, np.array(names, object), np.array(originals, object))

    def applied(self, stills: Stills) -> Steps[Stills]:
        """Pixels that have no original become one, so that framing them again loses nothing."""
        if stills.shape == self.shape and not any(stills.originals):
            return stills
        width = int(np.prod(self.shape))
        check_pixels(len(stills), width)
        pixels, originals = np.empty((len(stills), width), np.uint8), stills.originals.copy()
        for row in np.flatnonzero([not original for original in originals]):
            originals[row] = as_original(stills.pixels[row].reshape(stills.shape))
        for rows in blocks(len(stills), 1, cells=32):
            yield rows.start / len(stills)
            pixels[rows] = self.of_originals(list(originals[rows]), ()).pixels
        return Stills(self.shape, pixels, stills.names, originals)

    def _pixels(self, image: Image.Image) -> Array:
        image = image.convert("L" if self.colour == "grey" else "RGB")
        square = self.size, self.size
        if self.fit == "crop" or image.width == image.height:
            image = ImageOps.fit(image, square, _RESAMPLING)
        else:
            width, height = (max(1, round(n * self.size / max(image.size))) for n in image.size)
            whole = image.resize((width, height), _RESAMPLING)
            image = Image.new(image.mode, square, _border_colour(whole))
            image.paste(whole, ((self.size - width) // 2, (self.size - height) // 2))
        return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1).ravel()


def _border_colour(image: Image.Image) -> tuple[int, ...]:
    pixels = np.atleast_3d(np.asarray(image))
    border = np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return tuple(np.median(border, axis=0).astype(int).tolist())
