"""TeX formulas as outlines, which the screen, figures and handouts all draw.

matplotlib's mathtext sets the symbols. It has no environments, so matrices are put together here.
Lengths are in font sizes, from the left end of the baseline, with y downwards.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath, text_to_path

from kvis.core.arrays import Array
from kvis.export.fonts import MATPLOTLIB, has_glyph

_MOST_LENGTH, _MOST_DEPTH = 400, 6  # of a lesson's formula
_SIZE = 200  # curves are flattened to within one unit, so typeset large and scale down
_AXIS, _ASCENT, _DESCENT = 0.25, 0.78, 0.32  # the height of a minus sign; the least of a row
_END = "(?![a-zA-Z])"
_ARGUMENT = r" *(\{(?:[^{}]|\{[^{}]*\})*\}|\\[a-zA-Z]+|\w)"
_SYNONYMS = {
    "le": r"\leq",
    "ge": r"\geq",
    "lt": "<",
    "gt": ">",
    "coloneqq": ":=",
    "land": r"\wedge",
    "lor": r"\vee",
    "lnot": r"\neg",
    "gets": r"\leftarrow",
    "iff": r"\Longleftrightarrow",
    "implies": r"\Longrightarrow",
    "bmod": r"\;\mathrm{mod}\;",
    "lvert": r"\vert",
    "rvert": r"\vert",
    "lVert": r"\Vert",
    "rVert": r"\Vert",
    "tfrac": r"\frac",
    "stackrel": r"\overset",
    "bm": r"\boldsymbol",
    "textbf": r"\mathbf",
    "textit": r"\mathit",
    "textrm": r"\text",
    "mbox": r"\text",
    **{name: rf"\operatorname{{{name}}}" for name in ("argmin", "argmax", "sgn", "sign")},
}
_SIZING = rf"\\(?:[bB]igg?[lr]?|(?:display|text)style|(?:no)?limits){_END}|(?<=\\operatorname)\*"
_BLANK = re.compile(r"(?:\\q?quad|\\hspace\{[^{}]*\}|\\[ ,;:!]|[ ~])*")  # of which there is no path
_OF_ONE = rf"(\\(?:math(?:bf|bb|cal|rm|it|sf|tt|scr|frak)|boldsymbol|sqrt|overline)){_END}"
_OF_TWO = rf"(\\(?:d?frac|binom)){_END}"
_ENVIRONMENT = re.compile(
    r"(?:\\left *(?P<left>\\?[^a-zA-Z ]) *(?=\\begin))?"
    r"\\begin\{(?P<name>[a-zA-Z]+)\*?\}(?:(?<=array\})\{(?P<columns>[lcr ]+)\})?(?P<body>.*?)"
    r"\\end\{(?P=name)\*?\}(?(left) *\\right *(?P<right>\\?[^a-zA-Z ]))"
    rf"(?: *\^{_ARGUMENT.replace('(', '(?P<power>', 1)})?"
)
# The brackets of each, how its columns are aligned in turn, and the gap between them.
_ENVIRONMENTS = {
    **dict.fromkeys(("matrix", "smallmatrix", "array"), (".", ".", "c", 0.8)),
    **dict.fromkeys(("gathered", "gather", "equation"), (".", ".", "c", 0.8)),
    **dict.fromkeys(("aligned", "align", "split"), (".", ".", "rl", 0.0)),
    "pmatrix": ("(", ")", "c", 0.8),
    "bmatrix": ("[", "]", "c", 0.8),
    "Bmatrix": (r"\{", r"\}", "c", 0.8),
    "vmatrix": ("|", "|", "c", 0.8),
    "Vmatrix": (r"\|", r"\|", "c", 0.8),
    "cases": (r"\{", ".", "l", 1.0),
}


@dataclass(frozen=True, eq=False)
class _Box:
    parts: list[Array]
    width: float

    @property
    def span(self) -> tuple[float, float]:
        """Its top and its bottom, which are at least those of a line of text."""
        ys = np.concatenate([(-_ASCENT, _DESCENT), *(part[:, 1] for part in self.parts)])
        return ys.min(), ys.max()

    def at(self, x: float, y: float = 0) -> list[Array]:
        return [np.add(part, (x, y)) for part in self.parts]


@lru_cache(maxsize=1024)
def outlines(formula: str) -> list[Array]:
    """The formula's closed outlines; none if it cannot be typeset."""
    if "$" in formula or not all(c.isascii() or has_glyph("STIXGeneral", c) for c in formula):
        return []
    try:
        with MATPLOTLIB:
            parts = _typeset(_as_mathtext(formula))
    except Exception:  # mathtext raises many kinds of error
        return []
    return [part for part in parts if np.isfinite(part).all()]


def authored_outlines(formula: str) -> list[Array]:
    """The same for a lesson's formula, which must be small enough to be typeset quickly."""
    depths = accumulate((c == "{") - (c == "}") for c in formula)
    is_small = len(formula) <= _MOST_LENGTH and max(depths, default=0) <= _MOST_DEPTH
    return outlines(formula) if is_small else []


def _as_mathtext(tex: str) -> str:
    """mathtext lacks some everyday names, and wants braces round every argument."""

    def renamed(command: re.Match[str]) -> str:
        return f"{_SYNONYMS[command[1]]} " if command[1] in _SYNONYMS else command[0]

    return _braced(re.sub(_SIZING, "", re.sub(r"\\([a-zA-Z]+|.)", renamed, tex)))


def _braced(tex: str) -> str:
    def whole(command: re.Match[str]) -> str:
        name, *arguments = filter(None, command.groups())
        return name + "".join(_braced(a) if a[0] == "{" else f"{{{a}}}" for a in arguments)

    return re.sub(f"{_OF_TWO}{_ARGUMENT}{_ARGUMENT}|{_OF_ONE}{_ARGUMENT}", whole, tex)


def _typeset(source: str) -> list[Array]:
    boxes, done = [], 0
    for found in _ENVIRONMENT.finditer(source):
        boxes += [_symbols(source[done : found.start()], after=bool(done)), *_environment(found)]
        done = found.end()
    if not done:
        return _glyphs(source)
    boxes.append(_symbols(source[done:], after=True))
    lefts = accumulate((box.width for box in boxes), initial=0.0)
    return [part for box, left in zip(boxes, lefts, strict=False) for part in box.at(left)]


def _font() -> FontProperties:
    return FontProperties(math_fontfamily="stix", size=_SIZE)


def _glyphs(source: str) -> list[Array]:
    path = TextPath((0, 0), f"${source}$", prop=_font())
    return [np.asarray(polygon) * (1 / _SIZE, -1 / _SIZE) for polygon in path.to_polygons()]


def _symbols(source: str, *, after: bool = False) -> _Box:
    """`after` another box, a first + or = gets the space that it has between two terms."""
    if not source.strip():
        return _Box([], 0)
    source = r"\hspace{0}" * after + source
    width = text_to_path.get_text_width_height_descent(f"${source}$", _font(), ismath=True)[0]
    return _Box([] if _BLANK.fullmatch(source) else _glyphs(source), width / _SIZE)


def _environment(found: re.Match[str]) -> list[_Box]:
    left, right, aligns, gap = _ENVIRONMENTS[found["name"]]
    grid, height = _grid(found["body"], (found["columns"] or aligns).replace(" ", ""), gap)
    top, bottom = -_AXIS - height / 2, -_AXIS + height / 2
    brackets = [
        _bracket(sign, top, bottom) for sign in (found["left"] or left, found["right"] or right)
    ]
    power = _symbols(f"^{found['power']}" if found["power"] else "")
    return [brackets[0], grid, brackets[1], _Box(power.at(0, top + _ASCENT), power.width)]


def _grid(body: str, aligns: str, gap: float) -> tuple[_Box, float]:
    """The cells in rows and columns, centred on the height of a minus sign; and their height."""
    lines = re.split(r"\\\\(?:\[[\d.]+[a-z]{2}\])?", body.strip().removesuffix("\\\\"))
    rows = [
        [_symbols(cell, after=bool(n) and not gap) for n, cell in enumerate(line.split("&"))]
        for line in lines
    ]
    widths = np.zeros(max(map(len, rows)))
    for row in rows:
        widths[: len(row)] = np.maximum(widths[: len(row)], [cell.width for cell in row])
    lefts, parts, y = np.cumsum([0, *(widths + gap)]), [], 0.0
    for row in rows:
        tops, bottoms = zip(*(cell.span for cell in row), strict=True)
        for n, cell in enumerate(row):
            share = "lcr".index(aligns[n % len(aligns)]) / 2
            parts += cell.at(lefts[n] + share * (widths[n] - cell.width), y - min(tops))
        y += max(bottoms) - min(tops) + 0.12
    return _Box(_Box(parts, 0).at(0, 0.06 - y / 2 - _AXIS), lefts[-1] - gap), y - 0.12


def _bracket(sign: str, top: float, bottom: float) -> _Box:
    """Stretched to that height, and a little wider for it. A full stop stands for none."""
    if sign == ".":
        return _Box([], 0.1)
    parts = _glyphs(sign)
    low, size = np.vstack(parts).min(axis=0), np.ptp(np.vstack(parts), axis=0)
    stretch = (bottom - top) / size[1]
    times = np.array([stretch**0.3, stretch])
    return _Box([(part - low) * times + (0.12, top) for part in parts], size[0] * times[0] + 0.24)
