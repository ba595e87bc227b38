"""From one traced pass of a module to the model with all the capabilities that it has.

The trace proposes where the logits and the last dense layer are. Each is then checked against
the module's own output, and a capability whose check fails is left out.
"""

from math import prod

import numpy as np
import torch

from kvis.core.arrays import Array
from kvis.data.dataset import TaskName
from kvis.models.foreign.module_copy import ModuleCopy, as_rows
from kvis.models.foreign.module_layers import (
    Link,
    as_array,
    dense_weights,
    final_link,
    last_linear,
    layers_before,
)
from kvis.models.foreign.module_models import (
    Head,
    LayeredModule,
    ModuleClassifier,
    ModuleModel,
    ModuleNetwork,
    ModuleRegressor,
)
from kvis.models.foreign.module_probe import are_close
from kvis.models.foreign.module_tangent import parts_of_kernel
from kvis.models.foreign.tracing import Call, Tap, Trace, Watch, leading_to


def model_of(copy: ModuleCopy, sample: Array, task: TaskName) -> ModuleModel:
    outputs = copy.outputs(sample)
    with copy.running(gradients=True):
        x = copy.tensor(sample[:3])
        trace = Trace(x, lambda _: None)
        scores = trace.maker(copy.output(x, trace))  # None for TorchScript, which hides its calls
    link, logits = None, None
    found = scores and task == "classify" and final_link(scores)
    if found and _is_link(copy, sample, outputs, *found):
        link, logits, scores = found[0], found[1].input, found[1].sources[0]
    call = scores and last_linear(scores)
    head = _head(copy, sample, call, logits) if call else None
    call = call if head else None
    layers = layers_before(copy, trace.calls, scores, call) if scores else ()
    parts = parts_of_kernel(copy, leading_to(call, trace.calls), call, sample[:3]) if call else ()
    widest = max(prod(each.shape) // len(x) for each in trace.calls) * (1 if scores else 32)
    count = outputs.shape[1]
    if task == "regress":
        return ModuleRegressor(copy, widest, count, "a value", None, layers, head, parts)

    are_chances = not (link or head) and _are_probabilities(outputs)
    meaning: str = link or ("probabilities" if are_chances else "logits")
    meaning = f"log {meaning}" if link and outputs.min() < 0 else meaning
    if count == 1 and not link:
        meaning = "a probability" if are_chances else "one logit"
    kind = ModuleNetwork if head else LayeredModule if layers else ModuleClassifier
    return kind(
        *(copy, widest, count, meaning, logits, layers, head, parts),
        labels=np.arange(max(2, count)),
        gives_probabilities=are_chances,
        is_softmax=link != "sigmoid" or count == 1,
    )


def _are_probabilities(outputs: Array) -> bool:
    adds_up = outputs.shape[1] == 1 or np.allclose(outputs.sum(axis=1), 1, atol=1e-2)
    return bool(adds_up and outputs.min() >= 0 and outputs.max() <= 1)


def _is_link(copy: ModuleCopy, sample: Array, outputs: Array, link: Link, call: Call) -> bool:
    """Whether the outputs are this function of the call's input, or its logarithm."""
    with copy.running():
        copy.returned(copy.tensor(sample), watch := Watch([call.input], stops=True))
        if watch.values[call.input].numel() != outputs.shape[1] * max(2, len(sample)):
            return False
        z = as_rows(watch.values[call.input], len(sample))
    others = np.logaddexp.reduce(z, 1, keepdims=True) if link == "softmax" else np.logaddexp(0, z)
    return any(are_close(each, outputs, copy) for each in (np.exp(z - others), z - others))


def _head(copy: ModuleCopy, sample: Array, call: Call, logits: Tap | None) -> Head | None:
    """Each score is a·z + c of the call's output z = Wφ + b, where a is its derivative by z."""
    weights, bias, count = dense_weights(call), call.argument(2, "bias"), len(sample)
    assert weights is not None
    with copy.running(gradients=True):
        watch = Watch([call.input, call.tap, logits or call.tap])
        output = copy.output(copy.tensor(sample), watch)
        f, z = watch.values[logits] if logits else output, watch.values[call.tap]
        slopes = torch.ones_like(z)
        if f.requires_grad and z.requires_grad:
            (slopes,) = torch.autograd.grad(f.sum(), z, materialize_grads=True)
        values = f, z, slopes, watch.values[call.input]
        scores, sums, factors, features = (as_rows(each, count).astype(float) for each in values)
        biases = np.zeros(len(weights)) if bias is None else as_array(bias)
    if features.shape[1] != weights.shape[1]:  # it is applied along a sequence
        return None
    factors = factors[0]
    biases = factors * biases + (scores - factors * sums).mean(axis=0)
    head = Head(factors[:, None] * weights, biases, factors)
    return head if are_close(features @ head.weights.T + biases, scores, copy) else None
