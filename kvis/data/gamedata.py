"""A game in the place of a data set."""

from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.games import GAMES, Game


@dataclass(frozen=True, eq=False)
class GameData(Dataset):
    """It has no rows, as a learner makes its own. Features are pixels, and classes actions."""

    kind = "games"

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
