"""Fonts for the characters that matplotlib's own lacks."""

from contextlib import suppress
from functools import cache
from threading import RLock

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font

_USUAL = "DejaVu Sans"
_BOXES = "Last Resort High-Efficiency"  # it claims every character, and draws a box for it
# matplotlib's settings and its parser are global, and several jobs may draw at once.
MATPLOTLIB = RLock()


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
    if has_glyph(_USUAL, character):
        return _USUAL
    return next((name for name in _installed() if has_glyph(name, character)), _BOXES)


def has_glyph(family: str, character: str) -> bool:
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
