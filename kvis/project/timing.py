"""How long an animation is, and how it loops."""

from dataclasses import dataclass
from typing import Self

from kvis.core.settings import Number

FRAMES, SPEED, HOLD = Number(2, 600, whole=True), Number(1, 50, whole=True), Number(0, 10)


@dataclass(frozen=True)
class Timing:
    frames: int = 100  # of the motion, one way
    per_second: int = 20  # frames
    first_hold: float = 1.0  # seconds for which the first picture stands still
    last_hold: float = 2.0
    there_and_back: bool = False

    @classmethod
    def usual(cls, motion: str, of_game: bool = False) -> Self:
        """A turn and a game run on without a pause. In a game's training, each stage plays."""
        if motion in ("turn", "play"):
            return cls(90 if motion == "turn" else 240, first_hold=0, last_hold=0)
        return cls(90 if motion == "sweep" else 420 if of_game and motion == "training" else 100)

    @property
    def seconds(self) -> float:
        """Of the whole loop."""
        frames = 2 * self.frames - 2 if self.there_and_back else self.frames  # the ends come once
        return self.first_hold + frames / self.per_second + self.last_hold
