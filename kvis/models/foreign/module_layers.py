"""What a trace of a module's calls shows: its last step, its last linear layer and its layers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Literal

import numpy as np
from torch import Tensor

from kvis.core.arrays import Array
from kvis.data.images.arrays import channels_first
from kvis.models.foreign.module_copy import ModuleCopy
from kvis.models.foreign.tracing import Call, Tap, leading_to
from kvis.models.layered import Layer

MOST_LAYERS = 14  # that a pane can list
Link = Literal["softmax", "sigmoid"]
ACTIVATIONS = {"relu": "ReLU", "relu6": "ReLU6", "leaky_relu": "leaky ReLU", "prelu": "PReLU"}
ACTIVATIONS |= {"gelu": "GELU", "silu": "SiLU", "elu": "ELU", "selu": "SELU", "celu": "CELU"}
ACTIVATIONS |= {"tanh": "Tanh", "sigmoid": "Sigmoid", "mish": "Mish", "softplus": "Softplus"}
ACTIVATIONS |= {name: name for name in ("hardtanh", "hardswish", "softsign", "sin", "clamp")}
NORMS = {f"{kind}_norm": f"{kind} norm" for kind in ("batch", "layer", "group", "instance")}
_RESHAPES = {"view", "reshape", "flatten", "squeeze", "unsqueeze", "contiguous", "clone"}
_RESHAPES |= {"ravel", "view_as", "reshape_as", "to", "float", "double", "cpu", "detach"}
_SUMS = {"add", "iadd", "radd"}
_SCALINGS = _SUMS | {"sub", "isub", "rsub", "mul", "imul", "rmul", "neg", "div", "truediv", "idiv"}
_LINKS: dict[str, Link] = {"softmax": "softmax", "log_softmax": "softmax", "sigmoid": "sigmoid"}
_POOLS = {"max_pool2d": "max pooling", "avg_pool2d": "mean pooling", "mean": "mean pooling"}
_POOLS |= {"adaptive_avg_pool2d": "mean pooling", "adaptive_max_pool2d": "max pooling"}


@dataclass(frozen=True, eq=False)
class Window:
    """The patch of its input that a convolution or a pooling sees. Pairs are rows and columns."""

    input: Tap
    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int]
    is_largest: bool = False
    biases: Array | None = None
    is_resized: bool = False  # whether the module has resized the image on the way to it


@dataclass(frozen=True, eq=False)
class ModuleLayer:
    """A call with weights, a pooling or a join, and the norms and activations that follow it."""

    shown: Layer
    tap: Tap  # of its output
    after: tuple[str, ...] = ()  # the titles of those norms and activations
    weights: Array | None = None  # (outputs, inputs) if it is dense and fed by the layer before
    window: Window | None = None


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()


def _back(call: Call, through: set[str]) -> Call:
    """The nearest call, from this one back, that is not one of these functions of one value."""
    while len(call.sources) == 1 and call.function in through:
        if call.function in ("div", "truediv") and 0 in call.arguments:  # a constant over x
            break
        call = call.sources[0]
    return call


def final_link(output: Call) -> tuple[Link, Call] | None:
    """The softmax or sigmoid that the output ends in, if it does."""
    call = _back(output, _RESHAPES | {"log", "exp"})
    return (_LINKS[call.function], call) if call.function in _LINKS else None


def dense_weights(call: Call) -> Array | None:
    """(outputs, inputs) of nn.Linear, F.linear or x @ W."""
    weights = call.argument(1, "weight")
    if not (isinstance(weights, Tensor) and weights.ndim == 2 and len(call.sources) == 1):
        return None
    if call.function in ("matmul", "mm"):
        return as_array(weights.T)
    return as_array(weights) if call.function == "linear" else None


def last_linear(scores: Call) -> Call | None:
    """The dense layer whose outputs are the scores, but for a factor and an offset on each."""
    call = _back(scores, _RESHAPES | _SCALINGS | {"batch_norm", "getitem"})
    is_whole = prod(call.shape) == prod(scores.shape)
    return call if is_whole and dense_weights(call) is not None else None


def layers_before(
    copy: ModuleCopy, calls: list[Call], last: Call, head: Call | None
) -> tuple[ModuleLayer, ...]:
    """Those that lead to the last call. With a `head`, the last layer is its input, φ."""
    calls, found = leading_to(last, calls), dict[Call, ModuleLayer]()
    users = {call: [user for user in calls if call in user.sources] for call in calls}
    names = {id(p): name for name, p in copy.module.named_parameters()}
    between, previous, rows = _RESHAPES | _SCALINGS | {*NORMS}, calls[0], calls[0].shape[0]
    for call in calls:
        if call is head or not (title := _title(call, names)) or call.shape[0] != rows:
            continue
        steps = [call, *_followers(call, users)]
        shape = steps[-1].shape[1:]
        has_maps = len(shape) == 3 and prod(shape[1:]) > 1 and dense_weights(call) is None
        own = {id(v): v.numel() for s in steps for v in s.arguments.values() if id(v) in names}
        is_fed = _back(call.sources[0], between) is _back(previous, between)
        weights = dense_weights(call) if is_fed else None
        filters = _filters(copy, call, weights if previous is calls[0] else None)
        shown = Layer(title, shape if has_maps else (prod(shape),), sum(own.values()), filters)
        after = tuple(filter(None, ((ACTIVATIONS | NORMS).get(s.function) for s in steps)))
        previous = steps[-1]
        if (window := _window(call)) and not found:
            functions = {each.function for each in leading_to(call, calls)}
            window = replace(window, is_resized="interpolate" in functions)
        found[previous] = ModuleLayer(shown, previous.tap, after, weights, window)
    layers = list(found.values())
    if head and not (found and _back(head.sources[0], _RESHAPES) is _back(previous, _RESHAPES)):
        shown = Layer("input of the last layer", (prod(head.sources[0].shape[1:]),), 0)
        layers.append(ModuleLayer(shown, head.input))
    return _thinned(layers)


def _followers(call: Call, users: dict[Call, list[Call]]) -> Iterator[Call]:
    """The norms, activations and biases that take its result, while nothing else does."""
    while len(users[call]) == 1:
        (user,) = users[call]
        is_pointwise = user.function in {*ACTIVATIONS, *NORMS, *_SCALINGS}
        if not (is_pointwise and len(user.sources) == 1 and user.shape == call.shape):
            return
        yield (call := user)


def _title(call: Call, names: dict[int, str]) -> str:
    """Empty if the call is no layer. A layer with weights has its name from the module."""
    weights = call.argument(1, "weight")
    if dense_weights(call) is not None:
        title = "dense"
    elif call.function in ("conv1d", "conv2d") and weights is not None:
        title = "convolution " + "×".join(map(str, weights.shape[2:]))
    elif call.function in _POOLS and len(call.sources[0].shape) == 4:
        window = _window(call)
        return _POOLS[call.function] + (" {}×{}".format(*window.size) if window else "")
    elif len(set(call.sources)) > 1 and call.function in _SUMS | {"cat", "concat"}:
        return "sum with a skip" if call.function in _SUMS else "concatenation"
    else:
        return ""
    name = names.get(id(weights), "").removesuffix("weight").strip(".")
    is_telling = any(map(str.isalpha, name)) and len(name) <= 12
    return f"{name}: {title.replace('convolution', 'conv')}" if is_telling else title


def _filters(copy: ModuleCopy, call: Call, first_weights: Array | None) -> Array | None:
    """Of a convolution; or of a dense layer on the pixels, whose units each weigh an image."""
    if call.function == "conv2d":
        return as_array(call.argument(1, "weight"))
    if first_weights is None or not copy.images or first_weights.shape[1] != prod(copy.shape):
        return None
    planes = channels_first(first_weights.reshape(-1, *copy.shape))
    return first_weights.reshape(planes.shape) if copy.transposes else planes


def _window(call: Call) -> Window | None:
    def pair(value: object) -> tuple[int, int]:
        rows, columns = np.broadcast_to(np.asarray(value), 2).tolist()
        return rows, columns

    if call.function in ("max_pool2d", "avg_pool2d"):
        size = pair(call.argument(1, "kernel_size"))
        stride, padding = pair(call.argument(2, "stride") or size), call.argument(3, "padding", 0)
        return Window(call.input, size, stride, pair(padding), call.function == "max_pool2d")
    is_plain = pair(call.argument(5, "dilation", 1)) == (1, 1) if call.function == "conv2d" else 0
    if not is_plain or call.argument(6, "groups", 1) != 1:
        return None
    size, biases = pair(call.argument(1, "weight").shape[2:]), call.argument(2, "bias")
    padding = call.argument(4, "padding", 0)
    if isinstance(padding, str):
        padding = (np.subtract(size, 1) // 2) * (padding == "same")
    stride = pair(call.argument(3, "stride", 1))
    biases = None if biases is None else as_array(biases)
    return Window(call.input, size, stride, pair(padding), biases=biases)


def _thinned(layers: list[ModuleLayer]) -> tuple[ModuleLayer, ...]:
    """Of a deep network the first, the last, and others at even steps.

    Each counts the parameters of those left out before it, and its title says how many they are.
    """
    places = np.unique(np.linspace(0, len(layers) - 1, MOST_LAYERS).round().astype(int)).tolist()
    if len(layers) <= MOST_LAYERS:
        return tuple(layers)
    kept = []
    for before, place in zip([-1, *places], places, strict=False):
        layer, run = layers[place], layers[before + 1 : place + 1]
        title = layer.shown.title + f" (+{len(run) - 1} before)" * (len(run) > 1)
        shown = replace(layer.shown, title=title, parameters=sum(o.shown.parameters for o in run))
        kept.append(replace(layer, shown=shown, weights=None))
    return tuple(kept)
