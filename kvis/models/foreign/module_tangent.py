"""The tangent kernel of a module whose parameters are those of dense layers and norms.

A dense layer gives H and Δ, as in `DenseNetwork`. A norm computes y = γ ∘ x̂ + β, so f's gradient
is Δ ∘ x̂ by γ and Δ by β. Each of those stands as the Δ of a layer whose one input is 1.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kvis.core.arrays import Array
from kvis.models.foreign.module_copy import ModuleCopy, as_rows
from kvis.models.foreign.module_layers import as_array
from kvis.models.foreign.tracing import Call, Tap, Watch
from kvis.models.nets.tangent import DenseNetwork

_PLACES = {"linear": (1, 2), "batch_norm": (3, 4), "layer_norm": (2, 3)}  # of weight and bias


@dataclass(frozen=True, eq=False)
class Part:
    """One call with parameters."""

    tap: Tap
    counted: tuple[bool, bool]  # whether its weight and its bias are among the parameters
    weights: Array | None = None  # of a dense layer
    statistics: tuple[Tensor, ...] = ()  # a batch norm's mean and variance
    eps: float = 0.0

    def normalised(self, h: Tensor) -> Tensor:
        if self.statistics:
            return functional.batch_norm(h, self.statistics[0], self.statistics[1], eps=self.eps)
        return functional.layer_norm(h, h.shape[1:], eps=self.eps)


def parts_of_kernel(copy: ModuleCopy, calls: list[Call], head: Call, X: Array) -> tuple[Part, ...]:
    """The norms, then the dense layers. Empty if f has other parameters, uses one twice, or has no
    gradient by one at the rows X, as behind `no_grad` or `detach`.

    As in `kvis.tangent_kernel`, frozen parameters do not count. But if all are frozen, all count.
    """
    parameters = dict(copy.module.named_parameters())
    counted = {id(parameters[name]) for name in parameters.keys() - copy.frozen or parameters}
    known = {id(tensor) for tensor in (*parameters.values(), *copy.module.buffers())}
    uses = Counter(id(value) for call in calls for value in call.arguments.values())
    parts = []
    for call in calls:
        tensors = [v for v in call.arguments.values() if isinstance(v, Tensor)]
        if call.function not in _PLACES:
            # A tensor with a history is made from parameters, as by W.T or weight normalisation.
            if any(id(t) in counted or t.grad_fn for t in tensors):
                return ()
            continue
        own = [*map(call.argument, _PLACES[call.function], ("weight", "bias"))]
        is_own = all(id(t) in known and uses[id(t)] == 1 for t in tensors)
        if not (is_own and len(call.shape) == 2 and len(call.sources) == 1):
            return ()
        statistics = tensors[:2] if call.function == "batch_norm" else ()
        weights = as_array(own[0]) if call.function == "linear" else None
        flags, eps = (id(own[0]) in counted, id(own[1]) in counted), call.arguments.get("eps", 1e-5)
        parts.append(Part(call.tap, flags, weights, tuple(statistics), eps))
    dense = [part for part in parts if part.weights is not None]
    if len(dense) < 2 or dense[-1].tap != head.tap or not any(dense[-1].counted):
        return ()
    with copy.running(gradients=True):
        copy.returned(copy.tensor(X), watch := Watch([part.tap for part in parts], stops=True))
        sums = list(watch.values.values())
        if not all(each.requires_grad for each in sums):
            return ()
        slopes = torch.autograd.grad(watch.values[head.tap].sum(), sums, allow_unused=True)
    if any(slope is None for slope in slopes):
        return ()
    return *(part for part in parts if part.weights is None), *dense


@dataclass(frozen=True, eq=False)
class ModuleGradients(DenseNetwork):
    """torch computes its gradients, so its `activation` and `slope` play no part."""

    copy: ModuleCopy = field(kw_only=True)
    parts: tuple[Part, ...] = field(kw_only=True)
    signs: Array = field(kw_only=True)  # f is the last layer's outputs times these

    def forward(self, X: Array) -> tuple[list[Array], list[Array]]:
        return [h for h, _ in self.gradients(X)], []

    def gradients(self, X: Array) -> list[tuple[Array, Array]]:
        taps = [part.tap for part in self.parts]
        inputs = [tap._replace(is_input=True) for tap in taps]
        with self.copy.running(gradients=True):
            self.copy.returned(self.copy.tensor(X), watch := Watch([*taps, *inputs], stops=True))
            sums = [watch.values[tap] for tap in taps]
            f = (sums[-1] * sums[-1].new_tensor(self.signs)).sum()
            found = []
            for part, tap, delta in zip(
                self.parts, inputs, torch.autograd.grad(f, sums), strict=True
            ):
                h = watch.values[tap].detach()
                if part.weights is None:
                    by_weight, by_bias = part.counted
                    delta = torch.hstack([delta * part.normalised(h) * by_weight, delta * by_bias])
                    h = h.new_ones(len(h), 1)
                found.append((as_rows(h, len(X)), as_rows(delta, len(X))))
        # The last layer's Δ is `signs` at every point, and `module_network` has it in the factors.
        return [*found[:-1], (found[-1][0], np.ones((len(X), 1), found[-1][0].dtype))]


def module_network(
    copy: ModuleCopy, parts: tuple[Part, ...], signs: Array, activation: str
) -> ModuleGradients:
    """`activation` is the title of its usual one, which chooses the infinite network beside it."""
    weights = tuple(part.weights for part in parts if part.weights is not None)
    factors = np.array([(1, 0) if part.weights is None else part.counted for part in parts], float)
    factors[-1] *= signs @ signs
    biases = tuple(np.zeros(len(each)) for each in weights)  # the views read only their sizes
    return ModuleGradients(
        *(weights, biases, np.positive, np.ones_like),
        *(tuple(factors[:, 0].tolist()), tuple(factors[:, 1].tolist())),
        activation_title=activation,
        copy=copy,
        parts=parts,
        signs=signs,
    )
