"""The past of one training, in bounded memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kvis.models.fitted import Fitted
from kvis.plots.readings import Reading

MOST_FRAMES = 256
MOST_BYTES = 64 << 20
MOST_READINGS = 600


@dataclass(frozen=True)
class Frame:
    step: int
    fitted: Fitted

    @cached_property
    def nbytes(self) -> int:
        return self.fitted.model.nbytes


class Timeline:
    """When it is full, the middle gets sparser. The first and last moments always stay."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.readings: list[Reading] = []

    def add(self, fitted: Fitted, reading: Reading) -> None:
        self.keep(Frame(reading.step, fitted))
        if self.readings and self.readings[-1].step == reading.step:
            del self.readings[-1]
        self.readings.append(reading)
        if len(self.readings) > MOST_READINGS:
            del self.readings[_index_to_drop([reading.step for reading in self.readings])]

    def keep(self, frame: Frame) -> None:
        """A frame alone, for a model that carries its own curves."""
        if self.frames and self.frames[-1].step == frame.step:
            del self.frames[-1]
        self.frames.append(frame)
        while len(self.frames) > 2 and (len(self.frames) > MOST_FRAMES or self.nbytes > MOST_BYTES):
            del self.frames[_index_to_drop([frame.step for frame in self.frames])]

    @property
    def nbytes(self) -> int:
        return sum(frame.nbytes for frame in self.frames)


def _index_to_drop(steps: list[int]) -> int:
    """The index i to drop: argmin (sᵢ₊₁ − sᵢ₋₁) / √dᵢ, where dᵢ is the way to the nearer end.

    So frames stay dense at the start and the end of a training, where most happens.
    """
    at = np.array(steps)
    from_end = np.minimum(at - at[0], at[-1] - at)[1:-1]
    return 1 + int(((at[2:] - at[:-2]) / np.sqrt(from_end)).argmin())
