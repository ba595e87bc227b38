"""The settings of the deep Q-learner."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kvis.core.arrays import SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, setting
from kvis.data.games import GAMES, Game
from kvis.models.contracts import Problem
from kvis.models.convnets.model import named_arrays
from kvis.models.dqn.policy import TEST_EPISODES, History, Policy, parts_for
from kvis.models.layered import saved_image
from kvis.models.settings import NetworkSettings, Run

_SWITCH = Choice({"on": "On", "off": "Off"})
_AUTO = ("auto",)

# What `auto` stands for in each game, and what the full preset changes.
_USUAL: dict[str, dict[str, Any]] = {
    "steps": {"catch": 16_000, "breakout": 200_000},
    "discount": {"catch": 0.9, "breakout": 0.95},
    "learning_rate": {"catch": 0.003, "breakout": 0.005},
    "epsilon": {"catch": 0.1, "breakout": 0.02},
    "exploration": {"catch": 6_000, "breakout": 20_000},
    "replay_size": {"catch": 100_000, "breakout": 300_000},
    "target_period": {"catch": 200, "breakout": 1_000},
    "batch_size": {"catch": 32, "breakout": 64},
    "games": {"catch": 4, "breakout": 16},
}
_FULL: dict[str, dict[str, Any]] = {
    "steps": {"catch": 64_000, "breakout": 1_000_000},
    "learning_rate": {"catch": 0.003, "breakout": 0.003},
}


def game_of(problem: Problem) -> type[Game]:
    if problem.game is None:
        raise KvisError(f"The model dqn learns to play a game. Choose {' or '.join(GAMES)}.")
    return problem.game


@dataclass(frozen=True)
class DqnSettings(NetworkSettings):
    name = "dqn"
    title = "Deep Q-network"
    family = "DQN"
    step_name = "move"
    takes = ("games",)

    preset: str = setting(
        "quick",
        Choice({"quick": "Quick", "full": "Full"}),
        "Preset",
        "With the game, it decides each setting that is auto. Full trains longer, and does better.",
    )
    replay: str = setting(
        "on",
        _SWITCH,
        "Replay",
        "On, it learns from past moves drawn at random. Off, only from those it has just made.",
    )
    target_network: str = setting(
        "on",
        _SWITCH,
        "Target net",
        "On, its targets come from an older copy of itself. Off, they shift with every update.",
    )
    steps: int | str = setting(
        "auto",
        Number(1, 10**9, slider=(1000, 10**6), log=True, whole=True, words=_AUTO),
        "Moves",
        "How many moves it plays while it learns.",
    )
    discount: float | str = setting(
        "auto",
        Number(0, 1, slider=(0, 1), words=_AUTO),
        "Discount",
        "What a reward is worth if it comes one move later.",
    )
    learning_rate: float | str = setting(
        "auto",
        Number(0, 10, slider=(1e-5, 1), log=True, words=_AUTO),
        "Rate",
        "Adam's learning rate at the start, from which it falls.",
        rare=True,
    )
    epsilon: float | str = setting(
        "auto",
        Number(0, 1, slider=(0, 1), words=_AUTO),
        "Random moves",
        "The share of moves that stays random once it has explored.",
        rare=True,
    )
    exploration: int | str = setting(
        "auto",
        Number(1, 10**9, slider=(100, 10**6), log=True, whole=True, words=_AUTO),
        "Exploring",
        "The number of moves over which the share of random moves falls from 1 to its end.",
        rare=True,
    )
    replay_size: int | str = setting(
        "auto",
        Number(1, 10**6, slider=(10, 10**6), log=True, whole=True, words=_AUTO),
        "Memory",
        "How many of the latest moves replay draws from.",
        rare=True,
    )
    target_period: int | str = setting(
        "auto",
        Number(1, 10**9, slider=(1, 10**5), log=True, whole=True, words=_AUTO),
        "Copy every",
        "The number of moves after which the target network is copied anew.",
        rare=True,
    )
    batch_size: int | str = setting(
        "auto",
        Number(1, 4096, slider=(1, 512), log=True, whole=True, words=_AUTO),
        "Batch size",
        "How many remembered moves each update learns from.",
        rare=True,
    )
    games: int | str = setting(
        "auto",
        Number(1, 256, slider=(1, 64), log=True, whole=True, words=_AUTO),
        "Games",
        "How many games it plays side by side. It updates once for each move in all of them.",
        rare=True,
    )
    filters: int = setting(
        16,
        Number(1, 128, slider=(1, 64), log=True, whole=True),
        "Filters",
        "The number of 3×3 filters that read the frame.",
        rare=True,
    )
    units: int = setting(
        128,
        Number(1, 1024, slider=(4, 512), log=True, whole=True),
        "Units",
        "The size of the hidden layer, from which the Q-values are read.",
        rare=True,
    )

    @property
    def formula(self) -> str:
        target = "Q^-" if self.target_network == "on" else "Q"
        return (
            rf"Q(x, a) \to r + \mathrm{{discount}} \cdot \max\, {target}(x_\mathrm{{next}}, \cdot)"
        )

    @property
    def memory(self) -> int:
        """How many moves it holds, once resolved. Without replay, only the last of each game."""
        return int(self.replay_size if self.replay == "on" else self.games)

    def with_value(self, key: str, value: Any) -> Self:
        """Choosing a preset returns to auto the settings that it decides, and no others."""
        auto: dict[str, Any] = dict.fromkeys(_USUAL, "auto") if key == "preset" else {}
        return replace(super().with_value(key, value), **auto)

    def resolved(self, problem: Problem) -> Self:
        game, usual = game_of(problem).name, _USUAL | (_FULL if self.preset == "full" else {})
        return replace(self, **{k: v[game] for k, v in usual.items() if getattr(self, k) == "auto"})

    def untrained(self, problem: Problem) -> Policy:
        """The network that training starts from."""
        game, random = game_of(problem), np.random.default_rng(problem.seed)
        drawn = [part.drawn(random) for part in parts_for(game, self.filters, self.units)]
        return Policy(game, named_arrays(drawn))

    def resume(self, problem: Problem, device: str, model: Policy | None, steps: int) -> Run:
        from kvis.models.dqn.run import DqnRun

        return DqnRun(problem, self, device, model, steps)

    def thaw(self, stored: SavedArrays, features: int) -> Policy:
        """The game is the one whose frames have the saved shape."""
        image = saved_image(stored, features)
        game = next((game for game in GAMES.values() if game.shape() == image), None)
        require(game, "the size of the frames")
        assert game
        parts = parts_for(game, self.filters, self.units)
        weights = named_arrays([part.thawed(stored, layer) for layer, part in enumerate(parts)])
        step, returns = int(stored.take("step", int)), stored.take("test_returns", float, None)
        require(step >= 0, "the step")
        require(len(returns) in (0, TEST_EPISODES), "the returns")
        return Policy(game, weights, step, History.thaw(stored), returns)


@dataclass(frozen=True)
class Schedule:
    """The fixed numbers of a training, and what happens when."""

    WARM_UP = 500  # moves in the memory before replay starts
    LAST_RATE = 0.1  # of the first
    ADAM_EPSILON = 1e-4  # with the usual 1e-8, many hidden units fall silent for good
    READINGS = 100  # for the curves
    CHECKS, CHECK_EPISODES = 20, 30

    first_step: int
    length: int

    def share_done(self, step: int) -> float:
        return (step - self.first_step) / self.length

    def rate_share(self, step: int) -> float:
        """Of the learning rate, which falls in a straight line."""
        return 1 - (1 - self.LAST_RATE) * self.share_done(step)

    def is_due(self, step: int, times: int) -> bool:
        """True at that many evenly spaced steps, the last among them."""
        return (step - self.first_step) * times % self.length < times
