"""What the pictures of a game share: the network on show, some frames, and the board."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from kvis.core.arrays import Array
from kvis.data.games import Game, GameData, Match, Turn
from kvis.data.games.game import BOTTOM, SIDE
from kvis.models.contracts import Problem
from kvis.models.dqn.policy import Policy
from kvis.models.dqn.settings import DqnSettings
from kvis.plots.context import PlotContext
from kvis.plots.items import Box, Item, Polygon
from kvis.plots.marks import Line
from kvis.plots.shapes import circle, rounded
from kvis.plots.text import figure

_TURNS, _MOST_MOVES = 400, 150
_MOST_WRITTEN_OUT = 1000
_BRICK = 3  # a class's colour that no action has


def game_of(context: PlotContext) -> type[Game]:
    assert isinstance(context.data, GameData)
    return context.data.game


def policy_of(context: PlotContext) -> Policy:
    """Before Train, the network that training will start from."""
    if context.fitted:
        assert isinstance(context.fitted.model, Policy)
        return context.fitted.model
    assert context.study_input
    assert isinstance(context.settings, DqnSettings)
    return context.settings.untrained(Problem.of_game(game_of(context), context.study_input.seed))


def network_note(context: PlotContext) -> str:
    policy = policy_of(context)
    return f"after {policy.step:,} moves" if policy.step else "untrained"


@cache
def usual_turns(game: type[Game]) -> tuple[Turn, ...]:
    """Distinct frames from a script that mostly follows the ball. The same for every network."""
    random, match, found = np.random.default_rng(0), Match(game, 0), dict[bytes, Turn]()
    care = 1.0
    while len(found) < _TURNS:
        turn = match.turn
        if turn.is_last or turn.moves >= _MOST_MOVES:
            care = random.random() ** 0.5
            match.begin()
            continue
        found.setdefault(turn.frame.tobytes(), turn)
        towards = 1 + int(np.sign(turn.ball[1] - turn.paddle))
        match.play(towards if random.random() < care else int(random.integers(len(game.actions))))
    return tuple(found.values())


def usual_frames(game: type[Game]) -> Array:
    return np.array([turn.frame for turn in usual_turns(game)])


def signed(value: float, digits: int = 2) -> str:
    if abs(value) >= _MOST_WRITTEN_OUT:
        return figure(value)
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def board(game: type[Game], turn: Turn, box: Box) -> Iterator[Item]:
    """Each cell is one pixel of what the network sees."""
    cell, planes = box[2] / SIDE, dict(zip(game.channels, turn.frame, strict=True))

    def middle(row: float, column: float) -> Array:
        return np.add(box[:2], (cell * (column + 0.5), cell * (row + 0.5)))

    def block(row: float, column: float, width: float, height: float) -> Array:
        left, top = middle(row, column) - (cell * width / 2, cell * height / 2)
        return rounded((left, top, cell * width, cell * height), cell / 6)

    yield Polygon(rounded(box, cell / 5), "window")
    ends = [(k, end) for k in range(1, SIDE) for end in (0, SIDE, np.nan)]
    yield Line(box[:2] + cell * np.vstack([ends, np.fliplr(ends)]), "ink", opacity=0.06)
    yield Line(rounded(box, cell / 5), "rule")
    for row, column in np.argwhere(planes.get("bricks", [[0]])):
        yield Polygon(block(row, column, 0.88, 0.8), _BRICK)
    for row, column in np.argwhere(planes.get("trail", [[0]])):
        yield Polygon(circle(middle(row, column), 0.22 * cell), "ink", 0.28)
    yield Polygon(block(BOTTOM + 0.22, turn.paddle, 1, 0.44), "accent")
    row, column = turn.ball
    is_caught = turn.ball == (BOTTOM, turn.paddle)
    paint = "negative" if row == BOTTOM and not is_caught else "ink"
    yield Polygon(circle(middle(row - 0.34 * is_caught, column), 0.34 * cell), paint)
