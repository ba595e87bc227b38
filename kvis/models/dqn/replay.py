"""The memory of past moves."""

from typing import NamedTuple

import numpy as np

from kvis.core.arrays import Array


class Moves(NamedTuple):
    frames: Array
    actions: Array
    rewards: Array
    next_frames: Array
    terminated: Array  # not where only the time ran out, as that frame still has a future


class Replay:
    """The newest `size` moves, with their frames as bytes."""

    def __init__(self, size: int, shape: tuple[int, ...]) -> None:
        self._size, self._added = size, 0
        self._moves = Moves(
            np.zeros((size, *shape), np.uint8),
            np.zeros(size, np.int64),
            np.zeros(size, np.float32),
            np.zeros((size, *shape), np.uint8),
            np.zeros(size, bool),
        )

    def __len__(self) -> int:
        return min(self._added, self._size)

    def add(
        self, frame: Array, action: int, reward: float, next_frame: Array, terminated: bool
    ) -> None:
        place = self._added % self._size
        move = frame, action, reward, next_frame, terminated
        for column, value in zip(self._moves, move, strict=True):
            column[place] = value
        self._added += 1

    def sample(self, count: int, random: np.random.Generator) -> Moves:
        return self._at(random.integers(len(self), size=count))

    def whole(self) -> Moves:
        return self._at(np.arange(len(self)))

    def _at(self, numbers: Array) -> Moves:
        """Counting from the oldest move."""
        places = (self._added - len(self) + numbers) % self._size
        return Moves(*(column[places] for column in self._moves))
