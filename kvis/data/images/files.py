"""One image file, as the original that is kept of it."""

import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from PIL import Image, UnidentifiedImageError

from kvis.core.extras import remedy
from kvis.data.images.originals import SHORT_SIDE, original_of
from kvis.data.limits import MOST_MEGAPIXELS

# Not all that Pillow knows: some of those run other programs, or have no signature.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF")
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"),
)
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_TOO_LARGE = f"over {MOST_MEGAPIXELS} megapixels"


class Unreadable(Exception):
    """The reason, in a few words."""


def has_image_suffix(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_original(path: Path) -> bytes:
    """The content decides the format, not the name. Of several frames, the first."""
    try:
        if path.exists() and not path.is_file():  # a pipe would wait for ever
            raise Unreadable("not a file")
        with path.open("rb") as file:
            return _decoded(file, path)
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None


def _decoded(file: IO[bytes], path: Path) -> bytes:
    head, formats = file.read(12), _formats()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # on odd metadata, and on size
            with Image.open(file, formats=formats) as image:
                if image.width * image.height > MOST_MEGAPIXELS * 1e6:
                    raise Image.DecompressionBombError
                image.draft(None, (2 * SHORT_SIDE, 2 * SHORT_SIDE))
                return original_of(image)
    except Image.DecompressionBombError:
        raise Unreadable(_TOO_LARGE) from None
    except UnidentifiedImageError:
        if head[4:8] == b"ftyp" and head[8:] in _HEIC_BRANDS and "HEIF" not in formats:
            how = remedy("heic", "pillow-heif")
            raise Unreadable(f"HEIC: {how}, or save it as JPEG") from None
        reason = "damaged, or not an image" if has_image_suffix(path) else "not an image"
        raise Unreadable(reason if head else "empty") from None
    except MemoryError:
        raise
    except Exception:  # each decoder has errors of its own
        raise Unreadable("damaged, or cut short") from None


@cache
def _formats() -> tuple[str, ...]:
    Image.init()
    if find_spec("pillow_heif"):
        import_module("pillow_heif").register_heif_opener()
    return tuple(name for name in _FORMATS if name in Image.OPEN)
