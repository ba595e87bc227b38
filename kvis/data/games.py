"""Small games for a network or a person to play, with Gymnasium's `reset` and `step`.

Each has a 10 × 10 board with a paddle in its bottom row. To add one, list its class in GAMES.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import prod
from typing import Any, ClassVar, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset

SIDE = 10
BOTTOM = SIDE - 1
_PADDLE_START = 4
_WALL = slice(1, 4)  # the rows of bricks
_STAY = 1


class Game(ABC):
    """Each frame is a new uint8 array of 0 and 1, of shape (channels, rows, columns)."""

    name: ClassVar[str]
    title: ClassVar[str]
    rule: ClassVar[str]  # one line
    channels: ClassVar[tuple[str, ...]]
    chance: ClassVar[float]  # the mean return of random play
    time_limit: ClassVar[int]  # moves
    actions: ClassVar[tuple[str, ...]] = ("left", "stay", "right")
    row: int  # of the ball, once an episode has begun
    column: int

    def __init__(self) -> None:
        self._random = np.random.default_rng()
        self._is_over = True
        self.paddle, self.moves = _PADDLE_START, 0

    @classmethod
    def shape(cls) -> tuple[int, int, int]:
        return len(cls.channels), SIDE, SIDE

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Without a seed, the random generator carries on. `options` is ignored."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._is_over = False
        self.paddle, self.moves = _PADDLE_START, 0
        self._serve()
        return self.frame(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Returns the frame, the reward, `terminated` (game over), `truncated` (time up) and {}."""
        if self._is_over:
            raise KvisError("No episode is in play. Call reset first.")
        if action not in range(len(self.actions)):
            raise KvisError(f"An action is 0 (left), 1 (stay) or 2 (right), not {action!r}.")
        self.paddle = min(max(self.paddle + self._effective_action(int(action)) - 1, 0), SIDE - 1)
        reward, terminated = self._move_ball()
        self.moves += 1
        truncated = not terminated and self.moves >= self.time_limit
        self._is_over = terminated or truncated
        return self.frame(), reward, terminated, truncated, {}

    def _effective_action(self, action: int) -> int:
        return action

    @abstractmethod
    def frame(self) -> Array: ...

    @abstractmethod
    def _serve(self) -> None: ...

    @abstractmethod
    def _move_ball(self) -> tuple[float, bool]:
        """The reward, and whether the game has ended."""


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


class Breakout(Game):
    """By the rules of MinAtar (Young and Tian, 2019)."""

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


GAMES: dict[str, type[Game]] = {game.name: game for game in (Catch, Breakout)}


@dataclass(frozen=True, eq=False)
class GameData(Dataset):
    """It has no rows, as the network learns by playing. Features are pixels; classes, actions."""

    kind = "games"
    contents = "a game"
    has_rows = has_coordinates = False
    default_model = "dqn"
    exports = ("script",)
    export_advice = "The network can be exported as .onnx, and its training as .py."

    @classmethod
    def named(cls, name: str) -> Self:
        if name not in GAMES:
            raise KvisError(f"There is no game {name!r}; there are {', '.join(GAMES)}.")
        game, none = GAMES[name], np.empty(0)
        pixels = [f"pixel {n}" for n in range(1, prod(game.shape()) + 1)]
        return cls.of(none, none, game.actions, pixels, source=name, equal_axes=False)

    @property
    def game(self) -> type[Game]:
        return GAMES[self.source]

    def obstacle(self, held_out: Array) -> str:
        return ""

    def as_input_for(self, training: Dataset) -> Steps[Self]:
        raise KvisError(f"{self.source} is a game, which has no rows to label.")

    def saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"game": self.game.name}, {}
