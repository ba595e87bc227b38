"""Backpropagation in pieces of bounded time."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from kvis.core.steps import Steps

PASS_COST = 100  # a pass over one number in memory takes as long as this many multiplications
_CPU_WORK, _GPU_WORK = 1 << 29, 1 << 35  # multiplications in one piece of a forward pass


class Operation(NamedTuple):
    """`function(h, *arguments)` for a batch h. It must leave h unchanged."""

    function: Callable[..., Tensor]
    cost: int  # multiplications for one row of h
    arguments: tuple[Tensor, ...] = ()
    # It needs all rows at once, but treats each channel, and its entry of each argument, alone.
    per_channel: bool = False


def rows_at_once(cost: int, device: str) -> int:
    """How many rows of this cost make one piece of work."""
    return max(1, (_CPU_WORK if device == "cpu" else _GPU_WORK) // cost)


def dense_cost(weights: int) -> int:
    """Fewer than 32 rows take as long as 32, because all the weights have to be read."""
    return min(weights, _CPU_WORK // 32)


def backpropagate(
    operations: Sequence[Operation], h: Tensor, targets: Tensor, batch_size: int
) -> Steps[float]:
    """Return loss = Σ cross-entropy / batch_size, and add ∂loss/∂p to each `p.grad`.

    The operations turn h, shape (n, …), into logits. `targets` holds n class indices. Large work is
    done one operation and a few rows at a time, each piece with an autograd graph of its own.
    """

    def backward_from(logits: Tensor) -> float:
        loss = torch.nn.functional.cross_entropy(logits, targets)
        (loss if len(targets) == batch_size else loss * (len(targets) / batch_size)).backward()
        return loss.item() * len(targets) / batch_size

    if len(h) <= rows_at_once(sum(each.cost for each in operations), h.device.type):
        for function, _, arguments, _ in operations:
            h = function(h, *arguments)
        return backward_from(h)

    graphs: list[tuple[torch.Size, list[Any]]] = []  # each input's shape, and its pieces
    for function, cost, arguments, per_channel in operations:
        length, pieces, output = h.shape[per_channel], [], None
        size = max(1, rows_at_once(cost, h.device.type) * length // len(h))
        for start in range(0, length, size):
            part = slice(start, start + size)
            index = (slice(None), part) if per_channel else (part,)
            x = h[index].requires_grad_(bool(graphs))
            y = function(x, *(each[part] if per_channel else each for each in arguments))
            if size >= length:
                output = y.detach()
            else:
                if output is None:
                    output = y.new_empty(h.shape if per_channel else (length, *y.shape[1:]))
                y.data = output[index].copy_(y.detach())  # which frees y's own memory
            pieces.append((index, x, y))
            yield None
        assert output is not None
        graphs.append((h.shape, pieces))
        h = output
    loss, gradient = backward_from(h.requires_grad_()), h.grad
    while graphs:
        shape, pieces = graphs.pop()
        above, gradient = gradient, h.new_empty(shape)
        while pieces:
            index, x, y = pieces.pop()
            if y.requires_grad and above is not None:
                y.backward(above[index])
            if x.grad is not None:
                gradient[index] = x.grad
            yield None
    return loss
