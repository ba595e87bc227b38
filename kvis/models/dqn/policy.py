"""The Q-network in NumPy, which plays without torch, and the record of its training."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from math import prod
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.steps import Steps
from kvis.data.games import Game
from kvis.models.contracts import Fact
from kvis.models.convnets.model import ConvnetModel
from kvis.models.convnets.parts import Arrays, Convolution, Dense, Part

SIDE = 3  # of a filter
TEST_EPISODES = 100
# Each use of a game has its own range of seeds, so that no episode serves two of them.
_USES = ("watching", "training", "checking", "testing")


@dataclass(frozen=True, eq=False)
class History:
    """How a training went: two tables whose first column is the step. NaN is not measured yet."""

    # The step; the mean return, loss and highest Q-value of a frame since the row before; and ε.
    readings: Array = field(default_factory=lambda: np.empty((0, 5)))
    # The step, and the mean return of greedy play on the episodes that pick the checkpoint.
    checks: Array = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def steps(self) -> Array:
        return self.readings[:, 0]

    @property
    def returns(self) -> Array:
        """Of the episodes played in training, random moves and all."""
        return self.readings[:, 1]

    @property
    def losses(self) -> Array:
        return self.readings[:, 2]

    @property
    def values(self) -> Array:
        return self.readings[:, 3]

    @property
    def check_returns(self) -> Array:
        return self.checks[:, 1]

    def with_reading(self, *row: float) -> Self:
        return replace(self, readings=np.vstack([self.readings, row]))

    def with_check(self, step: int, mean_return: float) -> Self:
        return replace(self, checks=np.vstack([self.checks, (step, mean_return)]))

    def arrays(self) -> dict[str, Array]:
        return {"readings": self.readings, "checks": self.checks}

    @classmethod
    def thaw(cls, stored: SavedArrays) -> Self:
        readings = stored.take("readings", float, None, 5, gaps=True)
        checks = stored.take("checks", float, None, 2)
        for table in readings, checks:
            require((np.diff(table[:, 0], prepend=0) >= 0).all(), "the steps of the curves")
        return cls(readings, checks)


def parts_for(game: type[Game], filters: int, units: int) -> tuple[Part, ...]:
    convolution = Convolution(game.shape(), filters, SIDE, 1, 0, relu=True, normalised=False)
    return convolution, Dense(convolution.shape, units), Dense((units,), len(game.actions), False)


@cache
def _patch_cells(shape: tuple[int, ...]) -> Array:
    """The cell of the frame that each weight of a filter reads at each place in its map."""
    cells = np.arange(prod(shape)).reshape(shape)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (SIDE, SIDE), axis=(1, 2))
    return windows.transpose(0, 3, 4, 1, 2).reshape(shape[0] * SIDE**2, -1)


def maps(weights: Arrays, frames: Array) -> Array:
    """Shape (frames, filters, places)."""
    filters, cells = weights["weights0"], _patch_cells(frames.shape[1:])
    patches = frames.reshape(len(frames), prod(frames.shape[1:])).astype(np.float32).take(cells, 1)
    sums = filters.reshape(len(filters), -1) @ patches
    sums += weights["biases0"][:, None]
    return np.maximum(sums, 0, out=sums)


def hidden(weights: Arrays, frames: Array) -> Array:
    dense = weights["weights1"]
    sums = maps(weights, frames).reshape(len(frames), dense.shape[1]) @ dense.T
    return np.maximum(sums + weights["biases1"], 0)


def q_values(weights: Arrays, frames: Array) -> Array:
    return hidden(weights, frames) @ weights["weights2"].T + weights["biases2"]


@dataclass(frozen=True, eq=False)
class Policy(ConvnetModel):
    """As a classifier, it sorts frames by their best action, and its scores are the Q-values.

    Frames come as a stack, or as one row each.
    """

    labels: Array = field(init=False)
    parts: tuple[Part, ...] = field(init=False)
    state: tuple[Arrays, ...] = field(init=False)
    game: type[Game]
    weights: Arrays  # weights0, biases0, weights1 and so on, laid out as in torch
    step: int = 0  # at which training had these weights
    history: History = field(default_factory=History)
    test_returns: Array = field(default_factory=lambda: np.empty(0))  # empty until training ends

    loss_name = "Huber loss"

    def __post_init__(self) -> None:
        parts = parts_for(self.game, len(self.weights["biases0"]), len(self.weights["biases1"]))
        state = tuple({k: self.weights[f"{k}{n}"] for k in p.sizes} for n, p in enumerate(parts))
        vars(self).update(labels=np.arange(len(self.game.actions)), parts=parts, state=state)

    @property
    def mean_return(self) -> float | None:
        return float(self.test_returns.mean()) if len(self.test_returns) else None

    def q_values(self, frames: Array) -> Array:
        """Shape (frames, actions)."""
        weights, biases = self.head
        return self.features(frames) @ weights.T + biases

    def probabilities(self, scores: Array) -> None:
        """Q-values are returns, not logits."""

    def use_device(self, device: str) -> None:
        """It plays one small frame at a time, which NumPy does fastest."""

    def act(self, frame: Array) -> int:
        return int(self.q_values(frame[None]).argmax())

    def greedy_returns(self, seeds: Iterable[int]) -> Steps[Array]:
        """One episode for each seed, side by side. A step is one move in each."""
        games = {place: (self.game(), seed) for place, seed in enumerate(seeds)}
        frames = {place: game.reset(seed=seed)[0] for place, (game, seed) in games.items()}
        returns = np.zeros(len(games))
        while frames:
            actions = self.q_values(np.array(list(frames.values()))).argmax(axis=1)
            for place, action in zip(list(frames), actions.tolist(), strict=True):
                frames[place], reward, terminated, truncated, _ = games[place][0].step(action)
                returns[place] += reward
                if terminated or truncated:
                    del frames[place]
            yield 1 - len(frames) / len(games)
        return returns

    def scores(self, X: Array) -> Array:
        return self.q_values(X).T.astype(float)

    def activations(self, X: Array, layer: int) -> Array:
        through, shape = (maps, hidden)[layer], self.parts[:-1][layer].shape
        frames = X.reshape(len(X), *self.image)
        result = np.empty((len(X), *shape), np.float32)
        for rows in blocks(len(X), prod(self.image) * SIDE**2):
            result[rows] = through(self.weights, frames[rows]).reshape(-1, *shape)
        return result

    def facts(self) -> tuple[Fact, ...]:
        tested = (
            f"Of {TEST_EPISODES} greedy episodes that played no part in training, measured at its "
            f"end. Random play scores {self.game.chance:g}.".replace("-", "−")
        )
        kept = "The step that these weights are from: training ends on those that played best."
        step = self.step if len(self.test_returns) else None
        return (
            Fact("mean_return", "Mean return", self.mean_return, tested),
            Fact("best_step", "Kept from step", step, kept),
            *super().facts(),
        )

    def arrays(self) -> dict[str, Array]:
        own = {"step": np.array(self.step), "test_returns": self.test_returns}
        return super().arrays() | own | self.history.arrays()


def episode_seeds(use: str, seed: int, count: int) -> list[int]:
    first = (seed * len(_USES) + _USES.index(use)) * 10**6
    return list(range(first, first + count))
