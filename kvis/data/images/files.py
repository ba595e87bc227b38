"""Reading one image file into the reduced copy that kvis keeps of it."""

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

# Pillow knows more formats, but some run other programs, or cannot be told from other files.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF")
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"),
)
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_TOO_LARGE = f"over {MOST_MEGAPIXELS} megapixels"


class Unreadable(Exception):
    """A file cannot be used. The message is the reason, in a few words."""


def has_image_suffix(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_original(path: Path) -> bytes:
    """The format is told by content, not by name. An animation gives its first frame."""
    try:
        if path.exists() and not path.is_file():  # reading a named pipe would block for ever
            raise Unreadable("not a file")
        with path.open("rb") as file:
            return _decoded(file, path)
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None


def _decoded(file: IO[bytes], path: Path) -> bytes:
    head, formats = file.read(12), _formats()
    try:
        with warnings.catch_warnings():
            # It warns of odd metadata and large sizes.
            warnings.filterwarnings("ignore", module="PIL")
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
    except Exception:  # each decoder raises its own kinds of error
        raise Unreadable("damaged, or cut short") from None


@cache
def _formats() -> tuple[str, ...]:
    Image.init()
    if find_spec("pillow_heif"):
        import_module("pillow_heif").register_heif_opener()
    return tuple(name for name in _FORMATS if name in Image.OPEN)
