"""Simplifying a formula's tree, and evaluating it on whole arrays.

A point is an array whose first axis holds its components, and a scalar lacks that axis. So
NumPy's broadcasting applies a scalar to every component of a vector, as the language requires.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.expressions.tree import NUMPY, NUMPY_REDUCTIONS, REDUCTIONS, Node, apply, number

Shortcut = Callable[[Node], Array | None]

_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power"}
_UFUNCS = {op: getattr(np, name) for op, name in (NUMPY | _OPERATORS | {"neg": "negative"}).items()}
_TWO = number(2)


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


def simplified(node: Node) -> Node:
    """Fold constants, and rewrite every spelling of a distance or a dot product to one form.

    `norm` and `dist` become `squared(a, b)` = ‖a − b‖² or `manhattan(a, b)` = ‖a − b‖₁, which
    kernels compute quickly. A reduction of a scalar, such as sum(x1), becomes that scalar.
    """
    if not node.args:
        return node
    new = _rewritten(node.op, tuple(map(simplified, node.args)))
    if not new.points and new.args:
        new = number(float(evaluate(new, {})))
    return replace(new, start=node.start, end=node.end)


def _rewritten(op: str, args: tuple[Node, ...]) -> Node:
    first = args[0]
    if op == "norm":
        return _rewritten("dist", first.args if first.op == "-" else (first, number(0)))
    if op in REDUCTIONS and not any(arg.is_vector for arg in args):
        if op == "dist":
            return apply("abs", apply("-", *args))
        return apply("*", *args) if op == "dot" else first
    if op == "dist":
        return apply("sqrt", apply("squared", *args))
    if op == "dot" and first == args[1] and first.op == "-":
        return apply("squared", *first.args)
    if op == "^" and args[1] == _TWO and first.op == "sqrt" and first.args[0].op == "squared":
        return first.args[0]
    if op == "sum" and first.op == "*":
        return _rewritten("dot", first.args)
    if op == "sum" and first.args and first.args[0].op == "-":
        if first.op == "abs":
            return apply("manhattan", *first.args[0].args)
        if first.op == "^" and first.args[1] == _TWO:
            return apply("squared", *first.args[0].args)
    return Node(op, args)
