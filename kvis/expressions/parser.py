"""A formula's text to tokens, and those to trees, by recursive descent."""

import math
import re
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from kvis.expressions import tree
from kvis.expressions.tree import FormulaError, Node, mistake, quoted, simplified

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
MOST_DEPTH = 16
MOST_NODES = 200

_COMPONENT = re.compile(r"([a-z])_?([0-9]*)")
_STARTS = ("number", "name", "(", "√")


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


def read(text: str, points: tuple[str, ...], most: int = 1) -> tuple[Node, ...]:
    """Up to `most` comma-separated expressions in the named points."""
    entries = _Parser(text, points).entries(most)
    for entry in entries:
        for node in entry.walk():
            if not node.points and not math.isfinite(value := simplified(node).value):
                cause = "is not defined" if math.isnan(value) else "is infinite or too large"
                where = node.start, node.end
                raise mistake(*where, f"{quoted(text, *where)} {cause}.")
    return entries


class _Parser:
    def __init__(self, text: str, points: tuple[str, ...]) -> None:
        self._text, self._points = text, points
        self._tokens = tokens(text, points[0])
        self._place = self._level = self._nodes = 0

    def entries(self, most: int) -> tuple[Node, ...]:
        if self._next.kind == "end":
            raise FormulaError("The formula is empty.", 0, len(self._text))
        opening = self._take("(") if most > 1 and self._is_bracketed_list() else None
        entries = self._list()
        if opening:
            self._close(opening, ")")
        if self._next.kind != "end":
            raise self._unexpected()
        if len(entries) > most:
            cause = f"a map has at most {most} coordinates."
            if most == 1:
                cause = "only one expression is wanted; a decimal is written with a point."
            raise mistake(entries[most].start, entries[-1].end, cause)
        return entries

    def _is_bracketed_list(self) -> bool:
        level = 0
        for token in self._tokens:
            level += (token.kind == "(") - (token.kind == ")")
            if level == 0 or (level == 1 and token.kind == ","):
                break
        return level == 1 and token.kind == ","

    @property
    def _next(self) -> Token:
        return self._tokens[self._place]

    def _take(self, *kinds: str) -> Token | None:
        token = self._next
        if token.kind not in kinds:
            return None
        self._place += 1
        return token

    def _made(self, node: Node, start: int) -> Node:
        """Record that the node spans `start` to the last token taken, and check the size limits."""
        node = replace(node, start=start, end=self._tokens[self._place - 1].end)
        self._nodes += 1
        if self._nodes > MOST_NODES:
            last = self._tokens[self._place - 1]
            cause = f"a formula has at most {MOST_NODES} numbers, names and operations."
            raise mistake(last.start, len(self._text), cause)
        if node.depth > MOST_DEPTH:
            raise _too_deep(node.start, node.end)
        return node

    def _list(self) -> tuple[Node, ...]:
        entries = [self._sum()]
        while self._take(","):
            entries.append(self._sum())
        return tuple(entries)

    def _sum(self) -> Node:
        start, node = self._next.start, self._product()
        while sign := self._take("+", "-"):
            node = self._made(Node(sign.kind, (node, self._product())), start)
        return node

    def _product(self) -> Node:
        start, node = self._next.start, self._signed()
        while sign := self._take("*", "/", "·"):
            op, right = sign.kind, self._signed()
            if op == "·":
                op = "dot" if node.is_vector and right.is_vector else "*"
            node = self._made(Node(op, (node, right)), start)
        return node

    def _signed(self) -> Node:
        """A factor with its sign and power. All recursion passes here, so depth is limited here."""
        start = self._next.start
        if self._level > MOST_DEPTH:
            raise _too_deep(start, self._next.end)
        self._level += 1
        if self._take("+"):
            node = self._signed()
        elif sign := self._take("-", "√"):
            node = self._made(Node("neg" if sign.kind == "-" else "sqrt", (self._signed(),)), start)
        else:
            node = self._atom()
            if raised := self._take("raised"):
                power = self._made(Node("number", value=float(raised.text)), raised.start)
                node = self._made(Node("^", (node, power)), start)
            elif self._take("^"):
                node = self._made(Node("^", (node, self._signed())), start)
        self._level -= 1
        return node

    def _atom(self) -> Node:
        token = self._take("number", "name", "(", "|")
        if token is None:
            found = self._next
            before = "at the end" if found.kind == "end" else f"before {self._quoted(found)}"
            raise mistake(found.start, found.end, f"a number or a name is missing {before}.")
        if token.kind == "number":
            return self._made(Node("number", value=float(token.text)), token.start)
        if token.kind == "name":
            return self._made(self._named(token), token.start)
        inner = self._sum()
        self._close(token, ")" if token.kind == "(" else "|")
        if token.kind == "(":
            return inner
        if inner.op == "norm":  # the outer bars of ||s||
            return replace(inner, start=token.start, end=self._tokens[self._place - 1].end)
        return self._made(Node("norm" if inner.is_vector else "abs", (inner,)), token.start)

    def _named(self, token: Token) -> Node:
        name = tree.ALIASES.get(token.text, token.text)
        if name in tree.CONSTANTS:
            return Node("number", value=tree.CONSTANTS[name], name=name)
        if name in tree.ARGUMENTS:
            return self._call(name, token)
        match = _COMPONENT.fullmatch(name)
        # Textbooks write a map's argument as s or as x, so accept both.
        point = match and ("x" if match[1] == "s" and self._points == ("x",) else match[1])
        if not match or point not in self._points:
            raise mistake(*token[2:], f"{self._quoted(token)} is not known; {self._advice(name)}")
        if match[2] and not 0 < int(match[2]) < 10**9:
            raise mistake(*token[2:], f"components are {point}1, {point}2 and so on, from 1.")
        return Node("point", name=point, index=int(match[2] or 0))

    def _call(self, name: str, token: Token) -> Node:
        opening = self._take("(")
        if not opening:
            raise mistake(*token[2:], f"{name} is a function; write {name}(…).")
        args = self._list()
        self._close(opening, ")")
        least, most = tree.ARGUMENTS[name]
        if not least <= len(args) <= most:
            wanted = {2: "one argument", 3: "one or two arguments", 4: "two arguments"}
            cause = f"{name} takes {wanted[least + most]}, not {len(args)}."
            raise mistake(token.start, self._tokens[self._place - 1].end, cause)
        if len(args) == 1:
            name = {"min": "least", "max": "greatest"}.get(name, name)
        return Node("^" if name == "pow" else name, args)

    def _advice(self, name: str) -> str:
        if all(letter in self._points for letter in name):
            return f"did you mean {'*'.join(name)}?"
        if name in ("gamma", "sigma", "γ", "σ", "c", "d", "coef0", "degree"):
            return "write a number in its place."
        known = [*tree.ARGUMENTS, *tree.CONSTANTS, *self._points]
        if _COMPONENT.fullmatch(name.lower()) and name[0].lower() in self._points:
            return f"did you mean {name.lower()}?"
        if close := get_close_matches(name.lower(), known, n=1):
            return f"did you mean {close[0]}?"
        first = self._points[0]
        return f"use {' and '.join(self._points)}, or components such as {first}1 and {first}2."

    def _close(self, opening: Token, kind: str) -> None:
        if self._take(kind):
            return
        if self._next.kind in ("end", ")"):
            raise mistake(*opening[2:], f"this {self._quoted(opening)} is never closed.")
        raise self._unexpected()

    def _unexpected(self) -> FormulaError:
        """The error for a token that follows a complete expression."""
        last, token = self._tokens[self._place - 1], self._next
        if token.kind in _STARTS:
            left, right = (self._text[each.start : each.end] for each in (last, token))
            cause = f"a sign is missing between {left!r} and {right!r}; to multiply, write *"
            example = f", as in {left}*{right}." if last.kind in _STARTS and right != "(" else "."
            return mistake(last.start, token.end, cause + example)
        cause = "closes no bracket" if token.kind == ")" else "cannot stand here"
        return mistake(*token[2:], f"this {self._quoted(token)} {cause}.")

    def _quoted(self, token: Token) -> str:
        return quoted(self._text, token.start, token.end)


def _too_deep(start: int, end: int) -> FormulaError:
    return mistake(start, end, f"a formula is nested at most {MOST_DEPTH} levels deep.")
