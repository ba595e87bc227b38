"""Text in pictures. It is always plain: nothing that a user wrote is read as markup."""

from dataclasses import dataclass
from unicodedata import east_asian_width

TICK_SIZE, NAME_SIZE = 10, 12  # pixels


@dataclass(frozen=True)
class Label:
    """Text centred on a pixel."""

    x: float
    y: float
    text: str
    size: int
    paint: str
    angle: float = 0.0  # degrees, anticlockwise


def text_width(text: str, size: int) -> float:
    """An estimate that holds for digits in any usual font, and for wide scripts such as Chinese."""
    return size * sum(1 if east_asian_width(character) in ("W", "F") else 0.6 for character in text)


def fitted(name: str, room: float, size: int) -> str:
    """Shortened to about this many pixels."""
    drafts = (shortened(name, most) for most in range(32, 2, -1))
    return next((d for d in drafts if text_width(d, size) <= room), shortened(name, 2))


def shortened(name: str, most: int = 32) -> str:
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"


def caption(*parts: str) -> str:
    return " · ".join(filter(None, parts))
