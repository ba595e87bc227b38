"""What each kind of layer computes, in torch."""

from collections.abc import Callable
from functools import cache, partial
from math import prod

import torch
from torch import Tensor
from torch.nn import functional

from kvis.features.hadamard import each_step
from kvis.models.convnets.parts import VARIANCE_FLOOR, Convolution, Dense, Part, Pooling
from kvis.models.nets.training import PASS_COST, Operation

Tensors = dict[str, Tensor]


def operations_of(part: Part, own: Tensors, momentum: float = 0) -> list[Operation]:
    """`momentum` is this batch's share in the running statistics, unless they are folded away.

    Until they are, a convolution that `is_pooled_first` does the work of the pooling after it.
    """
    passes = PASS_COST * max(prod(part.source), prod(part.shape))
    if isinstance(part, Pooling):
        return [Operation(_pooled, passes)]
    if isinstance(part, Convolution):
        cost = own["weights"].numel() * prod(part.shape[1:]) + passes
        if "variance" not in own:
            convolve = partial(_convolved, part, part.relu)
            return [Operation(convolve, cost, _get(own, "weights biases"))]
        statistics = _get(own, "mean variance gains biases")
        convolve = partial(_convolved, part, False)
        if part.is_pooled_first:
            convolve, passes = partial(_then_pooled, convolve), passes // 4
        return [
            Operation(convolve, cost, (own["weights"],)),
            Operation(partial(_normalised, momentum), passes, statistics, per_channel=True),
        ]
    if isinstance(part, Dense):
        return [Operation.dense(partial(_dense, part.relu), own["weights"], own["biases"])]
    return [Operation(partial(_fastfood, own), 10 * PASS_COST * own["signs"].numel())]


def through(part: Part, own: Tensors, h: Tensor) -> Tensor:
    """Shape (n, *part.source) to (n, *part.shape)."""
    for function, _, arguments, _ in operations_of(part, own):
        h = function(h, *arguments)
    return h


@cache
def has_fast_bfloat16() -> bool:
    """Whether the CPU multiplies such numbers itself. Emulating that is slower than float32."""
    asked = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(asked and asked() and torch.backends.mkldnn.is_available())


def _get(own: Tensors, names: str) -> tuple[Tensor, ...]:
    return tuple(own[name] for name in names.split())


def _fast_layout(h: Tensor) -> Tensor:
    """On the CPU, having the channels last in memory halves the time."""
    return h.to(memory_format=torch.channels_last) if h.is_cpu else h


def _pooled(h: Tensor) -> Tensor:
    return functional.max_pool2d(_fast_layout(h), 2)


def _then_pooled(convolve: Callable[..., Tensor], h: Tensor, filters: Tensor) -> Tensor:
    return _pooled(convolve(h, filters))


def _convolved(
    part: Convolution, relu: bool, h: Tensor, filters: Tensor, biases: Tensor | None = None
) -> Tensor:
    h = functional.conv2d(_fast_layout(h), filters.to(h.dtype), biases, part.stride, part.padding)
    return h.relu_() if relu else h


def _normalised(
    momentum: float, h: Tensor, mean: Tensor, variance: Tensor, gains: Tensor, biases: Tensor
) -> Tensor:
    """ReLU(gain·(h − μ)/√(σ² + ε) + bias), by the batch's μ and σ² of each channel.

    `mean` and `variance` move toward μ and σ² in place. Ioffe and Szegedy (2015).
    """
    varies = len(h) * prod(h.shape[2:]) > 1
    h = functional.batch_norm(h, mean, variance, gains, biases, varies, momentum, VARIANCE_FLOOR)
    return h.relu_()


def _dense(relu: bool, h: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    h = functional.linear(h.flatten(1).to(weights.dtype), weights, biases)
    return h.relu() if relu else h


def _fastfood(own: Tensors, h: Tensor) -> Tensor:
    h = h.flatten(1).to(own["signs"].dtype)
    padded = functional.pad(h, (0, own["signs"].shape[1] - h.shape[1]))
    return each_step(padded, **own)[-1].relu()
