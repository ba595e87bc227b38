"""Small games for a learner or a person to play. A new game is one class and one entry in GAMES."""

from kvis.data.games.breakout import Breakout
from kvis.data.games.catch import Catch
from kvis.data.games.game import Game

__all__ = ["GAMES", "Breakout", "Catch", "Game"]

GAMES: dict[str, type[Game]] = {game.name: game for game in (Catch, Breakout)}
