"""What each kind of layer computes, in torch."""

from math import prod

import torch
from torch.nn import functional

from kvis.features.diagonals import each_step
from kvis.models.convnets.parts import VARIANCE_FLOOR, Convolution, Dense, Part, Pooling

Tensors = dict[str, torch.Tensor]


def through(part: Part, own: Tensors, h: torch.Tensor, momentum: float = 0) -> torch.Tensor:
    """`momentum` is this batch's share in the running statistics, unless they are folded away."""
    if isinstance(part, Convolution):
        return _convolved(part, own, h, momentum)
    if isinstance(part, Pooling):
        return functional.max_pool2d(h, 2)
    h = h.flatten(1)
    if isinstance(part, Dense):
        h = functional.linear(h, own["weights"], own["biases"])
        return h.relu() if part.bends else h
    padded = functional.pad(h, (0, own["signs"].shape[1] - h.shape[1]))
    return each_step(padded, **own)[-1].relu()


def _convolved(part: Convolution, own: Tensors, h: torch.Tensor, momentum: float) -> torch.Tensor:
    if h.is_cpu:  # where it halves the time
        h = h.to(memory_format=torch.channels_last)
    if "variance" not in own:
        h = functional.conv2d(h, own["weights"], own["biases"], part.stride, part.padding)
    else:
        h = functional.conv2d(h, own["weights"], None, part.stride, part.padding)
        varies = len(h) * prod(h.shape[2:]) > 1
        statistics = own["mean"], own["variance"], own["gains"], own["biases"]
        h = functional.batch_norm(h, *statistics, varies, momentum, VARIANCE_FLOOR)
    return h.relu_() if part.bends else h
