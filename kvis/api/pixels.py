"""A program's images, in whichever form, as those that a model takes."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.originals import Unreadable, original_of, read_original


def batch_of(X: Any, framing: Framing) -> ImageBatch:
    if isinstance(X, str | PathLike | Image.Image):
        raise KvisError("X is a list of images, even if there is only one.")
    items = X if isinstance(X, np.ndarray) else list(getattr(X, "values", X))
    if (
        len(items)
        and isinstance(items[0], np.ndarray | list)
        and len(set(map(np.shape, items))) == 1
    ):
        pixels = _channels_first(np.asarray(items), framing)
        if pixels.shape[1:] == framing.shape:
            return ImageBatch.of(pixels)
    originals = [_original(item, framing) for item in items]
    return finish(framing.of_originals(originals, [""] * len(originals)))


def _original(item: Any, framing: Framing) -> bytes:
    if isinstance(item, Image.Image):
        return original_of(item)
    if not isinstance(item, str | PathLike):
        pixels = _channels_first(np.asarray(item)[None], framing)[0].transpose(1, 2, 0)
        return original_of(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
    try:
        return read_original(Path(item))
    except Unreadable as reason:
        raise KvisError(f"{item} cannot be used: {reason}.") from None


def _channels_first(values: Array, framing: Framing) -> Array:
    if (
        values.dtype.kind not in "iuf"
        or not ((values >= 0) & (values <= 255)).all()
        or (values % 1).any()
    ):
        raise KvisError("Pixels must be whole numbers from 0 to 255.")
    pixels, each = values.astype(np.uint8), values.shape[1:]
    if each in (framing.shape, (np.prod(framing.shape),)):
        return pixels.reshape(-1, *framing.shape)
    if len(each) == 2 and all(each):
        return pixels[:, None]
    if len(each) == 3 and all(each) and each[2] in (1, 3, 4):
        return pixels.transpose(0, 3, 1, 2)
    raise KvisError(
        f"An image in X has the shape {each}, and needs (rows, columns), (rows, columns, 3) "
        f"or {np.prod(framing.shape):,} pixels in a row."
    )
