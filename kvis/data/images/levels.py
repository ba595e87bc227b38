"""Images of more than 8 bits: their values, and which of them become black and white."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, Self, cast

import numpy as np
from PIL import Image

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, counted
from kvis.data.imported import shortest

_WHITE = 65535.0
_NATIVE = ";16L" if sys.byteorder == "little" else ";16B"
_OTHER_ORDER = {";16B": ";16L", ";16L": ";16B"}
_NOISE = 0.1  # the share of the range by which later images may leave it without a warning
_FEW_GREYS = 8


class Span(NamedTuple):
    """The lowest and the highest value in one image, and what its type of number calls white."""

    low: float
    high: float
    white: float


@dataclass(frozen=True)
class Levels:
    """The values that become 0 and 255. One pair serves all images of a data set."""

    black: float
    white: float

    def __post_init__(self) -> None:
        if not -1e39 < self.black < self.white < 1e39:
            raise KvisError("The range of the images needs two numbers, the lower one first.")

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            black, white = map(float, text.replace("−", "-").split(":"))
            return cls(black, white)
        except ValueError:
            raise KvisError(f"The range is LOW:HIGH, such as 0:4095; not {text!r}.") from None

    @classmethod
    def nominal(cls, span: Span) -> Self:
        return cls(min(0.0, span.low), max(span.white, span.high))

    @classmethod
    def of(cls, spans: Collection[Span]) -> Self:
        """From the lowest value to the highest; but the type's own range if they fill half of it.

        A file does not say what white is: a 12-bit camera's images are stored as 16 bits.
        """
        lows, highs, whites = zip(*spans, strict=True)
        span = Span(min(lows), max(highs), max(whites))
        is_narrow = 0 < span.high - span.low < span.white / 2
        return cls(span.low, span.high) if is_narrow else cls.nominal(span)

    def __str__(self) -> str:
        return f"{_shown(self.black)}:{_shown(self.white)}"

    def eight_bit(self, values: Array) -> Array:
        scaled = values - np.float32(self.black)
        scaled *= 255 / (self.white - self.black)
        return np.rint(scaled.clip(0, 255, out=scaled)).astype(np.uint8)

    @property
    def sentence(self) -> str:
        black, white = _shown(self.black), _shown(self.white)
        return f"The images do not have 8 bits: {black} is taken as black, and {white} as white."


def levels_notes(levels: Levels | None, spans: Collection[Span]) -> tuple[str, ...]:
    """Warnings if images with these spans lose most of their contrast, or are clipped."""
    if not spans:
        return ()
    used = levels or Levels.nominal(max(spans, key=lambda span: span.high))
    lows, highs, _ = (np.array(list(spans)).T - used.black) / (used.white - used.black)
    ends = f"{_shown(used.black)} to {_shown(used.white)}"
    if levels and (clipped := int(((lows < -_NOISE) | (highs > 1 + _NOISE)).sum())):
        return (f"Values outside the range {ends} are clipped, in {counted(clipped, 'image')}.",)
    if 0 < np.quantile(highs, 0.75) * 255 < _FEW_GREYS:
        return (f"On the range {ends}, most of the images are nearly black.",)
    return ()


def _shown(value: float) -> str:
    return shortest(float(str(np.float32(value))))


def deep_values(image: Image.Image) -> Array | None:
    """Its values, if it has more than 8 bits. Call this before the image is loaded."""
    if image.mode.startswith(("I", "F")):
        return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    if image.mode in ("RGB", "RGBA") and (low := _low_bytes(image)) is not None:
        return np.asarray(image)[..., :3] * np.float32(256) + low[..., :3]
    return None


def _low_bytes(image: Any) -> Array | None:
    """Of 16-bit colour Pillow keeps the high bytes. Told the other byte order, it keeps the low."""
    swapped = []
    for tile in getattr(image, "tile", None) or ():
        raw, *more = tile.args if isinstance(tile.args, tuple) and tile.args else [tile.args]
        raw = str(raw).replace(";16N", _NATIVE)
        if not (raw.startswith("RGB") and raw[-4:] in _OTHER_ORDER):
            return None
        raw = raw[:-4] + _OTHER_ORDER[raw[-4:]]
        swapped.append(tile._replace(args=(raw, *more) if more else raw))
    if not swapped:
        return None
    twin = Image.open(cast(IO[bytes], image.fp), formats=[image.format])
    twin.tile = swapped
    return np.asarray(twin)


def as_eight_bit(
    image: Image.Image, values: Array, levels: Levels | None
) -> tuple[Image.Image, Span]:
    """Without `levels`, the range is that of the image's type. Pillow's `convert` would clip."""
    is_clear: Any = np.zeros(values.shape[:2], bool)
    if "transparency" in image.info:
        is_clear = np.atleast_3d(values == image.info["transparency"]).all(axis=2)
    seen = values[~is_clear] if is_clear.any() and not is_clear.all() else values
    span = Span(float(seen.min()), float(seen.max()), 1.0 if image.mode == "F" else _WHITE)
    levels = levels or Levels.nominal(span)
    if values.ndim == 3 and levels == Levels(0, _WHITE):
        return image, span  # Pillow's high bytes are on that range already
    pixels = levels.eight_bit(values)
    pixels[is_clear] = 255
    result = Image.fromarray(pixels)
    if image.mode == "RGBA":
        result.putalpha(image.getchannel("A"))
    return result, span
