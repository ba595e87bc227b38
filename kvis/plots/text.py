"""Text in pictures. It is always plain: nothing that a user wrote is read as markup."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from unicodedata import east_asian_width

UNTRAINED = "Press Train (T)."
TICK_SIZE, NAME_SIZE = 10, 12  # pixels
TICK_GAP = 5  # pixels between a plot and the text of its ticks


@dataclass(frozen=True)
class Label:
    """Text whose middle, or whose left or right end, is at a pixel."""

    x: float
    y: float
    text: str
    size: float
    paint: int | str
    angle: float = 0.0  # degrees, anticlockwise
    align: Literal["center", "left", "right"] = "center"
    bold: bool = False
    room: float | None = None  # the width that it shrinks to, in whichever font it is set

    def collides(self, other: "Label", gap: float) -> bool:
        """Whether two level, centred labels come within `gap` pixels side by side."""
        if abs(self.y - other.y) >= (self.size + other.size) / 2 + 1:
            return False
        widths = text_width(self.text, self.size) + text_width(other.text, other.size)
        return abs(self.x - other.x) < widths / 2 + gap


@lru_cache(maxsize=4096)
def text_width(text: str, size: float) -> float:
    """An estimate that holds for digits in any usual font, and for wide scripts such as Chinese."""
    return size * sum(1 if east_asian_width(character) in ("W", "F") else 0.6 for character in text)


def fitted(name: str, room: float, size: float) -> str:
    """Shortened to about this many pixels."""
    drafts = (shortened(name, most) for most in range(32, 2, -1))
    return next((d for d in drafts if text_width(d, size) <= room), shortened(name, 2))


def shortened(name: str, most: int = 32) -> str:
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"


def caption(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def figure(value: float, digits: int = 4) -> str:
    if abs(value) == float("inf"):
        return "∞" if value > 0 else "−∞"
    whole = isinstance(value, int) or 10**digits <= abs(value) < 1e9
    return format(value + 0, ",.0f" if whole else f".{digits}g").replace("-", "−")
