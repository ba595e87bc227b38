"""Text in pictures. It is always plain: nothing that a user wrote is read as markup."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from unicodedata import bidirectional, east_asian_width

UNTRAINED = "Press Train (T)."
TICK_SIZE, NAME_SIZE = 10, 12  # pixels
TICK_GAP = 5  # pixels between a plot and the text of its ticks
# Invisible marks of direction. Unicode's newer isolates would do, but matplotlib's font lacks them.
_LTR, _RTL_START, _RTL_END = "\u200e", "\u202b", "\u202c"
_NO_MARKS = dict.fromkeys([0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)])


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
    return size * sum(map(_letter_width, text.translate(_NO_MARKS)))


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in ("W", "F") or letter in "MWm":
        return 1
    return 0.75 if letter.isupper() or letter == "w" else 0.6


def fitted(name: str, room: float, size: float, most: int = 32) -> str:
    """Shortened to about this many pixels."""
    drafts = (shortened(name, count) for count in range(most, 2, -1))
    return next((d for d in drafts if text_width(d, size) <= room), shortened(name, 2))


def shortened(name: str, most: int = 32) -> str:
    """A name as part of a line of text. One in Hebrew or Arabic leaves the rest in its order."""
    name = " ".join(name.translate(_NO_MARKS).split())
    name = name if len(name) <= most else name[: most - 1] + "…"
    if name.isascii():
        return name
    kinds = [kind for kind in map(bidirectional, name) if kind in ("L", "R", "AL")]
    if set(kinds) <= {"L"}:
        return name
    return f"{_LTR}{name}{_LTR}" if kinds[0] == "L" else f"{_LTR}{_RTL_START}{name}{_RTL_END}{_LTR}"


def has_marks(text: str) -> bool:
    return text != text.translate(_NO_MARKS)


def caption(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def figure(value: float, digits: int = 4) -> str:
    if abs(value) == float("inf"):
        return "∞" if value > 0 else "−∞"
    whole = isinstance(value, int) or 10**digits <= abs(value) < 1e9
    return format(value + 0, ",.0f" if whole else f".{digits}g").replace("-", "−")


def percentage(share: float) -> str:
    """With two significant digits, so that a tiny share does not read as 0."""
    return f"{figure(100 * share, 2)}%"
