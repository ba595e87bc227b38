"""Text in pictures. It is always plain: nothing that a user wrote is read as markup."""

from dataclasses import dataclass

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


def text_width(number: str, size: int) -> float:
    """An estimate that holds for digits in any usual font."""
    return 0.6 * size * len(number)


def shortened(name: str, most: int = 32) -> str:
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"


def caption(*parts: str) -> str:
    return " · ".join(filter(None, parts))
