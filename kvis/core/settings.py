"""A setting is declared once, as a dataclass field. Forms, checks and `--set` come from that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from kvis.core.errors import KvisError
from kvis.core.kinds import Kind


@dataclass(frozen=True)
class Declaration:
    kind: Kind
    label: str
    help: str
    rare: bool  # hidden under More in the window


def setting(default: Any, kind: Kind, label: str, help: str, *, rare: bool = False) -> Any:
    return field(default=default, metadata={"declaration": Declaration(kind, label, help, rare)})


@dataclass(frozen=True)
class Settings:
    """A frozen group of settings, checked when it is made.

    A `Variant` field nests another group. Its settings are addressed as if they were the outer
    group's own, so `gamma` reaches the kernel inside an SVM.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # the values that each `preset` sets

    def __post_init__(self) -> None:
        for key, declaration in self.declarations().items():
            value = getattr(self, key)
            try:
                object.__setattr__(self, key, declaration.kind.check(value))
            except KvisError:
                raise
            except (ValueError, TypeError, OverflowError):
                raise _refusal(key, declaration.kind, value) from None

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
        if key in self.declarations():
            implied = self.presets.get(value, {}) if key == "preset" else {}
            return replace(self, **{**implied, key: value})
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
    try:
        return kind.check(kind.parse(text if verbatim else text.strip()))
    except KvisError:
        raise
    except (ValueError, TypeError, OverflowError):
        raise _refusal(key, kind, text) from None


def _refusal(key: str, kind: Kind, value: Any) -> KvisError:
    return KvisError(f"{key} must be {kind.describe()}, not {value!r}.")
