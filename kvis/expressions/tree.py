"""A formula as a tree: the names that it may use, its simplification and its value on arrays.

A point is an array whose first axis holds its components, and a scalar lacks that axis. So
NumPy's broadcasting applies a scalar to every component of a vector, as the language requires.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError

CONSTANTS = {"pi": math.pi, "e": math.e}

# Functions of one argument, applied to each component, and their names in NumPy.
ELEMENTWISE = {
    **{name: name for name in ("exp", "log", "log2", "log10", "log1p", "sqrt", "abs", "sign")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
}
# The least and the greatest number of arguments.
ARGUMENTS = dict.fromkeys([*ELEMENTWISE, "norm", "sum"], (1, 1)) | {
    "dot": (2, 2),
    "dist": (2, 2),
    "pow": (2, 2),
    "min": (1, 2),
    "max": (1, 2),
}
ALIASES = {"π": "pi", "ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}

# What NumPy calls each operation of a simplified tree.
NUMPY = ELEMENTWISE | {"min": "minimum", "max": "maximum"}
NUMPY_REDUCTIONS = {"sum": "sum", "least": "min", "greatest": "max"}
REDUCTIONS = ("dot", "norm", "dist", "sum", "least", "greatest", "squared", "manhattan")


class FormulaError(KvisError):
    """A mistake in `text[start:end]`. The span is empty where something is missing."""

    def __init__(self, message: str, start: int = 0, end: int = 0) -> None:
        super().__init__(message)
        self.start, self.end = start, end


def mistake(start: int, end: int, cause: str) -> FormulaError:
    return FormulaError(f"At character {start + 1} of the formula: {cause}", start, end)


def quoted(text: str, start: int, end: int) -> str:
    piece = " ".join(text[start:end].split())
    return repr(piece if len(piece) <= 40 else piece[:39] + "…")


@dataclass(frozen=True)
class Node:
    """`op` is "number", "point", one of + - * / ^, "neg", or a function's name."""

    op: str
    args: tuple["Node", ...] = ()
    value: float = 0.0  # of a number
    name: str = ""  # of a point, or of a number such as π
    index: int = 0  # a point's component, from 1; 0 is the whole point
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)

    def walk(self) -> Iterator["Node"]:
        """Every node, each after its arguments."""
        for arg in self.args:
            yield from arg.walk()
        yield self

    @cached_property
    def points(self) -> frozenset[str]:
        """The names of the points that it depends on."""
        own = frozenset([self.name] if self.op == "point" else [])
        return own.union(*(arg.points for arg in self.args))

    @cached_property
    def is_vector(self) -> bool:
        if self.op == "point":
            return not self.index
        return self.op not in REDUCTIONS and any(arg.is_vector for arg in self.args)

    @cached_property
    def depth(self) -> int:
        """Levels of nesting. A run such as a + b − c is one level."""
        depths = [arg.depth + 1 for arg in self.args]
        if depths and {self.op, self.args[0].op} in ({"+"}, {"-"}, {"+", "-"}, {"*"}):
            depths[0] -= 1
        return max(depths, default=0)


def number(value: float) -> Node:
    return Node("number", value=value)


def apply(op: str, *args: Node) -> Node:
    return Node(op, args)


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
