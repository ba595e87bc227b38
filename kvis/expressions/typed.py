"""The kind of a setting that holds a formula."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Kind
from kvis.expressions.parser import read
from kvis.expressions.tree import FormulaError, Node, evaluate, mistake, quoted, simplified


@dataclass(frozen=True)
class Parsed:
    text: str
    written: tuple[Node, ...]  # as typed, to be shown
    simple: tuple[Node, ...]  # to be computed

    @cached_property
    def _components(self) -> list[Node]:
        return [node for entry in self.written for node in entry.walk() if node.index]

    def require_components(self, features: int) -> None:
        for node in self._components:
            if node.index > features:
                only = "1 feature" if features == 1 else f"{features} features"
                raise self.blame(node, f"does not exist, as the points have only {only}.")

    def not_finite(self, points: Mapping[str, Array]) -> FormulaError:
        """The error for the innermost subexpression that is not finite at these points."""
        columns = {name: np.asarray(point, float)[:, None] for name, point in points.items()}

        def failing(nodes: tuple[Node, ...]) -> Node | None:
            return next((n for n in nodes if not np.isfinite(evaluate(n, columns)).all()), None)

        node = failing(self.simple) or self.simple[0]
        while inner := failing(node.args):
            if inner.start == inner.end:  # the simplifier made this node, so it has no text
                break
            node = inner
        undefined = np.isnan(evaluate(node, columns)).any()
        where = ", ".join(f"{name} = {shown(point)}" for name, point in points.items())
        cause = "is not defined" if undefined else "is infinite or overflows"
        return self.blame(node, f"{cause} at {where}.")

    def blame(self, node: Node, cause: str) -> FormulaError:
        return mistake(node.start, node.end, f"{quoted(self.text, node.start, node.end)} {cause}")


@dataclass(frozen=True)
class Typed(Kind):
    """A setting whose value is a formula's text. A mistake in it raises FormulaError."""

    points: tuple[str, ...]
    examples: Mapping[str, str]  # title → text
    most: int = 1  # comma-separated expressions

    verbatim = True

    def parsed(self, text: str) -> Parsed:
        return _parsed(text, self.points, self.most)

    def check(self, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(value)
        self.parsed(value)
        return value

    def describe(self) -> str:
        count = "a formula" if self.most == 1 else f"1 to {self.most} comma-separated formulas"
        return f"{count} in {' and '.join(self.points)}"


@lru_cache(maxsize=64)
def _parsed(text: str, points: tuple[str, ...], most: int) -> Parsed:
    written = read(text, points, most)
    return Parsed(text, written, tuple(map(simplified, written)))


def shown(point: Array) -> str:
    """A point for a message."""
    return "(" + ", ".join([f"{value:.4g}" for value in point[:3]] + ["…"] * (len(point) > 3)) + ")"
