"""A trained Q-network, as plain arrays. It plays without torch."""

from dataclasses import dataclass, field
from math import prod

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.data.games import Game
from kvis.models.contracts import Fact
from kvis.models.dqn import network
from kvis.models.dqn.history import History
from kvis.models.dqn.network import SIDE, Weights
from kvis.models.layered import ActivationDetail, Layer
from kvis.models.nets.network import Network

TEST_EPISODES = 100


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
        maps = len(filters), *(size - SIDE + 1 for size in self.image[1:])
        return (
            Layer(f"convolution {SIDE}×{SIDE}", maps, filters.size + len(filters), filters),
            Layer("dense", dense.shape[:1], dense.size + len(dense)),
        )

    def activations(self, X: Array, layer: int) -> Array:
        through, shape = (network.maps, network.hidden)[layer], self.layers()[layer].shape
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
        weights = self.weights["weights0"][channel]
        product = float(np.vdot(patch, weights))
        total = product + float(self.weights["biases0"][channel])
        sums = ("patch · filter", product), ("with the bias", total), ("after ReLU", max(total, 0))
        return ActivationDetail(patch, weights, (column, row, SIDE, SIDE), sums)

    def facts(self) -> tuple[Fact, ...]:
        tested = (
            f"Of {TEST_EPISODES} greedy episodes that played no part in training, measured at its "
            f"end. Random play scores {self.game.chance:g}.".replace("-", "−")
        )
        kept = "The step that these weights are from: training ends on those that played best."
        return (
            Fact("mean_return", "Mean return", self.mean_return, tested),
            Fact(
                "best_step", "Kept from step", self.step if len(self.test_returns) else None, kept
            ),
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

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())
