"""The game for the user to play, with their scores beside the network's and chance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kvis.data.games import Game
from kvis.models.dqn.policy import TEST_EPISODES, Policy
from kvis.plots.context import PlotContext
from kvis.plots.games.common import board, board_and_panel, policy_of, rounded, signed
from kvis.plots.items import Box, Drawing, Item, Polygon, Size, segment
from kvis.plots.marks import Paint
from kvis.plots.text import Label
from kvis.plots.turns import Match, Turn

_TALLEST_ROW = 58  # pixels


@dataclass(frozen=True)
class Standing:
    name: str
    note: str
    mean: float | None
    paint: Paint


@dataclass(frozen=True, eq=False, kw_only=True)
class UserPlay(Drawing):
    game: type[Game]
    standings: tuple[Standing, ...]

    def at(self, turn: Turn, prompt: tuple[str, ...] = ()) -> "UserPlay":
        """The prompt is a heading and further lines, to lie over the board."""
        return replace(self, lay_out=partial(_lay_out, self.game, self.standings, turn, prompt))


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


def _lay_out(
    game: type[Game],
    standings: tuple[Standing, ...],
    turn: Turn,
    prompt: tuple[str, ...],
    size: Size,
) -> Iterator[Item]:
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
        yield Polygon(
            rounded((zero + min(mean, 0) * unit, y + 11, abs(mean) * unit, 10), 3), entry.paint
        )
        yield segment((zero, y + 9), (zero, y + 23), paint="muted")


def _prompt(lines: tuple[str, ...], box: Box) -> Iterator[Item]:
    width, height = min(190, box[2] - 14), 16 + 17 * len(lines)
    x, top = box[0] + box[2] / 2, box[1] + 0.62 * box[3] - height / 2
    yield Polygon(rounded((x - width / 2, top, width, height), 8), "paper", 0.92)
    yield Label(x, top + 16, lines[0], 13, "ink", bold=True, room=width - 12)
    for place, line in enumerate(lines[1:], 1):
        yield Label(x, top + 17 + 17 * place, line, 11, "muted", room=width - 12)
