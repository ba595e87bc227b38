"""A step's text, broken into lines for the window and the handout alike.

Each line of the source is a paragraph, an item that starts with "- ", or a formula between $$.
Within them stand $formulas$, **bold** and *italic*. Nothing else is markup.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from kvis.core.arrays import Array

Style = Literal["plain", "bold", "italic", "maths"]
# A mark hugs its text, so that "$5 or $10" and "2 * 3 * 4" stay as they are.
_MARKED = re.compile(
    r"\\(?P<plain>[$*])"
    r"|\$(?P<maths>[^\s$](?:[^$]*[^\s$\\])?)\$(?!\d)"
    r"|\*\*(?P<bold>[^\s*](?:[^*]*[^\s*])?)\*\*"
    r"|(?<!\w)\*(?P<italic>[^\s*](?:[^*]*[^\s*])?)\*(?!\w)"
)
_DISPLAYED = re.compile(r"\$\$(.+)\$\$")
_ASCENT, _DESCENT, _GAP, _INDENT, _DISPLAY = 1.06, 0.4, 0.6, 1.1, 1.12  # in font sizes


class Ruler(Protocol):
    maths_scale: float  # makes a formula's letters as tall as those of the text

    def width(self, text: str, style: Style, size: float) -> float: ...

    def outlines(self, formula: str) -> list[Array]:
        """At a font size of 1; none if it cannot be typeset."""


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
    if shown := _DISPLAYED.fullmatch(line):
        yield shown[1].strip(), "maths"
        return
    end = 0
    for match in _MARKED.finditer(line):
        yield line[end : match.start()], "plain"
        style: Style = match.lastgroup  # type: ignore[assignment]
        if style in ("bold", "italic"):
            yield from ((t, s if s == "maths" else style) for t, s in _spans(match[style]))
        else:
            yield match[style], style
        end = match.end()
    yield line[end:], "plain"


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
