"""An array of images from a program, as 8-bit pictures to show, and the way back to its values.

A user's model takes images in the layout, the type and the normalisation that it was trained on.
kvis keeps square pictures of bytes. So each picture leads back to the very image that it was made
from, and any other picture, such as a sketch, is brought to the same layout and range.
"""

import math
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import count
from typing import Any, Self

import numpy as np
from PIL import Image

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.data.images.arrays import channels_first
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.originals import SHORT_SIDE
from kvis.data.limits import MOST_IMAGES, MOST_PIXEL_MEGABYTES, check_limit

Box = tuple[float, float, float, float]  # left, top, width and height


@dataclass(frozen=True, eq=False)
class GivenImages:
    values: Array = field(repr=False)  # as given: N×H×W, N×C×H×W or N×H×W×C
    framing: Framing
    black: Array  # (channels, 1, 1): the value that is drawn as 0
    white: Array  # and as 255
    pixels: Array = field(repr=False)  # as `ImageBatch.pixels`
    rows: dict[bytes, int] = field(repr=False)  # of `values`, by the digest of their picture

    @classmethod
    def of(cls, values: Array) -> Self:
        """Takes an array for whose shape `image_axes` finds axes."""
        check_limit("X", len(values), MOST_IMAGES, "images")
        values = np.array(values, order="C")  # the program may change its own later
        planes = channels_first(values)
        total, channels, *sides = planes.shape
        room = math.isqrt(MOST_PIXEL_MEGABYTES * 10**6 // (total * channels))
        side, colour = min(max(sides), SHORT_SIDE, room), "grey" if channels == 1 else "colour"
        framing = Framing(side, "crop" if sides[0] == sides[1] else "pad", colour)
        pixels = np.zeros((total, channels * side * side), np.uint8)
        given = cls(values, framing, *_black_and_white(planes), pixels, {})
        for some in blocks(total, planes[0].size):
            shares = (planes[some] - given.black) / (given.white - given.black)
            inside = pixels[some].reshape(-1, *framing.shape)[given._inside]
            inside[:] = np.rint(255 * _resized(shares, inside.shape[2:]).clip(0, 1))
        for row in range(total):
            given._register(row)
        return given

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, and scikit-learn's `clone` would copy it for every fit

    def _register(self, row: int) -> None:
        """Two images that round to one picture are told apart by the lowest bits of its pixels."""
        picture = self.pixels[row]
        for attempt in count():
            other = self.rows.setdefault(_digest(picture), row)
            if np.array_equal(self.values[other], self.values[row]):
                return
            picture[:32] ^= np.unpackbits(np.array([row + attempt], ">u4").view(np.uint8))

    @property
    def _inside(self) -> tuple[slice, ...]:
        """The part of the square pictures that an oblong image fills."""
        sides, side = channels_first(self.values).shape[2:], self.framing.size
        sizes = (max(1, round(own * side / max(sides))) for own in sides)
        return slice(None), slice(None), *(slice((side - n) // 2, (side + n) // 2) for n in sizes)

    def on_picture(self, box: Box, sides: tuple[int, ...], *, is_resized: bool) -> Box:
        """From an image that was resized to these rows and columns, or padded or cropped evenly."""
        inside = np.array([part.stop - part.start for part in self._inside[2:]])
        scale = inside / (sides if is_resized else channels_first(self.values).shape[2:])
        middle = np.array([part.start for part in self._inside[2:]]) + inside / 2
        top, left = (middle + (box[1::-1] - np.divide(sides, 2)) * scale).tolist()
        return left, top, *(box[2:] * scale[::-1]).tolist()

    @property
    def batch(self) -> ImageBatch:
        """Each image is named after its place in the array, such as X[17]."""
        names = np.array([f"X[{row}]" for row in range(len(self.pixels))], object)
        return replace(ImageBatch.of(self.pixels.reshape(-1, *self.framing.shape)), names=names)

    def values_of(self, pixels: Array) -> Array:
        """The images behind rows of pixels from 0 to 255, which need not be whole numbers.

        They are in the array's layout and range. They are floats, whatever type it has.
        """
        kind = np.result_type(self.values, np.float32)
        result = np.empty((len(pixels), *self.values.shape[1:]), kind)
        whole = pixels.clip(0, 255).astype(np.uint8, order="C")
        found = np.array([self.rows.get(_digest(picture), -1) for picture in whole], int)
        is_given = (found >= 0) & (whole == pixels).all(axis=1)
        result[is_given] = self.values[found[is_given]]
        if not is_given.all():
            planes = channels_first(result)
            inside = pixels[~is_given].reshape(-1, *self.framing.shape)[self._inside]
            shares = _resized(inside / 255, planes.shape[2:])
            planes[~is_given] = self.black + shares * (self.white - self.black)
        return result

    def in_own_type(self, pixels: Array) -> Array:
        """As `values_of`, but as whole numbers if the array holds those and they all are."""
        values = self.values_of(pixels)
        with np.errstate(invalid="ignore"):
            own = values.astype(self.values.dtype)
        return own if np.array_equal(own, values) else values.astype(float)


def _digest(picture: Array) -> bytes:
    """Unlike `hash`, it is the same in joblib's other processes."""
    return blake2b(picture.data, digest_size=16).digest()


def _black_and_white(planes: Array) -> tuple[Array, Array]:
    """A usual range, if the values fill half of it. Otherwise their own lowest and highest.

    Normalising by a mean and a deviation for each channel gives each a range of its own.
    """
    lows, highs = (ends(axis=(0, 2, 3)).astype(float) for ends in (planes.min, planes.max))
    low, high = lows.min(), highs.max()
    if not np.isfinite([low, high]).all():
        raise KvisError("The images of X hold NaN or infinity.")
    usual = (0, 1), (-1, 1), (0, 255), (0, 65535)
    fitting = [(a, b) for a, b in usual if a <= low and high <= b and 2 * (high - low) > b - a]
    if fitting or low >= 0:
        lows[:], highs[:] = fitting[0] if fitting else (low, high)
    return lows[:, None, None], np.where(highs > lows, highs, lows + 1)[:, None, None]


def _resized(planes: Array, sides: tuple[int, ...]) -> Array:
    if planes.shape[2:] == sides:
        return planes
    flat = planes.reshape(-1, *planes.shape[2:]).astype(np.float32)
    size, resampling = (sides[1], sides[0]), Image.Resampling.BILINEAR
    resized = [np.asarray(Image.fromarray(plane).resize(size, resampling)) for plane in flat]
    return np.reshape(resized, (*planes.shape[:2], *sides))
