"""A step's text, broken into lines for the window and the handout alike.

Each line of the source is a paragraph, an item that starts with "- ", or a formula between $$.
Within a line, markdown-it reads $formulas$, **bold** and *italic*. Nothing else is markup.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal, Protocol

from kvis.core.arrays import Array

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

Style = Literal["plain", "bold", "italic", "maths"]
# A $ or * must touch the text that it marks, so "$5 or $10" and "2 * 3 * 4" stay as they are.
_ESCAPE_OR_FORMULA = re.compile(r"\\(?P<text>[$*])|\$(?P<maths>[^\s$](?:[^$]*[^\s$\\])?)\$(?!\d)")
_OPENING_STARS = re.compile(
    r"\*\*(?=[^\s*][^*]*(?<!\s)\*\*)|(?<!\w)\*(?=[^\s*][^*]*(?<!\s)\*(?!\w))"
)
_DISPLAYED = re.compile(r"\$\$(.+)\$\$")
_ASCENT, _DESCENT, _GAP, _INDENT, _DISPLAY = 1.06, 0.4, 0.6, 1.1, 1.12  # in font sizes


class Ruler(Protocol):
    maths_scale: float  # the factor that makes a formula's letters as tall as the text's

    def width(self, text: str, style: Style, size: float) -> float: ...

    def outlines(self, formula: str) -> list[Array]:
        """A formula's outlines at a font size of 1; empty if it cannot be typeset."""


@dataclass(frozen=True)
class Piece:
    text: str
    style: Style
    size: float
    width: float
    ascent: float
    descent: float
    x: float = 0.0


@dataclass(frozen=True)
class Row:
    pieces: tuple[Piece, ...]
    gap: float  # above it

    @property
    def baseline(self) -> float:
        return self.gap + max(piece.ascent for piece in self.pieces)

    @property
    def height(self) -> float:
        return self.baseline + max(piece.descent for piece in self.pieces)


def formulas(text: str) -> list[str]:
    spans = (span for line in text.splitlines() for span in _spans(line.strip()))
    return [source for source, style in spans if style == "maths"]


def flow(text: str, width: float, size: float, ruler: Ruler, style: Style = "plain") -> list[Row]:
    """Break the text into rows of at most `width`. Sizes are in the ruler's units."""
    rows: list[Row] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        is_item = line.startswith("- ")
        gap = size * _GAP * (0.5 if is_item else 1) if rows else 0
        if (shown := _DISPLAYED.fullmatch(line)) and ruler.outlines(shown[1].strip()):
            piece = _formula(shown[1].strip(), size * ruler.maths_scale * _DISPLAY, width, ruler)
            rows.append(Row((replace(piece, x=(width - piece.width) / 2),), gap))
            continue
        left = size * _INDENT * is_item
        words = _words(line[2 * is_item :], width - left, size, ruler, style)
        for index, pieces in enumerate(_lines(words, left, width, ruler.width(" ", style, size))):
            bullet = [_text("•", style, size, ruler)] if is_item and not index else []
            rows.append(Row((*bullet, *pieces), 0 if index else gap))
    return rows


def _spans(line: str) -> Iterator[tuple[str, Style]]:
    """The line as runs of text, each with one style."""
    if shown := _DISPLAYED.fullmatch(line):
        yield shown[1].strip(), "maths"
        return
    style: Style = "plain"
    for token in _markdown().parseInline(line)[0].children or ():
        if token.nesting:
            style = "plain" if token.nesting < 0 else "bold" if token.tag == "strong" else "italic"
        else:
            yield token.content, "maths" if token.type == "maths" else style


@cache
def _markdown() -> "MarkdownIt":
    """A parser with every other rule off, so HTML, links and underscores stay text."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["escape", "emphasis"])
    parser.inline.ruler.at("escape", _escape_or_formula)
    parser.inline.ruler.at("emphasis", _stars)
    return parser


def _escape_or_formula(state: "StateInline", silent: bool) -> bool:
    if match := _ESCAPE_OR_FORMULA.match(state.src, state.pos):
        state.push(str(match.lastgroup), "", 0).content = match["text"] or match["maths"]
        state.pos = match.end()
    return bool(match)


def _stars(state: "StateInline", silent: bool) -> bool:
    """Offer stars for markdown-it to pair. Unlike in CommonMark, a*b*c is not emphasis."""
    from markdown_it.rules_inline.state_inline import Delimiter

    if state.src[state.pos] != "*":
        return False
    opening = _OPENING_STARS.match(state.src, state.pos)
    for _ in opening[0] if opening else "*":
        state.push("text", "", 0).content = "*"
        star = Delimiter(ord("*"), 0, len(state.tokens) - 1, -1, open=bool(opening), close=True)
        state.delimiters.append(star)
        state.pos += 1
    return True


def _text(text: str, style: Style, size: float, ruler: Ruler) -> Piece:
    return Piece(text, style, size, ruler.width(text, style, size), size * _ASCENT, size * _DESCENT)


def _formula(source: str, size: float, room: float, ruler: Ruler) -> Piece:
    parts = ruler.outlines(source)
    right = max(0.1, *(part[:, 0].max() for part in parts)) + 0.04
    top, bottom = min(part[:, 1].min() for part in parts), max(part[:, 1].max() for part in parts)
    size = min(size, room / right, room / max(1, bottom - top))
    return Piece(source, "maths", size, right * size, (0.2 - top) * size, (0.2 + bottom) * size)


def _words(line: str, room: float, size: float, ruler: Ruler, usual: Style) -> list[list[Piece]]:
    """Pieces with no space between them, such as a formula and its comma, make one word."""
    words: list[list[Piece]] = [[]]
    for text, style in _spans(line):
        if style == "maths" and ruler.outlines(text):
            piece = _formula(text, size * ruler.maths_scale, room, ruler)
            ascent, descent = max(piece.ascent, size * _ASCENT), max(piece.descent, size * _DESCENT)
            words[-1].append(replace(piece, ascent=ascent, descent=descent))
            continue
        text = f"${text}$" if style == "maths" else text
        style = usual if style in ("plain", "maths") else style
        for index, part in enumerate(re.split(r"[ \t]+", text)):
            words += [[]] if index else []
            if part:
                whole = _text(part, style, size, ruler)
                # Chinese has no spaces, and may break anywhere.
                letters = (_text(letter, style, size, ruler) for letter in part)
                words[-1] += [whole] if whole.width <= room else letters
    return [word for word in words if word]


def _lines(
    words: list[list[Piece]], left: float, right: float, space: float
) -> Iterator[list[Piece]]:
    line: list[Piece] = []
    x = left
    for word in words:
        needed = sum(piece.width for piece in word)
        for index, piece in enumerate(word):
            ahead = needed if not index and left + needed <= right else piece.width
            if line and x + ahead > right:
                yield line
                line, x = [], left
            line.append(replace(piece, x=x))
            x += piece.width
        x += space
    if line:
        yield line
