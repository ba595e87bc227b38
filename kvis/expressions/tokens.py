"""Typed text as numbers, names and signs, each with its place."""

import re
from typing import NamedTuple

from kvis.expressions.tree import mistake

MOST_CHARACTERS = 500
SUBSCRIPTS, SUPERSCRIPTS = "₀₁₂₃₄₅₆₇₈₉", "⁰¹²³⁴⁵⁶⁷⁸⁹"

# Each replacement is a single character, so positions in error messages stay right.
_PLAIN = str.maketrans("−–×∗÷⋅∙@‖∥" + SUBSCRIPTS, "--**/···||0123456789")
_LOWERED = str.maketrans(SUPERSCRIPTS + "⁻", "0123456789-")
_TOKEN = re.compile(
    r"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)"
    r"|(?P<name>log1p|π|[A-Za-zα-ορ-ωΑ-Ω]+(_?[0-9]+)?)"
    rf"|(?P<raised>⁻?[{SUPERSCRIPTS}]+)"
    r"|(?P<sign>\*\*|[-+*/^·√(),|])"
    r"|(?P<other>\S)"
)
_ADVICE = {
    "[": "use round brackets, and write components as {0}1, {0}2 and so on, counting from 1.",
    "{": "use round brackets.",
    "=": "type only the right-hand side.",
    "<": "write a dot product as dot(a, b); there are no comparisons.",
    "⟨": "write a dot product as dot(a, b).",
    ".": "write a function by its name alone, and a dot product as dot(a, b).",
}


class Token(NamedTuple):
    kind: str  # "number", "name", "raised", "end", or the sign itself
    text: str
    start: int
    end: int


def tokens(text: str, point: str) -> list[Token]:
    """Split the text. `point` is the variable's name to use in error messages."""
    if len(text) > MOST_CHARACTERS:
        cause = f"a formula has at most {MOST_CHARACTERS} characters."
        raise mistake(MOST_CHARACTERS, len(text), cause)
    found = []
    for match in _TOKEN.finditer(text.translate(_PLAIN)):
        kind, word = str(match.lastgroup), match.group()
        if kind == "other":
            advice = "; " + _ADVICE[word].format(point) if word in _ADVICE else "."
            raise mistake(*match.span(), f"{text[match.start()]!r} has no meaning here{advice}")
        if kind == "sign":
            kind = "^" if word == "**" else word
        found.append(Token(kind, word.translate(_LOWERED), *match.span()))
    return [*found, Token("end", "", len(text), len(text))]
