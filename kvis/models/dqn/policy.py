"""The Q-network in NumPy, which plays without torch: 3 × 3 filters, a dense layer and an output."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from math import prod

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.steps import Steps
from kvis.data.games import Game
from kvis.models.contracts import Fact
from kvis.models.dqn.history import History
from kvis.models.layered import ActivationDetail, Layer, Network

Weights = dict[str, Array]
SIDE = 3  # of a filter
TEST_EPISODES = 100
# Each use of a game has its own range of seeds, so that no episode serves two of them.
_USES = ("watching", "training", "checking", "testing")


def sizes(game: type[Game], filters: int, units: int) -> dict[str, tuple[int, ...]]:
    """The shapes of the weights, laid out as in torch. The names are part of the file format."""
    channels, rows, columns = game.shape()
    layers = (
        (filters, channels, SIDE, SIDE),
        (units, filters * (rows - SIDE + 1) * (columns - SIDE + 1)),
        (len(game.actions), units),
    )
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, size in enumerate(layers):
        shapes |= {f"weights{layer}": size, f"biases{layer}": size[:1]}
    return shapes


def drawn(shapes: dict[str, tuple[int, ...]], random: np.random.Generator) -> Weights:
    """torch's weights before training, and biases of 0."""
    return {
        name: (2 * random.random(size, np.float32) - 1) * prod(size[1:]) ** -0.5
        if name.startswith("weights")
        else np.zeros(size, np.float32)
        for name, size in shapes.items()
    }


@cache
def _patch_cells(shape: tuple[int, ...]) -> Array:
    """The cell of the frame that each weight of a filter reads at each place in its map."""
    cells = np.arange(prod(shape)).reshape(shape)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (SIDE, SIDE), axis=(1, 2))
    return windows.transpose(0, 3, 4, 1, 2).reshape(shape[0] * SIDE**2, -1)


def maps(weights: Weights, frames: Array) -> Array:
    """Shape (frames, filters, places)."""
    filters, cells = weights["weights0"], _patch_cells(frames.shape[1:])
    patches = frames.reshape(len(frames), prod(frames.shape[1:])).astype(np.float32).take(cells, 1)
    sums = filters.reshape(len(filters), -1) @ patches
    sums += weights["biases0"][:, None]
    return np.maximum(sums, 0, out=sums)


def hidden(weights: Weights, frames: Array) -> Array:
    dense = weights["weights1"]
    sums = maps(weights, frames).reshape(len(frames), dense.shape[1]) @ dense.T
    return np.maximum(sums + weights["biases1"], 0)


def q_values(weights: Weights, frames: Array) -> Array:
    return hidden(weights, frames) @ weights["weights2"].T + weights["biases2"]


@dataclass(frozen=True, eq=False)
class Policy(Network):
    """As a classifier, it sorts frames by their best action, and its scores are the Q-values.

    Frames come as a stack, or as one row each.
    """

    game: type[Game]
    weights: Weights
    step: int = 0  # at which training had these weights
    history: History = field(default_factory=History)
    test_returns: Array = field(default_factory=lambda: np.empty(0))  # empty until training ends

    loss_name = "Huber loss"

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", np.arange(len(self.game.actions)))

    @property
    def mean_return(self) -> float | None:
        return float(self.test_returns.mean()) if len(self.test_returns) else None

    def q_values(self, frames: Array) -> Array:
        """Shape (frames, actions)."""
        weights, biases = self.head
        return self.features(frames) @ weights.T + biases

    def act(self, frame: Array) -> int:
        return int(self.q_values(frame[None]).argmax())

    def scores(self, X: Array) -> Array:
        return self.q_values(X).T.astype(float)

    @property
    def image(self) -> tuple[int, ...]:
        return self.game.shape()

    @property
    def head(self) -> tuple[Array, Array]:
        return self.weights["weights2"], self.weights["biases2"]

    def layers(self) -> tuple[Layer, ...]:
        filters, dense = self.weights["weights0"], self.weights["weights1"]
        shape = len(filters), *(size - SIDE + 1 for size in self.image[1:])
        return (
            Layer(f"convolution {SIDE}×{SIDE}", shape, filters.size + len(filters), filters),
            Layer("dense", dense.shape[:1], dense.size + len(dense)),
        )

    def activations(self, X: Array, layer: int) -> Array:
        through, shape = (maps, hidden)[layer], self.layers()[layer].shape
        frames = X.reshape(len(X), *self.image)
        result = np.empty((len(X), *shape), np.float32)
        for rows in blocks(len(X), prod(self.image) * SIDE**2):
            result[rows] = through(self.weights, frames[rows]).reshape(-1, *shape)
        return result

    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> ActivationDetail | None:
        if layer:
            return None
        channel, row, column = place
        patch = x.reshape(self.image)[:, row : row + SIDE, column : column + SIDE].astype(float)
        weights, bias = self.weights["weights0"][channel], self.weights["biases0"][channel]
        return ActivationDetail.of_convolution(patch, weights, bias, column, row, relu=True)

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
        return {
            "labels": self.labels,
            "image": np.array(self.image),
            "step": np.array(self.step),
            "test_returns": self.test_returns,
            **self.weights,
            **self.history.arrays(),
        }


def episode_seeds(use: str, seed: int, count: int) -> list[int]:
    first = (seed * len(_USES) + _USES.index(use)) * 10**6
    return list(range(first, first + count))


def greedy_returns(policy: Policy, seeds: Iterable[int]) -> Steps[Array]:
    """One episode for each seed, side by side. A step is one move in each."""
    games = {place: (policy.game(), seed) for place, seed in enumerate(seeds)}
    frames = {place: game.reset(seed=seed)[0] for place, (game, seed) in games.items()}
    returns = np.zeros(len(games))
    while frames:
        actions = policy.q_values(np.array(list(frames.values()))).argmax(axis=1)
        for place, action in zip(list(frames), actions.tolist(), strict=True):
            frames[place], reward, terminated, truncated, _ = games[place][0].step(action)
            returns[place] += reward
            if terminated or truncated:
                del frames[place]
        yield 1 - len(frames) / len(games)
    return returns
