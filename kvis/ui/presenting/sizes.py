"""How large pictures and text are in a presentation, and where a step's text goes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kvis.ui.lessons.page import Shape

Size = tuple[int, int]
# Each is magnified until the screen has about this many of its pixels. An axis's numbers are 10
# pixels, which makes them 2% of the screen's height. Four panes would then hold little but text.
_PICTURES, _MANY_PICTURES, _TYPE = (660, 490), (780, 590), (810, 610)
_WIDTHS = 0.28, 0.315, 0.355, 0.41, 0.5  # of text beside the panes, as shares of the room
_TALLEST_BAND = 0.5
_SHARES = 1, 0.87, 0.76  # of the usual font size
_LEGIBILITY = 1.8  # the weight of the text's size, against that of the pictures' area


def magnifications(screen: Size, panes: int) -> tuple[float, float]:
    """Of the pictures, and of the text round them."""
    pictures, text = (
        max(1, round(min(screen[0] / width, screen[1] / height), 2))
        for width, height in (_PICTURES if panes <= 2 else _MANY_PICTURES, _TYPE)
    )
    return pictures, text


@dataclass(frozen=True)
class Placement:
    shape: Shape
    size: Size  # of the panel
    share: float  # of the usual font size


def best_placement(
    room: Size,
    measure: Callable[[Shape, int, float], tuple[int, float]],
    pictures: Callable[[Size], float],
) -> Placement:
    """Beside the panes or above them, whichever leaves the larger pictures and text.

    `measure` gives the panel's height and its smallest letters, for a shape, a width and a font.
    `pictures` gives the logarithm of the pictures' area, for the room that is left to the panes.
    """
    width, height = room

    def fitting() -> Iterator[tuple[float, Placement]]:
        for share in _SHARES:
            needed, letters = measure("band", width, share)
            if needed <= _TALLEST_BAND * height:
                score = pictures((width, height - needed)) + _LEGIBILITY * math.log(letters)
                yield score, Placement("band", (width, needed), share)
            for own in (round(part * width) for part in reversed(_WIDTHS)):
                needed, letters = measure("beside", own, share)
                if needed > height:  # and a narrower column would need more
                    break
                score = pictures((width - own, height)) + _LEGIBILITY * math.log(letters)
                yield score, Placement("beside", (own, height), share)

    scrolling = Placement("beside", (round(_WIDTHS[-1] * width), height), _SHARES[-1])
    return max(fitting(), key=lambda fit: fit[0], default=(0, scrolling))[1]
