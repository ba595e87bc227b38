"""A set of images as JSON and named arrays, and back."""

from itertools import pairwise
from typing import Any

import numpy as np

from kvis.core.arrays import Array, Shelf, require
from kvis.data.images.framing import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.images.stills import Stills
from kvis.data.limits import check_pixels


def encode_images(data: ImageSet, arrays: dict[str, Array]) -> dict[str, Any]:
    for prefix, stills in (("data/", data.stills()), ("unsorted/", data.unsorted)):
        arrays[prefix + "X"] = stills.pixels
        arrays[prefix + "originals"] = np.frombuffer(b"".join(stills.originals), np.uint8)
        arrays[prefix + "original_sizes"] = np.array(list(map(len, stills.originals)), np.int64)
    arrays |= {f"data/{name}": getattr(data, name) for name in ("y", "ids", "lots")}
    return {
        "framing": {key: value for key, _, value in data.framing.entries()},
        "names": data.names.tolist(),
        "unsorted_names": data.unsorted.names.tolist(),
    }


def decode_stills(shelf: Shelf, names: tuple[str, ...], framing: Framing) -> Stills:
    pixels = shelf.take("X", np.uint8, len(names), int(np.prod(framing.shape)))
    check_pixels(*pixels.shape)
    content = shelf.take("originals", np.uint8, None)
    sizes = shelf.take("original_sizes", int, len(names)).tolist()
    require(min(sizes, default=0) >= 0 and sum(sizes) == len(content), "the originals")
    originals = [content[start:end].tobytes() for start, end in pairwise(np.cumsum([0, *sizes]))]
    return Stills(framing.shape, pixels, np.array(names, object), np.array(originals, object))
