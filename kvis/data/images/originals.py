"""The "original" of an image: an upright, opaque, 8-bit copy, reduced to a modest size.

It is saved with the project, and is resized again whenever the user changes the model's input size.
"""

import io
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, remedy
from kvis.data.limits import MOST_MEGAPIXELS

# Pillow knows more formats, but some run other programs, or cannot be told from other files.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF")
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"),
)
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


def presentable(image: Image.Image) -> Image.Image:
    """Upright, opaque and 8-bit."""
    return _opaque(_eight_bit(_upright(image)))


def original_of(image: Image.Image) -> bytes:
    """The bytes of a PNG or JPEG file. An image without colour is stored as grey."""
    image = presentable(image)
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


def _upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation. Pillow's `exif_transpose` fails on some unusual tags."""
    image.load()  # loading a TIFF already applies its orientation
    turn = None
    with suppress(Exception):  # damaged metadata is no reason to lose the picture
        turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale 16-bit and floating-point grey to 0–255. Pillow's `convert` would clip it."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    # Such files do not say what white is: take 1.0 or 65535, or the brightest value if larger.
    low = min(0.0, float(values.min()))
    high = max(1.0 if image.mode == "F" else 65535.0, float(values.max()))
    grey = np.rint(values * (255 / (high - low)) - low * 255 / (high - low)).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB")
