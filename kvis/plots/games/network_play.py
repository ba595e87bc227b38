"""The game as the network plays it, with the Q-value of each action."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.data.games import Game
from kvis.models.dqn.policy import episode_seeds
from kvis.plots.context import PlotContext
from kvis.plots.games.common import (
    board,
    board_and_panel,
    network_note,
    policy_of,
    rounded,
    signed,
    usual_frames,
)
from kvis.plots.items import Box, Drawing, Item, Polygon, Size, segment
from kvis.plots.text import Label, caption
from kvis.plots.turns import Match, Turn

MOVES_PER_SECOND = 6
_MOVES_BEFORE_A_FIGURE = 4
_TALLEST = 320  # pixels of the bars


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkPlay(Drawing):
    game: type[Game]
    span: tuple[float, float]  # of the bars, the same for all usual frames
    usual_values: Array  # Q for each of the usual frames, shape (frames, actions)

    def at(self, turn: Turn, values: Array) -> "NetworkPlay":
        """`values` are the turn's Q-values, one for each action."""
        return replace(self, lay_out=partial(_lay_out, self.game, self.span, turn, values))


def watched_match(game: type[Game]) -> Match:
    """On episodes that play no part in training or in the test."""
    return Match(game, episode_seeds("watching", 0, 1)[0])


def draw_game(context: PlotContext) -> NetworkPlay:
    policy, turn = policy_of(context), context.viewpoint.turn
    if turn is None:
        match = watched_match(policy.game)
        for _ in range(_MOVES_BEFORE_A_FIGURE):
            match.play(policy.act(match.turn.frame))
        turn = match.turn
    values = policy.q_values(usual_frames(policy.game))
    span = min(np.floor(policy.game.chance), float(values.min()), 0), max(float(values.max()), 1)
    return NetworkPlay(
        caption=caption(policy.game.title, f"greedy play, {network_note(context)}"),
        game=policy.game,
        usual_values=values,
        span=span,
        least=(400, 200),
    ).at(turn, policy.q_values(turn.frame[None])[0])


def _lay_out(
    game: type[Game], span: tuple[float, float], turn: Turn, values: Array, size: Size
) -> Iterator[Item]:
    box, (left, top, width, height) = board_and_panel(size)
    yield from board(game, turn, box)
    yield Label(left, top + 11, f"Score {signed(turn.score, 0)}", 18, "ink", 0, "left", bold=True)
    move = "episode over" if turn.is_last else f"move {turn.moves + 1:,}"
    yield Label(left + width, top + 13, move, 11, "muted", align="right")
    yield Label(
        left,
        top + 35,
        "Q: the return it expects of each action",
        11,
        "muted",
        0,
        "left",
        room=width,
    )
    yield from _bars(game, span, turn, values, (left, top + 48, width, min(_TALLEST, height - 48)))


def _bars(
    game: type[Game], span: tuple[float, float], turn: Turn, values: Array, box: Box
) -> Iterator[Item]:
    """Once the episode is over there is nothing to expect, and no choice."""
    (left, top, width, height), actions = box, game.actions
    low, high = min(span[0], float(values.min())), max(span[1], float(values.max()))
    share, unit = width / len(actions), (height - 66) / (high - low)
    zero = top + 24 + high * unit
    for action, (name, value) in enumerate(zip(actions, values.tolist(), strict=True)):
        middle = left + (action + 0.5) * share
        is_chosen = action == values.argmax() and not turn.is_last
        paint = "ink" if is_chosen else "muted"
        if is_chosen:
            yield Polygon(
                rounded((middle - share / 2 + 2, top, share - 4, height), 8), "accent_wash"
            )
            yield Label(middle, top + height - 11, "chosen", 10, "accent", bold=True)
        yield Label(middle, top + height - 27, name, 12, paint, bold=is_chosen)
        if not turn.is_last:
            bar = (
                middle - 0.26 * share,
                zero - max(value, 0) * unit,
                0.52 * share,
                abs(value) * unit,
            )
            yield Polygon(rounded(bar, 3), action, 1.0 if is_chosen else 0.5)
            yield Label(
                middle, top + 12, signed(value, 3), 12, paint, bold=is_chosen, room=share - 8
            )
    yield segment((left + 2, zero), (left + width - 2, zero), paint="muted")
    yield Label(left - 2, zero, "0", 10, "muted", align="right")
