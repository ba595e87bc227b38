"""An episode as it is watched, one turn at a time."""

from dataclasses import dataclass
from typing import Self

from kvis.core.arrays import Array
from kvis.data.games import Game


@dataclass(frozen=True, eq=False)
class Turn:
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
