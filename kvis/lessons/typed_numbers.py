"""Numbers as students type them: 0.5, 0,5, 2/3, −1, 1e-3, 3 × 10^8, √2 or 50 %."""

import math
import re
from itertools import product

HOW = "Type one number, such as 0.5, −2/3, 1e-3 or 50 %."
MOST_CHARACTERS = 60
_SIGNS = str.maketrans("−–—‐＋，．٫⁄∕÷×·⋅％", "----+,..///***%", "\u200e\u200f")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_FRACTIONS = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4"}
_POWER = re.compile(r"(?:(.+?) ?[*x] ?|)10(?:\^|\*\*)\(?([+-]?\d+)\)?")
_PLAIN = re.compile(r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_ROOT = re.compile(r"([\d.,]*) ?\*? ?(?:√|sqrt) ?(?:\((.+)\)|([\d.,]+))")


def readings(text: str) -> list[float]:
    """What the text may mean, the likeliest first; nothing if it is not a number.

    "50 %" is 0.5, or 50 where the question asks for a percentage. "1,000" is 1 or 1000.
    """
    if len(text) > MOST_CHARACTERS:
        return []
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: "^" + raised[0].translate(_RAISED), text)
    text = " ".join(text.translate(_SIGNS).lower().split()).lstrip("=≈~ ")
    if text.endswith("%"):
        found = _quotient(text[:-1])
        return [*(value / 100 for value in found), *found]
    return _quotient(text)


def _quotient(text: str) -> list[float]:
    above, slash, below = text.partition("/")
    if not slash:
        return _signed(text)
    return [a / b for a, b in product(_signed(above), _signed(below)) if 0 < abs(b) < math.inf]


def _signed(text: str) -> list[float]:
    text = text.strip()
    sign, size = (text[0], text[1:].strip()) if text.startswith(("+", "-")) else ("+", text)
    return [-value if sign == "-" else value for value in _size(size)]


def _size(text: str) -> list[float]:
    if text in _FRACTIONS:
        return _quotient(_FRACTIONS[text])
    if text in ("∞", "inf", "infinity"):
        return [math.inf]
    if root := _ROOT.fullmatch(text):
        pairs = product(_decimal(root[1] or "1"), _decimal(root[2] or root[3]))
        return [times * math.sqrt(under) for times, under in pairs]
    if power := _POWER.fullmatch(text):
        return _decimal(f"{power[1] or 1}e{power[2]}")
    return _decimal(text)


def _decimal(text: str) -> list[float]:
    meanings = [text] if _PLAIN.fullmatch(text) else []
    # One point is always a decimal point, since that is how kvis writes numbers.
    if (grouped := _GROUPED.fullmatch(text)) and not (meanings and grouped[1] == "."):
        meanings.append(text.replace(grouped[1], ""))
    return [float(meaning.replace(",", ".")) for meaning in meanings]
