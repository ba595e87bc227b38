"""What the training of all networks shares: parameters, optimiser, loop and backpropagation.

A large batch can take minutes, so it is a generator that yields between short pieces of work. The
pieces depend only on the sizes, never on the clock, so a pause does not change the result. A small
batch is one piece, and does not yield.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import isfinite, prod
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from kvis.core.devices import device_lock, memory_explained
from kvis.core.steps import Steps

_CPU_CELLS, _GPU_CELLS = 1 << 19, 1 << 26  # parameters in one piece of an update
_DIVERGED = (
    "The loss grew until it was no longer a number, so training paused at the last finite "
    "step. Lower the learning rate, or scale the data."
)
PASS_COST = 100  # a pass over one number in memory takes as long as this many multiplications
_CPU_WORK, _GPU_WORK = 1 << 29, 1 << 35  # multiplications in one piece of a forward pass
_MUON_WORK = 1 << 29  # multiplications in one product, beyond which a matrix is left to Adam


class Parameters:
    """A network's learned tensors, as views of one vector θ, and the optimiser that moves it.

    The update rules and their constants are those of torch.optim, whose classes take over a second
    to load and cannot pause within an update. Muon's differ: see `_muon_step`.
    """

    def __init__(
        self, shapes: Sequence[tuple[int, ...]], weights: int, device: str, *, muon: int = 0
    ) -> None:
        """All start at 0. The first `weights` tensors are those that penalties apply to.

        The first `muon` tensors follow Muon, whatever the rule of the others.
        """
        sizes = [prod(shape) for shape in shapes]
        # θ, its gradient, θ before the last update, and two moments. NumPy's zeros cost no
        # time until they are written to.
        vectors = [torch.from_numpy(np.zeros(sum(sizes), np.float32)).to(device) for _ in range(5)]
        self._values, self._gradient, self._previous, means, _ = vectors
        self._penalised, self._shapes, self._sizes = sum(sizes[:weights]), shapes, sizes
        self.tensors = [view.detach().requires_grad_() for view in self._views(self._values)]
        for tensor, gradient in zip(self.tensors, self._views(self._gradient), strict=True):
            tensor.grad = gradient
        parts = (self._views(vector)[:muon] for vector in (self._values, self._gradient, means))
        self._matrices = [[t.flatten(1) for t in own] for own in zip(*parts, strict=True)]
        cells = _CPU_CELLS if device == "cpu" else _GPU_CELLS
        self._pieces = list(zip(*(vector.split(cells) for vector in vectors), strict=True))
        self._updates, self._use_previous = 0, False

    def _views(self, vector: Tensor) -> list[Tensor]:
        return list(map(Tensor.view, vector.split(self._sizes), self._shapes))

    def assign(self, arrays: Sequence[np.ndarray]) -> None:
        for view, array in zip(self._views(self._values), arrays, strict=True):
            view.copy_(torch.from_numpy(np.require(array, requirements="W")))

    def arrays(self) -> list[np.ndarray]:
        """A copy of the tensors. During an update, or after `undo`, it is as before the update."""
        vector = self._previous if self._use_previous else self._values
        with device_lock(vector.device.type):
            return [view.numpy() for view in self._views(vector.to("cpu", copy=True))]

    def undo(self) -> None:
        self._use_previous = self._updates > 0

    def update(
        self,
        rule: str,
        rate: float,
        l1: float = 0,
        l2: float = 0,
        decay: float = 0,
        eps: float = 1e-8,
    ) -> Steps[bool]:
        """One step along the gradient g, which is then cleared. Returns whether θ is still finite.

        For weights, g gains l1·sign θ + 2·l2·θ, and θ shrinks by the share rate·decay, as in AdamW.
        """
        for number, (values, _, previous, _, _) in enumerate(self._pieces):
            if number:
                yield None
            previous.copy_(values)
        self._updates += 1
        self._use_previous, penalised, done = True, self._penalised, 0
        for values, gradient, mean in self._matrices:
            _muon_step(rate, values, gradient, mean)
            done += values.numel()
            if _muon_work(values.shape) > _MUON_WORK // 8:
                yield None
        for number, (values, gradient, _, mean, square) in enumerate(self._pieces):
            if number:
                yield None
            weights, their_gradient = values[:penalised], gradient[:penalised]
            penalised -= len(weights)
            if l1:
                their_gradient.add_(weights.sign(), alpha=l1)
            if l2:
                their_gradient.add_(weights, alpha=2 * l2)
            if decay:
                weights.mul_(max(0, 1 - rate * decay))
            own = values, gradient, mean, square
            _step(rule, rate, eps, self._updates, *([t[done:] for t in own] if done else own))
            done = max(0, done - len(values))
            gradient.zero_()
            if not isfinite(values.sum().item()):  # a sum is finite only if all its terms are
                return False
        self._use_previous = False
        return True


def _step(
    rule: str, rate: float, eps: float, t: int, values: Tensor, g: Tensor, m: Tensor, v: Tensor
) -> None:
    """Update number t, in place: θ −= rate·d. All tensors have one shape.

    sgd:       d = g
    momentum:  d = m, where m ← 0.9 m + g
    rmsprop:   d = g / (√v + ε), where v ← 0.99 v + 0.01 g²
    adam:      d = m̂ / (√v̂ + ε), where m ← 0.9 m + 0.1 g and v ← 0.999 v + 0.001 g², with
               m̂ = m / (1 − 0.9ᵗ) and v̂ = v / (1 − 0.999ᵗ) (Kingma and Ba, 2015)
    """
    if rule == "adam":
        m.lerp_(g, 1 - 0.9)
        v.mul_(0.999).addcmul_(g, g, value=1 - 0.999)
        root = v.sqrt().div_((1 - 0.999**t) ** 0.5).add_(eps)
        values.addcdiv_(m, root, value=-rate / (1 - 0.9**t))
    elif rule == "rmsprop":
        v.mul_(0.99).addcmul_(g, g, value=1 - 0.99)
        values.addcdiv_(g, v.sqrt().add_(eps), value=-rate)
    else:
        values.add_(m.mul_(0.9).add_(g) if rule == "momentum" else g, alpha=-rate)
    if t % 100 == 0:  # Moments of idle weights decay into subnormal numbers, which are slow.
        for moment in m, v:
            moment.masked_fill_(moment.abs() < 1e-30, 0)


def suits_muon(shape: Sequence[int]) -> bool:
    """Whether a step of Muon on these weights is short."""
    return _muon_work(shape) <= _MUON_WORK


def _muon_work(shape: Sequence[int]) -> int:
    return prod(shape) * min(shape[0], prod(shape[1:]))


def _muon_step(rate: float, values: Tensor, g: Tensor, m: Tensor) -> None:
    """θ −= 0.2·rate·√(longer side)·X for a matrix, in place; the factor gives the size of Adam's.

    m ← 0.9 m + 0.1 g. X starts as 0.9 m + 0.1 g at unit norm, and three steps of Newton and Schulz
    bring its large singular values near 1. It is torch.optim.Muon with momentum=0.9, ns_steps=3 and
    adjust_lr_fn="match_rms_adamw", but in single precision.
    """
    X = m.lerp_(g, 0.1).lerp(g, 0.1)
    m.masked_fill_(m.abs() < 1e-30, 0)  # as in `_step`
    if len(X) > X.shape[1]:
        X, values = X.T, values.T
    X = X / X.norm().clamp(min=1e-7)
    for _ in range(3):
        A = X @ X.T
        X = torch.addmm(X, torch.addmm(A, A, A, beta=-4.775, alpha=2.0315), X, beta=3.4445)
    values.add_(X, alpha=-0.2 * rate * X.shape[1] ** 0.5)


class NetworkRun:
    """If the loss stops being a number, it ends on the last weights whose loss was finite."""

    steps: int
    device: str
    ready = True
    _parameters: Parameters
    _last_step: int
    _work: Steps[None] | None = None  # the batch in progress
    _diverged = False

    def _next_work(self) -> Steps[None]:
        raise NotImplementedError

    def _has_work(self, until_step: int) -> bool:
        return not self._diverged and (self.steps < until_step or not self.ready)

    @memory_explained()
    def advance(self, until_step: int, deadline: float) -> None:
        """It stops at the last step. Asking again for a later one trains on."""
        was_finished = self.finished
        while self._has_work(until_step):
            with device_lock(self.device):
                work, self._work = self._work or self._next_work(), None  # dropped if it raises
                if next(work, "done") != "done":
                    self._work = work
            if perf_counter() > deadline or (self.finished and not was_finished):
                return

    def _update(self, loss: float, rule: str, rate: float, **more: float) -> Steps[None]:
        if not (isfinite(loss) and (yield from self._parameters.update(rule, rate, **more))):
            self._diverged = True
            self._parameters.undo()

    @property
    def finished(self) -> bool:
        return self._diverged or self.steps >= self._last_step

    @property
    def converged(self) -> bool | None:
        return False if self._diverged else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return (_DIVERGED,) if self._diverged else ()


class Operation(NamedTuple):
    """`function(h, *arguments)` for a batch h. It must leave h unchanged."""

    function: Callable[..., Tensor]
    cost: int  # multiplications for one row of h
    arguments: tuple[Tensor, ...] = ()
    # It needs all rows at once, but treats each channel, and its entry of each argument, alone.
    per_channel: bool = False

    @classmethod
    def dense(cls, function: Callable[..., Tensor], weights: Tensor, biases: Tensor) -> Self:
        """Fewer than 32 rows take as long as 32, because all the weights have to be read."""
        return cls(function, min(weights.numel(), _CPU_WORK // 32), (weights, biases))


def rows_at_once(cost: int, device: str) -> int:
    """How many rows of this cost make one piece of work."""
    return max(1, (_CPU_WORK if device == "cpu" else _GPU_WORK) // cost)


def backpropagate(
    operations: Sequence[Operation],
    h: Tensor,
    targets: Tensor,
    batch_size: int,
    *,
    smoothing: float = 0,
) -> Steps[float]:
    """Return loss = Σ of the rows' losses / batch_size, and add ∂loss/∂p to each `p.grad`.

    The operations turn h, shape (n, …), into outputs. `targets` holds n class indices, for the
    cross-entropy, or (n, 1) values, for the squared error. `smoothing` is the share of each class
    label that is spread over all classes. Large work is done one operation and a few rows at a
    time, each piece with an autograd graph of its own.
    """
    losses = torch.nn.functional
    mean_loss: Callable[..., Tensor] = losses.cross_entropy
    if targets.is_floating_point():
        mean_loss = losses.mse_loss
    elif smoothing:
        mean_loss = partial(mean_loss, label_smoothing=smoothing)

    def backward_from(outputs: Tensor) -> float:
        loss = mean_loss(outputs, targets)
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
                    output = _laid_out_like(y, h.shape if per_channel else (length, *y.shape[1:]))
                y.data = output[index].copy_(y.detach())  # which frees y's own memory
            pieces.append((index, x, y))
            yield None
        assert output is not None
        graphs.append((h.shape, pieces))
        h = output
    loss, gradient = backward_from(h.requires_grad_()), h.grad
    while graphs:
        shape, pieces = graphs.pop()
        above, gradient = gradient, None
        while pieces:
            index, x, y = pieces.pop()
            if y.requires_grad and above is not None:
                y.backward(above[index])
            if x.grad is not None and x.shape == shape:
                gradient = x.grad
            elif x.grad is not None:
                gradient = _laid_out_like(x, shape) if gradient is None else gradient
                gradient[index] = x.grad
            yield None
    return loss


def _laid_out_like(piece: Tensor, shape: Sequence[int]) -> Tensor:
    """Empty, with its channels last if the piece has, as a change of layout is slow."""
    is_last = piece.is_cpu and piece.ndim == 4 and piece.stride(1) < piece.stride(3)
    layout = torch.channels_last if is_last else torch.contiguous_format
    return torch.empty(shape, dtype=piece.dtype, device=piece.device, memory_format=layout)
