"""The value of a simplified tree, on whole arrays.

A point is an array whose first axis holds its components, and a scalar lacks that axis. So
NumPy's broadcasting applies a scalar to every component of a vector, as the language requires.
"""

from collections.abc import Callable, Mapping

import numpy as np

from kvis.core.arrays import Array
from kvis.expressions.functions import NUMPY, NUMPY_REDUCTIONS
from kvis.expressions.tree import Node

Shortcut = Callable[[Node], Array | None]

_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power"}
_UFUNCS = {op: getattr(np, name) for op, name in (NUMPY | _OPERATORS | {"neg": "negative"}).items()}


def evaluate(node: Node, points: Mapping[str, Array], shortcut: Shortcut | None = None) -> Array:
    """Undefined values are NaN. `shortcut` may return a new array as any node's value."""
    with np.errstate(all="ignore"):
        return _value(node, points, shortcut)


def _value(node: Node, points: Mapping[str, Array], shortcut: Shortcut | None) -> Array:
    if node.op == "number":
        return np.array(node.value)
    if node.op == "point":
        return points[node.name][node.index - 1] if node.index else points[node.name]
    if shortcut and (known := shortcut(node)) is not None:
        return known
    args = [_value(arg, points, shortcut) for arg in node.args]
    if node.op == "dot":
        return (args[0] * args[1]).sum(axis=0)
    if node.op in ("squared", "manhattan"):
        gaps = args[0] - args[1]
        return (np.square if node.op == "squared" else np.abs)(gaps, out=gaps).sum(axis=0)
    if node.op in NUMPY_REDUCTIONS:
        return getattr(np, NUMPY_REDUCTIONS[node.op])(args[0], axis=0)
    if node.op == "^" and args[0].ndim and node.args[1].value in range(2, 17):
        return _whole_power(args[0], int(node.args[1].value))
    # An intermediate result is used only once, so write over it. That halves the time.
    spare = None
    if all(value.ndim == 0 or value.shape == max(args, key=np.ndim).shape for value in args):
        pairs = zip(node.args, args, strict=True)
        spare = next((value for arg, value in pairs if arg.args and value.ndim), None)
    return _UFUNCS[node.op](*args, out=spare)


def _whole_power(base: Array, power: int) -> Array:
    """By squaring, which is many times faster than NumPy's general power."""
    result = base
    for bit in f"{power:b}"[1:]:
        result = result * result
        if bit == "1":
            result *= base
    return result
