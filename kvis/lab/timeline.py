"""The past of one training, in bounded memory."""

from dataclasses import dataclass
from typing import TypeVar

from kvis.models.fitted import Fitted
from kvis.plots.subject import Reading

MOST_FRAMES = 256
MOST_BYTES = 64 << 20
MOST_READINGS = 600

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Frame:
    step: int
    fitted: Fitted


class Timeline:
    """When it is full, the older past gets sparser. The first and last moments always stay."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.readings: list[Reading] = []

    def add(self, fitted: Fitted, reading: Reading) -> None:
        if self.frames and self.frames[-1].step == reading.step:
            del self.frames[-1], self.readings[-1]
        self.frames.append(Frame(reading.step, fitted))
        self.readings.append(reading)
        while len(self.frames) > 2 and (len(self.frames) > MOST_FRAMES or self.nbytes > MOST_BYTES):
            self.frames = _thinned(self.frames)
        if len(self.readings) > MOST_READINGS:
            self.readings = _thinned(self.readings)

    @property
    def nbytes(self) -> int:
        return sum(frame.fitted.model.nbytes for frame in self.frames)


def _thinned(items: list[_Item]) -> list[_Item]:
    older = max(2, 3 * len(items) // 4)
    return items[:older:2] + items[older:]
