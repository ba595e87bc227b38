"""A setting is declared once, as a dataclass field. Forms, checks and `--set` come from that.

Each setting has a `Kind`, such as `Number` or `Choice`, which checks, parses and shows its values.
"""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Protocol, Self

from kvis.core.errors import KvisError


class Kind(Protocol):
    def check(self, value: Any) -> Any:
        """The value in its stored form. Raises ValueError or TypeError if it is not allowed."""

    def parse(self, text: str) -> Any:
        """Typed text as a value, still to be checked."""
        return text

    def show(self, value: Any) -> str:
        """The value as text that `parse` reads back."""
        return str(value)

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


class NumberOrWord(Number):
    """Its words are choices in their own right, which its control offers in a menu."""


@dataclass(frozen=True)
class Choice(Kind):
    titles: Mapping[str, str]

    def check(self, value: Any) -> str:
        if value not in self.titles:
            raise ValueError(value)
        return str(value)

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


@dataclass(frozen=True)
class Declaration:
    kind: Kind
    label: str
    help: str
    rare: bool  # hidden under More in the window
    group: str = ""  # a heading above it and its neighbours, such as a pipeline's step


def setting(default: Any, kind: Kind, label: str, help: str, *, rare: bool = False) -> Any:
    return field(default=default, metadata={"declaration": Declaration(kind, label, help, rare)})


def setting_like(group: "type[Settings]", key: str, default: Any) -> Any:
    """Another group's setting, with a default of its own."""
    return field(default=default, metadata={"declaration": replace(group.declarations()[key])})


@dataclass(frozen=True)
class Settings:
    """A frozen group of settings, checked when it is made.

    A `Variant` field nests another group. Its settings are addressed as if they were the outer
    group's own, so `gamma` reaches the kernel inside an SVM.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # how each differs from the defaults

    def __post_init__(self) -> None:
        for key, declaration in self.declarations().items():
            value = getattr(self, key)
            object.__setattr__(self, key, _checked(key, declaration.kind, value))

    @classmethod
    def for_drawing(cls) -> Self:
        """What the window starts with: values that suit points a few units apart."""
        return cls()

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {f.name: f.metadata["declaration"] for f in fields(cls) if f.metadata}

    def entries(self) -> Iterator[tuple[str, Declaration, Any]]:
        """The key, declaration and value of each setting, those of nested groups included."""
        for key, declaration in self.declarations().items():
            value = getattr(self, key)
            yield key, declaration, value
            if isinstance(value, Settings):
                yield from value.entries()

    def with_value(self, key: str, value: Any) -> Self:
        if key == "preset" and value in self.presets:
            return type(self)(**self.presets[value], **{key: value})
        if key in self.declarations():
            return replace(self, **{key: value})
        for outer in self.declarations():
            inner = getattr(self, outer)
            if isinstance(inner, Settings) and key in inner.declarations():
                return replace(self, **{outer: inner.with_value(key, value)})
        raise KeyError(key)

    def with_texts(self, texts: Mapping[str, str]) -> tuple[Self, list[str]]:
        """Apply values typed as text. Also returns the keys that the chosen variant lacks."""
        result, unused = self, []
        # A preset comes first, and then a variant, which decides what other keys exist.
        for key in sorted(texts, key=lambda key: (key != "preset", key not in self.declarations())):
            kinds = {name: declaration.kind for name, declaration, _ in result.entries()}
            if key in kinds:
                result = result.with_value(key, parse(key, kinds[key], texts[key]))
            elif key in self.every_declaration():
                parse(key, self.every_declaration()[key].kind, texts[key])
                unused.append(key)
            else:
                known = ", ".join(self.every_declaration())
                raise KvisError(f"{self.name} has no setting {key!r}; it has {known}.")
        return result, unused

    @classmethod
    def every_declaration(cls) -> dict[str, Declaration]:
        """This group's settings and those of all its variants."""
        found = cls.declarations()
        for declaration in cls.declarations().values():
            if isinstance(declaration.kind, Variant):
                for option in declaration.kind.options:
                    found |= option.declarations()
        return found


@dataclass(frozen=True)
class Variant:
    """A choice between groups of settings, such as the kernels."""

    options: tuple[type[Settings], ...]

    def check(self, value: Any) -> Settings:
        if not isinstance(value, self.options):
            raise TypeError(value)
        return value

    def parse(self, text: str) -> Settings:
        for option in self.options:
            if option.name == text:
                return option()
        raise ValueError(text)

    def show(self, value: Settings) -> str:
        return value.name

    def describe(self) -> str:
        return "one of " + ", ".join(option.name for option in self.options)


def parse(key: str, kind: Kind, text: str) -> Any:
    """Typed text as a checked value. A kind's own KvisError passes through."""
    verbatim = getattr(kind, "verbatim", False)  # a formula keeps its spaces: errors give positions
    return _checked(key, kind, text, lambda text: kind.parse(text if verbatim else text.strip()))


def _checked(key: str, kind: Kind, value: Any, read: Callable[[Any], Any] | None = None) -> Any:
    try:
        return kind.check(read(value) if read else value)
    except KvisError:
        raise
    except (ValueError, TypeError, OverflowError):
        raise KvisError(f"{key} must be {kind.describe()}, not {value!r}.") from None
