"""A batch of images of one size, and how any image is cropped or padded and resized to it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.settings import Choice, Number, Settings, setting
from kvis.core.steps import Steps, finish
from kvis.data.images.originals import SHORT_SIDE, as_original, opened, original_of
from kvis.data.limits import MOST_PIXEL_MEGABYTES, check_pixels

Shape = tuple[int, int, int]  # channels, rows and columns
_SMALLEST, _USUAL, _LARGE = 4, 32, 64  # sides, in pixels
_FEW = 500  # a set of at most this many images trains quickly even at the large size
_RESAMPLING = Image.Resampling.BICUBIC


@dataclass(frozen=True, eq=False)
class ImageBatch:
    shape: Shape
    pixels: Array  # (n, channels · rows · columns), uint8
    names: Array  # (n,) of str: each file's path within its folder, or ""
    originals: Array  # (n,) of bytes: each image's kept copy (see originals.py), or b""

    @classmethod
    def of(cls, pixels: Array) -> Self:
        """From an array of shape (n, channels, rows, columns)."""
        count, channels, rows, columns = pixels.shape
        flat = pixels.reshape(count, channels * rows * columns)
        names, originals = np.full(count, "", object), np.full(count, b"", object)
        return cls((channels, rows, columns), flat, names, originals)

    @classmethod
    def restored(cls, stored: SavedArrays, names: tuple[str, ...], shape: Shape) -> Self:
        """The inverse of `saved`."""
        pixels = stored.take("X", np.uint8, len(names), int(np.prod(shape)))
        check_pixels(*pixels.shape)
        content = stored.take("originals", np.uint8, None)
        sizes = stored.take("original_sizes", int, len(names)).tolist()
        require(min(sizes, default=0) >= 0 and sum(sizes) == len(content), "the originals")
        originals = [content[a:b].tobytes() for a, b in pairwise(np.cumsum([0, *sizes]))]
        return cls(shape, pixels, np.array(names, object), np.array(originals, object))

    def saved(self, prefix: str) -> dict[str, Array]:
        """Its arrays in a project file, where the originals lie end to end."""
        return {
            prefix + "X": self.pixels,
            prefix + "originals": np.frombuffer(b"".join(self.originals), np.uint8),
            prefix + "original_sizes": np.array(list(map(len, self.originals)), np.int64),
        }

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.shape, *(column[rows] for column in self._columns))

    def joined(self, other: "ImageBatch") -> Self:
        pairs = zip(self._columns, other._columns, strict=True)
        return type(self)(self.shape, *map(np.concatenate, pairs))

    @property
    def _columns(self) -> tuple[Array, ...]:
        return self.pixels, self.names, self.originals

    def original(self, row: int) -> Image.Image:
        """The image before it was cropped and resized, if that was kept; otherwise its pixels."""
        if self.originals[row]:
            return opened(self.originals[row])
        pixels = self.pixels[row].reshape(self.shape).transpose(1, 2, 0)
        return Image.fromarray(pixels[..., 0] if self.shape[0] == 1 else pixels)


@dataclass(frozen=True)
class Framing(Settings):
    size: int = setting(
        _USUAL,
        Number(_SMALLEST, SHORT_SIDE, slider=(8, 128), whole=True),
        "Size",
        "The side, in pixels, of the square that each image is brought to.",
    )
    fit: str = setting(
        "crop",
        Choice({"crop": "Crop", "pad": "Pad"}),
        "Fit",
        "Crop keeps the middle square; pad keeps the whole image, on the colour of its border.",
        rare=True,
    )
    colour: str = setting(
        "colour",
        Choice({"grey": "Grey", "colour": "Colour"}),
        "Colour",
        "One value for each pixel, or its red, green and blue.",
        rare=True,
    )

    @classmethod
    def suiting(cls, sizes: Collection[tuple[int, int]], count: int, *, grey: bool) -> Self:
        """Small images of one size stay as they are if they fit in memory; others are reduced."""
        colour, side = "grey" if grey else "colour", max(map(max, sizes))
        most = math.isqrt(MOST_PIXEL_MEGABYTES * 10**6 // (count * (1 if grey else 3)))
        if len(sizes) == 1 and side <= min(_LARGE, most):
            return cls(max(_SMALLEST, side), "crop" if (side, side) in sizes else "pad", colour)
        large = count <= _FEW and min(map(min, sizes)) >= _LARGE
        return cls(min(most, _LARGE if large else _USUAL), colour=colour)

    def __str__(self) -> str:
        return f"{self.size} × {self.size}, {self.fit}, {self.colour}"

    @property
    def shape(self) -> Shape:
        return 1 if self.colour == "grey" else 3, self.size, self.size

    def batch(self, images: Sequence[Image.Image], names: Sequence[str] = ()) -> ImageBatch:
        """Pillow images, prepared exactly as images from files are."""
        originals = [original_of(image) for image in images]
        return finish(self.of_originals(originals, names or [""] * len(images)))

    def of_originals(self, originals: Sequence[bytes], names: Sequence[str]) -> Steps[ImageBatch]:
        check_pixels(len(originals), math.prod(self.shape))
        pixels = np.empty((len(originals), math.prod(self.shape)), np.uint8)
        for row, original in enumerate(originals):
            if row % 16 == 0:
                yield row / len(originals)
            pixels[row] = self._pixels(opened(original))
        return ImageBatch(self.shape, pixels, np.array(names, object), np.array(originals, object))

    def applied(self, batch: ImageBatch) -> Steps[ImageBatch]:
        """The batch resized. Images with no original keep their old pixels as one, for undoing."""
        if batch.shape == self.shape and not any(batch.originals):
            return batch
        originals = [
            original or as_original(pixels.reshape(batch.shape))
            for original, pixels in zip(batch.originals, batch.pixels, strict=True)
        ]
        return (yield from self.of_originals(originals, batch.names.tolist()))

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
