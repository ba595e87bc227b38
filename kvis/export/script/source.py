"""Python source for an exported script. A user's text enters it only through `repr`."""

import inspect
import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from kvis.export.script import parts

_WIDTH = 100


@dataclass(frozen=True)
class Named:
    """A value that the script has under a name, or as an expression."""

    name: str
    value: Any

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Call:
    """A function of `parts` with all its arguments but the first. It can be run, or written."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()

    def __call__(self, first: Any) -> Any:
        values = (each.value if isinstance(each, Named) else each for each in self.arguments)
        return self.function(first, *values)

    def text(self, first: str) -> str:
        return f"{self.function.__name__}({', '.join([first, *map(repr, self.arguments)])})"

    @property
    def constants(self) -> dict[str, Any]:
        named = (each for each in self.arguments if isinstance(each, Named))
        return {each.name: each.value for each in named if each.name.isupper()}


def literal(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(_entries(value))}}}"
    if isinstance(value, set):
        return f"{{{', '.join(_entries(value))}}}" if value else "set()"
    return "np.nan" if isinstance(value, float) and math.isnan(value) else repr(value)


def _entries(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key!r}: {literal(each)}" for key, each in value.items()]
    return list(map(literal, sorted(value) if isinstance(value, set) else value))


def assignment(name: str, value: Any, comment: str = "") -> str:
    """A long list, set or dict goes on several lines."""
    above, text = f"# {comment}\n" if comment else "", literal(value)
    if len(name) + 3 + len(text) <= _WIDTH or not isinstance(value, list | set | dict):
        return f"{above}{name} = {text}\n"
    lines: list[str] = []
    for entry in _entries(value):
        if not lines or isinstance(value, dict) or len(lines[-1]) + len(entry) + 2 > _WIDTH:
            lines.append("   ")
        lines[-1] += f" {entry},"
    return "\n".join([f"{above}{name} = {text[0]}", *lines, text[-1]]) + "\n"


def quoted_parts(code: str) -> str:
    """The source of the functions of `parts` that this code calls, and of those that they call."""
    own = {
        name: inspect.getsource(function)
        for name, function in vars(parts).items()
        if inspect.isfunction(function) and function.__module__ == parts.__name__
    }
    needed, unread = set[str](), [code]
    while unread:
        found = set(re.findall(r"\b(\w+)\(", unread.pop())) & own.keys() - needed
        needed |= found
        unread += [own[name] for name in found]
    return "\n\n".join(source for name, source in own.items() if name in needed)


def import_lines(lines: Iterable[str]) -> str:
    """Python's own modules come first, in a paragraph of their own."""
    ordered = sorted(set(lines), key=lambda line: (line.startswith("from"), line))
    own = [line for line in ordered if re.split(r"[ .]", line)[1] in sys.stdlib_module_names]
    return "\n".join([*own, "", *(line for line in ordered if line not in own)]).strip()
