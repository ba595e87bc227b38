"""A formula as a tree, the names that it may use, and the error that points into its text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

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
