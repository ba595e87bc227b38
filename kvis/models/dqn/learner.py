"""The Q-network in torch, and one step of Q-learning on it."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from kvis.models.dqn.network import Weights
from kvis.models.dqn.replay import Moves

Tensors = Mapping[str, Tensor]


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


def on_device(weights: Weights, device: str) -> dict[str, Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in weights.items()}


def as_arrays(net: Tensors) -> Weights:
    """On the CPU these share the tensors' memory, and so change with them."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in net.items()}
