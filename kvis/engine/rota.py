"""Which pictures a draft may leave as they were, so that the input space keeps up with the hand."""

from collections.abc import Callable
from time import perf_counter

from kvis.plots.marks import Picture

_REST = 5  # times as long as a picture took, before it is drawn again


class Rota:
    def __init__(self, clock: Callable[[], float] = perf_counter) -> None:
        self._clock = clock
        self._kept: dict[str, tuple[Picture, float]] = {}  # and when each is due

    def resting(self, names: tuple[str, ...]) -> dict[str, Picture]:
        """The last pictures of those that are not due. Without the input space, all are due."""
        now = self._clock()
        return {
            name: picture
            for name, (picture, due) in self._kept.items()
            if now < due and name != "input" and {name, "input"} <= set(names)
        }

    def draw(self, name: str, draw: Callable[[], Picture]) -> Picture:
        self._kept.pop(name, None)
        started = self._clock()
        picture = draw()
        now = self._clock()
        self._kept[name] = picture, now + _REST * (now - started)
        return picture
