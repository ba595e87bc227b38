"""Catch: one falling ball, and one reward at the end."""

import numpy as np

from kvis.core.arrays import Array
from kvis.data.games.game import BOTTOM, SIDE, Game


class Catch(Game):
    name = "catch"
    title = "Catch"
    rule = "Move the paddle under the falling ball: +1 for a catch, −1 for a miss."
    channels = ("ball and paddle",)
    chance = -0.8
    time_limit = BOTTOM  # the ball lands after this many moves

    def _serve(self) -> None:
        self.row, self.column = 0, int(self._random.integers(SIDE))

    def _move_ball(self) -> tuple[float, bool]:
        self.row += 1
        if self.row < BOTTOM:
            return 0.0, False
        return (1.0 if self.column == self.paddle else -1.0), True

    def frame(self) -> Array:
        frame = np.zeros((1, SIDE, SIDE), np.uint8)
        frame[0, self.row, self.column] = frame[0, BOTTOM, self.paddle] = 1
        return frame
