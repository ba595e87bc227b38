"""Fonts for the characters that matplotlib's own lacks, and formulas typeset as outlines."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from itertools import accumulate
from threading import RLock

import numpy as np
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import TextPath

from kvis.core.arrays import Array

_USUAL = "DejaVu Sans"
_BOXES = "Last Resort High-Efficiency"  # it claims every character, and draws a box for it
# matplotlib's settings and its parser are global, and several jobs may draw at once.
MATPLOTLIB = RLock()
_MOST_LENGTH, _MOST_DEPTH = 400, 6
_END = "(?![a-zA-Z])"
_SPELLINGS = (  # everyday TeX that mathtext lacks
    (rf"\\([lg]e){_END}", r"\\\1q"),
    (rf"\\tfrac{_END}", r"\\frac"),
    (r"\\frac *(\d) *(\w)", r"\\frac{\1}{\2}"),
    (rf"\\[lr](Vert|vert){_END}", r"\\\1"),
    (rf"\\(?:[bB]igg?[lr]?|displaystyle|limits){_END}", ""),
    (r"\\(math(?:bf|bb|cal|rm|it)|boldsymbol) +(\w|\\[a-zA-Z]+)", r"\\\1{\2}"),
    (rf"\\iff{_END}", r"\\Longleftrightarrow "),
    (rf"\\implies{_END}", r"\\Longrightarrow "),
)


def families(text: str) -> list[str]:
    """The font families that this text needs, in the order to try them."""
    extra = dict.fromkeys(_family_with(character) for character in text)
    boxes = [_BOXES] if _BOXES in extra and _BOXES in fontManager.get_font_names() else []
    return ["sans-serif", *(name for name in extra if name not in (_USUAL, _BOXES)), *boxes]


def printable(text: str) -> str:
    """Replace control characters, which would make an SVG file invalid XML."""
    return "".join("\ufffd" if c < " " or "\ud800" <= c <= "\udfff" else c for c in text)


def lacking(text: str) -> str:
    """The characters that no font on this computer has."""
    return "".join(c for c in dict.fromkeys(printable(text)) if _family_with(c) == _BOXES)


def is_truetype(family: str) -> bool:
    """False for a font with PostScript outlines, such as Noto's Chinese fonts."""
    table = _font(family).get_sfnt_table("maxp")
    return table is not None and table["version"] == (1, 0)


@cache
def _family_with(character: str) -> str:
    if _has(_USUAL, character):
        return _USUAL
    return next((name for name in _installed() if _has(name, character)), _BOXES)


def _has(family: str, character: str) -> bool:
    try:
        return bool(_font(family).get_char_index(ord(character)))
    except (OSError, RuntimeError, ValueError):  # the font's file is damaged or missing
        return False


def _font(family: str) -> FT2Font:
    wanted = FontProperties(family=[family], style="normal", weight="normal")
    return font_manager.get_font(fontManager.findfont(wanted, fallback_to_default=False))


@cache
def _installed() -> list[str]:
    """The installed families, sans-serif first, with any that matplotlib's cached list lacks."""
    known = {font.fname for font in fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    upright = (font for font in fontManager.ttflist if font.style == "normal")
    names = {font.name for font in upright if font.weight in (400, "normal")} - {_BOXES}
    return sorted(names, key=lambda name: ("Sans" not in name, "STIX" in name, name))


@lru_cache(maxsize=256)
def outlines(formula: str) -> list[Array]:
    """The closed outlines of a mathtext formula at a font size of 1, with y downwards."""
    # Curves are flattened to within one unit, so typeset large and scale down.
    with MATPLOTLIB:
        path = TextPath(
            (0, 0), f"${formula}$", size=200, prop=FontProperties(math_fontfamily="stix")
        )
    return [np.asarray(polygon) * (1 / 200, -1 / 200) for polygon in path.to_polygons()]


@lru_cache(maxsize=1024)
def authored_outlines(formula: str) -> list[Array]:
    """The outlines of a formula from a lesson; empty if it is too large or cannot be typeset."""
    depths = accumulate((c == "{") - (c == "}") for c in formula)
    if len(formula) > _MOST_LENGTH or max(depths, default=0) > _MOST_DEPTH or "$" in formula:
        return []
    for tex, mathtext in _SPELLINGS:
        formula = re.sub(tex, mathtext, formula)
    try:
        return [part for part in outlines(formula) if np.isfinite(part).all()]
    except Exception:  # mathtext raises many kinds of error
        return []
