"""A set of images as JSON and named arrays, and back."""

from itertools import pairwise
from typing import Any

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.data.images.batch import ImageBatch
from kvis.data.images.framing import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.limits import check_pixels


def encode_images(data: ImageSet, arrays: dict[str, Array]) -> dict[str, Any]:
    for prefix, batch in (("data/", data.batch()), ("unsorted/", data.unsorted)):
        arrays[prefix + "X"] = batch.pixels
        arrays[prefix + "originals"] = np.frombuffer(b"".join(batch.originals), np.uint8)
        arrays[prefix + "original_sizes"] = np.array(list(map(len, batch.originals)), np.int64)
    arrays |= {f"data/{name}": getattr(data, name) for name in ("y", "ids")}
    arrays["data/lots"] = data.split_keys
    return {
        "framing": {key: value for key, _, value in data.framing.entries()},
        "names": data.names.tolist(),
        "unsorted_names": data.unsorted.names.tolist(),
    }


def decode_stills(stored: SavedArrays, names: tuple[str, ...], framing: Framing) -> ImageBatch:
    pixels = stored.take("X", np.uint8, len(names), int(np.prod(framing.shape)))
    check_pixels(*pixels.shape)
    content = stored.take("originals", np.uint8, None)
    sizes = stored.take("original_sizes", int, len(names)).tolist()
    require(min(sizes, default=0) >= 0 and sum(sizes) == len(content), "the originals")
    originals = [content[start:end].tobytes() for start, end in pairwise(np.cumsum([0, *sizes]))]
    return ImageBatch(framing.shape, pixels, np.array(names, object), np.array(originals, object))
