"""Some images of one size, without labels."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from PIL import Image

from kvis.core.arrays import Array, SavedArrays, require
from kvis.data.images.originals import opened
from kvis.data.limits import check_pixels

Shape = tuple[int, int, int]  # channels, rows and columns


@dataclass(frozen=True, eq=False)
class ImageBatch:
    shape: Shape
    pixels: Array  # (n, channels · rows · columns), uint8
    names: Array  # (n,) of str: each file's name, or ""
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
        originals = [
            content[start:end].tobytes() for start, end in pairwise(np.cumsum([0, *sizes]))
        ]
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
        """The image before it was cropped and resized, if that was kept; otherwise its pixels."""
        if self.originals[row]:
            return opened(self.originals[row])
        pixels = self.pixels[row].reshape(self.shape).transpose(1, 2, 0)
        return Image.fromarray(pixels[..., 0] if self.shape[0] == 1 else pixels)
