"""A game's board with a panel beside it, as the network or the user plays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kvis.core.arrays import Array
from kvis.data.games import Game, Match, Turn
from kvis.models.dqn.policy import TEST_EPISODES, Policy, episode_seeds
from kvis.plots.context import PlotContext
from kvis.plots.games import board, network_note, policy_of, signed, usual_frames
from kvis.plots.items import Box, Drawing, Item, Polygon, Size
from kvis.plots.marks import Paint
from kvis.plots.shapes import rounded, segment
from kvis.plots.text import Label, caption

MOVES_PER_SECOND = 6
MOVES_BEFORE_A_FIGURE = 4
_TALLEST = 320  # pixels of the bars
_TALLEST_ROW, _MARGIN, _GAP, _WIDEST_PANEL = 58, 10, 22, 300  # pixels


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkPlay(Drawing):
    """The game as the network plays it, with the Q-value of each action."""

    game: type[Game]
    span: tuple[float, float]  # of the bars, the same for all usual frames
    usual_values: Array  # Q for each of the usual frames, shape (frames, actions)

    def at(self, turn: Turn, values: Array) -> "NetworkPlay":
        """`values` are the turn's Q-values, one for each action."""
        return replace(self, lay_out=partial(_network_items, self, turn, values))


def watched_match(game: type[Game]) -> Match:
    """On episodes that play no part in training or in the test."""
    return Match(game, episode_seeds("watching", 0, 1)[0])


def draw_game(context: PlotContext) -> NetworkPlay:
    policy, turn = policy_of(context), context.viewpoint.turn
    if turn is None:
        match = watched_match(policy.game)
        for _ in range(MOVES_BEFORE_A_FIGURE):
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


def _network_items(play: NetworkPlay, turn: Turn, values: Array, size: Size) -> Iterator[Item]:
    box, (left, top, width, height) = board_and_panel(size)
    yield from board(play.game, turn, box)
    yield Label(left, top + 11, f"Score {signed(turn.score, 0)}", 18, "ink", 0, "left", bold=True)
    move = "episode over" if turn.is_last else f"move {turn.moves + 1:,}"
    yield Label(left + width, top + 13, move, 11, "muted", align="right")
    note = "Q: the return it expects of each action"
    yield Label(left, top + 35, note, 11, "muted", align="left", room=width)
    yield from _bars(play, turn, values, (left, top + 48, width, min(_TALLEST, height - 48)))


def _bars(play: NetworkPlay, turn: Turn, values: Array, box: Box) -> Iterator[Item]:
    """Once the episode is over there is nothing to expect, and no choice."""
    (left, top, width, height), actions, span = box, play.game.actions, play.span
    low, high = min(span[0], float(values.min())), max(span[1], float(values.max()))
    share, unit = width / len(actions), (height - 66) / (high - low)
    zero = top + 24 + high * unit
    for action, (name, value) in enumerate(zip(actions, values.tolist(), strict=True)):
        middle = left + (action + 0.5) * share
        is_chosen = action == values.argmax() and not turn.is_last
        paint = "ink" if is_chosen else "muted"
        if is_chosen:
            column = middle - share / 2 + 2, top, share - 4, height
            yield Polygon(rounded(column, 8), "accent_wash")
            yield Label(middle, top + height - 11, "chosen", 10, "accent", bold=True)
        yield Label(middle, top + height - 27, name, 12, paint, bold=is_chosen)
        if not turn.is_last:
            corner = middle - 0.26 * share, zero - max(value, 0) * unit
            bar, text = (*corner, 0.52 * share, abs(value) * unit), signed(value, 3)
            yield Polygon(rounded(bar, 3), action, 1.0 if is_chosen else 0.5)
            yield Label(middle, top + 12, text, 12, paint, bold=is_chosen, room=share - 8)
    yield segment((left + 2, zero), (left + width - 2, zero), paint="muted")
    yield Label(left - 2, zero, "0", 10, "muted", align="right")


@dataclass(frozen=True)
class Standing:
    name: str
    note: str
    mean: float | None
    paint: Paint


@dataclass(frozen=True, eq=False, kw_only=True)
class UserPlay(Drawing):
    """The game for the user to play, with their scores beside the network's and chance."""

    game: type[Game]
    standings: tuple[Standing, ...]

    def at(self, turn: Turn, prompt: tuple[str, ...] = ()) -> "UserPlay":
        """The prompt is a heading and further lines, to lie over the board."""
        return replace(self, lay_out=partial(_user_items, self, turn, prompt))


def draw_play(context: PlotContext) -> UserPlay:
    policy = policy_of(context)
    chance = Standing("Chance", "random moves", policy.game.chance, "muted")
    return UserPlay(
        caption=policy.game.rule,
        game=policy.game,
        standings=(_user(context.viewpoint.scores), _network(policy), chance),
        least=(400, 200),
    ).at(Match(policy.game, 0).turn)


def _user(scores: tuple[float, ...]) -> Standing:
    if not scores:
        return Standing("You", "no episode yet", None, "accent")
    note = f"{len(scores):,} episodes, best {signed(max(scores), 0)}" if scores[1:] else "1 episode"
    return Standing("You", note, float(np.mean(scores)), "accent")


def _network(policy: Policy) -> Standing:
    if policy.mean_return is not None:
        return Standing("Network", f"{TEST_EPISODES} episodes", policy.mean_return, "ink")
    if len(checks := policy.history.check_returns):
        return Standing("Network", "at its last check", float(checks[-1]), "ink")
    return Standing("Network", "not measured yet", None, "ink")


def _user_items(play: UserPlay, turn: Turn, prompt: tuple[str, ...], size: Size) -> Iterator[Item]:
    game, standings = play.game, play.standings
    box, (left, top, width, height) = board_and_panel(size)
    yield from board(game, turn, box)
    if prompt:
        yield from _prompt(prompt, box)
    yield Label(left, top + 11, f"Score {signed(turn.score, 0)}", 18, "ink", 0, "left", bold=True)
    yield Label(left, top + 35, "Mean score of an episode", 11, "muted", align="left")
    ends = [np.floor(game.chance), 0, 1, *(entry.mean or 0 for entry in standings)]
    unit, pitch = width / np.ptp(ends), min(_TALLEST_ROW, (height - 48) / len(standings))
    zero = left - min(ends) * unit
    for place, entry in enumerate(standings):
        y, mean = top + 60 + place * pitch, entry.mean or 0
        yield Label(left, y, entry.name, 12, "ink", align="left", bold=True)
        yield Label(left + 68, y + 1, entry.note, 10, "muted", align="left", room=width - 110)
        text = "–" if entry.mean is None else signed(mean)
        yield Label(left + width, y, text, 12, "ink", align="right", bold=True)
        yield Polygon(rounded((left, y + 11, width, 10), 3), "window")
        bar = zero + min(mean, 0) * unit, y + 11, abs(mean) * unit, 10
        yield Polygon(rounded(bar, 3), entry.paint)
        yield segment((zero, y + 9), (zero, y + 23), paint="muted")


def _prompt(lines: tuple[str, ...], box: Box) -> Iterator[Item]:
    width, height = min(190, box[2] - 14), 16 + 17 * len(lines)
    x, top = box[0] + box[2] / 2, box[1] + 0.62 * box[3] - height / 2
    yield Polygon(rounded((x - width / 2, top, width, height), 8), "paper", 0.92)
    yield Label(x, top + 16, lines[0], 13, "ink", bold=True, room=width - 12)
    for place, line in enumerate(lines[1:], 1):
        yield Label(x, top + 17 + 17 * place, line, 11, "muted", room=width - 12)


def board_and_panel(size: Size) -> tuple[Box, Box]:
    """The panel goes beside the board, or under it if that leaves the board more room."""
    width, height = size[0] - 2 * _MARGIN, size[1] - 2 * _MARGIN
    beside, above = min(height, width - _GAP - 190), min(width, height - _GAP - 170)
    if beside >= above:
        rest = min(_WIDEST_PANEL, width - _GAP - beside)
        left, top = (size[0] - beside - _GAP - rest) / 2, (size[1] - beside) / 2
        return (left, top, beside, beside), (left + beside + _GAP, top, rest, beside)
    rest = min(_WIDEST_PANEL, height - _GAP - above)
    left, top = (size[0] - above) / 2, (size[1] - above - _GAP - rest) / 2
    return (left, top, above, above), (left, top + above + _GAP, above, rest)
