"""Breakout on a 10 × 10 board, by the rules of MinAtar (Young and Tian, 2019)."""

import numpy as np

from kvis.core.arrays import Array
from kvis.data.games.game import BOTTOM, SIDE, Game

_WALL = slice(1, 4)  # the rows of bricks
_STAY = 1


class Breakout(Game):
    name = "breakout"
    title = "Breakout"
    rule = "Keep the ball in play with the paddle: +1 for each brick, until the ball gets past."
    channels = ("paddle", "ball", "trail", "bricks")
    chance = 0.4  # MinAtar reports 0.5, but four of its six actions leave the paddle still
    time_limit = 1000  # without one, a good player's episode might never end
    stickiness = 0.1  # the chance that the last action is repeated in place of the chosen one

    def _serve(self) -> None:
        self.column, self.rightward = (0, 1) if self._random.random() < 0.5 else (SIDE - 1, -1)
        self.row, self.downward = 3, 1
        self.trail = self.row, self.column
        self.bricks = np.zeros((SIDE, SIDE), np.uint8)
        self.bricks[_WALL] = 1
        self._last_action, self._met_a_brick = _STAY, False

    def _effective_action(self, action: int) -> int:
        if self._random.random() >= self.stickiness:
            self._last_action = action
        return self._last_action

    def _move_ball(self) -> tuple[float, bool]:
        self.trail = self.row, self.column
        row, column = self.row + self.downward, self.column + self.rightward
        reward, is_lost, meets_a_brick = 0.0, False, False
        if not 0 <= column < SIDE:
            column, self.rightward = self.column, -self.rightward
        if row < 0:
            row, self.downward = 0, 1
        elif self.bricks[row, column]:
            meets_a_brick = True
            if not self._met_a_brick:
                reward, self.bricks[row, column] = 1.0, 0
                row, self.downward = self.row, -self.downward
        elif row == BOTTOM:
            if not self.bricks.any():
                self.bricks[_WALL] = 1
            is_lost = self.paddle not in (self.column, column)
            if not is_lost:
                row, self.downward = self.row, -1
                if self.paddle != self.column:  # a hit on the paddle's edge reverses the ball
                    self.rightward = -self.rightward
        self.row, self.column, self._met_a_brick = row, column, meets_a_brick
        return reward, is_lost

    def frame(self) -> Array:
        frame = np.zeros((4, SIDE, SIDE), np.uint8)
        frame[0, BOTTOM, self.paddle] = frame[1, self.row, self.column] = 1
        frame[2, self.trail[0], self.trail[1]] = 1
        frame[3] = self.bricks
        return frame
