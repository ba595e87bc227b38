"""The empirical tangent kernel of a torch module.

A dense layer's gradient at a point is the outer product of Δ = ∂f/∂z and its input h, so its part
of the kernel is (ΔΔᵀ) ∘ (HHᵀ + 1), from one pass of all points. Other parameters take a pass each.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kvis.core.errors import KvisError

Call = tuple[nn.Linear, Tensor, Tensor]  # a layer, its input and its output


def tangent_kernel(module: nn.Module, X: Any, Z: Any = None) -> Any:
    """Σₚ ∂f(x)/∂p · ∂f(z)/∂p over the parameters that require gradients, shape (len(X), len(Z)).

    f is the module in evaluation mode, with one output for each row. Z is X unless given. The
    result is a tensor if X is one, and otherwise an array. Jacot, Gabriel and Hongler (2018).
    """
    if not isinstance(module, nn.Module):
        raise TypeError(f"tangent_kernel takes a torch.nn.Module, not {type(module).__name__}.")
    parameters = [p for p in module.parameters() if p.requires_grad]
    if not parameters:
        raise KvisError("The module has no parameter that requires a gradient.")
    with torch.inference_mode(False), torch.enable_grad(), _evaluating(module):
        parts = [_points(module, parameters[0], X, "X")]
        parts += [] if Z is None else [_points(module, parameters[0], Z, "Z")]
        if parts[0].shape[1:] != parts[-1].shape[1:]:
            shapes = " and ".join(str(tuple(part.shape[1:])) for part in parts)
            raise KvisError(f"The rows of X and Z must have one shape, not {shapes}.")
        points = torch.cat(parts)
        left, right = slice(len(parts[0])), slice(-len(parts[-1]), None)
        gram = parameters[0].new_zeros(len(parts[0]), len(parts[-1]))

        def products(rows: Tensor) -> Tensor:
            return (rows[left] @ rows[right].T).to(gram)

        others: dict[Tensor, None] = dict.fromkeys(parameters)
        for layer, h, delta in _dense_layers(module, points):
            deltas = products(delta)
            if layer.weight in others:
                gram.addcmul_(deltas, products(h))
                del others[layer.weight]
            if layer.bias in others:
                gram += deltas
                del others[layer.bias]
        if others:
            gram += products(_jacobian(module, points, list(others)))
    if isinstance(X, Tensor):
        return gram
    return (gram.float() if gram.dtype == torch.bfloat16 else gram).cpu().numpy()


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def _points(module: nn.Module, like: Tensor, X: Any, name: str) -> Tensor:
    """In the parameters' type, but for whole numbers that an embedding may look up."""
    try:
        points = X.detach() if isinstance(X, Tensor) else torch.from_numpy(np.array(X, order="C"))
    except (TypeError, ValueError):
        raise KvisError(f"{name} must be an array or a tensor of numbers.") from None
    if points.ndim == 0 or not len(points):
        raise KvisError(f"{name} must have at least one row.")
    if points.is_complex() or like.is_complex():
        raise KvisError("The tangent kernel is for real numbers, not complex ones.")
    looks_up = any(isinstance(part, nn.Embedding | nn.EmbeddingBag) for part in module.modules())
    is_index = looks_up and not points.is_floating_point()
    points = points.to(like.device, points.dtype if is_index else like.dtype)
    if not points.isfinite().all():
        raise KvisError(f"{name} contains NaN or infinity.")
    return points


def _outputs(module: nn.Module, points: Tensor) -> Tensor:
    """Shape (len(points),). The module gets a copy, which it may change in place."""
    try:
        f = module(points.clone())
    except (RuntimeError, IndexError) as error:
        shape = tuple(points.shape)
        raise KvisError(f"The module fails on an input of shape {shape}: {error}") from error
    if not isinstance(f, Tensor) or f.numel() != len(points):
        given = f"the shape {tuple(f.shape)}" if isinstance(f, Tensor) else type(f).__name__
        raise KvisError(
            f"The module must give one output for each of the {len(points):,} rows, not {given}. "
            "Wrap it to choose one, such as the difference of two logits."
        )
    return f.reshape(-1)


def _gradients(f: Tensor, of: Sequence[Tensor], weights: Tensor) -> Sequence[Tensor]:
    """Of Σ weightsᵢ fᵢ; zero for what f does not depend on."""
    if not (f.requires_grad and of):
        return [torch.zeros_like(each) for each in of]
    return torch.autograd.grad(f, of, weights, retain_graph=True, materialize_grads=True)


def _dense_layers(module: nn.Module, points: Tensor) -> Iterator[Call]:
    """H and Δ of each `nn.Linear` that acts once on each point, and alone uses its parameters."""
    f, calls = _recorded(module, points)
    rounding = torch.finfo(f.dtype).eps ** 0.5 if f.is_floating_point() else 0
    with torch.no_grad():
        if (_outputs(module, points[:1]) - f[0]).abs() > 10 * rounding * (1 + f.abs().max()):
            raise KvisError(
                "The module's output for a row is random, or depends on the other rows, as with "
                "batch normalisation that keeps no running statistics. So it has no tangent kernel."
            )
    uses, times = _uses(f), Counter(layer for layer, _, _ in calls)
    calls = [
        (layer, h, z)
        for layer, h, z in calls
        if times[layer] == 1
        and h.shape == (len(points), layer.in_features)
        and uses[z.grad_fn]
        and all(uses[p] <= 1 for p in layer.parameters())
    ]
    sums = [z for _, _, z in calls]
    deltas = _gradients(f, sums, torch.ones_like(f))
    # Row i of a layer belongs to point i only if weighting fᵢ scales that row of Δ alike.
    weights = 1 + torch.arange(len(f)).to(f) / len(f)
    for (layer, h, _), delta, scaled in zip(
        calls, deltas, _gradients(f, sums, weights), strict=True
    ):
        if (scaled - weights[:, None] * delta).norm() <= rounding / 10 * delta.norm():
            yield layer, h, delta


def _recorded(module: nn.Module, points: Tensor) -> tuple[Tensor, list[Call]]:
    """The outputs, and every call of a plain `nn.Linear` on the way."""
    calls: list[Call] = []

    def record(
        layer: nn.Linear, args: tuple[Tensor, ...], named: dict[str, Tensor], z: Tensor
    ) -> Tensor:
        # Copies, as what follows may work in place.
        calls.append((layer, (*args, *named.values())[0].detach().clone(), z))
        return z.clone()

    with ExitStack() as hooks:
        for part in module.modules():
            if type(part) is nn.Linear and "forward" not in vars(part):
                hooks.enter_context(
                    part.register_forward_hook(record, prepend=True, with_kwargs=True)
                )
        return _outputs(module, points), calls


def _uses(f: Tensor) -> Counter[object]:
    """How many operations on the way to f take each parameter, and each operation's result."""
    uses, waiting = Counter[object](), [f.grad_fn] if f.grad_fn else []
    while waiting:
        for node in filter(None, (node for node, _ in waiting.pop().next_functions)):
            if node not in uses:
                waiting.append(node)
            uses[getattr(node, "variable", node)] += 1
    return uses


def _jacobian(module: nn.Module, points: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """Each point's gradient by these parameters, shape (len(points), their size)."""
    rows = parameters[0].new_empty(len(points), sum(p.numel() for p in parameters))
    for row, point in zip(rows, points, strict=True):
        f = _outputs(module, point[None])
        parts = _gradients(f, parameters, torch.ones_like(f))
        row.copy_(torch.cat([part.to_dense().reshape(-1).to(row) for part in parts]))
    return rows
