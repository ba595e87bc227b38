"""A game's frames: some usual ones, one as a board, and all of them in the hidden layer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import shade
from kvis.data.games import Game, GameData, Match, Turn
from kvis.data.games.game import BOTTOM, SIDE
from kvis.models.contracts import Problem
from kvis.models.dqn.policy import Policy
from kvis.models.dqn.settings import DqnSettings
from kvis.plots.camera import padded_bounds
from kvis.plots.context import PlotContext
from kvis.plots.extent import round_step
from kvis.plots.items import Box, Item, Polygon
from kvis.plots.marks import LegendEntry, Line, Points, Scene
from kvis.plots.projection import LANDMARKS, Projection
from kvis.plots.shapes import circle, rounded
from kvis.plots.text import Label, caption, figure

_TURNS, _MOST_MOVES = 400, 150
_MOST_WRITTEN_OUT = 1000
_BRICK = 3  # a class's colour that no action has
COLOURINGS = {"value": "Colour by value", "action": "Colour by action"}
INSET = 104, 122  # pixels
_MOST_LEVELS = 6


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


@dataclass(frozen=True, eq=False, kw_only=True)
class States(Scene):
    """A point's id is its place among the game's usual turns."""

    game: type[Game]
    values: Array  # (points, actions)

    def inset(self, point: int, corner: Array) -> list[Item]:
        """Its frame, its best action and its value."""
        (left, top), values = corner, self.values[point]
        card, side = rounded((left, top, *INSET), 6), INSET[0] - 8
        text = f"{self.game.actions[values.argmax()]}, Q = {signed(float(values.max()))}"
        return [
            Polygon(card, "paper"),
            Line(card, int(self.points.labels[point]), 1.6),
            *board(self.game, usual_turns(self.game)[point], (left + 4, top + 4, side, side)),
            Label(left + INSET[0] / 2, top + INSET[1] - 11, text, 11, "ink", room=side),
        ]


def draw_states(context: PlotContext) -> States:
    """The usual frames as the hidden layer sees them."""
    policy = policy_of(context)
    frames = usual_frames(policy.game)
    hidden, values = policy.features(frames).astype(float), policy.q_values(frames)
    ids, none = np.arange(len(frames)), np.zeros(len(frames), dtype=bool)
    space = replace(policy.space(0, 1), inner=lambda a, b: hidden[a] @ hidden[b].T)
    chosen = np.linspace(0, len(ids) - 1, LANDMARKS).astype(int)
    projection = Projection.of(space, chosen, overview=True)
    if (earlier := context.memory.get("lift")) and len(earlier[1]) == len(chosen):
        projection = projection.aligned(chosen, earlier[1])
    places = projection(ids)
    context.memory["lift"] = frames[chosen].reshape(len(chosen), -1).astype(float), places[chosen]
    if context.viewpoint.colouring == "action":
        labels = values.argmax(axis=1)
        names = enumerate(policy.game.actions)
        legend = [LegendEntry("best action", "none")]
        legend += [LegendEntry(name, "class", action) for action, name in names]
    else:
        labels, legend = _levels(values.max(axis=1))
    return States(
        caption=caption(
            f"{len(ids)} frames in the hidden layer, {network_note(context)}",
            f"{projection.share:.0%} of variance",
        ),
        legend=tuple(legend),
        bounds=padded_bounds(places, ()),
        axes=("u₁", "u₂", "u₃"),
        equal_axes=True,
        points=Points(places, labels, ids, none, none, none, none),
        game=policy.game,
        values=values,
    )


def _levels(values: Array) -> tuple[Array, list[LegendEntry]]:
    """The paint of each value, and of a few round numbers from the lowest shade to the highest."""
    step = round_step(max(float(np.ptp(values)), 1e-3) / (_MOST_LEVELS - 1))
    low = round(float(values.min()) / step)
    count = max(1, round(float(values.max()) / step) - low)
    digits = max(0, -int(np.floor(np.log10(step))))
    entries = (
        LegendEntry(signed((low + n) * step, digits), "class", shade(n / count))
        for n in range(count + 1)
    )
    shares = ((values.astype(float) / step - low) / count).clip(0, 1)
    return np.array([*map(shade, shares.tolist())]), [LegendEntry("max Q", "none"), *entries]
