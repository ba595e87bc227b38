"""An author's picture, as a lesson keeps it: upright, no larger than a screen, without metadata."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from kvis.core.errors import KvisError
from kvis.data.images.originals import presentable
from kvis.data.limits import MOST_MEGAPIXELS

LONG_SIDE = 2400

_FAULTS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
FORMATS = "PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"


def read_picture(path: Path) -> bytes:
    try:
        with Image.open(path, formats=FORMATS) as file:
            if file.width * file.height > MOST_MEGAPIXELS * 1e6:
                raise KvisError(f"{path.name} has more than {MOST_MEGAPIXELS} megapixels.")
            is_photo, image = file.format in ("JPEG", "MPO"), presentable(file)
    except KvisError:
        raise
    except _FAULTS:
        kinds = "PNG, JPEG, WebP, GIF, BMP or TIFF"
        raise KvisError(f"{path.name} cannot be read as a {kinds} picture.") from None
    image.thumbnail((LONG_SIDE, LONG_SIDE), Image.Resampling.LANCZOS)
    bare, content = Image.fromarray(np.asarray(image.convert("RGB"))), io.BytesIO()
    bare.save(content, "JPEG" if is_photo else "PNG", quality=92)
    return content.getvalue()


def opened(picture: bytes) -> Image.Image:
    """Decode a lesson's picture. The file may be from anyone, so it is checked."""
    with suppress(*_FAULTS):
        image = Image.open(io.BytesIO(picture), formats=("PNG", "JPEG"))
        if max(image.size) <= LONG_SIDE:
            return image.convert("RGB")
    raise KvisError("a picture is garbled, or too large")
