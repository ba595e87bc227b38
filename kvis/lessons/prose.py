"""A step's text, broken into lines for the window and the handout alike.

Each line of the source is a paragraph, or an item that starts with "- ". Within it, markdown-it
reads $formulas$, $$displayed ones$$, **bold** and *italic*. Nothing else is markup.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING, Literal, Protocol

from kvis.core.arrays import Array
from kvis.lessons import bidi

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

Style = Literal["plain", "bold", "italic", "maths"]
# A $ or * must touch the text that it marks, so "$5 or $10" and "2 * 3 * 4" stay as they are.
_ESCAPE_OR_FORMULA = re.compile(
    r"\\(?P<text>[$*])"
    r"|(?:\$\$|(\\\[))(?P<display> *[^\s$][^$]{0,600}?)(?(2)\\\]|\$\$)"
    r"|\\\((?P<bracketed> *\S.{0,600}?)\\\)"
    r"|\$(?P<maths>[^\s$](?:[^$]*[^\s$\\])?)\$(?!\d)"
)
# A displayed formula, such as a matrix, may be typed on several lines.
_BLOCK = re.compile(r"\$\$[^$]+\$\$|\\\[[^$]{1,600}?\\\]")
_ENDS_IN_FORMULA = re.compile(r"(\$\$|\\\])[,;]?$")
_ENDS_SENTENCE = re.compile(r"\. *(\$\$|\\\])$")
_OPENING_STARS = re.compile(
    r"\*\*(?=[^\s*][^*]*(?<!\s)\*\*)|(?<!\w)\*(?=[^\s*][^*]*(?<!\s)\*(?!\w))"
)
_FORMULA = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands for one, when the text's order is found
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
    level: int = 0  # odd if it runs from right to left
    is_displayed: bool = False


@dataclass(frozen=True)
class Row:
    pieces: tuple[Piece, ...]
    gap: float  # above it
    is_tied: bool = False  # whether it must stand under the row before, and not in another column

    @property
    def baseline(self) -> float:
        return self.gap + max(piece.ascent for piece in self.pieces)

    @property
    def height(self) -> float:
        return self.baseline + max(piece.descent for piece in self.pieces)


@dataclass(frozen=True)
class Span:
    """A run of text in one style."""

    text: str
    style: Style
    typed: str = ""  # a formula with its marks
    is_displayed: bool = False


def formulas(text: str) -> list[str]:
    spans = (span for line in paragraphs(text) for span in spans_of(line))
    return [span.text for span in spans if span.style == "maths"]


def flow(text: str, width: float, size: float, ruler: Ruler, style: Style = "plain") -> list[Row]:
    """Break the text into rows of at most `width`. Sizes are in the ruler's units."""
    rows: list[Row] = []
    space, before = ruler.width(" ", style, size), ""
    for line in paragraphs(text):
        is_tied, before = _continues(before, line), line
        is_item = line.startswith("- ")
        gap = size * _GAP * (0.5 if is_item else 1) if rows else 0
        indent, spans = size * _INDENT * is_item, _settable(line[2 * is_item :], ruler, style)
        letters = "".join(_FORMULA if span.style == "maths" else span.text for span in spans)
        is_mirrored, room = bidi.is_right_to_left(letters), width - indent
        words = _words(spans, iter(bidi.levels(letters)), room, size, ruler)
        for index, pieces in enumerate(_lines(words, room, space)):
            spare = room - sum(piece.width for piece in pieces)
            if any(piece.is_displayed for piece in pieces):
                spare = spare / 2 if is_mirrored else indent + spare / 2
            elif not is_mirrored:
                spare = indent
            pieces = _placed(pieces, spare)
            if is_item and not index:
                bullet = _text("•", style, size, ruler)
                pieces.insert(0, replace(bullet, x=is_mirrored * (width - bullet.width)))
            rows.append(Row(tuple(pieces), 0 if index else gap, is_tied or index > 0))
    return rows


def passages(rows: Sequence[Row]) -> list[list[Row]]:
    """The rows in runs that no column, page or slide should part: paragraphs and their formulas."""
    starts = [place for place, row in enumerate(rows) if not (row.is_tied and place)]
    return [list(rows[start:end]) for start, end in pairwise([*starts, len(rows)])]


def smallest_letters(rows: Sequence[Row]) -> float:
    """A formula that is too wide for its column is set smaller."""
    return min((piece.size for row in rows for piece in row.pieces), default=math.inf)


def _continues(before: str, line: str) -> bool:
    """Whether a line is the formula or list that the last leads to, or ends its sentence."""
    if not before:
        return False
    starts_list = line.startswith("- ") and not before.startswith("- ")
    if line.startswith(("$$", "\\[")) or starts_list or before.rstrip("*").endswith(":"):
        return True
    is_open = bool(_ENDS_IN_FORMULA.search(before)) and not _ENDS_SENTENCE.search(before)
    return is_open and not line.startswith("- ") and not line.lstrip("*")[:1].isupper()


def paragraphs(text: str) -> Iterator[str]:
    text = _BLOCK.sub(lambda block: " ".join(block[0].splitlines()), text)
    return filter(None, map(str.strip, text.splitlines()))


def spans_of(line: str) -> Iterator[Span]:
    style: Style = "plain"
    for token in _markdown().parseInline(line)[0].children or ():
        if token.nesting:
            style = "plain" if token.nesting < 0 else "bold" if token.tag == "strong" else "italic"
        elif token.type == "text":
            yield Span(token.content, style)
        else:
            yield Span(token.content, "maths", token.markup, token.type == "display")


def _settable(line: str, ruler: Ruler, usual: Style) -> list[Span]:
    """A formula that cannot be typeset stays as it was typed."""
    spans = []
    for span in spans_of(line):
        is_plain = span.style == "plain" or (span.typed and not ruler.outlines(span.text))
        spans.append(Span(span.typed or span.text, usual) if is_plain else span)
    return spans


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
        kind = str(match.lastgroup)
        token = state.push(kind, "", 0)
        token.content, token.markup = match[kind].strip(), match[0]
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
    if style == "italic" and bidi.is_right_to_left(text):  # few italic fonts have Arabic
        style = "bold"
    return Piece(text, style, size, ruler.width(text, style, size), size * _ASCENT, size * _DESCENT)


def _formula(source: str, size: float, room: float, ruler: Ruler) -> Piece:
    parts = ruler.outlines(source)
    right = max(0.1, *(part[:, 0].max() for part in parts)) + 0.04
    top, bottom = min(part[:, 1].min() for part in parts), max(part[:, 1].max() for part in parts)
    size = min(size, room / right, room / max(1, bottom - top))
    return Piece(source, "maths", size, right * size, (0.2 - top) * size, (0.2 + bottom) * size)


def _words(
    spans: list[Span], levels: Iterator[int], room: float, size: float, ruler: Ruler
) -> list[list[Piece]]:
    """Pieces with no space between them, such as a formula and its comma, make one word.

    Each word but the first begins with the space before it, which is a piece with no text.
    """
    words: list[list[Piece]] = [[]]
    for span in spans:
        if span.style == "maths":
            times = ruler.maths_scale * (_DISPLAY if span.is_displayed else 1)
            piece = _formula(span.text, size * times, room, ruler)
            ascent, descent = max(piece.ascent, size * _ASCENT), max(piece.descent, size * _DESCENT)
            piece = replace(piece, ascent=ascent, descent=descent, is_displayed=span.is_displayed)
            words += [[]] if span.is_displayed else []
            words[-1].append(replace(piece, level=next(levels)))
            continue
        for (is_space, level), run in groupby(span.text, lambda c: (c in " \t", next(levels))):
            part = "".join(run)
            if is_space:
                words.append([Piece("", span.style, size, 0, 0, 0, level=level)])
                continue
            if words[-1] and words[-1][-1].is_displayed and any(map(str.isalnum, part)):
                words.append([])
            whole = _text(part, span.style, size, ruler)
            # Chinese has no spaces, and may break anywhere.
            letters = (_text(letter, span.style, size, ruler) for letter in part)
            words[-1] += (
                replace(p, level=level) for p in ([whole] if whole.width <= room else letters)
            )
    return [word for word in words if any(piece.text for piece in word)]


def _lines(words: list[list[Piece]], room: float, space: float) -> Iterator[list[Piece]]:
    """A displayed formula has a line to itself, but for the punctuation that touches it."""
    line: list[Piece] = []
    x = 0.0
    for word in words:
        gap = [replace(piece, width=space) for piece in word if not piece.text]
        word = word[len(gap) :]
        needed = sum(piece.width for piece in word)
        stands_alone = any(piece.is_displayed for piece in (*line, *word))
        for index, piece in enumerate(word):
            ahead = needed if not index and needed <= room else piece.width
            before = gap if line and not index else []
            if line and (x + space * len(before) + ahead > room or (stands_alone and not index)):
                yield line
                line, x, before = [], 0.0, []
            line += [*before, piece]
            x += space * len(before) + piece.width
    if line:
        yield line


def _placed(line: list[Piece], left: float) -> list[Piece]:
    """From left to right, without the spaces."""
    pieces = [line[index] for index in bidi.visual_order([piece.level for piece in line])]
    lefts = accumulate((piece.width for piece in pieces), initial=left)
    return [replace(piece, x=x) for piece, x in zip(pieces, lefts, strict=False) if piece.text]
