"""Some images of one size, without labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from kvis.core.arrays import Array
from kvis.data.images.originals import opened

Shape = tuple[int, int, int]  # channels, rows and columns


@dataclass(frozen=True, eq=False)
class ImageBatch:
    shape: Shape
    pixels: Array  # (n, channels · rows · columns), uint8
    names: Array  # (n,) objects: a file's name, or an empty text
    originals: Array  # (n,) objects: an image file's bytes, or none if the pixels are all there is

    @classmethod
    def of(cls, pixels: Array) -> Self:
        """From an array of shape (n, channels, rows, columns)."""
        count, channels, rows, columns = pixels.shape
        flat = pixels.reshape(count, channels * rows * columns)
        names, originals = np.full(count, "", object), np.full(count, b"", object)
        return cls((channels, rows, columns), flat, names, originals)

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, rows: Array | slice) -> Self:
        return replace(
            self, pixels=self.pixels[rows], names=self.names[rows], originals=self.originals[rows]
        )

    def joined(self, other: "ImageBatch") -> Self:
        return replace(
            self,
            pixels=np.concatenate([self.pixels, other.pixels]),
            names=np.concatenate([self.names, other.names]),
            originals=np.concatenate([self.originals, other.originals]),
        )

    def original(self, row: int) -> Image.Image:
        """Upright and opaque, whatever the size of the pixels."""
        if self.originals[row]:
            return opened(self.originals[row])
        pixels = self.pixels[row].reshape(self.shape).transpose(1, 2, 0)
        return Image.fromarray(pixels[..., 0] if self.shape[0] == 1 else pixels)
