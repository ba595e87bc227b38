"""Small games for a network or a person to play. To add one, list its class in GAMES.

Each game needs a module of its own: an exported script quotes that module, and game.py.
"""

from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.data.games.breakout import Breakout
from kvis.data.games.catch import Catch
from kvis.data.games.game import Game

__all__ = ["GAMES", "Breakout", "Catch", "Game", "GameData", "Match", "Turn"]

GAMES: dict[str, type[Game]] = {game.name: game for game in (Catch, Breakout)}


@dataclass(frozen=True, eq=False)
class GameData(Dataset):
    """A game as a data set with no rows. Its features are pixels, and its classes actions."""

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


@dataclass(frozen=True, eq=False)
class Turn:
    """One moment of an episode that is watched."""

    frame: Array
    paddle: int  # its column
    ball: tuple[int, int]  # its row and column
    moves: int
    score: float = 0.0
    is_last: bool = False

    @classmethod
    def of(cls, game: Game, score: float = 0.0, is_last: bool = False) -> Self:
        return cls(game.frame(), game.paddle, (game.row, game.column), game.moves, score, is_last)


class Match:
    """Episodes of one game in a row."""

    def __init__(self, game: type[Game], seed: int | None = None) -> None:
        self.game = game()
        self.game.reset(seed=seed)
        self.turn = Turn.of(self.game)

    def begin(self) -> None:
        self.game.reset()
        self.turn = Turn.of(self.game)

    def play(self, action: int) -> None:
        """After an episode's last turn, the next episode begins in place of a move."""
        if self.turn.is_last:
            self.begin()
            return
        _, reward, terminated, truncated, _ = self.game.step(action)
        self.turn = Turn.of(self.game, self.turn.score + reward, terminated or truncated)
