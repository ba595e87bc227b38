"""The memory of past moves, and the loss of Q-learning on them, in torch."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kvis.core.arrays import Array
from kvis.models.convnets.parts import Arrays

Tensors = Mapping[str, Tensor]


class Moves(NamedTuple):
    frames: Array
    actions: Array
    rewards: Array
    next_frames: Array
    terminated: Array  # not where only the time ran out, as that frame still has a future


class Replay:
    """The newest `size` moves, with their frames as bytes."""

    def __init__(self, size: int, shape: tuple[int, ...]) -> None:
        self._size, self._added = size, 0
        self._moves = Moves(
            np.zeros((size, *shape), np.uint8),
            np.zeros(size, np.int64),
            np.zeros(size, np.float32),
            np.zeros((size, *shape), np.uint8),
            np.zeros(size, bool),
        )

    def __len__(self) -> int:
        return min(self._added, self._size)

    def add(
        self, frame: Array, action: int, reward: float, next_frame: Array, terminated: bool
    ) -> None:
        place = self._added % self._size
        move = frame, action, reward, next_frame, terminated
        for column, value in zip(self._moves, move, strict=True):
            column[place] = value
        self._added += 1

    def sample(self, count: int, random: np.random.Generator) -> Moves:
        return self._at(random.integers(len(self), size=count))

    def whole(self) -> Moves:
        return self._at(np.arange(len(self)))

    def _at(self, numbers: Array) -> Moves:
        """Counting from the oldest move."""
        places = (self._added - len(self) + numbers) % self._size
        return Moves(*(column[places] for column in self._moves))


def q_values(net: Tensors, frames: Tensor) -> Tensor:
    maps = functional.conv2d(frames.float(), net["weights0"], net["biases0"]).relu_()
    hidden = functional.linear(maps.flatten(1), net["weights1"], net["biases1"]).relu_()
    return functional.linear(hidden, net["weights2"], net["biases2"])


def td_loss(net: Tensors, target: Tensors, moves: Moves, discount: float) -> tuple[Tensor, Tensor]:
    """The mean Huber loss of Q(s, a) against r + γ·max Q_target(s′, ·), and all of Q(s, ·)."""
    frames, actions, rewards, next_frames, terminated = (
        torch.from_numpy(column).to(net["biases0"].device) for column in moves
    )
    with torch.no_grad():
        future = q_values(target, next_frames).amax(dim=1).masked_fill_(terminated, 0)
        aims = rewards.add(future, alpha=discount)
    values = q_values(net, frames)
    return functional.huber_loss(values.gather(1, actions[:, None])[:, 0], aims), values.detach()


def on_device(weights: Arrays, device: str) -> dict[str, Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in weights.items()}


def as_arrays(net: Tensors) -> Arrays:
    """On the CPU these share the tensors' memory, and so change with them."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in net.items()}
