"""The kinds of value that a setting can hold. Each checks, parses and describes its values."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


class Kind(Protocol):
    def check(self, value: Any) -> Any:
        """The value in its stored form. Raises ValueError or TypeError if it is not allowed."""

    def parse(self, text: str) -> Any:
        """Typed text as a value, still to be checked."""

    def show(self, value: Any) -> str:
        """The value as text that `parse` reads back."""

    def describe(self) -> str:
        """What is allowed, as a phrase that completes "gamma must be …"."""


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    slider: tuple[float, float] | None = None  # the ends of its slider, if it has one
    log: bool = False
    whole: bool = False
    words: tuple[str, ...] = ()  # allowed in place of a number, such as "scale"
    infinite: bool = False  # whether math.inf is allowed too

    def check(self, value: Any) -> float | str:
        if isinstance(value, str) and value in self.words:
            return value
        if self.infinite and isinstance(value, numbers.Real) and value == math.inf:
            return math.inf
        if not isinstance(value, numbers.Real) or not self.low <= float(value) <= self.high:
            raise ValueError(value)
        number = float(value)
        if self.whole and not number.is_integer():
            raise ValueError(value)
        return int(number) if self.whole else number

    def parse(self, text: str) -> float | str:
        return text if text in self.words else float(text.replace("−", "-").replace("∞", "inf"))

    def show(self, value: float | str) -> str:
        return str(value) if self.whole or isinstance(value, str) else f"{value:.10g}"

    def describe(self) -> str:
        low, high = (f"{end:.0f}" if self.whole else f"{end:g}" for end in (self.low, self.high))
        noun = "a whole number" if self.whole else "a number"
        return " or ".join([f"{noun} from {low} to {high}", *self.words, *["inf"] * self.infinite])


@dataclass(frozen=True)
class Choice:
    titles: Mapping[str, str]

    def check(self, value: Any) -> str:
        if value not in self.titles:
            raise ValueError(value)
        return str(value)

    def parse(self, text: str) -> str:
        return text

    def show(self, value: str) -> str:
        return value

    def describe(self) -> str:
        return "one of " + ", ".join(self.titles)


@dataclass(frozen=True)
class Widths:
    """The number of units in each of a network's layers."""

    most_layers: int
    most_units: int

    def check(self, value: Any) -> tuple[int, ...]:
        units = Number(1, self.most_units, whole=True)
        if not 1 <= len(value) <= self.most_layers:
            raise ValueError(value)
        return tuple(int(units.check(width)) for width in value)

    def parse(self, text: str) -> tuple[int, ...]:
        return tuple(int(width) for width in text.strip("()[]").replace(",", " ").split())

    def show(self, value: tuple[int, ...]) -> str:
        return ",".join(map(str, value))

    def describe(self) -> str:
        return f"1 to {self.most_layers} widths of at most {self.most_units}, such as 16,8"


Weighting = str | tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class ClassWeights:
    """`none`, `balanced`, or pairs of a class's name and its weight."""

    weight = Number(1e-9, 1e9)
    words = ("none", "balanced")

    def check(self, value: Any) -> Weighting:
        if value in self.words:
            return str(value)
        return tuple((str(name), float(self.weight.check(weight))) for name, weight in value)

    def parse(self, text: str) -> Weighting:
        if text.lower() in self.words:
            return text.lower()
        pairs = (pair.rsplit(":", 1) for pair in text.split(","))
        return tuple((name.strip(), float(weight)) for name, weight in pairs)

    def show(self, value: Weighting) -> str:
        if isinstance(value, str):
            return value
        return ",".join(f"{name}:{weight:.10g}" for name, weight in value)

    def describe(self) -> str:
        return "none, balanced, or positive weights by class, such as A:1,B:5"
