"""What the games share: a board, a paddle in its bottom row, and Gymnasium's reset and step."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError

SIDE = 10
BOTTOM = SIDE - 1
_PADDLE_START = 4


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
