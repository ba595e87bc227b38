"""Small games for a network or a person to play. To add one, list its class in GAMES.

Each game needs a module of its own: an exported script quotes that module, and game.py.
"""

from kvis.data.games.breakout import Breakout
from kvis.data.games.catch import Catch
from kvis.data.games.game import Game

__all__ = ["GAMES", "Breakout", "Catch", "Game"]

GAMES: dict[str, type[Game]] = {game.name: game for game in (Catch, Breakout)}
