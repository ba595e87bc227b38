"""A page's data as one compressed run of bytes, in which equal parts are kept once.

resources/web/store.js reads it. A part has a number, and {"$": number} stands for it in JSON.
"""

import base64
import hashlib
import io
import json
import zlib
from typing import Any

import numpy as np
from PIL import Image

from kvis.core.arrays import Array

Json = dict[str, Any]
Packed = tuple[str, str]  # the list of parts as JSON, and their bytes as base64
_GAP = -(2**31)  # stands for NaN among whole numbers
_GZIP = 31  # zlib's code for the format that browsers can unpack


class Store:
    def __init__(self) -> None:
        self._numbers: dict[tuple[str, bytes], int] = {}
        self._parts: list[tuple[str, int]] = []  # the kind and the length of each
        self._packer, self._packed = zlib.compressobj(wbits=_GZIP), bytearray()

    @property
    def megabytes(self) -> float:
        """In the page, where base64 makes it a third larger."""
        return len(self._packed) * 4 / 3 / 1e6

    def _add(self, kind: str, content: bytes) -> int:
        key = kind, hashlib.sha256(content).digest()
        if key not in self._numbers:
            self._numbers[key] = len(self._parts)
            self._parts.append((kind, len(content)))
            self._packed += self._packer.compress(content)
        return self._numbers[key]

    def json(self, value: object) -> int:
        """Its number. The page unpacks it only when it is shown."""
        return self._add("json", json.dumps(value, separators=(",", ":"), allow_nan=False).encode())

    def shared(self, value: object) -> Json:
        """For a value that many frames may have in common."""
        return {"$": self.json(value)}

    def numbers(self, values: Array, step: float) -> Json:
        """Flattened, and rounded to multiples of `step`. Their differences compress well."""
        values = np.ravel(values)
        is_known = np.isfinite(values)
        low = float(values[is_known].min()) if is_known.any() else 0.0
        steps = np.round((np.where(is_known, values, low) - low) / step).clip(max=2**31 - 1)
        whole = np.where(is_known, steps, _GAP).astype("<i4")
        differences = np.diff(whole, prepend=np.int32(0)).astype("<i4")
        return {"$": self._add("steps", differences.tobytes()), "low": low, "step": step}

    def colours(self, shares: Array) -> Json:
        """From 0 to 1, as bytes."""
        return {"$": self._add("bytes", np.round(255 * shares).astype(np.uint8).tobytes())}

    def image(self, colours: Array) -> int:
        return self._add("png", png(colours))

    def drawing(self, svg: str) -> int:
        return self._add("svg+xml", svg.encode())

    def finish(self, first: object) -> Packed:
        """The page starts from `first`."""
        listing = json.dumps({"first": self.json(first), "parts": self._parts})
        return listing, base64.b64encode(self._packed + self._packer.flush()).decode()


def png(colours: Array) -> bytes:
    """From RGB or RGBA bytes."""
    content, image = io.BytesIO(), Image.fromarray(np.ascontiguousarray(colours))
    if image.mode == "RGB" and image.getcolors():  # at most 256, so a palette loses nothing
        keys = colours.astype(np.uint32) @ np.array([1, 1 << 8, 1 << 16], np.uint32)
        palette, indices = np.unique(keys, return_inverse=True)
        image = Image.fromarray(indices.astype(np.uint8))
        image.putpalette(palette.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
    image.save(content, "PNG")
    return content.getvalue()


def data_address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
