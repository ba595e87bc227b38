"""The "original" of an image: an upright, opaque, 8-bit copy, reduced to a modest size.

It is saved with the project, and is resized again whenever the user changes the model's input size.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, remedy
from kvis.data.images.files import File, has_image_suffix
from kvis.data.images.levels import Levels, Span, as_eight_bit, deep_values
from kvis.data.limits import MOST_MEGAPIXELS

# Pillow knows more formats, but some run other programs, or cannot be told from other files.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_TOO_LARGE = f"over {MOST_MEGAPIXELS} megapixels"
SHORT_SIDE, LONG_SIDE = 256, 2048
_MOST_LOSSLESS_PIXELS = 128 * 128
_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Unreadable(Exception):
    """A file cannot be used. The message is the reason, in a few words."""


def read_original(path: Path, levels: Levels | None = None) -> bytes:
    return read_measured(File.at(path), levels)[0]


def read_measured(file: File, levels: Levels | None) -> tuple[bytes, Span | None]:
    """Its original and, if it has more than 8 bits, the span of its values."""
    with _image_in(file) as image:
        image.draft(None, (2 * SHORT_SIDE, 2 * SHORT_SIDE))
        shown, span = _presentable(image, levels)
        return _reduced(shown), span


def read_presentable(file: File, levels: Levels | None, side: int) -> Image.Image:
    """Not reduced, except that a JPEG is decoded no larger than it takes to fill this square."""
    with _image_in(file) as image:
        image.draft(None, (side, side))
        return _presentable(image, levels)[0]


def check_image(file: File) -> None:
    """Raises `Unreadable` unless the file begins as an image does."""
    with _image_in(file):
        pass


@contextmanager
def _image_in(file: File) -> Iterator[Image.Image]:
    """The format is told by content, not by name. An animation gives its first frame."""
    try:
        with file.open() as stream, _explained(stream.read(12), file.path):
            image = Image.open(stream, formats=_formats())
            if image.width * image.height > MOST_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            yield image
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None


@contextmanager
def _explained(head: bytes, path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # It warns of odd metadata and large sizes.
            warnings.filterwarnings("ignore", module="PIL")
            yield
    except Image.DecompressionBombError:
        raise Unreadable(_TOO_LARGE) from None
    except UnidentifiedImageError:
        if head[4:8] == b"ftyp" and head[8:] in _HEIC_BRANDS and "HEIF" not in _formats():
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


def presentable(image: Image.Image) -> Image.Image:
    """Upright, opaque and 8-bit."""
    return _presentable(image, None)[0]


def _presentable(image: Image.Image, levels: Levels | None) -> tuple[Image.Image, Span | None]:
    values, span = deep_values(image), None
    turn = _turn_of(image)
    if values is not None:
        image, span = as_eight_bit(image, values, levels)
    return _opaque(image if turn is None else image.transpose(turn)), span


def original_of(image: Image.Image, levels: Levels | None = None) -> bytes:
    return _reduced(_presentable(image, levels)[0])


def _reduced(image: Image.Image) -> bytes:
    """The bytes of a PNG or JPEG file. An image without colour is stored as grey."""
    share = min(SHORT_SIDE / min(image.size), LONG_SIDE / max(image.size))
    if share < 1:
        width, height = (max(1, round(side * share)) for side in image.size)
        image = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    pixels = np.asarray(image)
    if pixels.ndim == 3 and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    image, content = Image.fromarray(pixels), io.BytesIO()  # without the file's metadata
    if image.width * image.height <= _MOST_LOSSLESS_PIXELS:
        image.save(content, "PNG", compress_level=3)
    else:
        image.save(content, "JPEG", quality=90)
    return content.getvalue()


def as_original(pixels: Array) -> bytes:
    """(channels, rows, columns) pixels as a PGM or PPM file, which is very quick to write."""
    channels, rows, columns = pixels.shape
    header = f"P{5 if channels == 1 else 6} {columns} {rows} 255\n"
    return header.encode() + pixels.transpose(1, 2, 0).tobytes()


def opened(original: bytes) -> Image.Image:
    """Decode an original. It may come from a damaged project file, so it is checked."""
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(original), formats=("PNG", "JPEG", "PPM"))
        if max(image.size) <= LONG_SIDE and image.mode in ("L", "RGB"):
            image.load()
            return image
    raise KvisError("The project's copy of an image is damaged. Open the images again.")


def _turn_of(image: Image.Image) -> Image.Transpose | None:
    """By its EXIF orientation. Pillow's `exif_transpose` fails on some unusual tags."""
    image.load()  # loading a TIFF already applies its orientation
    with suppress(Exception):  # damaged metadata is no reason to lose the picture
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB")
